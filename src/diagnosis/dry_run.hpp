#pragma once

#include "runtime/api.hpp"
#include "ulna/inspect.hpp"

namespace ulna::diagnosis {

/// Plans every stage for inputs of these types, runs none, and adds the work, memory and caveats to `inspection`.
/// The Program cannot run afterwards.
void add_needs(const Program::Impl& program, std::span<const TensorType> inputs, Inspection& inspection);

}  // namespace ulna::diagnosis
