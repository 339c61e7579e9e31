// What an attention may do to its scores. Plain data only, since the cpu backend's kernels include it.
#pragma once

#include <cstdint>

namespace ulna {

/// A change to the scores before their softmax, by a bias of floats or a mask of bools.
enum class EditKind : std::uint8_t { Add, FillWhereTrue, FillWhereFalse };
inline constexpr int kMostScoreEdits = 3;

/// What a query gets whose softmax is not a number.
enum class Blind : std::uint8_t { ZerosIfAllMasked, Nan, Zeros };

}  // namespace ulna
