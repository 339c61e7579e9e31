// What each operator's lowering is given, and how a family of them lists its operators.
#pragma once

#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cpu/kernels/kernel_set.hpp"
#include "backends/declines.hpp"

namespace ulna::cpu {

struct Settings {
  bool winograd = true;
};

struct Context {
  Lowering& lowering;
  const KernelSet& kernels;
  const Settings& settings;

  const Graph& graph() const { return lowering.graph(); }
  const Node& node(NodeId id) const { return lowering.node(id); }
  const TensorType& type(ValueId id) const { return lowering.type(id); }
  Operands operands(NodeId id) const { return lowering.shaped().operands(id); }
};

struct OpLowering {
  const OpKind* kind;
  /// As Backend::decline.
  std::string (*decline)(const Graph& graph, const Node& node);
  /// Adds the node's step, and may take followers into it.
  void (*lower)(const Context& context, NodeId id);
};

std::vector<OpLowering> attention_lowerings();
std::vector<OpLowering> axis_lowerings();
std::vector<OpLowering> conv_lowerings();
std::vector<OpLowering> detection_lowerings();
std::vector<OpLowering> elementwise_lowerings();
std::vector<OpLowering> fourier_lowerings();
std::vector<OpLowering> grid_sample_lowerings();
std::vector<OpLowering> indexing_lowerings();
std::vector<OpLowering> matmul_lowerings();
std::vector<OpLowering> movement_lowerings();
std::vector<OpLowering> norm_lowerings();
std::vector<OpLowering> pool_lowerings();
std::vector<OpLowering> quantize_lowerings();
std::vector<OpLowering> quantized_lstm_lowerings();
std::vector<OpLowering> recurrent_lowerings();
std::vector<OpLowering> resize_lowerings();
std::vector<OpLowering> selection_lowerings();
std::vector<OpLowering> series_lowerings();

/// Declines unless input 0 and output 0 are both float32, or both quantised bytes.
std::string decline_unless_floats_or_bytes(const Graph& graph, const Node& node);

inline std::string take_any(const Graph& /*graph*/, const Node& /*node*/) { return {}; }

/// An int8 or uint8 tensor with one scale, and that above 0.
inline bool is_bytes(const Element& element) { return element.is_quantized_8_bit() && element.quant->scale() > 0; }

/// For floats, the form that changes nothing.
ByteForm byte_form(const Element& element);
OutputForm output_form(const Element& element, Interval clamp = {}, Arithmetic arithmetic = Arithmetic::Onnx);

/// Elements that a thread should have to itself in a kernel that is bound by memory. Starting a job costs about a
/// microsecond.
inline constexpr Index kElementsPerTask = 8192;

}  // namespace ulna::cpu
