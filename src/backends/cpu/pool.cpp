#include "backends/cpu/context.hpp"
#include "core/strided_copy.hpp"
#include "graph/ops/conv.hpp"

namespace ulna::cpu {
namespace {

constexpr int kMostAxes = 3;
/// A shorter pixel is too little work for a call of a kernel.
constexpr Index kShortPixelBytes = 128;
/// With wider windows one line may take long, so it looks at the deadline after this many pixels at most.
constexpr Index kWideWindow = 256;

/// TFLite's pools on int16, which work on the stored values. An average's ties go away from zero.
template <bool kAverages>
void blend_words(const BlendArgs& args) {
  for (Index c = 0; c < args.columns; ++c) {
    Index result = kAverages ? 0 : INT16_MIN;
    for (Index i = 0; i < args.count; ++i) {
      const Index x = static_cast<const std::int16_t*>(args.rows[i])[c];
      result = kAverages ? result + x : std::max(result, x);
    }
    if (kAverages && args.count > 0) result = (result + (result > 0 ? args.count : -args.count) / 2) / args.count;
    static_cast<std::int16_t*>(args.y)[c] = static_cast<std::int16_t>(result);
  }
}

using Blend = void (*)(const BlendArgs&);

Blend blend_for(const KernelSet& kernels, DType dtype, bool averages) {
  if (dtype == DType::Float32) return averages ? kernels.blend_sum : kernels.blend_max;
  if (dtype == DType::Int16) return averages ? blend_words<true> : blend_words<false>;
  return averages ? kernels.blend_sum_bytes : kernels.blend_max_bytes;
}

class PoolKernel {
 public:
  PoolKernel(const Context& context, NodeId id) : x_(context.node(id).inputs[0]), y_(context.node(id).outputs[0]) {
    const Pool& pool = *context.node(id).op.as<Pool>();
    const WindowGeometry g = pool.geometry(context.operands(id));
    for (int i = 0; i < g.rank(); ++i) {
      axes_[kMostAxes - g.rank() + i] = {g.input[i],     g.output[i], g.kernel[i], g.strides[i],
                                         g.dilations[i], g.before[i], g.after[i]};
      most_cells_ *= std::min(g.kernel[i], g.input[i]);
    }
    const TensorType& x = context.type(x_);
    const TensorType& y = context.type(y_);
    averages_ = pool.kind == Pool::Kind::Average;
    counts_padding_ = pool.count_padding;
    blend_ = blend_for(context.kernels, x.dtype, averages_);
    args_.columns = x.shape.back();
    args_.form = byte_form(x);
    args_.output = output_form(y);
    if (y.quant) args_.form.scale /= y.quant->scale();
    width_ = width_of(x.dtype);
    pixels_ = y.size() / args_.columns;
    // A sum of integers cannot be stored halfway.
    by_lines_ = args_.columns * width_ < kShortPixelBytes && (averages_ ? x.is_float32() : x.dtype != DType::Int16);
    if (by_lines_) line_bytes_ = round_up(axes_[2].input * args_.columns * width_, kAlignment);
  }

  /// Two lines, and then a pointer and a weight for each cell.
  Index scratch_bytes() const { return 2 * line_bytes_ + most_cells_ * Index{sizeof(void*) + sizeof(float)}; }

  void operator()(const Frame& frame) const {
    if (by_lines_ && frame.row_stride(x_) == args_.columns) {
      const Index outputs = axes_[2].output;
      frame.team().run_ranges(pixels_ / outputs, 8 * kElementsPerTask / (outputs * args_.columns) / most_cells_,
                              [&](Index line, Index last, int thread) {
                                for (; line < last; ++line) run_line(frame, line, frame.thread_scratch(thread));
                              });
      return;
    }
    frame.team().run_ranges(
        pixels_, 2 * kElementsPerTask / (args_.columns * most_cells_),
        [&](Index first, Index last, int thread) { run_pixels(frame, first, last, frame.thread_scratch(thread)); });
  }

 private:
  struct Axis {
    Index input = 1;
    Index output = 1;
    Index kernel = 1;
    Index stride = 1;
    Index dilation = 1;
    Index before = 0;
    Index after = 0;
  };
  /// A window's cells on one axis: those inside the input, and how many there are with the padding.
  struct Cells {
    Index first;
    Index count;
    Index padded_count;
  };

  static Cells cells_of(const Axis& axis, Index output) {
    const Index start = output * axis.stride - axis.before;
    if (start >= 0 && start + (axis.kernel - 1) * axis.dilation < axis.input) return {start, axis.kernel, axis.kernel};
    const auto below = [&](Index bound) {
      return std::min(axis.kernel, ceil_div(std::max<Index>(0, bound - start), axis.dilation));
    };
    return {start + below(0) * axis.dilation, below(axis.input) - below(0), below(axis.input + axis.after)};
  }

  /// Blends whole lines of the input into one, and then the pixels of that.
  void run_line(const Frame& frame, Index line, std::byte* scratch) const {
    const auto& [d, h, w] = axes_;
    const auto** cells = reinterpret_cast<const void**>(scratch + 2 * line_bytes_);
    auto* weights = reinterpret_cast<float*>(cells + most_cells_);
    if (averages_) std::fill_n(weights, most_cells_, 1.F);
    const Index pixel_bytes = args_.columns * width_;
    const Cells down = cells_of(h, line % h.output);
    const Cells deep = cells_of(d, line / h.output % d.output);
    const std::byte* image = frame.read(x_) + line / h.output / d.output * d.input * h.input * w.input * pixel_bytes;
    for (Index i = 0; i < deep.count; ++i) {
      for (Index j = 0; j < down.count; ++j) {
        const Index row = (deep.first + i * d.dilation) * h.input + down.first + j * h.dilation;
        cells[i * down.count + j] = image + row * w.input * pixel_bytes;
      }
    }
    BlendArgs args{cells, deep.count * down.count, w.input * args_.columns, weights, scratch, args_.form};
    args.form.scale = 1;
    blend_(args);

    const Index y_stride = frame.row_stride(y_);
    const bool is_wide = w.kernel > kWideWindow;
    for (Index pixel = 0; pixel < w.output;) {
      if (is_wide && frame.team().is_late()) return;
      const Cells across = cells_of(w, pixel);
      for (Index k = 0; k < across.count; ++k) cells[k] = scratch + (across.first + k * w.dilation) * pixel_bytes;
      const Index divisor = counts_padding_ ? deep.padded_count * down.padded_count * across.padded_count
                                            : deep.count * down.count * across.count;
      // Whole windows are blended at every position at once, and those that the stride skips are dropped.
      const Index room = w.input - 1 - across.first - (w.kernel - 1) * w.dilation;
      const Index most = is_wide ? kWideWindow : w.output;
      const Index pixels =
          across.count == w.kernel && w.stride <= 2 ? std::min({w.output - pixel, room / w.stride + 1, most}) : 1;
      std::byte* y = frame.write(y_) + (line * w.output + pixel) * y_stride * width_;
      args.count = across.count;
      args.columns = ((pixels - 1) * w.stride + 1) * args_.columns;
      args.form.scale = averages_ ? 1 / static_cast<float>(std::max<Index>(1, divisor)) : 1;
      args.y = pixels == 1 ? y : scratch + line_bytes_;
      blend_(args);
      if (pixels > 1) {
        StridedCopy({pixels, args_.columns}, {w.stride * args_.columns, 1}, {y_stride, 1}, width_)
            .run(scratch + line_bytes_, y, Team());
      }
      pixel += pixels;
    }
  }

  void run_pixels(const Frame& frame, Index first, Index last, std::byte* scratch) const {
    const auto& [d, h, w] = axes_;
    const auto** cells = reinterpret_cast<const void**>(scratch);
    auto* weights = reinterpret_cast<float*>(cells + most_cells_);
    const Index pixel_bytes = frame.row_stride(x_) * width_;
    BlendArgs args = args_;
    args.rows = cells;
    args.weights = weights;
    if (averages_) std::fill_n(weights, most_cells_, 1.F);
    for (Index line = first / w.output; line * w.output < last; ++line) {
      const Cells down = cells_of(h, line % h.output);
      const Cells deep = cells_of(d, line / h.output % d.output);
      const std::byte* image = frame.read(x_) + line / h.output / d.output * d.input * h.input * w.input * pixel_bytes;
      for (Index pixel = std::max(first, line * w.output); pixel < std::min(last, (line + 1) * w.output); ++pixel) {
        const Cells across = cells_of(w, pixel - line * w.output);
        args.count = 0;
        for (Index i = 0; i < deep.count; ++i) {
          for (Index j = 0; j < down.count; ++j) {
            const Index row =
                ((deep.first + i * d.dilation) * h.input + down.first + j * h.dilation) * w.input + across.first;
            for (Index k = 0; k < across.count; ++k) cells[args.count++] = image + (row + k * w.dilation) * pixel_bytes;
          }
        }
        if (averages_) {
          const Index divisor =
              counts_padding_ ? deep.padded_count * down.padded_count * across.padded_count : args.count;
          args.form.scale = args_.form.scale / static_cast<float>(std::max<Index>(1, divisor));
        }
        args.y = frame.write(y_) + pixel * frame.row_stride(y_) * width_;
        blend_(args);
      }
    }
  }

  ValueId x_;
  ValueId y_;
  std::array<Axis, kMostAxes> axes_{};
  Index most_cells_ = 1;
  Index pixels_ = 0;
  Index width_ = 0;
  bool by_lines_ = false;
  Index line_bytes_ = 0;
  bool averages_ = false;
  bool counts_padding_ = false;
  Blend blend_ = nullptr;
  BlendArgs args_{};
};

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const PoolKernel kernel(context, id);
  context.lowering.add({.name = "pool",
                        .nodes = {id},
                        .reads = {{.value = node.inputs[0], .strided = true}},
                        .writes = {{.value = node.outputs[0], .strided = true}},
                        .thread_scratch = kernel.scratch_bytes(),
                        .kernel = make_kernel(kernel)});
}

std::string decline(const Graph& graph, const Node& node) {
  const Pool& pool = *node.op.as<Pool>();
  if (pool.kernel.size() > kMostAxes) return fmt::format("it pools along at most {} axes", kMostAxes);
  if (pool.kind == Pool::Kind::Lp) return "it has no kernel for an Lp pool";
  if (node.outputs.size() > 1) return "it does not give the positions of maxima";
  const TensorType& x = graph.type(node.inputs[0]);
  const bool is_max = pool.kind == Pool::Kind::Max;
  const bool rescales = x.element() != graph.type(node.outputs[0]).element();
  if (is_max && rescales) return "it does not rescale a maximum";
  if (is_max && !x.quant && is_8_bit_integer(x.dtype)) return {};
  if (x.dtype == DType::Int16 && !rescales && !pool.count_padding && node.arithmetic == Arithmetic::Tflite) return {};
  return decline_unless_floats_or_bytes(graph, node);
}

}  // namespace

std::vector<OpLowering> pool_lowerings() { return {{&kKindOf<Pool>, decline, lower}}; }

}  // namespace ulna::cpu
