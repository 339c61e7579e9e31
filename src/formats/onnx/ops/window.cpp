#include "formats/onnx/ops/window.hpp"

namespace ulna::onnx {

Window read_window(NodeReader& node) {
  using enum Padding;
  Window window = {.strides = node.integers("strides"), .dilations = node.integers("dilations")};
  window.padding = node.choice<Padding>("auto_pad", {{"NOTSET", Explicit},
                                                     {"", Explicit},
                                                     {"VALID", Explicit},
                                                     {"SAME_UPPER", SameUpper},
                                                     {"SAME_LOWER", SameLower}});
  window.ceil_mode = node.flag("ceil_mode");
  const Ints pads = node.integers("pads");
  require(pads.size() % 2 == 0, "the pads {} are not two for each axis", pads);
  if (window.padding == Explicit && node.text("auto_pad", "") != "VALID") {
    window.before = pads.slice(0, pads.size() / 2);
    window.after = pads.slice(pads.size() / 2, pads.size());
  }
  return window;
}

Conv read_conv(NodeReader& node, Expr weights) {
  // Where the file leaves the weights' sizes open, those that arrive decide.
  const Shape kernel = node.integers("kernel_shape");
  if (const TensorType type = weights.type(); !kernel.empty() && type.ranked && type.rank() >= 2) {
    require(may_equal(kernel, type.shape.slice(2, type.rank())),
            "its kernel_shape is {}, but its weights are {}. Export the model again", kernel, type.shape);
  }
  return {.window = read_window(node), .layout = WeightLayout::OIK, .groups = node.count("group", 1)};
}

Pool read_pool(NodeReader& node, Pool::Kind kind) {
  Pool pool = {.kind = kind, .kernel = node.integers("kernel_shape"), .window = read_window(node)};
  require(!pool.kernel.empty() && is_known(pool.kernel), "the attribute kernel_shape is missing or out of range");
  pool.count_padding = node.flag("count_include_pad");
  return pool;
}

int conv_rank(Expr x, Expr weights) { return weights.type().ranked ? weights.rank() : x.rank(); }

Ints spatial_axes(int rank) {
  require(rank >= 2, "a tensor of rank {} has no channel axis", rank);
  return Ints::iota(rank).slice(2, rank);
}

Expr per_channel(Expr vector, Expr x) {
  if (!x.type().ranked) return reshape(vector, {-1, shape_of(x, 2) * 0 + 1});
  const int rank = x.rank();
  return rank <= 2 ? vector : unsqueeze(vector, Ints::iota(rank - 1).slice(1, rank - 1));
}

}  // namespace ulna::onnx
