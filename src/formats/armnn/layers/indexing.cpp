// Layers that take or give positions and shapes as data.
#include "graph/ops/indexing.hpp"

#include "formats/armnn/layers.hpp"
#include "formats/compose/movement.hpp"

namespace ulna::armnn {
namespace {

using L = schema::Layer;

Values gather(Context& c) {
  return {c.add(Gather{c.descriptor<schema::GatherLayer>().axis()}, {c.input(0), c.input(1)})};
}

Values gather_nd(Context& c) { return {c.add(GatherND{}, {c.input(0), c.input(1)})}; }

/// The shape that input 0 holds. Arm NN goes by the declared one, so that stands in for a computed one.
ValueId shape_operand(const Context& c) {
  const std::optional<Shape> declared = c.declared_shape();
  return !c.constant(c.input(0)) && declared && is_known(*declared) ? c.list(*declared) : c.to_list(c.input(0));
}

/// Inputs: the data or, for zeros, their shape; indices; updates.
Values scatter_nd(Context& c) {
  const auto& d = c.descriptor<schema::ScatterNdLayer>();
  if (d.m_AxisEnabled()) unsupported("it has an axis, which Arm NN gives no meaning. Give whole positions as indices");
  using enum Combine;
  const ScatterND op{meaning_of(d.m_Function(), "function", {Update, Add, Sub, Max, Min, Mul})};
  const ValueId updates = c.number(2);
  const ValueId x = d.m_InputEnabled() ? c.number(0) : c.filled(shape_operand(c), c.dtype(updates), 0);
  const ValueId y = c.add(op, {x, c.input(1), updates});
  const bool is_declared = c.output_count() == 1 && c.layer().outputs[0] != nullptr;
  return {is_declared ? y : c.converted(y, c.type(c.input(2)).element())};
}

Values fill(Context& c) {
  return {c.filled(shape_operand(c), DType::Float32, c.descriptor<schema::FillLayer>().value())};
}

Values reverse(Context& c) {
  const TensorType axes = c.type(c.input(1));
  require(axes.is_static(), "the number of its axes is unknown");
  return {compose::reverse(c, c.input(0), c.to_list(c.input(1)), axes.size())};
}

Values rank(Context& c) { return {c.scalar(DType::Int32, c.rank(c.input(0)))}; }

Values shape(Context& c) { return {c.cast(c.shape(c.input(0)), DType::Int32)}; }

}  // namespace

std::vector<Importer> indexing_importers() {
  return {
      {L::FillLayer, fill, Gives::OwnType},   {L::GatherLayer, gather},
      {L::GatherNdLayer, gather_nd},          {L::RankLayer, rank, Gives::OwnType},
      {L::ReverseV2Layer, reverse},           {L::ScatterNdLayer, scatter_nd, Gives::OwnType},
      {L::ShapeLayer, shape, Gives::OwnType},
  };
}

}  // namespace ulna::armnn
