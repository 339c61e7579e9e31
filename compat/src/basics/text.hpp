// Messages, and users' text in them.
#pragma once

#include <sstream>
#include <string>
#include <string_view>

#include "armnn/Exceptions.hpp"
#include "armnn/TypesUtils.hpp"

namespace ulna::compat {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return std::move(text).str();
}

template <class Thrown = armnn::InvalidArgumentException, class... Parts>
[[noreturn, gnu::cold]] void fail(const Parts&... parts) {
  throw Thrown(concat(parts...));
}

/// Control characters, and bytes that are not UTF-8, become text such as \x0a.
std::string printable(std::string_view text);

/// Puts a backslash before each of `special`, and before each backslash.
std::string escaped(std::string_view text, std::string_view special);

/// For a message.
inline std::string quote(std::string_view text) { return '"' + printable(text) + '"'; }

inline std::string json_string(std::string_view text) { return '"' + escaped(printable(text), "\"") + '"'; }

}  // namespace ulna::compat
