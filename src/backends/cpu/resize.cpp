// Resizes one axis at a time, the last first: each row of the result blends a few rows of the pass before.
#include "graph/ops/resize.hpp"

#include <cstring>

#include "backends/cpu/context.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::cpu {
namespace {

struct Pass {
  AxisTaps taps;
  /// Of the pass's input.
  AxisSplit split;
  Index outputs;
};

/// A shorter row is too little work for a call of a kernel.
constexpr Index kShortRow = 40;

/// Rounds as `blend_sum_unfused` does.
void blend_two(const float* a, const float* b, const float* weights, Index count, float* y) {
  using Four = float __attribute__((vector_size(16)));
  const float of_a = weights[0];
  const float of_b = weights[1];
  Index i = 0;
  for (; i + 4 <= count; i += 4) {
    Four from_a;
    Four from_b;
    std::memcpy(&from_a, a + i, sizeof(Four));
    std::memcpy(&from_b, b + i, sizeof(Four));
    const Four sum = from_a * of_a + from_b * of_b;
    std::memcpy(y + i, &sum, sizeof(Four));
  }
  for (; i < count; ++i) y[i] = a[i] * of_a + b[i] * of_b;
}

class ResizeKernel {
 public:
  ResizeKernel(const Context& context, NodeId id)
      : kernels_(context.kernels), x_(context.node(id).inputs[0]), y_(context.node(id).outputs[0]) {
    const Resize& resize = *context.node(id).op.as<Resize>();
    const TensorType& x = context.type(x_);
    std::vector<AxisTaps> axes = resize.taps(context.operands(id), context.node(id).arithmetic);
    copies_ = resize.mode == Resize::Mode::Nearest;
    in_steps_ = !copies_ && x.quant;
    width_ = in_steps_ ? 4 : width_of(x.dtype);
    form_ = byte_form(x);
    form_.scale = 1;
    output_ = output_form(context.type(y_));
    x_size_ = x.size();
    x_bytes_ = x.byte_size();
    if (in_steps_) buffer_bytes_ = x_size_ * 4;
    Shape shape = x.shape;
    for (auto taps = axes.rbegin(); taps != axes.rend(); ++taps) {
      if (!passes_.empty()) buffer_bytes_ = std::max(buffer_bytes_, element_count(shape) * width_);
      const AxisSplit split = split_at(shape, taps->axis);
      shape[taps->axis] = context.type(y_).shape[taps->axis];
      most_taps_ = std::max(most_taps_, taps->taps);
      longest_row_ = std::max(longest_row_, split.inner);
      const Index outputs = shape[taps->axis];
      passes_.push_back({std::move(*taps), split, outputs});
    }
    buffer_bytes_ = round_up(buffer_bytes_, kAlignment);
  }

  Index shared_scratch() const { return 2 * buffer_bytes_; }
  Index thread_scratch() const { return most_taps_ * Index{sizeof(void*)} + (in_steps_ ? longest_row_ * 4 : 0); }

  void operator()(const Frame& frame) const {
    if (passes_.empty()) std::memcpy(frame.write(y_), frame.read(x_), x_bytes_);
    const std::byte* from = frame.read(x_);
    std::byte* spare = frame.shared_scratch();
    std::byte* other = spare + buffer_bytes_;
    if (in_steps_ && !passes_.empty()) {
      kernels_.bytes_to_floats({.rows = 1, .columns = x_size_, .a = {.data = from, .form = form_}, .y = other});
      from = other;
    }
    for (const Pass& pass : passes_) {
      const bool is_last = &pass == &passes_.back();
      std::byte* to = is_last ? frame.write(y_) : spare;
      frame.team().run_ranges(pass.split.outer * pass.outputs, kElementsPerTask / pass.split.inner,
                              [&](Index first, Index last, int thread) {
                                run_rows(pass, first, last, from, to, is_last && in_steps_,
                                         frame.thread_scratch(thread));
                              });
      from = to;
      std::swap(spare, other);
    }
  }

 private:
  void run_rows(const Pass& pass, Index first, Index last, const std::byte* from, std::byte* to, bool narrows,
                std::byte* scratch) const {
    const Index inner = pass.split.inner;
    const Index taps = pass.taps.taps;
    const auto** rows = reinterpret_cast<const void**>(scratch);
    void* floats = rows + most_taps_;
    const std::byte* block = from + first / pass.outputs * pass.split.length * inner * width_;
    for (Index row = first, o = first % pass.outputs; row < last; ++row) {
      for (Index t = 0; t < taps; ++t) rows[t] = block + pass.taps.indices[o * taps + t] * inner * width_;
      if (copies_) {
        std::memcpy(to + row * inner * width_, rows[0], inner * width_);
      } else if (taps == 2 && inner < kShortRow) {
        blend_two(static_cast<const float*>(rows[0]), static_cast<const float*>(rows[1]), &pass.taps.weights[o * taps],
                  inner, static_cast<float*>(narrows ? floats : to + row * inner * 4));
      } else {
        const auto blend = in_steps_ ? kernels_.blend_sum_unfused : kernels_.blend_sum;
        blend({rows, taps, inner, &pass.taps.weights[o * taps], narrows ? floats : to + row * inner * 4});
      }
      if (narrows)
        kernels_.quantize(
            {.rows = 1, .columns = inner, .a = {floats}, .y = to + row * inner, .output = output_, .alpha = 1});
      if (++o < pass.outputs) continue;
      o = 0;
      block += pass.split.length * inner * width_;
    }
  }

  const KernelSet& kernels_;
  ValueId x_;
  ValueId y_;
  std::vector<Pass> passes_;
  bool copies_ = false;
  /// Bytes are blended as floats that count steps, and rounded once at the end.
  bool in_steps_ = false;
  /// Of an element between passes.
  Index width_ = 0;
  ByteForm form_;
  OutputForm output_;
  Index x_size_ = 0;
  Index x_bytes_ = 0;
  Index buffer_bytes_ = 0;
  Index most_taps_ = 1;
  Index longest_row_ = 0;
};

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  ResizeKernel kernel(context, id);
  Step step{.name = "resize",
            .nodes = {id},
            .reads = {{node.inputs[0]}},
            .writes = {{node.outputs[0]}},
            .shared_scratch = kernel.shared_scratch(),
            .thread_scratch = kernel.thread_scratch()};
  step.kernel = make_kernel(std::move(kernel));
  context.lowering.add(std::move(step));
}

std::string decline(const Graph& graph, const Node& node) {
  const Resize& resize = *node.op.as<Resize>();
  if (resize.coordinates == Resize::Coordinates::CropAndResize) return "it does not crop while resizing";
  if (graph.type(node.inputs[0]).element() != graph.type(node.outputs[0]).element())
    return "it does not rescale while resizing";
  return resize.mode == Resize::Mode::Nearest ? "" : decline_unless_floats_or_bytes(graph, node);
}

}  // namespace

std::vector<OpLowering> resize_lowerings() { return {{&kKindOf<Resize>, decline, lower}}; }

}  // namespace ulna::cpu
