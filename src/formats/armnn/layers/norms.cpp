// Normalisations and reductions.
#include "formats/armnn/layers.hpp"
#include "formats/compose/local_response.hpp"
#include "graph/ops/norm.hpp"

namespace ulna::armnn {
namespace {

using B = Binary::Kind;
using R = Reduce::Kind;
using U = Unary::Kind;
using L = schema::Layer;

Values batch_normalization(Context& c) {
  const auto& table = c.table<schema::BatchNormalizationLayer>();
  const auto& d = c.descriptor<schema::BatchNormalizationLayer>();
  const auto operand = [&](const schema::ConstTensor* tensor, std::string_view name) {
    return c.reshape(c.real(c.stored(tensor, name)), {-1});
  };
  const ValueId deviation = c.unary(U::Sqrt, c.with_scalar(B::Add, operand(table.variance(), "variance"), d.eps()));
  const ValueId factor = c.binary(B::Div, operand(table.gamma(), "gamma"), deviation);
  const ValueId offset =
      c.binary(B::Sub, operand(table.beta(), "beta"), c.binary(B::Mul, factor, operand(table.mean(), "mean")));
  return {c.with_channels_last(c.real(0), d.dataLayout(),
                               [&](ValueId x) { return c.binary(B::Add, c.binary(B::Mul, x, factor), offset); })};
}

Values instance_normalization(Context& c) {
  const auto& d = c.descriptor<schema::InstanceNormalizationLayer>();
  return {c.with_channels_last(c.real(0), d.dataLayout(), [&](ValueId x) {
    return c.with_scalar(B::Add, c.with_scalar(B::Mul, c.add(GroupNorm{.epsilon = d.eps()}, {x}), d.gamma()), d.beta());
  })};
}

/// The layout names the last axes of a tensor that has fewer than four, so there may be no channels to sum over.
Values l2_normalization(Context& c) {
  const auto& d = c.descriptor<schema::L2NormalizationLayer>();
  const ValueId x = c.real(0);
  const Index axis = is_channels_first(d.dataLayout()) ? -3 : -1;
  ValueId sum = c.unary(U::Square, x);
  if (c.rank(x) >= -axis) sum = c.reduce(R::Sum, sum, {axis}, true);
  return {c.binary(B::Div, x, c.unary(U::Sqrt, c.with_scalar(B::Max, sum, d.eps())))};
}

Values normalization(Context& c) {
  const auto& d = c.descriptor<schema::NormalizationLayer>();
  if (d.normMethodType() != schema::NormalizationAlgorithmMethod::LocalBrightness) {
    unsupported("its method is not LocalBrightness, the only one that Arm NN defines. Use that");
  }
  const compose::LocalResponse response{
      .within_channel = meaning_of(d.normChannelType(), "channel type", {false, true}),
      .radius = d.normSize() / 2,
      .bias = d.k(),
      .alpha = d.alpha(),
      .beta = d.beta()};
  return {c.with_channels_last(c.real(0), d.dataLayout(),
                               [&](ValueId x) { return compose::normalize_locally(c, x, response); })};
}

template <class Table, bool kLog>
Values softmax(Context& c) {
  const auto& d = c.descriptor<Table>();
  return {c.add(Softmax{.axis = d.axis(), .beta = d.beta(), .log = kLog}, {c.real(0)})};
}

/// No axes means all.
template <class Descriptor>
Values reduce_by(const Context& c, const Descriptor& d, R kind) {
  const Reduce op{.kind = kind, .keep_dims = d.keepDims(), .empty_means_all = true};
  return {c.add(op, {kind == R::Mean ? c.real(0) : c.number(0), c.list(ints_of(d.axis()))})};
}

Values mean(Context& c) { return reduce_by(c, c.descriptor<schema::MeanLayer>(), R::Mean); }

Values reduce(Context& c) {
  const auto& d = c.descriptor<schema::ReduceLayer>();
  return reduce_by(c, d, meaning_of(d.reduceOperation(), "operation", {R::Sum, R::Max, R::Mean, R::Min, R::Product}));
}

Values arg_min_max(Context& c) {
  const auto& d = c.descriptor<schema::ArgMinMaxLayer>();
  const ArgReduce op{.largest = meaning_of(d.argMinMaxFunction(), "function", {false, true}), .axis = d.axis()};
  return {c.cast(c.add(op, {c.number(0)}), DType::Int32)};
}

}  // namespace

std::vector<Importer> norm_importers() {
  return {
      {L::ArgMinMaxLayer, arg_min_max, Gives::OwnType},
      {L::BatchNormalizationLayer, batch_normalization},
      {L::InstanceNormalizationLayer, instance_normalization},
      {L::L2NormalizationLayer, l2_normalization},
      {L::LogSoftmaxLayer, softmax<schema::LogSoftmaxLayer, true>},
      {L::MeanLayer, mean},
      {L::NormalizationLayer, normalization},
      {L::ReduceLayer, reduce},
      {L::SoftmaxLayer, softmax<schema::SoftmaxLayer, false>},
  };
}

}  // namespace ulna::armnn
