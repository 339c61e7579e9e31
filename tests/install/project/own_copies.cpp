// A user's own fmt, which differs from the one inside the static library. Linking must neither fail nor mix them up.

#include <fmt/core.h>

std::string fmt::vformat(fmt::string_view /*format*/, fmt::format_args /*arguments*/) { return "the user's own fmt"; }
