// Pooling. Each is wrapped in transposes, which the rewrites cancel.
#include "formats/onnx/operators.hpp"
#include "formats/onnx/ops/window.hpp"
#include "graph/ops/indexing.hpp"

namespace ulna::onnx {
namespace {

Expr pooled(const Pool& pool, Expr x) {
  const int rank = pool.kernel.size() + 2;
  return channels_to_first(emit(pool, {channels_to_last(x, rank)}), rank);
}

Outputs average_pool(NodeReader& node) { return pooled(read_pool(node, Pool::Kind::Average), node[0]); }

float read_p(NodeReader& node) {
  const float p = node.opset() < 2 ? node.real("p", 2) : static_cast<float>(node.integer("p", 2));
  require(p > 0, "p is {}, but must be above 0", p);
  return p;
}

Outputs lp_pool(NodeReader& node) {
  Pool pool = read_pool(node, Pool::Kind::Lp);
  pool.p = read_p(node);
  return pooled(pool, node[0]);
}

/// Renumbers row-major positions among x's spatial cells as column-major ones.
Expr column_major(Expr cells, Expr x, int rank) {
  Expr result = cells.like(0);
  for (int axis = rank - 1; axis >= 2; --axis) {
    const Expr size = size_along(x, axis);
    result = result * size + binary(Binary::Kind::FloorMod, cells, size);
    cells = cells / size;
  }
  return result;
}

Outputs max_pool(NodeReader& node) {
  const Expr x = node[0];
  const Pool pool = read_pool(node, Pool::Kind::Max);
  const bool is_column_major = node.flag("storage_order");
  if (!node.wants(1)) return pooled(pool, x);
  const int rank = pool.kernel.size() + 2;
  const Exprs found = emit_many(pool, {channels_to_last(x, rank)}, 2);
  const Expr cells = channels_to_first(found[1], rank);
  // ONNX counts through the whole tensor.
  const Expr planes = reshape(count_up(size_along(x, 0) * size_along(x, 1)), {shape_of(x, 0, 2)});
  const Expr starts = unsqueeze(planes, spatial_axes(rank)) * reduce_all(Reduce::Kind::Product, shape_of(x, 2));
  return {channels_to_first(found[0], rank), starts + (is_column_major ? column_major(cells, x, rank) : cells)};
}

Outputs max_unpool(NodeReader& node) {
  const Expr x = node[0];
  const Pool pool = read_pool(node, Pool::Kind::Max);
  const WindowGeometry g = pool.window.unplaced(unknown_shape(pool.kernel.size() + 2), pool.kernel);
  Ints margins;
  for (int axis = 0; axis < g.rank(); ++axis) margins.push_back(g.kernel[axis] - g.before[axis] - g.after[axis]);
  const Expr shape =
      node[2] ? node[2] : concat({shape_of(x, 0, 2), (shape_of(x, 2) - 1) * x.ints(g.strides) + x.ints(margins)}, 0);
  const Expr zeros = as_vector(expand(x.like(0), {shape}));
  return reshape(emit(ScatterElements{}, {zeros, from_start(as_vector(node[1])), as_vector(x)}), {shape});
}

Expr reduce_cells(Reduce::Kind kind, Expr x) {
  if (x.type().ranked) return reduce(kind, x, spatial_axes(x.rank()), true);
  return emit(Reduce{.kind = kind}, {x, count_up(shape_of(shape_of(x, 2))) + 2});
}

template <Reduce::Kind kKind>
Outputs global_pool(NodeReader& node) {
  return reduce_cells(kKind, node[0]);
}

Outputs global_lp_pool(NodeReader& node) {
  const double p = read_p(node);
  const Expr powers = binary(Binary::Kind::Pow, unary(Unary::Kind::Abs, node[0]), p);
  return binary(Binary::Kind::Pow, reduce_cells(Reduce::Kind::Sum, powers), 1 / p);
}

}  // namespace

Operators pool_operators() {
  return {
      {"AveragePool", {1, 1}, average_pool},
      {"GlobalAveragePool", {1, 1}, global_pool<Reduce::Kind::Mean>},
      {"GlobalLpPool", {1, 1}, global_lp_pool, Precision::Float32},
      {"GlobalMaxPool", {1, 1}, global_pool<Reduce::Kind::Max>},
      {"LpPool", {1, 1}, lp_pool},
      {"MaxPool", {1, 1}, max_pool},
      {"MaxUnpool", {2, 3}, max_unpool},
  };
}

}  // namespace ulna::onnx
