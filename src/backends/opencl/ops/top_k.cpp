#include <bit>

#include "backends/opencl/families.hpp"
#include "backends/opencl/ops/sort.hpp"
#include "graph/ops/reduce.hpp"
#include "graph/ops/selection.hpp"

namespace ulna::opencl {
namespace {

/// The argument `bits` of top_k_keys.
Numbers key_bits(DType dtype, bool largest) {
  std::uint64_t infinity = 0;
  if (is_float(dtype)) store_real(dtype, &infinity, 0, std::numeric_limits<double>::infinity());
  const std::uint64_t sign = is_signed_integer(dtype) ? std::uint64_t{1} << (8 * width_of(dtype) - 1) : 0;
  return std::bit_cast<Numbers>(std::array{infinity, largest ? ~sign : sign});
}

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const TopK& op = *node.op.as<TopK>();
  const TensorType& type = context.type(node.inputs[0]);
  const auto [outer, length, inner] = split_at(type.shape, op.axis);
  const Index k = split_at(context.type(node.outputs[0]).shape, op.axis).length;
  const View x = context.dense(node.inputs[0]);
  Sort sort(width_of(type.dtype) == 8 ? DType::UInt64 : DType::UInt32, outer * inner, length);

  std::vector<Choice> choices;
  Launch keys("top_k", "top_k_keys");
  keys.output("keys", sort.keys()).input("x", type.dtype == DType::Bool ? x : x.raw());
  keys.number(type.size()).items(type.size()).divisor(length).divisor(inner).numbers(key_bits(type.dtype, op.largest));
  choices.push_back(context.only(keys));
  sort.add_passes(context, k, choices);

  Launch results("top_k", "top_k_results");
  results.output("y", context.dense(node.outputs[0]).raw()).output("places", context.dense(node.outputs[1]));
  results.input("x", x.raw()).input("order", sort.order()).number(outer * k * inner).items(outer * k * inner);
  choices.push_back(context.only(results.divisor(k).divisor(inner).number(length)));
  context.add("top k", {id}, std::move(choices), sort.scratch_bytes());
}

}  // namespace

std::vector<OpLowering> top_k_lowerings() { return {{&kKindOf<TopK>, take_any, lower}}; }

}  // namespace ulna::opencl
