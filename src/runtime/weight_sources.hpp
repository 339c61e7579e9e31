#pragma once

#include "runtime/api.hpp"

namespace ulna {

/// Tells a scheduled Program's store what its weights may come from, and gives it the cache that the options ask for.
void prepare_weight_store(const Model::Impl& model, const Options& options, const Program::Impl& program);

}  // namespace ulna
