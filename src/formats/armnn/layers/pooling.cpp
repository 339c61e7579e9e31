// Pooling and resizing.
#include <cmath>

#include "formats/armnn/layers.hpp"
#include "graph/ops/conv.hpp"
#include "graph/ops/resize.hpp"

namespace ulna::armnn {
namespace {

using L = schema::Layer;

template <class Descriptor>
Pool pool_of(const Descriptor& d) {
  Pool pool{.kind = meaning_of(d.poolType(), "algorithm", {Pool::Kind::Max, Pool::Kind::Average, Pool::Kind::Lp}),
            .kernel = {d.poolHeight(), d.poolWidth()},
            .window = {.strides = {d.strideY(), d.strideX()},
                       .before = {d.padTop(), d.padLeft()},
                       .after = {d.padBottom(), d.padRight()},
                       .ceil_mode = meaning_of(d.outputShapeRounding(), "rounding", {false, true})},
            .count_padding = meaning_of(d.paddingMethod(), "padding method", {true, false})};
  if constexpr (requires { d.strideZ(); }) {
    pool.kernel.insert(0, d.poolDepth());
    pool.window.strides.insert(0, d.strideZ());
    pool.window.before.insert(0, d.padFront());
    pool.window.after.insert(0, d.padBack());
  }
  // Without padding there is none to count, and the backends' plainest kernels apply.
  const Ints none = Ints::filled(pool.kernel.size(), 0);
  if (pool.kind == Pool::Kind::Max || (pool.window.before == none && pool.window.after == none))
    pool.count_padding = false;
  return pool;
}

/// Strides of 0 ask for one window. Without a size, that is the whole input.
ValueId pool_globally(const Context& c, Pool pool, ValueId x) {
  const int count = pool.kernel.size();
  const Ints axes = Ints::iota(count + 1).slice(1, count + 1);
  if (pool.kernel.contains(0)) {
    return c.reduce(pool.kind == Pool::Kind::Max ? Reduce::Kind::Max : Reduce::Kind::Mean, x, axes, true);
  }
  pool.window.strides = pool.kernel;
  pool.window.ceil_mode = true;
  const ValueId y = c.add(pool, {x});
  if (element_count(c.type(y).shape, 1, c.rank(y) - 1) == 1) return y;
  return c.add(Slice{}, {y, c.list(Ints::filled(count, 0)), c.list(Ints::filled(count, 1)), c.list(axes)});
}

bool is_global(const Pool& pool) { return pool.window.strides == Ints::filled(pool.kernel.size(), 0); }

/// Whether the padding is so wide that a window may hold nothing else.
bool has_empty_windows(const Pool& pool) {
  for (int axis = 0; axis < pool.kernel.size(); ++axis) {
    if (std::max(pool.window.before[axis], pool.window.after[axis]) >= pool.kernel[axis]) return true;
  }
  return false;
}

/// Empty windows give 0, but a last one is dropped.
ValueId pool_floats(const Context& c, const Pool& pool, ValueId x) {
  if (is_global(pool)) return pool_globally(c, pool, x);
  ValueId y = c.add(pool, {x});
  if (!has_empty_windows(pool)) return y;
  const Window& window = pool.window;
  for (int axis = 0; axis < pool.kernel.size() && !window.ceil_mode; ++axis) {
    require(c.type(x).ranked && is_known(c.type(x).shape[axis + 1]),
            "padding as wide as the window needs a known size");
    const Index last = c.type(y).shape[axis + 1] - 1;
    if (last * window.strides[axis] >= c.type(x).shape[axis + 1] + window.before[axis])
      y = c.slice(y, axis + 1, 0, last);
  }
  if (pool.kind != Pool::Kind::Max) return y;
  return c.add(Select{}, {c.with_scalar(Binary::Kind::Equal, y, -HUGE_VAL), c.scalar(DType::Float32, 0), y});
}

/// L2 is the root of the mean square, not of the sum.
ValueId pool_any(const Context& c, Pool pool, ValueId x) {
  if (pool.kind == Pool::Kind::Lp) {
    pool.kind = Pool::Kind::Average;
    return c.unary(Unary::Kind::Sqrt, pool_floats(c, pool, c.unary(Unary::Kind::Square, c.real(Slot{x}))));
  }
  const bool on_bytes = c.type(x).is_quantized_8_bit() && c.declared().is_quantized_8_bit() && !is_global(pool) &&
                        !has_empty_windows(pool);
  if (!on_bytes) return pool_floats(c, pool, c.real(Slot{x}));
  return c.add(pool, {x}, pool.kind == Pool::Kind::Max ? c.type(x).element() : c.declared());
}

template <class Table>
Values pooling(Context& c) {
  const auto& d = c.descriptor<Table>();
  return {c.with_channels_last(c.input(0), d.dataLayout(), [&](ValueId x) { return pool_any(c, pool_of(d), x); })};
}

template <class Descriptor>
Values resize_by(const Context& c, const Descriptor& d, Resize::Mode mode) {
  require(!d.alignCorners() || !d.halfPixelCenters(), "it has both aligned corners and half pixels");
  using enum Resize::Coordinates;
  Resize op{.axes = {1, 2}, .mode = mode, .coordinates = Asymmetric, .rounding = Resize::Rounding::Floor};
  if (d.halfPixelCenters()) op.coordinates = mode == Resize::Mode::Linear ? HalfPixel : TfHalfPixelForNearest;
  if (d.alignCorners()) {
    op.coordinates = AlignCorners;
    op.rounding = Resize::Rounding::PreferCeil;
  }
  return {c.with_channels_last(c.input(0), d.dataLayout(), [&](ValueId stored) {
    const ValueId x = mode == Resize::Mode::Linear ? c.real(Slot{stored}) : stored;
    const Values inputs = {x, kNoValue, kNoValue, c.list({d.targetHeight(), d.targetWidth()})};
    return c.converted(c.add_as_tflite(op, inputs, c.type(x).element()), c.declared());
  })};
}

Values resize(Context& c) {
  const auto& d = c.descriptor<schema::ResizeLayer>();
  return resize_by(c, d, meaning_of(d.method(), "method", {Resize::Mode::Nearest, Resize::Mode::Linear}));
}

Values resize_bilinear(Context& c) {
  return resize_by(c, c.descriptor<schema::ResizeBilinearLayer>(), Resize::Mode::Linear);
}

}  // namespace

std::vector<Importer> pooling_importers() {
  return {
      {L::Pooling2dLayer, pooling<schema::Pooling2dLayer>},
      {L::Pooling3dLayer, pooling<schema::Pooling3dLayer>},
      {L::ResizeBilinearLayer, resize_bilinear},
      {L::ResizeLayer, resize},
  };
}

}  // namespace ulna::armnn
