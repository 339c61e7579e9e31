#pragma once

#include "core/function_ref.hpp"
#include "ulna/inspect.hpp"

namespace ulna::diagnosis {

/// As the public one. `compile` makes a Program of the model with those options, which nothing else may use.
Inspection inspect(const Model& model, const Options& options, FunctionRef<Program()> compile);

}  // namespace ulna::diagnosis
