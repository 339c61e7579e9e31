// The backends that this build has.
#pragma once

#include "backends/backend.hpp"
#include "ulna/ulna.hpp"

namespace ulna {

/// The backends that `options` allows, in order of preference, with the fallbacks after them.
std::vector<std::unique_ptr<const Backend>> make_backends(const Options& options);

}  // namespace ulna
