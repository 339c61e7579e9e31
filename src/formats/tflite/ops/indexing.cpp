// Operators that take or give positions as data.
#include "graph/ops/indexing.hpp"

#include <cfloat>

#include "formats/tflite/operators.hpp"
#include "graph/ops/quantize.hpp"
#include "graph/ops/selection.hpp"

namespace ulna::tflite {
namespace {

using B = Binary::Kind;

/// Indices that are out of range when they are negative, where the core operators would count them from the end.
/// Computed ones become the lowest int32 for that: no axis in this format is so long.
ValueId from_the_start(const Context& c, ValueId indices) {
  require(is_integer(c.dtype(indices)), "the indices are {}, but must be integers", c.dtype(indices));
  if (const Tensor known = c.constant(indices)) {
    c.scope().file().spend(known.size());
    for (Index i = 0; i < known.size(); ++i) {
      const Index index = load_int(known.dtype(), known.data(), i);
      require(index >= 0, "the index {} is out of range", index);
    }
    return indices;
  }
  if (c.dtype(indices) != DType::Int32) indices = c.cast(indices, DType::Int64);
  return c.add(Select{}, {c.with_scalar(B::Less, indices, 0), c.scalar(c.dtype(indices), INT32_MIN), indices});
}

Values gather(Context& c) {
  const auto& options = c.options<schema::GatherOptions>();
  const Index batch_dims = options.batch_dims() < 0 ? options.batch_dims() + c.rank(1) : options.batch_dims();
  return {c.add(Gather{.axis = options.axis(), .batch_dims = batch_dims}, {c.input(0), from_the_start(c, c.input(1))})};
}

Values gather_nd(Context& c) { return {c.add(GatherND{}, {c.input(0), from_the_start(c, c.input(1))})}; }

/// Dequantises only the rows that are looked up, each with its own scales.
ValueId dequantized_rows(const Context& c, ValueId table, ValueId ids) {
  const TensorType type = c.type(table);
  const Quantization& quant = *type.quant;
  const bool has_blocks = quant.block != 0;
  if (has_blocks ? type.rank() != 2 : quant.axis != 0) return c.add(Gather{}, {c.to_float32(table), ids});
  Shape shape = {type.shape[0]};
  if (has_blocks) shape.push_back(ceil_div(type.shape[1], quant.block));
  const auto rows_of = [&](Tensor all) { return c.add(Gather{}, {c.builder().constant(std::move(all)), ids}); };
  const std::vector<double> scales(quant.scales.begin(), quant.scales.end());
  const std::vector<Index> zero_points(quant.zero_points.begin(), quant.zero_points.end());
  return c.add(Dequantize{{quant.axis, quant.block}},
               {c.add(Gather{}, {c.plain(table), ids}), rows_of(tensor_of_reals(DType::Float32, shape, scales)),
                rows_of(tensor_of_ints(type.dtype, shape, zero_points))});
}

Values embedding_lookup(Context& c) {
  const Element element = c.declared();
  const ValueId ids = from_the_start(c, c.input(0));
  const ValueId table = c.dtype(c.input(1)) == DType::UInt8 ? c.weights(1, element.dtype) : c.input(1);
  const TensorType type = c.type(table);
  if (type.dtype == element.dtype) return {c.add(Gather{}, {c.plain(table), ids})};
  const bool has_several_scales = type.quant && !type.quant->is_per_tensor();
  const ValueId rows = has_several_scales ? dequantized_rows(c, table, ids) : c.add(Gather{}, {table, ids});
  return {c.type(rows).element() == element ? rows : c.add(Convert{}, {rows}, element)};
}

/// Adds so many axes of size 1 at the end.
ValueId with_trailing_axes(const Context& c, ValueId x, Index count) {
  Ints axes;
  for (Index i = 1; i <= count; ++i) axes.push_back(-i);
  return c.unsqueeze(x, axes);
}

/// Inputs: lookups, keys, rows. Outputs: each lookup's row or zeros, and whether there was one.
Values hashtable_lookup(Context& c) {
  const ValueId matches = c.cast(c.binary(B::Equal, c.unsqueeze(c.input(0), {1}), c.input(1)), DType::UInt8);
  const ValueId hits = c.reduce(Reduce::Kind::Max, matches, {1});
  const ValueId rows = c.add(Gather{}, {c.plain(c.input(2)), c.add(ArgReduce{.axis = 1}, {matches})});
  const ValueId found = with_trailing_axes(c, c.cast(hits, DType::Bool), c.rank(2) - 1);
  return {c.add(Select{}, {found, rows, c.scalar(c.dtype(rows), 0)}), hits};
}

/// Repeated indices add up.
Values scatter_nd(Context& c) {
  const ValueId updates = c.plain(c.input(1));
  const ScatterND scatter{c.dtype(updates) == DType::Bool ? Combine::Max : Combine::Add};
  const ValueId zeros = c.filled(c.to_list(c.input(2)), c.dtype(updates), 0);
  return {c.add(scatter, {zeros, from_the_start(c, c.input(0)), updates})};
}

/// Inputs: positions, shape, values, default value.
Values sparse_to_dense(Context& c) {
  ValueId positions = from_the_start(c, c.input(0));
  if (c.rank(0) != 2) positions = c.reshape(positions, {-1, 1});
  const ValueId dense = c.add(Expand{}, {c.reshape(c.plain(c.input(3)), {}), c.to_list(c.input(1))});
  return {c.add(ScatterND{}, {dense, positions, c.add(Expand{}, {c.plain(c.input(2)), c.size(positions, 0)})})};
}

/// Inputs: indices, depth, the value for on, that for off.
Values one_hot(Context& c) {
  // Counted from the end, so that the usual -1 does not rest on a rank that only the file declares.
  Index axis = c.options<schema::OneHotOptions>().axis();
  if (axis >= 0) axis = normalize_axis(axis, c.rank(0) + 1) - (c.rank(0) + 1);
  const ValueId indices = c.unsqueeze(c.cast(c.input(0), DType::Int64), {axis});
  const ValueId is_on = c.binary(B::Equal, indices, c.iota(c.input(1), -1 - axis));
  return {c.add(Select{}, {is_on, c.reshape(c.plain(c.input(2)), {}), c.reshape(c.plain(c.input(3)), {})})};
}

Values reverse_sequence(Context& c) {
  const auto& options = c.options<schema::ReverseSequenceOptions>();
  const ValueId x = c.input(0);
  const int rank = c.rank(0);
  const int along = normalize_axis(options.seq_dim(), rank);
  const int batch = normalize_axis(options.batch_dim(), rank);
  require(along != batch, "axis {} is both the sequence's and the batch's", along);
  const ValueId lengths = with_trailing_axes(c, c.cast(c.input(1), DType::Int64), rank - 1 - batch);
  const ValueId steps = c.iota(c.size(x, along), rank - 1 - along);
  const ValueId mirrored = c.binary(B::Sub, c.with_scalar(B::Sub, lengths, 1), steps);
  const ValueId sources = c.add(Select{}, {c.binary(B::Less, steps, lengths), mirrored, steps});
  return {c.add(GatherElements{along}, {x, c.add(Expand{}, {sources, c.shape(x)})})};
}

/// What a segment without elements gives.
ValueId identity_of(const Context& c, Combine combine, DType dtype) {
  if (combine != Combine::Max && combine != Combine::Min) return c.scalar(dtype, combine == Combine::Mul ? 1 : 0);
  const double largest = dtype == DType::Float32 ? FLT_MAX : DBL_MAX;
  return c.scalar(dtype, combine == Combine::Max ? -largest : largest);
}

/// Combines the slices of input 0 into `count` segments. `ids` has its first `id_rank` axes.
ValueId segments(const Context& c, Combine combine, ValueId ids, int id_rank, ValueId count) {
  const ValueId x = c.plain(c.input(0));
  const ValueId empty = c.add(Expand{}, {identity_of(c, combine, c.dtype(x)), c.join({count, c.shape(x, id_rank)})});
  return c.add(ScatterND{combine}, {empty, c.unsqueeze(ids, {-1}), x});
}

/// Slices with a negative id are dropped: they go to an extra segment in front.
template <Combine kCombine>
Values unsorted_segments(Context& c) {
  const ValueId slots = c.with_scalar(B::Max, c.with_scalar(B::Add, c.cast(c.input(1), DType::Int64), 1), 0);
  const ValueId count = c.plus(c.entry(c.to_list(c.input(2)), 0), c.list({1}));
  return {c.slice(segments(c, kCombine, slots, c.rank(1), count), 0, 1, kToTheEnd)};
}

Values segment_sum(Context& c) {
  const ValueId last = c.reduce(Reduce::Kind::Max, c.cast(c.input(1), DType::Int64), {0}, true);
  const ValueId count = c.with_scalar(B::Add, c.with_scalar(B::Max, last, -1), 1);
  return {segments(c, Combine::Add, from_the_start(c, c.input(1)), 1, count)};
}

/// Inputs: ids, their positions in a sparse tensor, its shape, their weights, the table. Rows are combined along the
/// sparse tensor's last axis.
Values embedding_lookup_sparse(Context& c) {
  const Index depth = c.length(2) - 1;
  const ValueId bags = c.slice(from_the_start(c, c.input(1)), 1, 0, depth);
  const ValueId weights = with_trailing_axes(c, c.input(3), c.rank(4) - 1);
  const auto total = [&](ValueId x) {
    const ValueId shape = c.join({c.part(c.to_list(c.input(2)), 0, depth), c.shape(x, 1)});
    return c.add(ScatterND{Combine::Add}, {c.filled(shape, c.dtype(x), 0), bags, x});
  };
  const ValueId sums = total(c.binary(B::Mul, c.add(Gather{}, {c.input(4), from_the_start(c, c.input(0))}), weights));
  const auto combiner = known(c.options<schema::EmbeddingLookupSparseOptions>().combiner(), "combiner");
  if (combiner == schema::CombinerType::SUM) return {sums};
  const ValueId divisors = combiner == schema::CombinerType::MEAN
                               ? total(weights)
                               : c.unary(Unary::Kind::Sqrt, total(c.unary(Unary::Kind::Square, weights)));
  return {c.add(Select{}, {c.with_scalar(B::Equal, divisors, 0), sums, c.binary(B::Div, sums, divisors)})};
}

Values where(Context& c) {
  const Values found = c.builder().add_many(NonZero{}, {c.plain(c.input(0))}, 2);
  return {c.first(found[0], found[1])};
}

Values top_k(Context& c) {
  const Values best = c.builder().add_many(TopK{}, {c.input(0), c.input(1)}, 2);
  return {best[0], c.cast(best[1], c.declared(1).dtype)};
}

Values unique(Context& c) {
  const Values found = c.builder().add_many(Unique{.sorted = false}, {c.input(0)}, 4);
  return {c.add(Gather{}, {c.input(0), c.first(found[Unique::kFirst], found[Unique::kCount])}),
          c.cast(found[Unique::kInverse], c.declared(1).dtype)};
}

/// Version 5 adds a sigma and gives the scores too. The outputs are padded with 0 to the most that was asked for.
template <bool kSoft>
Values non_max_suppression(Context& c) {
  Values inputs = {c.unsqueeze(c.input(0), {0}), c.unsqueeze(c.input(1), {0, 1}), c.input(2), c.input(3), c.input(4)};
  if (kSoft) inputs.push_back(c.input(5));
  const Values kept = c.builder().add_many(NonMaxSuppression{}, inputs, kSoft ? 3 : 2);
  const auto padded = [&](ValueId x) {
    return c.add(Pad{}, {x, c.join({c.list({0}), c.binary(B::Sub, c.to_list(c.input(2)), c.size(x, 0))})});
  };
  const ValueId boxes = padded(c.cast(c.squeeze(c.slice(kept[0], 1, 2, 3), {1}), DType::Int32));
  const ValueId count = c.reshape(c.cast(kept[1], DType::Int32), {});
  return kSoft ? Values{boxes, padded(kept[2]), count} : Values{boxes, count};
}

}  // namespace

std::vector<Importer> indexing_importers() {
  return {
      {"EMBEDDING_LOOKUP", embedding_lookup},
      {"EMBEDDING_LOOKUP_SPARSE", embedding_lookup_sparse},
      {"GATHER", gather, Takes::Bytes},
      {"GATHER_ND", gather_nd, Takes::Bytes},
      {"HASHTABLE_LOOKUP", hashtable_lookup},
      {"NON_MAX_SUPPRESSION_V4", non_max_suppression<false>},
      {"NON_MAX_SUPPRESSION_V5", non_max_suppression<true>},
      {"ONE_HOT", one_hot},
      {"REVERSE_SEQUENCE", reverse_sequence, Takes::Bytes},
      {"SCATTER_ND", scatter_nd},
      {"SEGMENT_SUM", segment_sum},
      {"SPARSE_TO_DENSE", sparse_to_dense},
      {"TOPK_V2", top_k},
      {"UNIQUE", unique},
      {"UNSORTED_SEGMENT_MAX", unsorted_segments<Combine::Max>},
      {"UNSORTED_SEGMENT_MIN", unsorted_segments<Combine::Min>},
      {"UNSORTED_SEGMENT_PROD", unsorted_segments<Combine::Mul>},
      {"UNSORTED_SEGMENT_SUM", unsorted_segments<Combine::Add>},
      {"WHERE", where},
  };
}

}  // namespace ulna::tflite
