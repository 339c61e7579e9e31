// The functions of BinaryKernels, which the float and the quantised kernels share.
#pragma once

#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {

using BinaryFunction = F32 (*)(F32, F32);

ULNA_INLINE F32 sum_of(F32 a, F32 b) { return a + b; }
ULNA_INLINE F32 difference_of(F32 a, F32 b) { return a - b; }
ULNA_INLINE F32 product_of(F32 a, F32 b) { return a * b; }
ULNA_INLINE F32 quotient_of(F32 a, F32 b) { return a / b; }
ULNA_INLINE F32 squared_difference_of(F32 a, F32 b) { return (a - b) * (a - b); }
ULNA_INLINE F32 prelu_of(F32 a, F32 b) { return a < 0 ? a * b : a; }

/// `Loop<f>::run` is the kernel for f.
template <template <BinaryFunction> class Loop>
BinaryKernels binary_kernels() {
  return {.add = Loop<sum_of>::run,
          .sub = Loop<difference_of>::run,
          .mul = Loop<product_of>::run,
          .div = Loop<quotient_of>::run,
          .max = Loop<max_or_nan>::run,
          .min = Loop<min_or_nan>::run,
          .squared_difference = Loop<squared_difference_of>::run,
          .prelu = Loop<prelu_of>::run};
}

/// One row of a MapSource. A repeated element is read from a copy with a step of 0, so one loop serves every case.
template <class T, int kCopies = kLanes>
class SourceRow {
 public:
  ULNA_INLINE SourceRow(const MapSource& source, Index row)
      : data_(static_cast<const T*>(source.data) + row * source.stride), mask_(source.repeats ? 0 : -1) {
    if (!source.repeats) return;
    for (T& copy : copies_) copy = *data_;
    data_ = copies_;
  }
  ULNA_INLINE const T* at(Index column) const { return data_ + (column & mask_); }

 private:
  const T* data_;
  Index mask_;
  T copies_[kCopies];
};

}  // namespace ulna::cpu::ULNA_SIMD
