// What the benchmark reads off a model's graph and plans.
#pragma once

#include "core/arithmetic.hpp"
#include "peak.hpp"
#include "ulna/ulna.hpp"

namespace ulna::bench {

/// Those of the file's convolutions, matrix products and attention, computed directly, at its default shapes.
ByKind count_operations(const Model& model);

/// The most that any plan made so far needs in its arena at one time.
Index most_live_bytes(const Program& program);

}  // namespace ulna::bench
