#pragma once

#include <string>
#include <string_view>

namespace ulna {

/// Escapes control characters and invalid UTF-8 as `quote` does, but leaves quotes and backslashes alone.
std::string printable(std::string_view text);

}  // namespace ulna
