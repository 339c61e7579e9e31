// Reductions, softmax, running totals and losses.
#include "formats/onnx/operators.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/numeric.hpp"
#include "graph/ops/views.hpp"

namespace ulna::onnx {
namespace {

using R = Reduce::Kind;
using U = Unary::Kind;

Expr reduce_as_asked(NodeReader& node, R kind, Expr x) {
  const Reduce op = {kind, node.flag("keepdims", true), !node.flag("noop_with_empty_axes")};
  const Expr axes = node.moved_to_input("axes", 1, 18);
  return emit(op, {x, axes || op.empty_means_all ? axes : node.ints({})});
}

/// Applies a function of real numbers to integers too.
Expr real_unary(U kind, Expr x) {
  return is_float(x.dtype()) ? unary(kind, x) : cast(unary(kind, cast(x, DType::Float64)), x.dtype());
}

template <R kKind>
Outputs plain_reduce(NodeReader& node) {
  return reduce_as_asked(node, kKind, node[0]);
}

template <U kBefore>
Outputs sum_of(NodeReader& node) {
  return reduce_as_asked(node, R::Sum, unary(kBefore, node[0]));
}

Outputs reduce_l2(NodeReader& node) { return real_unary(U::Sqrt, sum_of<U::Square>(node).values[0]); }

Outputs reduce_log_sum(NodeReader& node) { return real_unary(U::Log, reduce_as_asked(node, R::Sum, node[0])); }

template <bool kLargest>
Outputs arg_reduce(NodeReader& node) {
  return emit(ArgReduce{kLargest, node.integer("axis", 0), node.flag("keepdims", true), node.flag("select_last_index")},
              {node[0]});
}

template <bool kLog>
Outputs softmax(NodeReader& node) {
  const Expr x = node[0];
  if (node.opset() >= 13) return emit(Softmax{.axis = node.integer("axis", -1), .log = kLog}, {x});
  // The older form spans all axes from `axis` on.
  const Index axis = node.integer("axis", 1);
  const Softmax rows = {.axis = -1, .log = kLog};
  if (axis == -1 || (x.type().ranked && axis == x.rank() - 1)) return emit(rows, {x});
  return reshape(emit(rows, {emit(Flatten{axis}, {x})}), {shape_of(x)});
}

template <Cumulative::Kind kKind>
Outputs cumulative(NodeReader& node) {
  return emit(Cumulative{kKind, node.flag("exclusive"), node.flag("reverse")}, {node[0], node[1]});
}

Expr likelihood_loss(NodeReader& node, Expr log_probabilities) {
  Expr targets = cast(node[1], DType::Int64);
  Expr ignored = node.scalar(DType::Bool, 0);
  if (node.has("ignore_index")) {
    ignored = equal(targets, targets.integer(node.integer("ignore_index")));
    targets = select(ignored, 0, targets);
  }
  targets = from_start(targets);
  const Expr chosen = squeeze(emit(GatherElements{1}, {log_probabilities, unsqueeze(targets, {1})}), {1});
  const Expr weights = node[2] ? gather(node[2], targets, 0) : expand(chosen.like(1), {shape_of(targets)});
  const Expr losses = select(ignored, 0, unary(U::Neg, chosen) * weights);
  const auto kind = node.choice<std::optional<R>>("reduction", {{"mean", R::Mean}, {"sum", R::Sum}, {"none", {}}});
  if (!kind) return losses;
  const Expr total = reduce_all(R::Sum, losses);
  return kind == R::Sum ? total : total / reduce_all(R::Sum, select(ignored, 0, weights));
}

Outputs negative_log_likelihood(NodeReader& node) { return likelihood_loss(node, node[0]); }

Outputs softmax_cross_entropy(NodeReader& node) {
  const Expr log_probabilities = emit(Softmax{.axis = 1, .log = true}, {node[0]});
  return {likelihood_loss(node, log_probabilities), log_probabilities};
}

}  // namespace

Operators reduce_operators() {
  return {
      {"ArgMax", {1, 1}, arg_reduce<true>},
      {"ArgMin", {1, 1}, arg_reduce<false>},
      {"CumProd", {2, 2}, cumulative<Cumulative::Kind::Product>},
      {"CumSum", {2, 2}, cumulative<Cumulative::Kind::Sum>},
      {"LogSoftmax", {1, 1}, softmax<true>},
      {"NegativeLogLikelihoodLoss", {2, 3}, negative_log_likelihood, Precision::Float32},
      {"ReduceL1", {1, 2}, sum_of<U::Abs>},
      {"ReduceL2", {1, 2}, reduce_l2, Precision::Float32},
      {"ReduceLogSum", {1, 2}, reduce_log_sum, Precision::Float32},
      {"ReduceLogSumExp", {1, 2}, plain_reduce<R::LogSumExp>},
      {"ReduceMax", {1, 2}, plain_reduce<R::Max>},
      {"ReduceMean", {1, 2}, plain_reduce<R::Mean>},
      {"ReduceMin", {1, 2}, plain_reduce<R::Min>},
      {"ReduceProd", {1, 2}, plain_reduce<R::Product>},
      {"ReduceSum", {1, 2}, plain_reduce<R::Sum>},
      {"ReduceSumSquare", {1, 2}, sum_of<U::Square>, Precision::Float32},
      {"Softmax", {1, 1}, softmax<false>},
      {"SoftmaxCrossEntropyLoss", {2, 3}, softmax_cross_entropy, Precision::Float32},
  };
}

}  // namespace ulna::onnx
