// Operators that move elements by a fixed pattern.
#include "formats/compose/movement.hpp"

#include "formats/tflite/operators.hpp"
#include "graph/ops/indexing.hpp"

namespace ulna::tflite {
namespace {

using B = Binary::Kind;

Values transpose(Context& c) {
  const Ints permutation = c.fixed_ints(1, "permutation");
  return {c.transpose(c.input(0), normalize_axes(permutation, permutation.size()))};
}

/// The one operator of this kind that brings its inputs to the output's scale.
Values concatenation(Context& c) {
  const auto& options = c.options<schema::ConcatenationOptions>();
  const Element element = c.declared();
  Values parts = c.inputs();
  for (ValueId& part : parts) {
    const TensorType type = c.type(part);
    require(type.dtype == element.dtype, "an input is {}, but the output is {}", type.dtype, element.dtype);
    const bool rescales = type.quant && element.quant && type.element() != element;
    part = rescales ? c.add(Convert{.by_float_factor = true}, {part}, element) : c.relabel(part, element);
    if (type.ranked && type.rank() == 0) part = c.unsqueeze(part, {0});
  }
  return {c.activate(c.concat(parts, options.axis()), options.fused_activation_function())};
}

Values pack(Context& c) {
  const Index axis = c.options<schema::PackOptions>().axis();
  Values parts = c.inputs();
  for (ValueId& part : parts) part = c.unsqueeze(c.relabel(part, c.declared()), {axis});
  return {c.concat(parts, axis)};
}

Values unpack(Context& c) {
  const Index axis = c.options<schema::UnpackOptions>().axis();
  Values parts = c.builder().add_many(Split{axis}, {c.input(0)}, c.output_count());
  for (ValueId& part : parts) part = c.squeeze(part, {axis});
  return parts;
}

Values split(Context& c) { return c.builder().add_many(Split{c.fixed_int(0, "axis")}, {c.input(1)}, c.output_count()); }

Values split_v(Context& c) {
  return c.builder().add_many(Split{c.fixed_int(2, "axis")}, {c.input(0), c.input(1)}, c.output_count());
}

/// A Slice takes any bounds. Those that do not fit give another size than was asked for, which the Reshape refuses.
ValueId slice_at_computed_bounds(const Context& c, ValueId starts, ValueId sizes) {
  const ValueId whole = c.shape(c.input(0));
  const ValueId takes_the_rest = c.with_scalar(B::Equal, sizes, -1);
  const ValueId ends = c.add(Select{}, {takes_the_rest, whole, c.binary(B::Add, starts, sizes)});
  const ValueId least = c.binary(B::Min, starts, c.with_scalar(B::Add, sizes, 1));
  const ValueId y = c.add(Slice{}, {c.input(0), c.if_negative(least, whole, starts), ends});
  return c.reshape_to(y, c.unary(Unary::Kind::Abs, c.binary(B::Sub, ends, starts)));
}

/// A size of -1 takes the rest.
Values slice(Context& c) {
  const std::optional<Ints> starts = c.constant_ints(c.input(1));
  const std::optional<Ints> sizes = c.constant_ints(c.input(2));
  if (!starts || !sizes) return {slice_at_computed_bounds(c, c.to_list(c.input(1)), c.to_list(c.input(2)))};
  require(starts->size() == sizes->size(), "it has {} starts, but {} sizes", starts->size(), sizes->size());
  Ints ends;
  for (int axis = 0; axis < starts->size(); ++axis) {
    const Index start = (*starts)[axis];
    const Index size = (*sizes)[axis];
    require(start >= 0 && size >= -1, "the start {} or the size {} is out of range", start, size);
    ends.push_back(size == -1 ? kToTheEnd : checked_add(start, size));
  }
  return {c.add(Slice{}, {c.input(0), c.list(*starts), c.list(ends)})};
}

Values strided_slice(Context& c) {
  const auto& options = c.options<schema::StridedSliceOptions>();
  return {compose::strided_slice(c, c.input(0),
                                 {.count = c.length(1),
                                  .begin = c.to_list(c.input(1)),
                                  .end = c.to_list(c.input(2)),
                                  .strides = c.to_list(c.input(3)),
                                  .begin_mask = options.begin_mask(),
                                  .end_mask = options.end_mask(),
                                  .ellipsis_mask = options.ellipsis_mask(),
                                  .new_axis_mask = options.new_axis_mask(),
                                  .shrink_axis_mask = options.shrink_axis_mask(),
                                  .offset = options.offset()})};
}

Values reverse(Context& c) { return {compose::reverse(c, c.input(0), c.to_list(c.input(1)), c.length(1))}; }

Values pad(Context& c) {
  Values inputs = {c.relabel(c.input(0), c.declared()), compose::pad_amounts(c, c.input(1))};
  if (c.has(2)) inputs.push_back(c.relabel(c.input(2), c.declared()));
  return {c.add(Pad{}, inputs)};
}

Values mirror_pad(Context& c) {
  const bool reflects = known(c.options<schema::MirrorPadOptions>().mode(), "mode") == schema::MirrorPadMode::REFLECT;
  return {c.add(Pad{reflects ? Pad::Mode::Reflect : Pad::Mode::Symmetric},
                {c.input(0), compose::pad_amounts(c, c.input(1))})};
}

Values tile(Context& c) { return {c.add(Tile{}, {c.input(0), c.to_list(c.input(1))})}; }

template <class Options, bool kInverse>
Values depth_to_space(Context& c) {
  return {c.add(DepthToSpace{.block = c.options<Options>().block_size(), .inverse = kInverse}, {c.input(0)})};
}

compose::Blocks blocks_of(const Context& c) {
  return {.rank = c.rank(0), .spatial = c.length(1), .sizes = c.to_list(c.input(1)), .margins = c.input(2)};
}

Values space_to_batch(Context& c) {
  return {compose::space_to_batch(c, c.relabel(c.input(0), c.declared()), blocks_of(c))};
}

Values batch_to_space(Context& c) { return {compose::batch_to_space(c, c.input(0), blocks_of(c))}; }

/// Puts `diagonals` on those of matrices with so many rows and columns, and `elsewhere` around them.
ValueId on_diagonal(const Context& c, ValueId rows, ValueId columns, ValueId diagonals, ValueId elsewhere) {
  const ValueId is_diagonal = c.binary(B::Equal, c.iota(rows, 1), c.iota(columns));
  return c.add(Select{}, {is_diagonal, c.unsqueeze(diagonals, {-2}), elsewhere});
}

Values matrix_diag(Context& c) {
  const ValueId x = c.plain(c.input(0));
  return {on_diagonal(c, c.size(x, -1), c.size(x, -1), x, c.scalar(c.dtype(x), 0))};
}

Values matrix_set_diag(Context& c) {
  const ValueId x = c.plain(c.input(0));
  const ValueId missing = c.binary(B::Sub, c.size(x, -1), c.size(c.input(1), -1));
  const ValueId diagonals = c.add(Pad{}, {c.plain(c.input(1)), c.join({c.list({0}), missing}), kNoValue, c.list({-1})});
  return {on_diagonal(c, c.size(x, -2), c.size(x, -1), diagonals, x)};
}

}  // namespace

std::vector<Importer> movement_importers() {
  return {
      {"BATCH_TO_SPACE_ND", batch_to_space, Takes::Bytes},
      {"CONCATENATION", concatenation, Takes::Bytes},
      {"DEPTH_TO_SPACE", depth_to_space<schema::DepthToSpaceOptions, false>, Takes::Bytes},
      {"MATRIX_DIAG", matrix_diag},
      {"MATRIX_SET_DIAG", matrix_set_diag},
      {"MIRROR_PAD", mirror_pad, Takes::Bytes},
      {"PACK", pack, Takes::Bytes},
      {"PAD", pad},
      {"PADV2", pad},
      {"REVERSE_V2", reverse, Takes::Bytes},
      {"SLICE", slice, Takes::Bytes},
      {"SPACE_TO_BATCH_ND", space_to_batch},
      {"SPACE_TO_DEPTH", depth_to_space<schema::SpaceToDepthOptions, true>, Takes::Bytes},
      {"SPLIT", split, Takes::Bytes},
      {"SPLIT_V", split_v, Takes::Bytes},
      {"STRIDED_SLICE", strided_slice, Takes::Bytes},
      {"TILE", tile, Takes::Bytes},
      {"TRANSPOSE", transpose, Takes::Bytes},
      {"UNPACK", unpack, Takes::Bytes},
  };
}

}  // namespace ulna::tflite
