// The table of operators. Each file under ops/ holds one family of small functions, and lists them.
#pragma once

#include "formats/onnx/node_reader.hpp"

namespace ulna::onnx {

inline constexpr std::string_view kMicrosoft = "com.microsoft";

/// A node's outputs, in order. Those that the node does not want may be left out.
struct Outputs {
  Outputs(Expr only) : values{only} {}
  Outputs(Exprs all) : values(std::move(all)) {}
  Outputs(std::initializer_list<Expr> all) : values(all) {}
  Exprs values;
};

enum class Precision : std::uint8_t {
  AsGiven,
  /// For a formula of several steps: 16-bit floats are widened before it, and its results are rounded to input 0's
  /// type.
  Float32,
};

/// In any opset: how many inputs come first that cannot be left out, and the most that are supported.
struct InputCount {
  int required;
  int most;
};

struct Operator {
  std::string_view name;
  InputCount inputs;
  Outputs (*import)(NodeReader& node);
  Precision precision = Precision::AsGiven;
  std::string_view domain = {};
};

using Operators = std::vector<Operator>;

Operators attention_operators();
Operators block_weight_operators();
Operators control_operators();
Operators conv_operators();
Operators einsum_operators();
Operators elementwise_operators();
Operators feature_operators();
Operators fused_attention_operators();
Operators indexing_operators();
Operators matmul_operators();
Operators movement_operators();
Operators norm_operators();
Operators pool_operators();
Operators qlinear_operators();
Operators quantization_operators();
Operators random_operators();
Operators recurrent_operators();
Operators reduce_operators();
Operators resize_operators();
Operators sampling_operators();
Operators sequence_operators();
Operators signal_operators();

/// Null if there is none.
const Operator* find_operator(std::string_view domain, std::string_view name);

}  // namespace ulna::onnx
