#include "graph/ops/numeric.hpp"

#include <cmath>
#include <complex>
#include <numbers>

#include "backends/reference/families.hpp"
#include "core/budget.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::reference {
namespace {

template <class T>
void accumulate(const Cumulative& op, const AxisSplit& x, std::vector<T>& values) {
  const bool sums = op.kind == Cumulative::Kind::Sum;
  for (Index line = 0; line < x.outer * x.inner; ++line) {
    T total = sums ? 0 : 1;
    for (Index step = 0; step < x.length; ++step) {
      const Index i = op.reverse ? x.length - 1 - step : step;
      T& value = values[(line / x.inner * x.length + i) * x.inner + line % x.inner];
      const T next = sums ? total + value : total * value;
      value = op.exclusive ? total : next;
      total = next;
    }
  }
}

void cumulative(const Cumulative& op, const Call& call) {
  const AxisSplit x = split_at(call.shape(0), call.all_ints(1)[0]);
  if (is_float(call.dtype(0)) || call.type(0).quant) {
    std::vector<double> values = call.reals(0);
    accumulate(op, x, values);
    return call.set_reals(values);
  }
  const std::vector<Index> given = call.all_ints(0);
  std::vector<std::uint64_t> wrapping(given.begin(), given.end());
  accumulate(op, x, wrapping);
  call.set_ints(std::vector<Index>(wrapping.begin(), wrapping.end()));
}

using Complex = std::complex<double>;

/// Cooley and Tukey's transform of the `size` numbers that lie `stride` apart in x, split by the smallest prime factor.
/// `roots` has the size x stride roots of unity.
void transform(const Complex* x, Index size, Index stride, const std::vector<Complex>& roots, Complex* y) {
  if (size == 1) {
    *y = *x;
    return;
  }
  Index factor = 2;
  while (size % factor != 0) factor = factor * factor > size ? size : factor + 1;
  const Index part = size / factor;
  for (Index f = 0; f < factor; ++f) transform(x + f * stride, part, stride * factor, roots, y + f * part);
  std::vector<Complex> parts(factor);
  for (Index i = 0; i < part; ++i) {
    for (Index f = 0; f < factor; ++f) parts[f] = y[f * part + i];
    for (Index k = i; k < size; k += part) {
      if (factor > 64) check_time();
      y[k] = 0;
      for (Index f = 0; f < factor; ++f) y[k] += parts[f] * roots[f * k % size * stride];
    }
  }
}

void dft(const Dft& op, const Call& call) {
  const int axis = Dft::axis(call);
  const Index length = op.length(call);
  const Index in_parts = call.shape(0).back();
  const Index out_parts = call.output().shape.back();
  const AxisSplit in = split_at(call.shape(0), axis);
  const AxisSplit out = split_at(call.output().shape, axis);
  const Index inner = in.inner / in_parts;
  const bool mirrors = op.inverse && op.onesided;
  const double turn = (op.inverse ? 2 : -2) * std::numbers::pi / static_cast<double>(length);
  check_room(length, 4 * sizeof(Complex));
  std::vector<Complex> roots(length);
  for (Index i = 0; i < length; ++i) roots[i] = std::polar(1.0, turn * static_cast<double>(i));
  // Exact, so that a real signal's middle bin is real, and its phase does not flip with the sign of a rounding error.
  if (length % 2 == 0) roots[length / 2] = -1;

  const std::vector<double> x = call.reals(0);
  std::vector<double> y(call.output().size());
  std::vector<Complex> signal(length);
  std::vector<Complex> spectrum(length);
  for (Index line = 0; line < in.outer * inner; ++line) {
    check_time();
    const auto offset = [&](Index size, Index i) { return (line / inner * size + i) * inner + line % inner; };
    for (Index i = 0; i < length; ++i) {
      if (mirrors && i > length / 2) {
        signal[i] = std::conj(signal[length - i]);
      } else if (i < in.length) {
        const Index at = offset(in.length, i) * in_parts;
        signal[i] = {x[at], in_parts == 2 ? x[at + 1] : 0};
      }
    }
    transform(signal.data(), length, 1, roots, spectrum.data());
    for (Index i = 0; i < out.length; ++i) {
      const Complex value = spectrum[i] / static_cast<double>(op.inverse ? length : 1);
      y[offset(out.length, i) * out_parts] = value.real();
      if (out_parts == 2) y[offset(out.length, i) * 2 + 1] = value.imag();
    }
  }
  call.set_reals(y);
}

/// Gaussian elimination with partial pivoting, in place.
double eliminate(double* matrix, Index n) {
  const auto row = [&](Index i) { return matrix + i * n; };
  double product = 1;
  for (Index c = 0; c < n; ++c) {
    check_time();
    Index pivot = c;
    for (Index r = c + 1; r < n; ++r) pivot = std::abs(row(r)[c]) > std::abs(row(pivot)[c]) ? r : pivot;
    if (row(pivot)[c] == 0) return 0;
    if (pivot != c) std::swap_ranges(row(c), row(c + 1), row(pivot));
    product *= pivot != c ? -row(c)[c] : row(c)[c];
    for (Index r = c + 1; r < n; ++r) {
      const double multiple = row(r)[c] / row(c)[c];
      for (Index i = c; i < n; ++i) row(r)[i] -= multiple * row(c)[i];
    }
  }
  return product;
}

void determinant(const Determinant& /*op*/, const Call& call) {
  const Index n = call.shape(0).back();
  std::vector<double> x = call.reals(0);
  std::vector<double> y(call.output().size());
  for (Index i = 0; i < std::ssize(y); ++i) y[i] = eliminate(x.data() + i * n * n, n);
  call.set_reals(y);
}

/// One step of SplitMix64 (Steele, Lea and Flood), which needs no state between elements.
std::uint64_t scramble(std::uint64_t seed, std::uint64_t counter) {
  std::uint64_t z = seed + (counter + 1) * 0x9e3779b97f4a7c15U;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31);
}

int significant_bits(DType dtype) {
  return dtype == DType::Float64 ? 53 : dtype == DType::Float32 ? 24 : dtype == DType::Float16 ? 11 : 8;
}

void random(const Random& op, const Call& call) {
  const std::uint64_t seed = scramble(scramble(call.all_ints(1)[0], 0), op.salt);
  const auto uniform = [&](Index counter, int bits) {
    return std::ldexp(static_cast<double>(scramble(seed, counter) >> (64 - bits)), -bits);
  };
  std::vector<double> y(call.output().size());
  for (Index i = 0; i < std::ssize(y); ++i) {
    // A uniform number has no more bits than its type, or it could round up to 1. A normal one is Box and Muller's.
    const double r = op.kind == Random::Kind::Uniform ? uniform(i, significant_bits(op.dtype))
                                                      : std::sqrt(-2 * std::log(1 - uniform(2 * i, 53))) *
                                                            std::cos(2 * std::numbers::pi * uniform(2 * i + 1, 53));
    y[i] = op.offset + op.scale * r;
  }
  call.set_reals(y);
}

}  // namespace

std::vector<Kernel> numeric_kernels() {
  return {kernel<Cumulative, cumulative>(), kernel<Dft, dft>(), kernel<Determinant, determinant>(),
          kernel<Random, random>()};
}

}  // namespace ulna::reference
