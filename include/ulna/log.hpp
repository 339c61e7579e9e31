#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "ulna/error.hpp"

namespace ulna {

/// Failures are never logged: they are thrown.
enum class LogLevel : std::uint8_t {
  /// Each plan that a new shape needs.
  Debug,
  /// Each model that is loaded or compiled.
  Info,
  /// What was not done as asked: a fallback, a missing backend or precision, a cache that cannot be written.
  Warning,
  Off,
};

/// It may be called from several threads at once, and must not throw. A message has no line break at its end.
using LogSink = std::function<void(LogLevel level, std::string_view message)>;

// Both hold for the whole process. At first, warnings go to standard error.
ULNA_API void set_log_level(LogLevel lowest);
/// An empty sink means standard error.
ULNA_API void set_log_sink(LogSink sink);

}  // namespace ulna
