// Quantised operators as TFLite 2.19's reference kernels compute them, bit for bit.
//
// Each gives false, and does nothing, for operands that TFLite has no kernel for. Those are computed on real numbers.
#pragma once

#include <span>

#include "backends/reference/call.hpp"

namespace ulna {
struct Binary;
struct Clamp;
struct Convert;
struct Pool;
struct Reduce;
struct Resize;
struct Softmax;
struct Unary;
}  // namespace ulna

namespace ulna::reference {
struct ProductEnd;
}

namespace ulna::reference::tflite {

/// Chooses among those below.
bool compute(const Op& op, const Call& call);

bool binary(const Binary& op, const Call& call);
bool clamp(const Clamp& op, const Call& call);
bool convert(const Convert& op, const Call& call);
bool pool(const Pool& op, const Call& call);
bool reduce(const Reduce& op, const Call& call);
bool resize(const Resize& op, const Call& call);
bool softmax(const Softmax& op, const Call& call);
bool unary(const Unary& op, const Call& call);

/// Takes a convolution's or a matrix product's exact sums, bias included, to its output.
void requantize(const Call& call, const ProductEnd& end, std::span<const double> sums);

}  // namespace ulna::reference::tflite
