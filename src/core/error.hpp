#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "ulna/error.hpp"

namespace ulna {

/// Valid in its format, but not something that Ulna runs.
class Unsupported : public Error {
 public:
  using Error::Error;
};

[[noreturn]] void throw_error(fmt::string_view format, fmt::format_args args);
[[noreturn]] void throw_unsupported(fmt::string_view format, fmt::format_args args);

/// A message starts in lower case and gives the cause, then ". " and the remedy. Callers further up add the file,
/// node and operator.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<const Args&...> format, const Args&... args) {
  throw_error(format, fmt::make_format_args(args...));
}

template <class... Args>
void require(bool condition, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!condition) [[unlikely]] {
    throw_error(format, fmt::make_format_args(args...));
  }
}

template <class... Args>
[[noreturn]] void unsupported(fmt::format_string<const Args&...> format, const Args&... args) {
  throw_unsupported(format, fmt::make_format_args(args...));
}

/// Text from a file or a user in double quotes, with control characters and invalid UTF-8 escaped.
std::string quote(std::string_view text);

/// Lets fmt print a type that has a `to_string`: specialise `fmt::formatter` as a child of this.
template <class T>
struct ToStringFormatter {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const T& value, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};

}  // namespace ulna
