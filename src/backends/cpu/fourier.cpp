// Stockham's form of the fast Fourier transform, for any length, on several signals side by side.
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>

#include "backends/cpu/context.hpp"
#include "graph/ops/numeric.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::cpu {
namespace {

using Complex = std::complex<float>;

/// A pass costs its radix for each point, so past this it is quicker to convolve.
constexpr Index kLargestRadix = 256;

std::vector<Index> radices_of(Index length) {
  std::vector<Index> radices;
  for (Index rest = length, factor = 2; rest > 1;) {
    if (rest % factor != 0) {
      factor = factor * factor > rest ? rest : factor + 1;
      continue;
    }
    rest /= radices.emplace_back(rest % 4 == 0 ? 4 : factor);
  }
  return radices;
}

/// Transforms signals that lie as [2, points(), count]: the real parts, and then the imaginary ones. A length with a
/// large prime factor becomes a convolution with a chirp, on a power of two (Bluestein). The length can change from
/// call to call, so the tables belong to the plan and not to the Program.
class Transform {
 public:
  Transform(const KernelSet& kernels, Index length, bool inverse)
      : pass_(kernels.fourier_pass), length_(length), points_(length), radices_(radices_of(length)) {
    const bool convolves = !radices_.empty() && radices_.back() > kLargestRadix;
    if (convolves) {
      points_ = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(2 * length)));
      radices_ = radices_of(points_);
    }
    check_room(points_, 4 * sizeof(Complex));
    const auto root = [&](Index turn, Index of) {
      return Complex(
          std::polar(1.0, (inverse ? 2 : -2) * std::numbers::pi * static_cast<double>(turn) / static_cast<double>(of)));
    };
    for (Index i = 0; i < points_; ++i) roots_.push_back(root(i, points_));
    if (points_ % 2 == 0) roots_[points_ / 2] = -1;
    if (!convolves) return;

    std::vector<float> filter(4 * points_);
    for (Index i = 0, square = 0; i < length; square = (square + 2 * i++ + 1) % (2 * length)) {
      chirp_.push_back(root(square, 2 * length));
      for (const Index at : {i, (points_ - i) % points_}) {
        filter[at] = chirp_[i].real();
        filter[points_ + at] = -chirp_[i].imag();
      }
    }
    float* from = filter.data();
    float* spare = from + 2 * points_;
    run_passes(from, spare, 1);
    for (Index i = 0; i < points_; ++i)
      filter_.push_back(Complex(from[i], from[points_ + i]) / static_cast<float>(points_));
  }

  Index points() const { return points_; }

  /// Only the first `length` points count, before and after. Leaves the result at `from`, which it may swap with
  /// `spare`.
  void run(float*& from, float*& spare, Index count) const {
    if (chirp_.empty()) return run_passes(from, spare, count);
    for (float* part : {from, from + points_ * count}) std::fill(part + length_ * count, part + points_ * count, 0);
    multiply(from, count, chirp_, 1, 1);
    run_passes(from, spare, count);
    // The inverse transform is the forward one between two conjugations.
    multiply(from, count, filter_, 1, -1);
    run_passes(from, spare, count);
    multiply(from, count, chirp_, -1, 1);
  }

 private:
  void run_passes(float*& from, float*& spare, Index count) const {
    const auto* roots = reinterpret_cast<const float*>(roots_.data());
    Index done = 1;
    for (const Index radix : radices_) {
      pass_({from, spare, roots, points_, done, radix, points_ / (done * radix) * count});
      std::swap(from, spare);
      done *= radix;
    }
  }

  /// The signs are those of the imaginary parts, before and after.
  void multiply(float* re, Index count, const std::vector<Complex>& factors, float sign_before,
                float sign_after) const {
    float* im = re + points_ * count;
    for (const Complex factor : factors) {
      for (Index i = 0; i < count; ++i, ++re, ++im) {
        const float a = *re;
        const float b = *im * sign_before;
        *re = a * factor.real() - b * factor.imag();
        *im = (a * factor.imag() + b * factor.real()) * sign_after;
      }
    }
  }

  void (*pass_)(const FourierArgs&);
  Index length_;
  Index points_;
  std::vector<Index> radices_;
  std::vector<Complex> roots_;
  /// Empty unless it convolves.
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_;
};

class DftKernel {
 public:
  DftKernel(const Context& context, NodeId id)
      : op_(*context.node(id).op.as<Dft>()),
        x_(context.node(id).inputs[0]),
        y_(context.node(id).outputs[0]),
        length_(op_.length(context.operands(id))),
        in_(split_at(context.type(x_).shape, Dft::axis(context.operands(id)))),
        out_(split_at(context.type(y_).shape, Dft::axis(context.operands(id)))),
        in_parts_(context.type(x_).shape.back()),
        out_parts_(context.type(y_).shape.back()),
        signals_(in_.outer * in_.inner / in_parts_),
        transform_(context.kernels, length_, op_.inverse),
        abreast_(std::clamp<Index>((Index{1} << 17) / transform_.points(), 1, std::min<Index>(signals_, 16))) {}

  Index scratch_bytes() const { return 4 * transform_.points() * abreast_ * Index{sizeof(float)}; }

  void operator()(const Frame& frame) const {
    frame.team().run_ranges(ceil_div(signals_, abreast_), kElementsPerTask / 8 / (transform_.points() * abreast_),
                            [&](Index group, Index last, int thread) {
                              for (; group < last; ++group) {
                                const Index first = group * abreast_;
                                const Index count = std::min(abreast_, signals_ - first);
                                auto* from = reinterpret_cast<float*>(frame.thread_scratch(thread));
                                float* spare = from + 2 * transform_.points() * count;
                                for (Index i = 0; i < count; ++i)
                                  load(frame.read<float>(x_) + start(in_, in_parts_, first + i), from + i, count);
                                transform_.run(from, spare, count);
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
    float* im = re + transform_.points() * stride;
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
      // Exactly, so that a phase does not flip with the sign of a rounding error.
      const bool is_real = in_parts_ == 1 && (i == 0 || 2 * i == length_);
      if (out_parts_ == 2) y[i * out_.inner + 1] = is_real ? 0 : re[(transform_.points() + i) * stride] * factor;
    }
  }

  Dft op_;
  ValueId x_;
  ValueId y_;
  Index length_;
  AxisSplit in_;
  AxisSplit out_;
  Index in_parts_;
  Index out_parts_;
  Index signals_;
  Transform transform_;
  /// So many signals are transformed together.
  Index abreast_;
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
