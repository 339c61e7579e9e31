#pragma once

#include <string_view>

namespace ulna::os {

/// The linker's digest of the library or executable that holds this code. Empty if it was linked without one.
std::string_view build_id();

}  // namespace ulna::os
