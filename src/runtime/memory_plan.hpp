#pragma once

#include "runtime/plan.hpp"
#include "runtime/storage.hpp"

namespace ulna {

/// Fills in a plan's locations, outputs, constants and sizes, given its steps in order.
/// `output_roots` is what `lower_copies` returned.
void plan_memory(const ShapedGraph& shaped, Storage& storage, std::span<const ValueId> output_roots,
                 const PlanContext& context, Plan& plan);

}  // namespace ulna
