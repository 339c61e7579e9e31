// Products that a model spells in a way that multiplies far more than it has to.
#include <cmath>
#include <utility>

#include "graph/ops/conv.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/resize.hpp"
#include "graph/ops/views.hpp"
#include "passes/rules.hpp"

namespace ulna::rules {
namespace {

constexpr int kScales = 2;
constexpr int kSizes = 3;
/// An integer Clamp's bounds are floats, which hold whole numbers up to here.
constexpr Index kMostClasses = Index{1} << 24;

bool is_pointwise(const Graph& graph, const Node& node) {
  if (!graph.type(node.inputs[0]).ranked || !graph.type(node.inputs[1]).is_static()) return false;
  const std::vector<Operand> operands = graph.operands(node.inputs);
  const WindowGeometry g = node.op.as<Conv>()->geometry(Operands(operands)).window;
  const auto all_are = [](const Ints& values, Index value) { return values == Ints::filled(values.size(), value); };
  return g.taps() == 1 && all_are(g.strides, 1) && all_are(g.before, 0) && all_are(g.after, 0);
}

/// The inputs of a Resize that enlarges and leaves the last axis alone, once that axis has `channels`.
std::optional<Builder::Inputs> inputs_for_channels(Rewriter& r, const Node& node, Index channels) {
  const Resize& resize = *node.op.as<Resize>();
  const std::vector<Operand> list = r.graph().operands(node.inputs);
  const Operands operands(list);
  const Shape x = operands.shape(0);
  const Ints axes = resize.axes.empty() ? Ints::iota(x.size()) : normalize_axes(resize.axes, x.size());
  const bool has_scales = operands.has(kScales);
  if (operands.data(has_scales ? kScales : kSizes) == nullptr) return std::nullopt;
  const std::vector<double> scales = has_scales ? operands.reals(kScales) : std::vector<double>();
  std::vector<Index> sizes = has_scales ? std::vector<Index>() : operands.all_ints(kSizes);
  double growth = 1;
  for (int i = 0; i < axes.size(); ++i) {
    const Index size = x[axes[i]];
    if (!has_scales && (!is_known(size) || size == 0)) return std::nullopt;
    const double scale = has_scales ? scales[i] : static_cast<double>(sizes[i]) / static_cast<double>(size);
    growth *= scale;
    if (axes[i] != x.size() - 1) continue;
    if (scale != 1) return std::nullopt;
    if (!has_scales) sizes[i] = channels;
  }
  if (growth < 2) return std::nullopt;
  Builder::Inputs inputs = node.inputs;
  if (!has_scales) inputs[kSizes] = r.ints(sizes);
  return inputs;
}

/// Whether the value is the constant 0, 1, ... along its last axis, and has no other.
bool counts_up(const Graph& graph, ValueId id, Index count) {
  const Tensor* constant = graph.constant(id);
  const TensorType& type = graph.type(id);
  if (constant == nullptr || type.rank() == 0 || type.size() != count || type.shape.back() != count) return false;
  Index next = 0;
  return std::ranges::all_of(to_ints(type, constant->data()), [&](Index value) { return value == next++; });
}

/// The classes, with a last axis of 1, of which `id` is the one-hot form. Else kNoValue.
ValueId classes_of(const Graph& graph, ValueId id, Index count) {
  if (graph.producer_as<Cast>(id) == nullptr) return kNoValue;
  const ValueId matches = graph.producer(id)->inputs[0];
  const auto* binary = graph.producer_as<Binary>(matches);
  if (binary == nullptr || binary->kind != Binary::Kind::Equal) return kNoValue;
  const Node& equal = *graph.producer(matches);
  for (const int side : {0, 1}) {
    const TensorType& type = graph.type(equal.inputs[side]);
    const bool is_index = (type.dtype == DType::Int32 || type.dtype == DType::Int64) && !type.quant;
    if (is_index && type.ranked && type.rank() > 0 && type.rank() == graph.type(id).rank() && type.shape.back() == 1 &&
        counts_up(graph, equal.inputs[1 - side], count)) {
      return equal.inputs[side];
    }
  }
  return kNoValue;
}

}  // namespace

/// Conv1x1(Resize(x)) -> Resize(Conv1x1(x)). A resized pixel is a mean of others, so even the bias passes through.
bool convolve_before_enlarging(Rewriter& r, const Node& node) {
  const Graph& graph = r.graph();
  const auto* resize = node.op.is<Conv>() ? graph.producer_as<Resize>(node.inputs[0]) : nullptr;
  if (resize == nullptr || !graph.is_only_use(node.inputs[0]) || !graph.type(node.inputs[0]).is_float32() ||
      resize->mode == Resize::Mode::Cubic || resize->coordinates == Resize::Coordinates::CropAndResize ||
      resize->aspect != Resize::Aspect::Stretch || !is_pointwise(graph, node)) {
    return false;
  }
  // More channels are more to resize.
  const Index channels = graph.type(node.outputs[0]).shape.back();
  if (!is_known(channels) || channels > graph.type(node.inputs[0]).shape.back()) return false;
  const Node& enlarging = *graph.producer(node.inputs[0]);
  std::optional<Builder::Inputs> resize_inputs = inputs_for_channels(r, enlarging, channels);
  if (!resize_inputs) return false;
  Conv conv = *node.op.as<Conv>();
  const Interval later = resize->mode == Resize::Mode::Nearest ? Interval{} : std::exchange(conv.clamp, {});
  Builder::Inputs inputs = node.inputs;
  inputs[0] = enlarging.inputs[0];
  (*resize_inputs)[0] = r.rebuild(node, conv, inputs);
  const ValueId y = r.rebuild(enlarging, *resize, *resize_inputs);
  return r.replace(node.outputs[0], later.is_unbounded() ? y : r.rebuild(node, Clamp{later}, {y}));
}

/// MatMul(one-hot, table) -> Gather. A class out of range picks one of two rows of zeros around the table.
bool gather_one_hot_rows(Rewriter& r, const Node& node) {
  const Graph& graph = r.graph();
  const auto* matmul = node.op.as<MatMul>();
  if (matmul == nullptr || matmul->transpose_a || !graph.type(node.inputs[0]).is_float32()) return false;
  const Tensor* table = graph.constant(node.inputs[1]);
  const TensorType type = graph.type(node.inputs[1]);
  if (table == nullptr || !type.is_float32() || type.rank() != 2) return false;
  const Index count = type.shape[matmul->transpose_b ? 1 : 0];
  const ValueId classes = count < kMostClasses ? classes_of(graph, node.inputs[0], count) : kNoValue;
  if (classes == kNoValue) return false;
  // Zero times an infinite weight is NaN.
  for (Index i = 0; i < type.size(); ++i) {
    if (!std::isfinite(load_element<float>(table->data(), i))) return false;
  }
  r.stand_for(node);
  ValueId rows = matmul->transpose_b ? r.add(Transpose{{1, 0}}, {node.inputs[1]}) : node.inputs[1];
  rows = r.add(Pad{}, {rows, r.ints({1, 0, 1, 0})});
  ValueId indices = r.add(Clamp{{-1, static_cast<float>(count)}}, {r.add(Squeeze{}, {classes, r.ints({-1})})});
  indices = r.add(Binary{Binary::Kind::Add}, {indices, r.scalar(graph.type(classes).dtype, 1)});
  ValueId y = r.add(Gather{}, {rows, indices});
  if (node.input(2) != kNoValue) y = r.add(Binary{Binary::Kind::Add}, {y, node.inputs[2]});
  return r.replace(node.outputs[0], matmul->clamp.is_unbounded() ? y : r.add(Clamp{matmul->clamp}, {y}));
}

}  // namespace ulna::rules
