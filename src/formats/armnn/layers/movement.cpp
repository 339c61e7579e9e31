// Layers that move elements by a fixed pattern.
#include "formats/compose/movement.hpp"

#include <cmath>

#include "formats/armnn/layers.hpp"

namespace ulna::armnn {
namespace {

using L = schema::Layer;

/// Parsers store a size of -1 as an unsigned number.
Ints sizes_of(const flatbuffers::Vector<std::uint32_t>* list) {
  Ints sizes = ints_of(list);
  std::ranges::replace(sizes, Index{std::numeric_limits<std::uint32_t>::max()}, -1);
  return sizes;
}

/// Without a target, the declared shape serves.
Values reshape(Context& c) {
  const Ints target = sizes_of(c.descriptor<schema::ReshapeLayer>().targetShape());
  const Shape declared = c.declared_shape().value_or(Shape{});
  return {c.reshape(c.bytes(0), target.empty() && is_known(declared) ? declared : target)};
}

/// It says where each axis goes, and a Transpose where each comes from.
Values permute(Context& c) {
  const Ints destinations = ints_of(c.descriptor<schema::PermuteLayer>().dimMappings());
  return {c.transpose(c.bytes(0), inverse_permutation(normalize_axes(destinations, destinations.size())))};
}

Values transpose(Context& c) {
  return {c.transpose(c.bytes(0), ints_of(c.descriptor<schema::TransposeLayer>().dimMappings()))};
}

Values channel_shuffle(Context& c) {
  const auto& d = c.descriptor<schema::ChannelShuffleLayer>();
  const ValueId x = c.as_output(0);
  const int axis = normalize_axis(d.axis(), c.rank(x));
  const Index channels = c.type(x).shape[axis];
  require(d.numGroups() > 0 && (!is_known(channels) || channels % d.numGroups() == 0),
          "axis {} of {} cannot be cut into {} groups", axis, c.type(x).shape, d.numGroups());
  const ValueId cut = c.reshape_to(x, c.join({c.shape(x, 0, axis), c.list({d.numGroups(), -1}), c.shape(x, axis + 1)}));
  Ints order = Ints::iota(c.rank(x) + 1);
  std::swap(order[axis], order[axis + 1]);
  return {c.reshape_to(c.transpose(cut, order), c.shape(x))};
}

template <class Table, bool kInverse>
Values depth_to_space(Context& c) {
  const auto& d = c.descriptor<Table>();
  const DepthToSpace op{.block = d.blockSize(), .inverse = kInverse};
  return {c.with_channels_last(kInverse ? c.input(0) : c.bytes(0), d.dataLayout(),
                               [&](ValueId x) { return c.add(op, {x}); })};
}

template <class Descriptor>
Values move_blocks(const Context& c, const Descriptor& d, const Ints& margins,
                   ValueId (*move)(const compose::Composer&, ValueId, const compose::Blocks&)) {
  const Ints sizes = ints_of(d.blockShape());
  require(!sizes.empty() && !sizes.contains(0) && margins.size() == 2 * sizes.size(),
          "the blocks {} do not fit the margins {}", sizes, margins);
  return {c.with_channels_last(c.as_output(0), d.dataLayout(), [&](ValueId x) {
    return move(c, x, {.rank = c.rank(x), .spatial = sizes.size(), .sizes = c.list(sizes), .margins = c.list(margins)});
  })};
}

Values space_to_batch(Context& c) {
  const auto& d = c.descriptor<schema::SpaceToBatchNdLayer>();
  return move_blocks(c, d, ints_of(d.padList()), compose::space_to_batch);
}

Values batch_to_space(Context& c) {
  const auto& d = c.descriptor<schema::BatchToSpaceNdLayer>();
  return move_blocks(c, d, ints_of(d.crops()), compose::batch_to_space);
}

/// The value is a stored number, even in a quantised tensor.
Values pad(Context& c) {
  const auto& d = c.descriptor<schema::PadLayer>();
  const Pad op{meaning_of(d.paddingMode(), "mode", {Pad::Mode::Constant, Pad::Mode::Reflect, Pad::Mode::Symmetric})};
  Values inputs = {c.as_output(0), compose::pad_amounts(c, c.list(ints_of(d.padList())))};
  const Element element = c.declared();
  const double value = element.quant ? std::round(d.padValue()) : d.padValue();
  if (op.mode == Pad::Mode::Constant && value != (element.quant ? element.quant->zero_point() : 0)) {
    inputs.push_back(c.relabel(c.scalar(element.dtype, value), element));
  }
  return {c.add(op, inputs)};
}

/// A size of -1 takes the rest.
ValueId box_of(const Context& c, ValueId x, const Ints& origin, const Ints& sizes) {
  const Shape shape = c.type(x).shape;
  require(origin.size() == c.rank(x) && sizes.size() == origin.size(), "a part {} at {} does not fit the shape {}",
          sizes, origin, shape);
  Ints ends;
  for (int axis = 0; axis < origin.size(); ++axis) {
    ends.push_back(sizes[axis] < 0 ? compose::kToTheEnd : origin[axis] + sizes[axis]);
    require(!is_known(shape[axis]) || origin[axis] + sizes[axis] <= shape[axis],
            "a part {} at {} lies outside the shape {}", sizes, origin, shape);
  }
  return c.add(Slice{}, {x, c.list(origin), c.list(ends)});
}

Values slice(Context& c) {
  const auto& d = c.descriptor<schema::SliceLayer>();
  return {box_of(c, c.bytes(0), ints_of(d.begin()), sizes_of(d.size()))};
}

Values strided_slice(Context& c) {
  const auto& d = c.descriptor<schema::StridedSliceLayer>();
  return {compose::strided_slice(c, c.bytes(0),
                                 {.count = length_of(d.begin()),
                                  .begin = c.list(ints_of(d.begin())),
                                  .end = c.list(ints_of(d.end())),
                                  .strides = c.list(ints_of(d.stride())),
                                  .begin_mask = d.beginMask(),
                                  .end_mask = d.endMask(),
                                  .ellipsis_mask = d.ellipsisMask(),
                                  .new_axis_mask = d.newAxisMask(),
                                  .shrink_axis_mask = d.shrinkAxisMask()})};
}

Ints view_of(const flatbuffers::Vector<flatbuffers::Offset<schema::UintVector>>* views, int index) {
  return ints_of(flat::item(views, index, "view").data());
}

Values splitter(Context& c) {
  const auto& d = c.descriptor<schema::SplitterLayer>();
  const auto* origins = flat::or_defaults(d.origins()).viewOrigins();
  Values parts;
  for (int i = 0; i < length_of(origins); ++i) {
    c.file().spend(kMaxRank);
    parts.push_back(box_of(c, c.input(0), view_of(origins, i), view_of(d.viewSizes(), i)));
  }
  return parts;
}

struct View {
  ValueId value;
  Ints origin;
};

/// Whether the views, in their order, follow each other along one axis.
bool are_in_a_row(const Context& c, const std::vector<View>& views, int axis) {
  Ints next = Ints::filled(views[0].origin.size(), 0);
  for (const View& view : views) {
    if (view.origin != next) return false;
    next[axis] += c.type(view.value).shape[axis];
  }
  return true;
}

/// Views that tile a box along several axes. Each is padded to the box, and chosen where it lies.
ValueId paste(const Context& c, const std::vector<View>& views) {
  const int rank = views[0].origin.size();
  Shape whole = Ints::filled(rank, 0);
  Index covered = 0;
  for (const auto& [value, origin] : views) {
    for (int axis = 0; axis < rank; ++axis)
      whole[axis] = std::max(whole[axis], origin[axis] + c.type(value).shape[axis]);
    covered = checked_add(covered, c.type(value).size());
  }
  require(covered == element_count(whole), "its views overlap, or leave gaps in the shape {}", whole);
  ValueId y = kNoValue;
  for (const auto& [value, origin] : views) {
    const Shape shape = c.type(value).shape;
    Ints amounts = origin;
    for (int axis = 0; axis < rank; ++axis) amounts.push_back(whole[axis] - origin[axis] - shape[axis]);
    const auto padded = [&](ValueId x) { return c.add(Pad{}, {x, c.list(amounts)}); };
    y = y == kNoValue ? padded(value)
                      : c.add(Select{}, {padded(c.filled(c.list(shape), DType::Bool, 1)), padded(value), y});
  }
  return y;
}

/// The origins say where the inputs go. The axis, which callers may leave unset, serves only where they cannot tell.
template <class Table>
Values concat(Context& c) {
  const auto& d = c.descriptor<Table>();
  require(c.input_count() > 0, "it has no inputs");
  Values parts;
  std::vector<View> views;
  bool are_placed = false;
  for (int i = 0; i < c.input_count(); ++i) {
    parts.push_back(c.as_output(i));
    const Ints origin = i < length_of(d.viewOrigins()) ? view_of(d.viewOrigins(), i) : Ints{};
    if (c.type(parts[i]).is_static() && origin.size() == c.rank(parts[i])) views.push_back({parts[i], origin});
    are_placed = are_placed || origin != Ints::filled(origin.size(), 0);
  }
  if (!are_placed || views.size() < parts.size()) return {c.concat(parts, d.concatAxis())};
  const int rank = views[0].origin.size();
  for (const View& view : views) require(view.origin.size() == rank, "its inputs differ in rank");
  std::ranges::stable_sort(views, std::ranges::lexicographical_compare, &View::origin);
  std::ranges::transform(views, parts.begin(), &View::value);
  for (int axis = 0; axis < rank; ++axis) {
    if (are_in_a_row(c, views, axis)) return {c.concat(parts, axis)};
  }
  return {paste(c, views)};
}

Values stack(Context& c) {
  const Index axis = c.descriptor<schema::StackLayer>().axis();
  Values parts;
  for (int i = 0; i < std::max(1, c.input_count()); ++i) parts.push_back(c.unsqueeze(c.as_output(i), {axis}));
  return {c.concat(parts, axis)};
}

Values tile(Context& c) {
  return {c.add(Tile{}, {c.input(0), c.list(ints_of(c.descriptor<schema::TileLayer>().m_Multiples()))})};
}

Values broadcast_to(Context& c) {
  return {c.add(Expand{}, {c.input(0), c.list(ints_of(c.descriptor<schema::BroadcastToLayer>().broadcastToShape()))})};
}

}  // namespace

std::vector<Importer> movement_importers() {
  return {
      {L::BatchToSpaceNdLayer, batch_to_space},
      {L::BroadcastToLayer, broadcast_to},
      {L::ChannelShuffleLayer, channel_shuffle},
      {L::ConcatLayer, concat<schema::ConcatLayer>},
      {L::DepthToSpaceLayer, depth_to_space<schema::DepthToSpaceLayer, false>, Gives::Bytes},
      {L::MergerLayer, concat<schema::MergerLayer>},
      {L::PadLayer, pad},
      {L::PermuteLayer, permute, Gives::Bytes},
      {L::ReshapeLayer, reshape, Gives::Bytes},
      {L::SliceLayer, slice, Gives::Bytes},
      {L::SpaceToBatchNdLayer, space_to_batch},
      {L::SpaceToDepthLayer, depth_to_space<schema::SpaceToDepthLayer, true>},
      {L::SplitterLayer, splitter},
      {L::StackLayer, stack},
      {L::StridedSliceLayer, strided_slice, Gives::Bytes},
      {L::TileLayer, tile},
      {L::TransposeLayer, transpose, Gives::Bytes},
  };
}

}  // namespace ulna::armnn
