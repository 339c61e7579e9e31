// The last layer of a decoder has a channel or two. Here each pair of a channel and a tap is a column of one matrix
// product, which fills the vectors, and each sum is then added to the output where it belongs.
#include "backends/cpu/scattered_conv.hpp"

#include "backends/cpu/panels.hpp"
#include "backends/cpu/product_step.hpp"

namespace ulna::cpu {
namespace {

/// Sums are added one at a time, so with more channels than this a convolution for each phase is quicker.
constexpr Index kMostChannels = 4;
/// The input pixels that are multiplied at a time.
constexpr Index kChunk = 64;
/// A task's work grows with the square of the kernel's size. Past this it looks at the deadline.
constexpr Index kMostQuickSums = 1024;
/// A task's outputs come from about so many inputs. Its neighbours multiply those at its edges again.
constexpr Index kTaskRows = 16;
constexpr Index kTaskColumns = 512;

struct Span {
  Index begin;
  Index end;
};

/// The inputs i for which i * stride + offset lies in `outputs`.
Span inputs_landing(const ProductAxis& axis, Index offset, Span outputs) {
  const auto below = [&](Index bound) {
    return std::min(axis.input, ceil_div(std::max<Index>(0, bound - offset), axis.stride));
  };
  return {below(outputs.begin), below(outputs.end)};
}

Span inputs_reaching(const ProductAxis& axis, Span outputs) {
  return inputs_landing(axis, -axis.before, {outputs.begin - (axis.kernel - 1) * axis.dilation, outputs.end});
}

class ScatteredConv {
 public:
  ScatteredConv(const Context& context, const Product& whole, const Product& by_taps, Interval clamp)
      : kernels_(context.kernels),
        whole_(whole),
        end_(context, whole.node, clamp, false),
        layout_(by_taps, kernels_),
        packed_(packed_constant(context, by_taps, layout_)),
        sum_stride_(round_up(by_taps.out_channels, kernels_.lanes)) {
    drop_last_unit_axes(whole_);
  }

  Step start_step() const {
    Step step = end_.start_step("scattered gemm");
    step.reads.push_back({whole_.bias});
    step.thread_scratch = checked_mul(kChunk * 4, sum_stride_);
    return step;
  }

  void operator()(const Frame& frame) const {
    const ProductAxis& h = whole_.axes[1];
    const ProductAxis& w = whole_.axes[2];
    const Index down = ceil_div(h.output, kTaskRows * h.stride);
    const Index across = ceil_div(w.output, kTaskColumns * w.stride);
    const auto part = [](const ProductAxis& axis, Index i, Index parts) {
      return Span{axis.output * i / parts, axis.output * (i + 1) / parts};
    };
    const Index tasks = whole_.images * down * across;
    const Index work = whole_.images * whole_.x_image_rows() * whole_.in_channels * sum_stride_;
    frame.team().run_ranges(tasks, tasks * kMultiplicationsPerTask / work, [&](Index task, Index last, int thread) {
      for (; task < last; ++task) {
        run_task(frame, task / across / down, part(h, task / across % down, down), part(w, task % across, across),
                 reinterpret_cast<float*>(frame.thread_scratch(thread)));
      }
    });
  }

 private:
  void run_task(const Frame& frame, Index image, Span rows, Span columns, float* sums) const {
    const ProductAxis& h = whole_.axes[1];
    const ProductAxis& w = whole_.axes[2];
    const Index y_stride = frame.row_stride(end_.chain.output());
    float* const y = frame.write<float>(end_.chain.output()) + image * whole_.y_image_rows * y_stride;
    const auto* bias = frame.read<float>(whole_.bias);
    for (Index row = rows.begin; row < rows.end; ++row) {
      for (Index c = 0; c < whole_.out_channels; ++c) {
        const float start = bias != nullptr ? bias[c] : 0;
        for (Index i = columns.begin; i < columns.end; ++i) y[(row * w.output + i) * y_stride + c] = start;
      }
    }
    const Span down = inputs_reaching(h, rows);
    const Span across = inputs_reaching(w, columns);
    for (Index row = down.begin; row < down.end; ++row) {
      for (Index first = across.begin; first < across.end; first += kChunk) {
        if (sum_stride_ > kMostQuickSums && frame.team().is_late()) return;
        const Span chunk{first, std::min(first + kChunk, across.end)};
        multiply(frame, (image * h.input + row) * w.input + first, chunk.end - first, sums);
        for (Index tap = 0; tap < h.kernel; ++tap) {
          const Index target = row * h.stride + tap * h.dilation - h.before;
          if (target >= rows.begin && target < rows.end)
            add_to_row(sums + tap * w.kernel, chunk, y + target * w.output * y_stride, y_stride, columns);
        }
      }
    }
    for (Index row = rows.begin; row < rows.end; ++row) {
      clamp_and_follow(kernels_, frame, end_,
                       {image * whole_.y_image_rows + row * w.output + columns.begin, columns.end - columns.begin, 0,
                        whole_.out_channels});
    }
  }

  void multiply(const Frame& frame, Index first_pixel, Index pixels, float* sums) const {
    constexpr Index kOneRun = 0;
    std::array<Index, kChunk> offsets;
    for (Index i = 0; i < pixels; ++i) offsets[i] = (first_pixel + i) * frame.row_stride(end_.x) * 4;
    GemmArgs args{};
    args.x = frame.read(end_.x);
    args.row_offsets = offsets.data();
    args.rows = pixels;
    args.run_offsets = &kOneRun;
    args.runs = 1;
    args.depth = layout_.depth();
    args.y_stride = sum_stride_;
    for (Index panel = 0; panel < layout_.panels(); ++panel) {
      args.y = sums + layout_.first_column(panel);
      layout_.multiply(packed_, panel, args);
    }
  }

  /// `sums` are those of one row of taps, for the inputs of `chunk`.
  void add_to_row(const float* sums, Span chunk, float* y, Index y_stride, Span columns) const {
    const ProductAxis& w = whole_.axes[2];
    for (Index tap = 0; tap < w.kernel; ++tap) {
      const Index offset = tap * w.dilation - w.before;
      const Span inputs = inputs_landing(w, offset, columns);
      const Index end = std::min(inputs.end, chunk.end);
      for (Index c = 0; c < whole_.out_channels; ++c) {
        const float* from = sums + c * whole_.taps() + tap;
        for (Index i = std::max(inputs.begin, chunk.begin); i < end; ++i)
          y[(i * w.stride + offset) * y_stride + c] += from[(i - chunk.begin) * sum_stride_];
      }
    }
  }

  const KernelSet& kernels_;
  Product whole_;
  ProductEnd end_;
  PanelLayout layout_;
  const std::byte* packed_;
  Index sum_stride_;
};

}  // namespace

bool lower_if_scattered(const Context& context, const Product& whole, Interval clamp) {
  const ProductAxis& depth = whole.axes[0];
  const Index tap_step = whole.axes[2].weight_step;
  if (whole.on_bytes || whole.groups != 1 || whole.out_channels > kMostChannels ||
      whole.out_step != whole.taps() * tap_step || depth.input * depth.output * depth.kernel != 1 ||
      depth.before != 0 || context.graph().constant(context.node(whole.node).inputs[1]) == nullptr) {
    return false;
  }
  Product by_taps = whole;
  by_taps.narrows = false;
  by_taps.axes = {};
  by_taps.out_channels *= whole.taps();
  by_taps.out_step = tap_step;
  ScatteredConv kernel(context, whole, by_taps, clamp);
  Step step = kernel.start_step();
  step.kernel = make_kernel(std::move(kernel));
  context.lowering.add(std::move(step));
  return true;
}

}  // namespace ulna::cpu
