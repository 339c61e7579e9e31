// Finds activations that an exporter has spelt out as x times a gate of x. As one node they take one pass, and can
// follow a product inside its step.
#include <cmath>
#include <numbers>

#include "graph/ops/elementwise.hpp"
#include "passes/rules.hpp"

namespace ulna::rules {
namespace {

using enum Binary::Kind;
using enum Unary::Kind;

/// Constants in a file are rounded to float32, and often first to a few digits.
bool is_near(double value, double exact) { return std::abs(value - exact) <= 2e-6 * std::abs(exact); }

/// A value as a scalar times other values.
struct Factors {
  double scalar = 1;
  std::vector<ValueId> values = {};
};

class Reader {
 public:
  Reader(const Graph& graph, int rank) : graph_(graph), rank_(rank) {}

  /// Opens up products, quotients by a scalar and squares, down to `stop`.
  Factors factors(ValueId id, ValueId stop, int reach = 4) const {
    if (const std::optional<double> c = scalar(id)) return {*c};
    const Node* node = id == stop || reach == 0 ? nullptr : graph_.producer(id);
    if (is(node, Square))
      return times(factors(node->inputs[0], stop, reach - 1), factors(node->inputs[0], stop, reach - 1));
    if (is(node, Mul))
      return times(factors(node->inputs[0], stop, reach - 1), factors(node->inputs[1], stop, reach - 1));
    const std::optional<double> divisor = is(node, Div) ? scalar(node->inputs[1]) : std::nullopt;
    return divisor ? times(factors(node->inputs[0], stop, reach - 1), {1 / *divisor}) : Factors{1, {id}};
  }

  /// The activation that `weight` * x * `gate` is.
  std::optional<Unary::Kind> activation(double weight, ValueId x, ValueId gate) const {
    const Node* node = graph_.producer(gate);
    if (is(node, Sigmoid) && node->inputs[0] == x && is_near(weight, 1)) return Silu;
    if (is(node, HardSigmoid) && node->inputs[0] == x && is_near(weight, 1) &&
        is_near(node->op.as<Unary>()->alpha, 1 / 6.0) && node->op.as<Unary>()->beta == 0.5F) {
      return HardSwish;
    }
    if (addend(gate, 3, {0, 6}) == x && is_near(weight, 1 / 6.0)) return HardSwish;
    const Node* curve = is_near(weight, 0.5) ? graph_.producer(addend(gate, 1)) : nullptr;
    if (is(curve, Erf) && is_power(curve->inputs[0], x, 1 / std::numbers::sqrt2, 1)) return Gelu;
    if (is(curve, Tanh) && is_gelu_cubic(curve->inputs[0], x)) return GeluTanh;
    return std::nullopt;
  }

 private:
  /// Not one that adds axes.
  std::optional<double> scalar(ValueId id) const {
    return graph_.type(id).rank() <= rank_ ? scalar_of(graph_, id) : std::nullopt;
  }

  static bool is(const Node* node, Unary::Kind kind) {
    return node != nullptr && node->op.is<Unary>() && node->op.as<Unary>()->kind == kind;
  }
  static bool is(const Node* node, Binary::Kind kind, Interval clamp = {}) {
    const auto* binary = node != nullptr ? node->op.as<Binary>() : nullptr;
    return binary != nullptr && binary->kind == kind && binary->clamp == clamp;
  }

  static Factors times(Factors a, const Factors& b) {
    a.scalar *= b.scalar;
    a.values.insert(a.values.end(), b.values.begin(), b.values.end());
    return a;
  }

  /// The v of clamp(v + `constant`), or kNoValue.
  ValueId addend(ValueId id, double constant, Interval clamp = {}) const {
    const Node* node = graph_.producer(id);
    for (const int side : {0, 1}) {
      if (is(node, Add, clamp) && scalar(node->inputs[side]) == constant) return node->inputs[1 - side];
    }
    return kNoValue;
  }

  bool is_power(ValueId id, ValueId x, double weight, std::size_t exponent) const {
    const Factors found = factors(id, x);
    return is_near(found.scalar, weight) && found.values == std::vector(exponent, x);
  }

  /// sqrt(2 / pi) * (x + 0.044715 * x^3).
  bool is_gelu_cubic(ValueId id, ValueId x) const {
    const Factors outer = factors(id, x);
    const Node* sum = outer.values.size() == 1 ? graph_.producer(outer.values[0]) : nullptr;
    if (!is(sum, Add) || !is_near(outer.scalar, std::sqrt(2 / std::numbers::pi))) return false;
    return (sum->inputs[0] == x || sum->inputs[1] == x) &&
           is_power(sum->inputs[sum->inputs[0] == x ? 1 : 0], x, 0.044715, 3);
  }

  const Graph& graph_;
  int rank_;
};

}  // namespace

bool fuse_gated_activation(Rewriter& r, const Node& node) {
  const auto* binary = node.op.as<Binary>();
  if (binary == nullptr || (binary->kind != Mul && binary->kind != Div)) return false;
  const TensorType& y = r.type(node.outputs[0]);
  if (!y.is_float32() || !y.ranked) return false;
  const Reader reader(r.graph(), y.rank());
  // x may be a product itself, so the shallowest way to see two factors is tried first.
  for (const int reach : {1, 2}) {
    const Factors found = reader.factors(node.outputs[0], kNoValue, reach);
    for (std::size_t side = 0; found.values.size() == 2 && side < 2; ++side) {
      const ValueId x = found.values[side];
      const std::optional<Unary::Kind> kind = reader.activation(found.scalar, x, found.values[1 - side]);
      if (kind && r.type(x).rank() == y.rank()) return r.replace(node.outputs[0], r.add(Unary{*kind}, {x}));
    }
  }
  return false;
}

}  // namespace ulna::rules
