#pragma once

#include <fmt/core.h>

#include "ulna/log.hpp"

namespace ulna {

bool is_logged(LogLevel level);

/// Never call these while holding a lock: the sink may wait for anything, such as Python's interpreter.
void write_log(LogLevel level, fmt::string_view format, fmt::format_args args);

template <class... Args>
void log_at(LogLevel level, fmt::format_string<const Args&...> format, const Args&... args) {
  if (is_logged(level)) write_log(level, format, fmt::make_format_args(args...));
}

}  // namespace ulna
