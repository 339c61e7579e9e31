// Stockham's form of the fast Fourier transform, for any length, on several signals side by side.
#include <cmath>
#include <numbers>

#include "backends/cpu/context.hpp"
#include "graph/ops/numeric.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::cpu {
namespace {

class DftKernel {
 public:
  DftKernel(const Context& context, NodeId id)
      : pass_(context.kernels.fourier_pass),
        op_(*context.node(id).op.as<Dft>()),
        x_(context.node(id).inputs[0]),
        y_(context.node(id).outputs[0]),
        length_(op_.length(context.operands(id))),
        in_(split_at(context.type(x_).shape, Dft::axis(context.operands(id)))),
        out_(split_at(context.type(y_).shape, Dft::axis(context.operands(id)))),
        in_parts_(context.type(x_).shape.back()),
        out_parts_(context.type(y_).shape.back()),
        signals_(in_.outer * in_.inner / in_parts_),
        abreast_(std::clamp<Index>((Index{1} << 17) / length_, 1, std::min<Index>(signals_, 16))),
        roots_(2 * length_) {
    // The length can change from call to call, so the roots belong to the plan and not to the Program.
    const double step = (op_.inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length_);
    for (Index i = 0; i < length_; ++i) {
      roots_[2 * i] = static_cast<float>(std::cos(step * static_cast<double>(i)));
      roots_[2 * i + 1] = static_cast<float>(std::sin(step * static_cast<double>(i)));
    }
    // Exact, so that the middle bin of a real signal is real.
    if (length_ % 2 == 0) roots_[length_ + 1] = 0;
    for (Index rest = length_, factor = 2; rest > 1;) {
      if (rest % factor != 0) {
        factor = factor * factor > rest ? rest : factor + 1;
        continue;
      }
      rest /= radices_.emplace_back(rest % 4 == 0 ? 4 : factor);
    }
  }

  Index scratch_bytes() const { return 4 * length_ * abreast_ * Index{sizeof(float)}; }

  void operator()(const Frame& frame) const {
    frame.team().run_ranges(
        ceil_div(signals_, abreast_), kElementsPerTask / 8 / (length_ * abreast_),
        [&](Index group, Index last, int thread) {
          for (; group < last; ++group) {
            const Index first = group * abreast_;
            const Index count = std::min(abreast_, signals_ - first);
            auto* from = reinterpret_cast<float*>(frame.thread_scratch(thread));
            float* to = from + 2 * length_ * count;
            for (Index i = 0; i < count; ++i)
              load(frame.read<float>(x_) + start(in_, in_parts_, first + i), from + i, count);
            Index done = 1;
            for (const Index radix : radices_) {
              pass_({from, to, roots_.data(), length_, done, radix, length_ / (done * radix) * count});
              std::swap(from, to);
              done *= radix;
            }
            for (Index i = 0; i < count; ++i)
              store(from + i, count, frame.write<float>(y_) + start(out_, out_parts_, first + i));
          }
        });
  }

 private:
  static Index start(const AxisSplit& split, Index parts, Index signal) {
    return signal * parts / split.inner * split.length * split.inner + signal * parts % split.inner;
  }

  void load(const float* x, float* re, Index stride) const {
    float* im = re + length_ * stride;
    // The second half of a one-sided spectrum is the conjugate of the first.
    const Index last_given = op_.inverse && op_.onesided ? length_ / 2 : length_;
    for (Index i = 0; i < length_; ++i) {
      const Index at = i <= last_given ? i : length_ - i;
      re[i * stride] = at < in_.length ? x[at * in_.inner] : 0;
      const float part = at < in_.length && in_parts_ == 2 ? x[at * in_.inner + 1] : 0;
      im[i * stride] = i <= last_given ? part : -part;
    }
  }

  void store(const float* re, Index stride, float* y) const {
    const float factor = op_.inverse ? 1 / static_cast<float>(length_) : 1;
    for (Index i = 0; i < out_.length; ++i) {
      y[i * out_.inner] = re[i * stride] * factor;
      if (out_parts_ == 2) y[i * out_.inner + 1] = re[(length_ + i) * stride] * factor;
    }
  }

  void (*pass_)(const FourierArgs&);
  Dft op_;
  ValueId x_;
  ValueId y_;
  Index length_;
  AxisSplit in_;
  AxisSplit out_;
  Index in_parts_;
  Index out_parts_;
  Index signals_;
  /// So many signals are transformed together.
  Index abreast_;
  std::vector<float> roots_;
  std::vector<Index> radices_;
};

void lower(const Context& context, NodeId id) {
  DftKernel kernel(context, id);
  const Index scratch = kernel.scratch_bytes();
  context.lowering.add({.name = "fourier",
                        .nodes = {id},
                        .reads = {{context.node(id).inputs[0]}},
                        .writes = {{context.node(id).outputs[0]}},
                        .thread_scratch = scratch,
                        .kernel = make_kernel(std::move(kernel))});
}

std::string decline(const Graph& graph, const Node& node) {
  return graph.type(node.inputs[0]).is_float32() ? "" : no_kernel_for_types(graph, node);
}

}  // namespace

std::vector<OpLowering> fourier_lowerings() { return {{&kKindOf<Dft>, decline, lower}}; }

}  // namespace ulna::cpu
