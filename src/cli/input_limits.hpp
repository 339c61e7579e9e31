#pragma once

#include "core/arithmetic.hpp"

namespace ulna::cli {

/// What an input file may unpack to. A few bytes in a header can ask for gigabytes.
struct InputLimits {
  /// Above any camera's.
  Index pixels = Index{1} << 28;
  /// Of an entry of a .npz file, or of a recording as floats: 46 minutes of stereo at 48 kHz.
  Index bytes = Index{1} << 30;
};

/// The command line sets them, before any file is read.
inline InputLimits input_limits;

}  // namespace ulna::cli
