#pragma once

#include <string_view>

namespace ulna::bench {

/// A multiplication and an addition are two operations.
struct ByKind {
  double floats = 0;
  double integers = 0;
};

/// Operations a second on one core, in float32 and in exact int8 products, with the best instructions of the set that
/// has this name. 0 for a set that has no loop here.
ByKind measure_peak(std::string_view isa);

}  // namespace ulna::bench
