#pragma once

#include "backends/reference/call.hpp"

namespace ulna::reference {

/// Computes any operator but the runtime's own (Traits::host).
void compute(const Op& op, const Call& call);

/// The same on whole tensors of any alignment, for folding. `inputs` all have their data, or are left out.
std::vector<Tensor> evaluate(const Op& op, Arithmetic arithmetic, std::span<const Operand> inputs,
                             std::span<const TensorType* const> outputs);

}  // namespace ulna::reference
