#include "backends/cpu/map_chain.hpp"

#include "graph/ops/elementwise.hpp"

namespace ulna::cpu {
namespace {

/// A longer chain goes on in a step of its own, so that no operand is kept alive for long.
constexpr std::size_t kMostLinks = 16;

/// The elements that go through all the links at a time, and so stay in the L1 cache.
constexpr Index kChunk = 4096;

Index columns_of(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }

}  // namespace

std::optional<Spread> spread_of(const Shape& operand, const Shape& output) {
  const Index size = element_count(operand);
  const Index columns = columns_of(operand);
  if (size == element_count(output)) return Spread::Full;
  if (size == 1) return Spread::Scalar;
  if (size == columns) return Spread::PerColumn;
  if (columns == 1 && size * columns_of(output) == element_count(output)) return Spread::PerRow;
  return std::nullopt;
}

MapChain::MapChain(const Context& context, NodeId node)
    : nodes_{node},
      output_(context.node(node).outputs[0]),
      columns_(columns_of(context.type(output_).shape)),
      width_(width_of(context.type(output_).dtype)) {}

void MapChain::add_link(const Context& context, const Node& node, ValueId so_far) {
  Link link{bind_map_kernel(context, node), {}, static_cast<int>(node.inputs.size())};
  for (int i = 0; i < link.input_count; ++i) {
    const TensorType& type = context.type(node.inputs[i]);
    const Spread spread = spread_of(type.shape, context.type(output_).shape).value_or(Spread::Full);
    link.inputs[i] = {node.inputs[i] == so_far ? kNoValue : node.inputs[i], spread, width_of(type.dtype)};
    // Only the first link reads before anything is written.
    const bool in_place = so_far == kNoValue && spread == Spread::Full && link.inputs[i].width == width_;
    reads_.push_back({.value = link.inputs[i].value, .strided = true, .in_place = in_place});
  }
  links_.push_back(link);
}

void MapChain::compute_first_node(const Context& context) { add_link(context, context.node(nodes_[0]), kNoValue); }

std::optional<MapChain::Residual> MapChain::take_residual(const Context& context) {
  const NodeId id = context.lowering.only_reader(output_);
  const auto* add = id != kNoNode ? context.node(id).op.as<Binary>() : nullptr;
  if (add == nullptr || add->kind != Binary::Kind::Add || !context.type(output_).is_float32()) return std::nullopt;
  const Node& node = context.node(id);
  const ValueId other = node.inputs[node.inputs[0] == output_ ? 1 : 0];
  if (context.type(other).shape != context.type(output_).shape) return std::nullopt;
  nodes_.push_back(id);
  reads_.push_back({.value = other, .strided = true, .in_place = true});
  output_ = node.outputs[0];
  return Residual{other, add->clamp};
}

MapChain::Scaling MapChain::take_scaling(const Context& context) {
  const NodeId cast = context.lowering.only_reader(output_);
  if (cast == kNoNode || !context.node(cast).op.is<Cast>()) return {};
  const TensorType& floats = context.type(context.node(cast).outputs[0]);
  // Takes the only reader of `value`, and returns its other operand.
  const auto take = [&](ValueId value, Binary::Kind kind, bool may_be_one) {
    const NodeId id = context.lowering.only_reader(value);
    const auto* binary = id != kNoNode ? context.node(id).op.as<Binary>() : nullptr;
    if (binary == nullptr || binary->kind != kind || !binary->clamp.is_unbounded()) return kNoValue;
    const Node& node = context.node(id);
    const ValueId other = node.inputs[node.inputs[0] == value ? 1 : 0];
    const TensorType& type = context.type(other);
    const bool fits = type.size() == columns_of(type.shape) && (type.size() == columns_ || may_be_one);
    if (!fits || context.type(node.outputs[0]).shape != floats.shape) return kNoValue;
    nodes_.push_back(id);
    reads_.push_back({other});
    output_ = node.outputs[0];
    return other;
  };
  const ValueId scales = floats.is_float32() ? take(context.node(cast).outputs[0], Binary::Kind::Mul, true) : kNoValue;
  if (scales == kNoValue) return {};
  nodes_.insert(nodes_.end() - 1, cast);
  return {scales, context.type(scales).size() == 1, take(output_, Binary::Kind::Add, false)};
}

void MapChain::take_followers(const Context& context) {
  for (NodeId id = kNoNode; (id = context.lowering.follower(output_)) != kNoNode;) {
    const Node& node = context.node(id);
    if (!has_map_kernel(context.graph(), node)) return;
    const TensorType& next = context.type(node.outputs[0]);
    const auto has_spread = [&](ValueId input) { return spread_of(context.type(input).shape, next.shape).has_value(); };
    const std::string_view obstacle =
        links_.size() >= kMostLinks                     ? "that step has as many followers as it takes"
        : next.shape != context.type(output_).shape     ? "it broadcasts that step's result to a larger shape"
        : width_of(next.dtype) != width_                ? "its result has elements of another size"
        : !std::ranges::all_of(node.inputs, has_spread) ? "its other operand is broadcast along some axes only"
                                                        : "";
    if (!obstacle.empty()) {
      context.lowering.decline(id, kAsFollower, obstacle);
      return;
    }
    add_link(context, node, output_);
    nodes_.push_back(id);
    output_ = node.outputs[0];
  }
}

Step MapChain::start_step(std::string_view name) const {
  return {.name = name, .nodes = nodes_, .reads = reads_, .writes = {{.value = output_, .strided = true}}};
}

bool MapChain::is_flat(const Frame& frame) const {
  for (const Link& link : links_) {
    for (const Input& input : link.inputs) {
      if (input.value == kNoValue || input.spread == Spread::Scalar) continue;
      if (input.spread != Spread::Full || frame.row_stride(input.value) != columns_) return false;
    }
  }
  return frame.row_stride(output_) == columns_;
}

bool MapChain::is_unary() const {
  return std::ranges::all_of(links_, [](const Link& link) { return link.input_count == 1; });
}

void MapChain::run_unary(void* block, Index stride, Index rows, Index columns) const {
  for (const Link& link : links_) {
    MapArgs args = link.bound.args;
    args.rows = rows;
    args.columns = columns;
    args.a.data = args.y = block;
    args.a.stride = args.y_stride = stride;
    link.bound.kernel(args);
  }
}

void MapChain::run(const Frame& frame, const Region& region) const {
  if (links_.empty()) return;
  const Index rows = links_.size() == 1 ? region.rows : std::max<Index>(1, kChunk / region.columns);
  for (Index done = 0; done < region.rows; done += rows) {
    run_links(frame, {region.first_row + done * region.row_step, std::min(rows, region.rows - done),
                      region.first_column, region.columns, region.row_step});
  }
}

void MapChain::run_links(const Frame& frame, const Region& region) const {
  const bool flat = region.rows > 1 && region.columns == columns_ && region.row_step == 1 && is_flat(frame);
  const Index y_stride = frame.row_stride(output_);
  std::byte* const y = frame.write(output_) + (region.first_row * y_stride + region.first_column) * width_;
  for (const Link& link : links_) {
    MapArgs args = link.bound.args;
    args.rows = flat ? 1 : region.rows;
    args.columns = flat ? region.rows * region.columns : region.columns;
    args.y = y;
    args.y_stride = y_stride * region.row_step;
    for (int i = 0; i < link.input_count; ++i) {
      const auto& [value, spread, width] = link.inputs[i];
      MapSource& source = i == 0 ? args.a : i == 1 ? args.b : args.c;
      source.repeats = spread == Spread::PerRow || spread == Spread::Scalar;
      const ValueId stored = value == kNoValue ? output_ : value;
      const Index stride = spread == Spread::Full || spread == Spread::PerRow ? frame.row_stride(stored) : 0;
      source.data =
          frame.read(stored) + (region.first_row * stride + (source.repeats ? 0 : region.first_column)) * width;
      source.stride = stride * region.row_step;
    }
    link.bound.kernel(args);
  }
}

}  // namespace ulna::cpu
