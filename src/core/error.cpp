#include "core/error.hpp"

namespace ulna {

void throw_error(fmt::string_view format, fmt::format_args args) { throw Error(fmt::vformat(format, args)); }

void throw_unsupported(fmt::string_view format, fmt::format_args args) {
  throw Unsupported(fmt::vformat(format, args));
}

std::string quote(std::string_view text) { return fmt::format("{:?}", text); }

}  // namespace ulna
