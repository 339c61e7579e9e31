// Finds layer and RMS norms that an exporter has spelt out. As one node they take one pass over memory, and stay right
// when the mean is far from zero.
#include "graph/ops/elementwise.hpp"
#include "graph/ops/norm.hpp"
#include "graph/ops/reduce.hpp"
#include "passes/rules.hpp"

namespace ulna::rules {
namespace {

using enum Binary::Kind;
using enum Unary::Kind;

/// Reads the float32 nodes around a norm of a given rank. Each function takes kNoValue, and gives it for no match.
class Reader {
 public:
  Reader(const Graph& graph, int rank) : graph_(graph), rank_(rank) {}

  /// Input `side` of the node that gives `id`, if that is of this kind.
  ValueId operand(ValueId id, Binary::Kind kind, int side) const {
    const auto* binary = float_op<Binary>(id);
    return binary != nullptr && binary->kind == kind && binary->clamp.is_unbounded() ? input(id, side) : kNoValue;
  }
  ValueId operand(ValueId id, Unary::Kind kind) const {
    const auto* unary = float_op<Unary>(id);
    return unary != nullptr && unary->kind == kind ? input(id, 0) : kNoValue;
  }
  /// The other factor of a product of `factor`.
  ValueId cofactor(ValueId id, ValueId factor) const {
    if (factor == kNoValue) return kNoValue;
    return operand(id, Mul, 0) == factor ? input(id, 1) : operand(id, Mul, 1) == factor ? input(id, 0) : kNoValue;
  }

  /// The v of 1 / sqrt(v).
  ValueId under_inverse_root(ValueId id) const {
    if (operand(id, Rsqrt) != kNoValue) return operand(id, Rsqrt);
    return operand(scalar(operand(id, Div, 0)) == 1 ? operand(id, Div, 1) : operand(id, Reciprocal), Sqrt);
  }

  /// The mean of `of` over the axes from `axis` to the last, which it keeps.
  struct Average {
    ValueId of = kNoValue;
    Index axis = 0;
    bool operator==(const Average&) const = default;
  };
  Average average(ValueId id) const {
    const auto* reduce = float_op<Reduce>(id);
    if (reduce == nullptr || reduce->kind != Reduce::Kind::Mean || !reduce->keep_dims) return {};
    const TensorType& x = graph_.type(input(id, 0));
    if (!x.is_float32() || !x.ranked || x.rank() != rank_) return {};
    const std::vector<Operand> operands = graph_.operands(graph_.producer(id)->inputs);
    const std::optional<Ints> axes = reduce->axes(Operands(operands));
    return axes && !axes->empty() && (*axes)[0] == rank_ - axes->size() ? Average{input(id, 0), -axes->size()}
                                                                        : Average{};
  }

  /// A mean of `squares`, plus epsilon.
  struct Variance {
    ValueId squares = kNoValue;
    Norm norm = {};
  };
  Variance variance(ValueId id) const {
    for (const int side : {0, 1}) {
      const std::optional<double> epsilon = scalar(operand(id, Add, side));
      const Average mean = average(operand(id, Add, 1 - side));
      if (epsilon >= 0 && mean.of != kNoValue)
        return {mean.of, {Norm::Kind::Rms, mean.axis, static_cast<float>(*epsilon)}};
    }
    return {};
  }

  bool is_square(ValueId id, ValueId of) const { return operand(id, Square) == of || cofactor(id, of) == of; }
  /// The x of x - mean(x), or of its square.
  ValueId centred(ValueId id, Index axis, Binary::Kind kind = Sub) const {
    const ValueId x = operand(id, kind, 0);
    return average(operand(id, kind, 1)) == Average{x, axis} ? x : kNoValue;
  }
  /// The x whose distances from its mean `variance` is of.
  ValueId spread_value(const Variance& variance) const {
    const ValueId x = centred(variance.squares, variance.norm.axis, SquaredDifference);
    return x != kNoValue ? x : centred(operand(variance.squares, Square), variance.norm.axis);
  }

  /// Whether it is a constant with one number for each place along the axes that x is normalised over.
  bool is_table(ValueId id, ValueId x, Index axis) const {
    if (graph_.constant(id) == nullptr || !graph_.type(id).is_float32()) return false;
    Shape shape = graph_.type(id).shape;
    if (shape.size() > rank_) return false;
    while (shape.size() > -axis && shape[0] == 1) shape.erase(0);
    return shape == graph_.type(x).shape.slice(rank_ + axis, rank_);
  }

 private:
  template <class T>
  const T* float_op(ValueId id) const {
    return id != kNoValue && graph_.type(id).is_float32() ? graph_.producer_as<T>(id) : nullptr;
  }
  ValueId input(ValueId id, int index) const { return graph_.producer(id)->inputs[index]; }
  /// Not one that adds axes.
  std::optional<double> scalar(ValueId id) const {
    return id != kNoValue && graph_.type(id).rank() <= rank_ ? scalar_of(graph_, id) : std::nullopt;
  }

  const Graph& graph_;
  int rank_;
};

Norm as_layer(Norm norm) {
  norm.kind = Norm::Kind::Layer;
  return norm;
}

/// d / sqrt(`under_root`). If d is x - mean(x), it is a layer norm of x.
ValueId normalised(Rewriter& r, const Reader& reader, ValueId d, ValueId under_root) {
  const Reader::Variance variance = reader.variance(under_root);
  if (d == kNoValue || variance.squares == kNoValue) return kNoValue;
  const ValueId x = reader.centred(d, variance.norm.axis);
  const bool is_of_d = reader.is_square(variance.squares, d);
  if (x != kNoValue && (is_of_d || reader.spread_value(variance) == x)) return r.add(as_layer(variance.norm), {x});
  return is_of_d ? r.add(variance.norm, {d}) : kNoValue;
}

/// Keras writes x * f + (bias - mean * f), where f = scale / sqrt(variance + epsilon).
ValueId keras_norm(Rewriter& r, const Reader& reader, ValueId scaled, ValueId shift) {
  const ValueId bias = reader.operand(shift, Sub, 0);
  for (const int side : {0, 1}) {
    const ValueId f = reader.operand(scaled, Mul, side);
    const Reader::Average mean = reader.average(reader.cofactor(reader.operand(shift, Sub, 1), f));
    if (mean.of == kNoValue || mean.of != reader.cofactor(scaled, f)) continue;
    for (const int place : {0, 1}) {
      const ValueId scale = reader.operand(f, Mul, place);
      const Reader::Variance variance = reader.variance(reader.under_inverse_root(reader.cofactor(f, scale)));
      if (reader.spread_value(variance) == mean.of && variance.norm.axis == mean.axis &&
          reader.is_table(scale, mean.of, mean.axis) && reader.is_table(bias, mean.of, mean.axis)) {
        return r.add(as_layer(variance.norm), {mean.of, scale, bias});
      }
    }
  }
  return kNoValue;
}

/// Norm(x) * table or Norm(x) + table.
ValueId with_table(Rewriter& r, const Reader& reader, ValueId normed, ValueId table, int input) {
  const Norm* norm = normed != kNoValue ? r.graph().producer_as<Norm>(normed) : nullptr;
  if (norm == nullptr || !r.graph().is_only_use(normed)) return kNoValue;
  const Node& node = *r.graph().producer(normed);
  const int rank = r.type(normed).rank();
  if (node.input(input) != kNoValue || node.input(2) != kNoValue || !r.type(normed).ranked ||
      r.type(table).rank() > rank || !reader.is_table(table, normed, normalize_axis(norm->axis, rank) - rank)) {
    return kNoValue;
  }
  Builder::Inputs inputs = node.inputs;
  inputs.resize(input + 1, kNoValue);
  inputs[input] = table;
  return r.rebuild(node, *norm, inputs);
}

}  // namespace

bool fuse_norm(Rewriter& r, const Node& node) {
  if (!node.op.is<Binary>()) return false;
  const ValueId y = node.outputs[0];
  if (!r.type(y).ranked) return false;
  const Reader reader(r.graph(), r.type(y).rank());
  ValueId norm = normalised(r, reader, reader.operand(y, Div, 0), reader.operand(reader.operand(y, Div, 1), Sqrt));
  for (const int side : {0, 1}) {
    const auto first = [&](Binary::Kind kind) { return reader.operand(y, kind, side); };
    const auto second = [&](Binary::Kind kind) { return reader.operand(y, kind, 1 - side); };
    if (norm == kNoValue) norm = normalised(r, reader, first(Mul), reader.under_inverse_root(second(Mul)));
    if (norm == kNoValue) norm = keras_norm(r, reader, first(Add), second(Add));
    if (norm == kNoValue) norm = with_table(r, reader, first(Mul), second(Mul), 1);
    if (norm == kNoValue) norm = with_table(r, reader, first(Add), second(Add), 2);
  }
  return norm != kNoValue && r.replace(y, norm);
}

}  // namespace ulna::rules
