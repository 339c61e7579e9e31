// Operators that make a tensor out of a smaller one: Pad, Expand, Tile and Range.
#include <bit>

#include "backends/opencl/copy.hpp"
#include "backends/opencl/families.hpp"
#include "backends/opencl/ops/remap.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/movement.hpp"

namespace ulna::opencl {
namespace {

/// As `ref` has it, whatever the scales.
View stored_zero(const Context& context, const Element& element) {
  return real_constant(context, {element.dtype}, element.quant ? element.quant->zero_point() : 0, Arithmetic::Onnx);
}

/// `source` gives the place of input 0 that a place of the output shows.
void add_remap(const Context& context, NodeId id, std::string_view name, const View& fill,
               FunctionRef<Index(int axis, Index at)> source) {
  const Node& node = context.node(id);
  const View x = context.dense(node.inputs[0]);
  const Shape& from = context.type(node.inputs[0]).shape;
  const Shape& to = context.type(node.outputs[0]).shape;
  const FlatStore store(context, id);
  std::vector<AxisMap> maps(to.size());
  for (int axis = 0; axis < to.size(); ++axis) {
    bool stays = from[axis] == to[axis];
    for (Index at = 0; stays && at < to[axis]; ++at) stays = source(axis, at) == at;
    for (Index at = 0; !stays && at < to[axis]; ++at) maps[axis].push_back(source(axis, at));
  }
  context.add(name, store.nodes(), remap_launch(context, store, x, from, std::move(maps), fill));
}

void lower_pad(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Operands operands = context.operands(id);
  const Pad::Amounts amounts = Pad::amounts(operands);
  const View fill = operands.has(Pad::kValue) ? context.dense(node.inputs[Pad::kValue])
                                              : stored_zero(context, context.type(node.outputs[0]));
  add_remap(context, id, "pad", fill,
            [&](int axis, Index at) { return node.op.as<Pad>()->source(amounts, operands.shape(0), axis, at); });
}

/// Fills the output, seen as `shape`, from input 0 read with `strides`.
void add_repeats(const Context& context, NodeId id, const Shape& shape, const Ints& strides) {
  const Node& node = context.node(id);
  const CopySide from = {context.dense(node.inputs[0]), 0, strides};
  context.add("repeat", {id}, copy_launch(shape, from, {context.dense(node.outputs[0]), 0, strides_of(shape)}));
}

void lower_expand(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Shape& y = context.type(node.outputs[0]).shape;
  add_repeats(context, id, y, broadcast_strides(context.type(node.inputs[0]).shape, y));
}

void lower_tile(const Context& context, NodeId id) {
  const TensorType& x = context.type(context.node(id).inputs[0]);
  const Shape& y = context.type(context.node(id).outputs[0]).shape;
  if (2 * y.size() > Index{kMaxRank}) {
    return add_remap(context, id, "repeat", stored_zero(context, x),
                     [&](int axis, Index at) { return at % x.shape[axis]; });
  }
  const Ints x_strides = strides_of(x.shape);
  Shape shape;
  Ints strides;
  for (int axis = 0; axis < y.size(); ++axis) {
    shape.append(Ints{y[axis] / x.shape[axis], x.shape[axis]});
    strides.append(Ints{0, x_strides[axis]});
  }
  add_repeats(context, id, shape, strides);
}

std::string decline_range(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  return has_code(facts, {graph.type(node.outputs[0]).dtype}) ? "" : no_kernel_for_types(graph, node);
}

void lower_range(const Context& context, NodeId id) {
  const ValueId output = context.node(id).outputs[0];
  const DType dtype = context.type(output).dtype;
  const auto bits = [&](int input) -> std::uint64_t {
    const void* data = context.operands(id).data(input);
    if (dtype == DType::Float64) return load_element<std::uint64_t>(data, 0);
    if (is_float(dtype)) return std::bit_cast<std::uint32_t>(static_cast<float>(load_real(dtype, data, 0)));
    return load_int(dtype, data, 0);
  };
  const View y = context.dense(output);
  const Index size = context.type(output).size();
  Launch launch("range");
  launch.define("IS_DOUBLE", dtype == DType::Float64).define("IS_FLOAT", is_float(dtype));
  launch.output("y", is_integer(dtype) ? y.raw() : y).number(size).items(size);
  context.add("range", {id}, launch.numbers(std::bit_cast<Numbers>(std::array{bits(0), bits(2)})));
}

}  // namespace

std::vector<OpLowering> growth_lowerings() {
  return {{&kKindOf<Pad>, take_any, lower_pad},
          {&kKindOf<Expand>, take_any, lower_expand},
          {&kKindOf<Tile>, take_any, lower_tile},
          {&kKindOf<ulna::Range>, decline_range, lower_range}};
}

}  // namespace ulna::opencl
