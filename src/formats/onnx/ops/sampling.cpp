// Operators that read an image at places that are data.
#include "graph/ops/sampling.hpp"

#include "formats/onnx/operators.hpp"
#include "formats/onnx/ops/window.hpp"

namespace ulna::onnx {
namespace {

Outputs grid_sample(NodeReader& node) {
  using enum GridSample::Mode;
  using enum GridSample::Outside;
  const GridSample op = {
      node.choice<GridSample::Mode>(
          "mode",
          {{"linear", Linear}, {"bilinear", Linear}, {"nearest", Nearest}, {"cubic", Cubic}, {"bicubic", Cubic}}),
      node.choice<GridSample::Outside>("padding_mode",
                                       {{"zeros", Zeros}, {"border", Border}, {"reflection", Reflection}}),
      node.flag("align_corners") ? GridSample::Coordinates::Centres : GridSample::Coordinates::Edges,
  };
  const int rank = conv_rank(node[0], node[1]);
  return channels_to_first(emit(op, {channels_to_last(node[0], rank), node[1]}), rank);
}

Outputs affine_grid(NodeReader& node) {
  const Expr theta = node[0];
  const Index axes = node[1].known_length() - 2;
  require(axes == 2 || axes == 3, "the size has {} entries, but must have 4 or 5", axes + 2);
  Exprs lines;
  for (Index axis = 0; axis < axes; ++axis) {
    const Expr size = cast(gather(node[1], theta.integer(2 + axis), 0), theta.dtype());
    const Expr cells = count_up(size);
    lines.push_back((node.flag("align_corners") ? cells * 2 / maximum(size - 1, 1) : (cells * 2 + 1) / size) - 1);
  }
  const Expr places = reshape(flip(lattice(lines), -1), {-1, axes});
  const Expr transposed = transpose(theta, {0, 2, 1});
  const Expr moved = matmul(places, slice(transposed, 1, 0, axes)) + slice(transposed, 1, axes, kToEnd);
  return reshape(moved, {size_along(theta, 0), slice(node[1], 0, 2, kToEnd), axes});
}

Expr pooled_regions(const RoiPool& op, Expr x, Expr regions, Expr samples) {
  return channels_to_first(emit(op, {channels_to_last(x, 4), regions, samples}), 4);
}

Outputs roi_align(NodeReader& node) {
  const RoiPool op = {
      .kind = node.choice<RoiPool::Kind>("mode", {{"avg", RoiPool::Kind::Average}, {"max", RoiPool::Kind::Max}}),
      .height = node.integer("output_height", 1),
      .width = node.integer("output_width", 1),
      .scale = node.real("spatial_scale", 1),
      .samples = node.integer("sampling_ratio", 0),
      .half_pixel = node.opset() >= 16 && node.choice<bool>("coordinate_transformation_mode",
                                                            {{"half_pixel", true}, {"output_half_pixel", false}}),
  };
  return pooled_regions(op, node[0], node[1], node[2]);
}

Outputs max_roi_pool(NodeReader& node) {
  const Ints bins = node.integers("pooled_shape");
  require(bins.size() == 2, "the pooled shape {} must have two entries", bins);
  const RoiPool op = {RoiPool::Kind::MaxOfCells, bins[0], bins[1], node.real("spatial_scale", 1)};
  const Expr samples = cast(gather(node[1], node[1].integer(0), 1), DType::Int64);
  return pooled_regions(op, node[0], slice(node[1], 1, 1, kToEnd), samples);
}

/// Where each tap of each window lies before its offset: [taps, windows, axes].
Expr regular_places(const Window& window, int axes, Expr weights, Expr offsets) {
  const WindowGeometry g = window.unplaced(unknown_shape(axes + 2), Ints::filled(axes, 1));
  Exprs taps;
  Exprs windows;
  for (int axis = 0; axis < axes; ++axis) {
    taps.push_back(count_up(size_along(weights, 2 + axis)) * weights.integer(g.dilations[axis]));
    windows.push_back(count_up(size_along(offsets, 2 + axis)) * weights.integer(g.strides[axis]));
  }
  const Expr places = reshape(lattice(taps), {-1, 1, axes}) + reshape(lattice(windows), {-1, axes});
  return cast(places - weights.ints(g.before), offsets.dtype());
}

/// Samples every tap's input, then multiplies by the weights.
Outputs deform_conv(NodeReader& node) {
  const Expr x = node[0];
  const Expr weights = node[1];
  const int rank = conv_rank(x, weights);
  const Conv conv = read_conv(node, weights);
  const Index offset_groups = node.count("offset_group", 1);
  require(rank >= 3, "a tensor of rank {} has no spatial axis", rank);
  const Expr places = regular_places(conv.window, rank - 2, weights, node[2]);
  const Expr taps = size_along(places, 0);
  const Expr windows = size_along(places, 1);

  // Each group of offsets counts as a sample of its own.
  const Expr images = reshape(x, {-1, size_along(x, 1) / x.integer(offset_groups), shape_of(x, 2)});
  const Expr offsets = transpose(reshape(node[2], {-1, taps, rank - 2, windows}), {0, 1, 3, 2});
  const GridSample sample = {.coordinates = GridSample::Coordinates::Cells};
  Expr columns = emit(sample, {channels_to_last(images, rank), flip(places + offsets, -1)});
  if (node[4]) columns = columns * reshape(node[4], {-1, taps, windows, 1});

  const Expr outputs = size_along(weights, 0);
  const Expr y = matmul(reshape(weights, {conv.groups, outputs / x.integer(conv.groups), -1}),
                        reshape(channels_to_first(columns, 4), {size_along(x, 0), conv.groups, -1, windows}));
  const Expr shaped = reshape(y, {size_along(x, 0), outputs, shape_of(node[2], 2)});
  return node[3] ? shaped + per_channel(node[3], shaped) : shaped;
}

}  // namespace

Operators sampling_operators() {
  return {
      {"AffineGrid", {2, 2}, affine_grid, Precision::Float32},
      {"DeformConv", {3, 5}, deform_conv, Precision::Float32},
      {"GridSample", {2, 2}, grid_sample},
      {"MaxRoiPool", {2, 2}, max_roi_pool},
      {"RoiAlign", {3, 3}, roi_align},
      {"GridSample", {2, 2}, grid_sample, Precision::AsGiven, kMicrosoft},
  };
}

}  // namespace ulna::onnx
