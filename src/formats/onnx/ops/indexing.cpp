// Operators that take or give positions as data.
#include "graph/ops/indexing.hpp"

#include "formats/onnx/operators.hpp"
#include "graph/ops/selection.hpp"

namespace ulna::onnx {
namespace {

Combine reduction(NodeReader& node) {
  using enum Combine;
  return node.choice<Combine>("reduction", {{"none", Update}, {"add", Add}, {"mul", Mul}, {"max", Max}, {"min", Min}});
}

Outputs plain_gather(NodeReader& node) { return gather(node[0], node[1], node.integer("axis", 0)); }

Outputs gather_elements(NodeReader& node) { return emit(GatherElements{node.integer("axis", 0)}, {node[0], node[1]}); }

Outputs gather_nd(NodeReader& node) { return emit(GatherND{node.integer("batch_dims", 0)}, {node[0], node[1]}); }

Outputs scatter_elements(NodeReader& node) {
  return emit(ScatterElements{node.integer("axis", 0), reduction(node)}, {node[0], node[1], node[2]});
}

Outputs scatter_nd(NodeReader& node) { return emit(ScatterND{reduction(node)}, {node[0], node[1], node[2]}); }

/// Writes the update into the cache along `axis`, each sample from its own position on.
Outputs tensor_scatter(NodeReader& node) {
  const Expr cache = node[0];
  const Expr update = node[1];
  const int axis = normalize_axis(node.integer("axis", -2), cache.rank());
  require(axis > 0, "the axis of the sequence cannot be that of the batch");
  const Expr starts = node[2] ? node[2] : node.ints(Ints{0});
  Expr places = reshape(starts, {-1, 1}) + count_up(size_along(update, axis));
  if (node.choice<bool>("mode", {{"linear", false}, {"circular", true}})) {
    places = binary(Binary::Kind::FloorMod, places, size_along(cache, axis));
  } else {
    places = from_start(places);
  }
  node.keep_type();
  Ints others = Ints::iota(cache.rank());
  others.erase(axis);
  others.erase(0);
  return emit(ScatterElements{.axis = axis}, {cache, expand(unsqueeze(places, others), {shape_of(update)}), update});
}

Outputs range(NodeReader& node) {
  node.ignore({"stash_type"});
  return emit(Range{}, {node[0], node[1], node[2]});
}

/// One row for each element that is not 0.
Expr non_zero_rows(Expr x) {
  const Exprs found = emit_many(NonZero{}, {x}, 2);
  return slice(found[0], 0, 0, reshape(found[1], {1}));
}

Outputs non_zero(NodeReader& node) { return transpose(non_zero_rows(node[0]), {1, 0}); }

Outputs compress(NodeReader& node) {
  const Expr kept = reshape(non_zero_rows(node[1]), {-1});
  return node.has("axis") ? gather(node[0], kept, node.integer("axis")) : gather(as_vector(node[0]), kept, 0);
}

Outputs top_k(NodeReader& node) {
  node.ignore({"sorted"});
  const Expr k = node.opset() < 10 ? node.ints(Ints{node.integer("k")}) : node[1].required();
  return emit_many(TopK{.axis = node.integer("axis", -1), .largest = node.flag("largest", true)}, {node[0], k}, 2);
}

Outputs unique(NodeReader& node) {
  const Expr x = node.has("axis") ? node[0] : as_vector(node[0]);
  const Unique op = {.axis = node.integer("axis", 0), .sorted = node.flag("sorted", true)};
  const Exprs found = emit_many(op, {x}, 4);
  const Expr first = slice(found[op.kFirst], 0, 0, found[op.kCount]);
  return {gather(x, first, op.axis), first, found[op.kInverse], slice(found[op.kOccurrences], 0, 0, found[op.kCount])};
}

Outputs non_max_suppression(NodeReader& node) {
  const Expr most = node[2] ? node[2] : node.ints(Ints{0});
  const NonMaxSuppression op = {.centred = node.flag("center_point_box")};
  const Exprs found = emit_many(op, {node[0], node[1], most, node[3], node[4]}, 2);
  return slice(found[0], 0, 0, found[1]);
}

/// 0, 1, ..., count - 1 along an axis of a tensor like x.
Expr positions_along(Expr x, Index axis, Expr count) {
  const Index after = axis < 0 ? -1 - axis : x.rank() - 1 - normalize_axis(axis, x.rank());
  Ints trailing = Ints::iota(after + 1);
  trailing.erase(0);
  return unsqueeze(count_up(count), trailing);
}

Outputs one_hot(NodeReader& node) {
  const Index axis = node.integer("axis", -1);
  const Expr depth = as_scalar(cast(node[1], DType::Int64));
  const Expr given = unsqueeze(cast(node[0], DType::Int64), {axis});
  const Expr indices = select(less(given, 0), given + depth, given);
  const auto value = [&](Index which) { return gather(node[2], depth.integer(which), 0); };
  return select(equal(indices, positions_along(indices, axis, depth)), value(1), value(0));
}

Outputs hardmax(NodeReader& node) {
  const bool flattens = node.opset() < 13;
  const Index given_axis = node.integer("axis", flattens ? 1 : -1);
  const Expr x = flattens ? reshape(node[0], {shape_of(node[0], 0, given_axis), -1}) : node[0];
  const Index axis = flattens ? -1 : given_axis;
  const Expr winners = emit(ArgReduce{.axis = axis, .keep_dims = true}, {x});
  const Expr y = cast(equal(winners, positions_along(x, axis, size_along(x, axis))), x.dtype());
  return flattens ? reshape(y, {shape_of(node[0])}) : y;
}

/// For each cell of x's last two axes, how far it lies above the main diagonal.
Expr diagonals(Expr x) { return count_up(size_along(x, -1)) - unsqueeze(count_up(size_along(x, -2)), {1}); }

Outputs trilu(NodeReader& node) {
  const Expr k = node[1] ? as_scalar(node[1]) : node[0].integer(0);
  const auto kept = node.flag("upper", true) ? Binary::Kind::GreaterEqual : Binary::Kind::LessEqual;
  return select(binary(kept, diagonals(node[0]), k), node[0], 0);
}

Outputs eye_like(NodeReader& node) {
  const Expr on = equal(diagonals(node[0]), node[0].integer(node.integer("k", 0)));
  return cast(on, dtype_for(node.type("dtype", node.data_type(0))));
}

Outputs reverse_sequence(NodeReader& node) {
  const Index time_axis = node.integer("time_axis", 0);
  require((time_axis == 0 || time_axis == 1) && node.integer("batch_axis", 1) == 1 - time_axis,
          "the axes of time and batch must be 0 and 1");
  const Expr steps = size_along(node[0], time_axis);
  const Expr lengths = unsqueeze(checked_below(node[1], steps + 1), {1});
  const Expr times = count_up(steps);
  const Expr sources = select(less(times, lengths), lengths - 1 - times, times);
  const Expr by_sample = move_axis(node[0], time_axis, 1);
  return move_axis(emit(Gather{.axis = 1, .batch_dims = 1}, {by_sample, sources}), 1, time_axis);
}

}  // namespace

Operators indexing_operators() {
  return {
      {"Compress", {2, 2}, compress},
      {"EyeLike", {1, 1}, eye_like},
      {"Gather", {2, 2}, plain_gather},
      {"GatherElements", {2, 2}, gather_elements},
      {"GatherND", {2, 2}, gather_nd},
      {"Hardmax", {1, 1}, hardmax},
      {"NonMaxSuppression", {2, 5}, non_max_suppression},
      {"NonZero", {1, 1}, non_zero},
      {"OneHot", {3, 3}, one_hot},
      {"Range", {3, 3}, range},
      {"ReverseSequence", {2, 2}, reverse_sequence},
      {"Scatter", {3, 3}, scatter_elements},
      {"ScatterElements", {3, 3}, scatter_elements},
      {"ScatterND", {3, 3}, scatter_nd},
      {"TensorScatter", {2, 3}, tensor_scatter},
      {"TopK", {1, 2}, top_k},
      {"Trilu", {1, 2}, trilu},
      {"Unique", {1, 1}, unique},
      {"Trilu", {1, 2}, trilu, Precision::AsGiven, kMicrosoft},
  };
}

}  // namespace ulna::onnx
