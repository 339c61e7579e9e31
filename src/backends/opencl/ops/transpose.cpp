// Transpose and DepthToSpace.
#include "backends/opencl/copy.hpp"
#include "backends/opencl/families.hpp"
#include "graph/ops/movement.hpp"

namespace ulna::opencl {
namespace {

/// As in transpose.cl.
constexpr Index kTile = 32;
/// In a thinner plane, most of a tile's work-items would be idle.
constexpr Index kThinnestTiled = 12;
constexpr std::array<Index, 3> kTileGroups = {256, 128, 64};

/// A transpose whose innermost axis changes, as a stack of planes.
class Planes {
 public:
  Planes(View x, View y, std::vector<CopyAxis> axes) : x_(std::move(x)), y_(std::move(y)), others_(std::move(axes)) {
    const auto innermost_of_x = std::ranges::find(others_, 1, &CopyAxis::from);
    rows_ = others_[0];
    columns_ = *innermost_of_x;
    others_.erase(innermost_of_x);
    others_.erase(others_.begin());
    for (const CopyAxis& axis : others_) count_ *= axis.size;
  }

  bool suits_tiles(const DeviceFacts& facts) const {
    return !facts.is_mobile && std::min(rows_.size, columns_.size) >= kThinnestTiled &&
           kTile * (kTile + 1) * width_of(x_.element.dtype) <= facts.local_memory;
  }

  Launch by_tiles(Index group) const {
    const Index across = ceil_div(columns_.size, kTile);
    const Index down = ceil_div(rows_.size, kTile);
    Launch launch = start("transpose_tiles");
    launch.define("GROUP", group).divisor(across, columns_.size).divisor(down, rows_.size);
    launch.groups({across * down * count_, 1, 1}, group).label(fmt::format("tiles by {}", group));
    add_axes(launch, others_);
    return launch;
  }

  Launch by_blocks() const {
    const Index side = std::min<Index>(4, kDeviceAlignment / width_of(x_.element.dtype));
    const Index rows = rows_.size % side == 0 ? side : 1;
    const Index columns = columns_.size % side == 0 ? side : 1;
    const Index items = count_ * (rows_.size / rows) * (columns_.size / columns);
    Launch launch = start("transpose_blocks");
    launch.define("ROWS", rows).define("COLUMNS", columns).items(items);
    launch.number(items).divisor(columns_.size / columns).divisor(rows_.size / rows);
    add_axes(launch, others_);
    return launch;
  }

 private:
  Launch start(std::string_view entry) const {
    Launch launch("transpose", entry);
    launch.input("x", x_).output("y", y_).number(rows_.from, columns_.to);
    return launch;
  }

  View x_;
  View y_;
  CopyAxis rows_{};
  CopyAxis columns_{};
  std::vector<CopyAxis> others_;
  Index count_ = 1;
};

/// Reads input 0 as `shape`.
void add_transpose(const Context& context, NodeId id, const Shape& shape, const Ints& permutation) {
  const View x = context.dense(context.node(id).inputs[0]).raw();
  const View y = context.dense(context.node(id).outputs[0]).raw();
  const Shape result = permute(shape, permutation);
  const Ints from = permute(strides_of(shape), permutation);
  std::vector<CopyAxis> axes = merged_axes(result, from, strides_of(result));
  if (axes.empty() || axes[0].from == 1)
    return context.add("transpose", {id}, copy_launch(result, {x, 0, from}, {y, 0, strides_of(result)}));

  const Planes planes(x, y, std::move(axes));
  std::vector<Index> groups;
  for (const Index group : kTileGroups) {
    if (planes.suits_tiles(context.facts()) && group <= context.facts().largest_group) groups.push_back(group);
  }
  if (groups.empty()) return context.add("transpose", {id}, planes.by_blocks());
  const auto by_tiles = [&](int number) { return planes.by_tiles(groups[number]); };
  context.add("tiled transpose", {id}, context.best_of(static_cast<int>(groups.size()), by_tiles));
}

void lower_transpose(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  add_transpose(context, id, context.type(node.inputs[0]).shape, node.op.as<Transpose>()->permutation);
}

void lower_depth_to_space(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const auto [shape, permutation] = node.op.as<DepthToSpace>()->as_transpose(context.type(node.inputs[0]).shape);
  add_transpose(context, id, shape, permutation);
}

}  // namespace

std::vector<OpLowering> transpose_lowerings() {
  return {{&kKindOf<Transpose>, take_any, lower_transpose}, {&kKindOf<DepthToSpace>, take_any, lower_depth_to_space}};
}

}  // namespace ulna::opencl
