// OpenCL's error codes, in words.
#pragma once

#include <string>
#include <string_view>

namespace ulna::opencl {

/// The code's name, its cause and a remedy.
std::string explain_status(int status);

/// `action` completes "OpenCL cannot ".
[[noreturn]] void fail_with_status(int status, std::string_view action);

inline void check(int status, std::string_view action) {
  if (status != 0) [[unlikely]] {
    fail_with_status(status, action);
  }
}

inline constexpr std::string_view kOutOfMemoryRemedy =
    "Use a smaller batch or fewer Runners, close other programs that use the device, or use the cpu backend";

}  // namespace ulna::opencl
