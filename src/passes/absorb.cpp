// Lets a convolution or a matrix product do the work of its neighbours.
#include <cmath>

#include "graph/ops/conv.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/movement.hpp"
#include "passes/rules.hpp"

namespace ulna::rules {
namespace {

template <class T>
bool try_clamp(const Op& op, Interval range, Op& result) {
  const T* inner = op.as<T>();
  if (inner == nullptr) return false;
  T clamped = *inner;
  clamped.clamp = inner->clamp.then(range);
  result = clamped;
  return true;
}

template <class T>
Interval clamp_of(const Op& op) {
  return op.is<T>() ? op.as<T>()->clamp : Interval{};
}

/// The range that a node's own clamp keeps its output in.
Interval range_of(const Op& op) {
  if (const auto* clamp = op.as<Clamp>()) return Interval{}.then(clamp->range);
  return clamp_of<Conv>(op).then(clamp_of<ConvTranspose>(op)).then(clamp_of<MatMul>(op)).then(clamp_of<Binary>(op));
}

/// A constant with one value for each of `channels` on the last axis of a tensor of `rank`, or a single one for all.
std::optional<std::vector<double>> per_channel(const Graph& graph, ValueId id, int rank, Index channels) {
  const Tensor* constant = graph.constant(id);
  if (constant == nullptr || graph.type(id).rank() > rank) return std::nullopt;
  if (constant->size() != 1 && (constant->size() != channels || constant->shape().back() != channels))
    return std::nullopt;
  std::vector<double> values = to_reals(graph.type(id), constant->data());
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return std::nullopt;
  values.resize(channels, values.empty() ? 0 : values[0]);
  return values;
}

/// The product's constant float32 weights, with each output channel's multiplied by its factor.
Tensor scaled_weights(const Graph& graph, const Node& product, const std::vector<double>& factors) {
  const std::vector<Operand> operands = graph.operands(product.inputs);
  Tensor weights = graph.constant(product.inputs[1])->clone();
  const std::span<float> values = weights.values<float>();
  const auto scale = [&](Index offset, Index channel) {
    values[offset] = static_cast<float>(values[offset] * factors[channel]);
  };
  if (const auto* matmul = product.op.as<MatMul>()) {
    const MatMulGeometry g = matmul->geometry(Operands(operands));
    for (Index i = 0; i < std::ssize(values); ++i) scale(i, (matmul->transpose_b ? i / g.k : i) % g.n);
    return weights;
  }
  const auto* conv = product.op.as<Conv>();
  const ConvGeometry g = conv != nullptr ? conv->geometry(Operands(operands))
                                         : product.op.as<ConvTranspose>()->geometry(Operands(operands));
  const Index taps = g.window.taps();
  for (Index channel = 0; channel < g.groups * g.out_channels; ++channel) {
    const Index first = g.weight_offset(channel / g.out_channels, channel % g.out_channels, 0, 0);
    for (Index tap = 0; tap < taps; ++tap) {
      for (Index in = 0; in < g.in_channels; ++in) scale(first + g.weight_offset(0, 0, tap, in), channel);
    }
  }
  return weights;
}

/// A float32 product, without a clamp and with a constant bias if any, that nothing else reads.
const Node* open_product(const Graph& graph, ValueId id) {
  const Node* node = graph.producer(id);
  if (node == nullptr || !graph.is_only_use(id) || !range_of(node->op).is_unbounded()) return nullptr;
  const bool has_columns = node->op.is<MatMul>() && graph.type(node->inputs[1]).rank() >= 2;
  if (!has_columns && !node->op.is<Conv>() && !node->op.is<ConvTranspose>()) return nullptr;
  const TensorType& y = graph.type(id);
  if (!y.is_float32() || !y.ranked || y.shape.back() <= 0) return nullptr;
  return node->input(2) == kNoValue || graph.constant(node->inputs[2]) != nullptr ? node : nullptr;
}

/// What a Pad adds on the spatial axes, if it adds real zeros there and does nothing else.
std::optional<Pad::Amounts> spatial_zeros(const Graph& graph, const Node& pad) {
  const TensorType& x = graph.type(pad.inputs[0]);
  if (pad.op.as<Pad>()->mode != Pad::Mode::Constant || x.rank() < 3 ||
      x.element() != graph.type(pad.outputs[0]).element()) {
    return std::nullopt;
  }
  if (const ValueId value = pad.input(Pad::kValue); value != kNoValue) {
    const Tensor* stored = graph.constant(value);
    if (stored == nullptr || load_real(x.dtype, stored->data(), 0) != (x.quant ? x.quant->zero_point() : 0))
      return std::nullopt;
  }
  const std::vector<Operand> operands = graph.operands(pad.inputs);
  Pad::Amounts amounts = Pad::amounts(Operands(operands));
  for (Ints* side : {&amounts.before, &amounts.after}) {
    if ((*side)[0] != 0 || side->back() != 0 || std::ranges::min(*side) < 0) return std::nullopt;
    *side = side->slice(1, side->size() - 1);
  }
  return amounts;
}

bool is_never_negative(const Graph& graph, ValueId id) {
  const TensorType& type = graph.type(id);
  if (type.quant && type.quant->scale() > 0 && type.quant->zero_point() == lowest_of(type.dtype)) return true;
  return graph.producer(id) != nullptr && range_of(graph.producer(id)->op).lo >= 0;
}

Ints sum_of(Ints a, const Ints& b) {
  for (int i = 0; i < b.size(); ++i) a[i] += b[i];
  return a;
}

/// Whether a pool gives the same with `padded.window`'s padding as with zeros in its place.
bool can_pool_over_padding(const Graph& graph, const Node& node, ValueId x, const Pool& padded) {
  const Pool& pool = *node.op.as<Pool>();
  const auto is_zero = [](const Ints& amounts) { return std::ranges::count(amounts, 0) == amounts.size(); };
  if (node.outputs.size() != 1) return false;
  if (pool.kind == Pool::Kind::Average) {
    return !graph.type(x).quant && (pool.count_padding || (is_zero(pool.window.before) && is_zero(pool.window.after)));
  }
  // Zeros do not change the maximum of values that are never below 0, provided that each window holds a value.
  const WindowGeometry g = padded.window.unplaced(graph.type(x).shape, pool.kernel);
  for (int axis = 0; axis < g.rank(); ++axis) {
    if (g.dilations[axis] != 1 || std::max(g.before[axis], g.after[axis]) >= g.kernel[axis]) return false;
  }
  return pool.kind == Pool::Kind::Max && is_never_negative(graph, x);
}

}  // namespace

/// Clamp(Conv(x)) -> Conv(x), and the same for the other operators that have a clamp.
bool fold_clamp(Rewriter& r, const Node& node) {
  const auto* outer = node.op.as<Clamp>();
  const Node* inner = outer != nullptr ? r.graph().producer(node.inputs[0]) : nullptr;
  if (inner == nullptr || !r.graph().is_only_use(node.inputs[0])) return false;
  const TensorType& x = r.type(node.inputs[0]);
  if (!is_real(x) || x.element() != r.type(node.outputs[0]).element()) return false;
  Op clamped;
  if (inner->op.is<Clamp>()) {
    if (r.type(inner->inputs[0]).element() != x.element()) return false;
    clamped = Clamp{inner->op.as<Clamp>()->range.then(outer->range)};
  } else if (!try_clamp<Conv>(inner->op, outer->range, clamped) &&
             !try_clamp<MatMul>(inner->op, outer->range, clamped) &&
             !try_clamp<ConvTranspose>(inner->op, outer->range, clamped) &&
             !try_clamp<Binary>(inner->op, outer->range, clamped)) {
    return false;
  }
  return r.replace(node.outputs[0], r.rebuild(*inner, clamped, inner->inputs));
}

/// Conv(x) * a + b -> Conv(x), with a and b constant for each channel. This is how batch norm folds, and how a dense
/// layer gets its bias.
bool fold_channel_arithmetic(Rewriter& r, const Node& node) {
  using enum Binary::Kind;
  const Graph& graph = r.graph();
  const auto* binary = node.op.as<Binary>();
  if (binary == nullptr || binary->kind > Div) return false;
  const int side = (binary->kind == Add || binary->kind == Mul) && graph.constant(node.inputs[0]) != nullptr ? 1 : 0;
  const Node* product = open_product(graph, node.inputs[side]);
  if (product == nullptr) return false;
  const Shape& shape = graph.type(node.inputs[side]).shape;
  const Index channels = shape.back();
  auto operand = per_channel(graph, node.inputs[1 - side], shape.size(), channels);
  if (!operand) return false;
  Builder::Inputs inputs = product->inputs;
  inputs.resize(std::max<std::size_t>(inputs.size(), 3), kNoValue);
  std::vector<double> bias(channels);
  if (inputs[2] != kNoValue) bias = to_reals(graph.type(inputs[2]), graph.constant(inputs[2])->data());
  if (binary->kind == Add || binary->kind == Sub) {
    for (Index c = 0; c < channels; ++c) bias[c] += binary->kind == Add ? (*operand)[c] : -(*operand)[c];
  } else {
    constexpr std::string_view kFusion = "into the weights before it";
    if (graph.constant(inputs[1]) == nullptr || !graph.type(inputs[1]).is_float32()) return false;
    if (!graph.is_only_use(inputs[1])) return r.decline(node, kFusion, "they are shared, and would be held twice");
    for (Index c = 0; c < channels; ++c) {
      if (binary->kind == Div) (*operand)[c] = 1 / (*operand)[c];
      if (!std::isfinite((*operand)[c])) return r.decline(node, kFusion, "it divides by zero");
      bias[c] *= (*operand)[c];
    }
    inputs[1] = r.constant(scaled_weights(graph, *product, *operand));
  }
  inputs[2] = r.constant(tensor_of_reals(DType::Float32, {channels}, bias));
  const ValueId folded = r.rebuild(*product, product->op, inputs);
  return r.replace(node.outputs[0], binary->clamp.is_unbounded() ? folded : r.add(Clamp{binary->clamp}, {folded}));
}

/// Conv(Pad(x)) -> Conv(x), and the same for pooling where zeros and padding act alike.
bool fold_pad(Rewriter& r, const Node& node) {
  const Graph& graph = r.graph();
  const auto* conv = node.op.as<Conv>();
  const auto* pool = node.op.as<Pool>();
  if ((conv == nullptr && pool == nullptr) || graph.producer_as<Pad>(node.inputs[0]) == nullptr) return false;
  const Node& pad = *graph.producer(node.inputs[0]);
  Window window = conv != nullptr ? conv->window : pool->window;
  const std::optional<Pad::Amounts> zeros = spatial_zeros(graph, pad);
  constexpr std::string_view kFusion = "into the padding of the window after it";
  if (!zeros) return r.decline(pad, kFusion, "it does not add constant zeros to the spatial axes alone");
  if (window.padding != Padding::Explicit || window.ceil_mode)
    return r.decline(pad, kFusion, "that window works out its own padding");
  window.before = sum_of(zeros->before, window.before);
  window.after = sum_of(zeros->after, window.after);
  Builder::Inputs inputs = node.inputs;
  inputs[0] = pad.inputs[0];
  if (conv != nullptr) {
    Conv padded = *conv;
    padded.window = window;
    return r.replace(node.outputs[0], r.rebuild(node, padded, inputs));
  }
  Pool padded = *pool;
  padded.window = window;
  padded.count_padding = pool->kind == Pool::Kind::Average;
  if (!can_pool_over_padding(graph, node, inputs[0], padded))
    return r.decline(pad, kFusion, "this pool treats zeros and padding differently");
  return r.replace(node.outputs[0], r.rebuild(node, padded, inputs));
}

}  // namespace ulna::rules
