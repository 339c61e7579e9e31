#include "graph/ops/conv.hpp"

#include "graph/ops/matmul.hpp"

namespace ulna {
namespace {

Shape kernel_of(const Shape& w, WeightLayout layout) {
  require(w.size() >= 3, "the weights have the shape {}, but need at least 3 axes", w);
  const bool taps_last = layout == WeightLayout::OIK || layout == WeightLayout::IOK;
  return taps_last ? w.slice(2, w.size()) : w.slice(1, w.size() - 1);
}

/// Everything but the window. With weights of unknown size, only `out_channels` (a symbol) and `batch` mean anything.
ConvGeometry channel_geometry(const Operands& inputs, WeightLayout layout, Index groups) {
  const Shape& x = inputs.shape(0);
  const Shape& w = inputs.shape(1);
  require(x.size() == w.size(), "the input {} and the weights {} differ in rank", x, w);
  require(groups >= 0, "there are {} groups", groups);
  ConvGeometry g;
  g.batch = x[0];
  if (!is_known(w)) {
    g.out_channels = unknown_dim();
    return g;
  }
  require(element_count(w) > 0, "the weights {} are empty", w);
  const Index taps = element_count(kernel_of(w, layout));
  const Index channels = x.back();
  const bool outer_is_input = layout == WeightLayout::IOK;
  const Index outer = layout == WeightLayout::KO ? w.back() : w[0];
  const Index inner = layout == WeightLayout::OKI ? w.back() : w[layout == WeightLayout::KO ? 0 : 1];
  require(layout != WeightLayout::KO || inner == 1, "the depthwise weights {} must start with an axis of size 1", w);
  if (groups == 0) groups = is_known(channels) && !outer_is_input ? std::max<Index>(1, channels / inner) : 1;
  require(outer % groups == 0, "the weights {} cannot be cut into {} groups", w, groups);
  g.groups = groups;
  g.in_channels = outer_is_input ? outer / groups : inner;
  g.out_channels = outer_is_input ? inner : outer / groups;
  require(may_equal(channels, g.in_channels * groups),
          "the input has {} channels, but the weights {} in {} group(s) expect {}. Check the input's shape and layout",
          channels, w, groups, g.in_channels * groups);
  g.tap_stride = layout == WeightLayout::OKI ? inner : layout == WeightLayout::KO ? outer : 1;
  const Index outer_stride = layout == WeightLayout::KO ? 1 : taps * inner;
  const Index inner_stride = layout == WeightLayout::OKI ? 1 : taps;
  g.group_stride = outer / groups * outer_stride;
  g.out_stride = outer_is_input ? inner_stride : outer_stride;
  g.in_stride = outer_is_input ? outer_stride : inner_stride;
  return g;
}

void infer_convolution(Inference& io, const ConvGeometry& g, WeightLayout layout) {
  const Index channels = is_known(g.out_channels) ? g.groups * g.out_channels : g.out_channels;
  check_product_operands(io, channels, output_channel_axis(layout, io.rank(1)));
  io.set_shape(channels_last(g.batch, g.window.output, channels));
}

}  // namespace

int output_channel_axis(WeightLayout layout, int rank) {
  return layout == WeightLayout::KO ? rank - 1 : layout == WeightLayout::IOK ? 1 : 0;
}

ConvGeometry Conv::geometry(const Operands& inputs) const {
  const Shape kernel = kernel_of(inputs.shape(1), layout);
  ConvGeometry g = channel_geometry(inputs, layout, groups);
  g.window = window.place(inputs.shape(0), kernel);
  return g;
}

void Conv::infer(Inference& io) const { infer_convolution(io, geometry(io), layout); }

ConvGeometry ConvTranspose::geometry(const Operands& inputs) const {
  const Shape kernel = kernel_of(inputs.shape(1), layout);
  ConvGeometry g = channel_geometry(inputs, layout, groups);
  WindowGeometry& w = g.window = window.unplaced(inputs.shape(0), kernel);
  const Ints extra = output_padding.empty() ? Ints::filled(w.rank(), 0) : output_padding;
  w.output = inputs.has(3) ? inputs.ints(3).value_or(unknown_shape(w.rank())) : unknown_shape(w.rank());
  require(extra.size() == w.rank() && w.output.size() == w.rank(),
          "the output padding {} or size {} does not fit {} spatial axes", extra, w.output, w.rank());
  element_count(w.output);
  for (int axis = 0; axis < w.rank(); ++axis) {
    require(extra[axis] >= 0 && extra[axis] <= kMaxElements, "the output padding {} is out of range", extra);
    if (!is_known(w.input[axis]) || !is_known(kernel)) continue;
    const Index full = (w.input[axis] - 1) * w.strides[axis] + w.extent(axis) + extra[axis];
    const bool is_explicit = window.padding == Padding::Explicit;
    if (!inputs.has(3)) {
      w.output[axis] = is_explicit ? full - w.before[axis] - w.after[axis] : w.input[axis] * w.strides[axis];
    }
    if (!is_explicit && is_known(w.output[axis])) window.share_padding(w, axis, full - w.output[axis]);
  }
  return g;
}

void ConvTranspose::infer(Inference& io) const { infer_convolution(io, geometry(io), layout); }

Element Pool::element(const Operands& inputs, int output) const {
  return output == 0 ? inputs.type(0).element() : Element{DType::Int64};
}

void Pool::infer(Inference& io) const {
  require(io.output_count() == 1 || (kind == Kind::Max && io.output(1).dtype == DType::Int64),
          "only a maximum has positions, and they are int64");
  require(io.output().dtype == io.dtype(0) || (io.output().quant && io.type(0).quant),
          "the output is declared as {}, but the input is {}", io.output().dtype, io.dtype(0));
  const Shape spatial = geometry(io).output;
  const Shape shape = channels_last(io.shape(0)[0], spatial, io.shape(0).back());
  io.set_shape(0, shape);
  io.set_shape(1, shape);
}

}  // namespace ulna
