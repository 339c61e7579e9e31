// The host's side of kernels/product_end.cl.
#pragma once

#include "backends/opencl/store.hpp"

namespace ulna::opencl {

/// Parameters that a kernel has only at times, and finds by the macro `name_STORED`.
using OptionalInputs = std::vector<std::pair<std::string_view, View>>;

/// Adds them, and lists them in `macro`.
void add_optional_inputs(Launch& launch, std::string_view macro, const OptionalInputs& inputs);

class ProductEnd {
 public:
  /// For a Conv, ConvTranspose or MatMul with so many output channels, or one of their integer forms.
  ProductEnd(const Context& context, NodeId id, Index channels, Interval clamp);
  /// Stores the sums as they are.
  explicit ProductEnd(const View& y) : store_(y) {}

  const std::vector<NodeId>& nodes() const { return store_.nodes(); }
  /// Adds the parameters END.
  void add_to(Launch& launch, int lanes, bool has_integer_sums) const;

 private:
  Store store_;
  OptionalInputs inputs_;
  Interval bounds_;
};

bool is_integer_product(const Node& node);

/// Takes floats, perhaps with constant quantised weights, and quantised products of 8-bit weights.
std::string decline_product(const DeviceFacts& facts, const Graph& graph, const Node& node);

/// For IntegerConv and IntegerMatMul.
std::string decline_integer_product(const DeviceFacts& facts, const Graph& graph, const Node& node);

}  // namespace ulna::opencl
