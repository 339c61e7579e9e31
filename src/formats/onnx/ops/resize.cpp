#include "graph/ops/resize.hpp"

#include "formats/onnx/operators.hpp"

namespace ulna::onnx {
namespace {

Resize::Mode read_mode(NodeReader& node) {
  using enum Resize::Mode;
  return node.choice<Resize::Mode>("mode",
                                   {{"nearest", Nearest}, {"linear", Linear}, {"bilinear", Linear}, {"cubic", Cubic}});
}

/// Also opset 10's Resize.
Outputs upsample(NodeReader& node) {
  const Resize op = {.mode = read_mode(node),
                     .coordinates = Resize::Coordinates::Asymmetric,
                     .rounding = Resize::Rounding::CeilIfShrinking};
  std::vector<float> scales = node.reals("scales");
  if (node.has("height_scale")) scales = {1, 1, node.real("height_scale"), node.real("width_scale")};
  return emit(op, {node[0], {}, scales.empty() ? node[1].required() : node.floats(scales)});
}

Outputs resize(NodeReader& node) {
  if (node.opset() < 11) return upsample(node);
  using enum Resize::Coordinates;
  using enum Resize::Rounding;
  using enum Resize::Aspect;
  const Resize op = {
      .axes = node.integers("axes"),
      .mode = read_mode(node),
      .coordinates = node.choice<Resize::Coordinates>("coordinate_transformation_mode",
                                                      {{"half_pixel", HalfPixel},
                                                       {"half_pixel_symmetric", HalfPixelSymmetric},
                                                       {"pytorch_half_pixel", PytorchHalfPixel},
                                                       {"tf_half_pixel_for_nn", TfHalfPixelForNearest},
                                                       {"align_corners", AlignCorners},
                                                       {"asymmetric", Asymmetric},
                                                       {"tf_crop_and_resize", CropAndResize}}),
      .rounding = node.choice<Resize::Rounding>(
          "nearest_mode",
          {{"round_prefer_floor", PreferFloor}, {"round_prefer_ceil", PreferCeil}, {"floor", Floor}, {"ceil", Ceil}}),
      .aspect = node.choice<Resize::Aspect>(
          "keep_aspect_ratio_policy", {{"stretch", Stretch}, {"not_larger", NotLarger}, {"not_smaller", NotSmaller}}),
      .antialias = node.flag("antialias"),
      .exclude_outside = node.flag("exclude_outside"),
      .cubic_a = node.real("cubic_coeff_a", -0.75F),
      .extrapolation = node.real("extrapolation_value", 0),
  };
  const Expr region = op.coordinates == CropAndResize ? unless_empty(node[1]) : Expr();
  const Expr sizes = unless_empty(node[3]);
  return emit(op, {node[0], region, sizes ? Expr() : node[2].required(), sizes});
}

}  // namespace

Operators resize_operators() { return {{"Resize", {1, 4}, resize}, {"Upsample", {1, 2}, upsample}}; }

}  // namespace ulna::onnx
