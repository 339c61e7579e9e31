#include "cli/progress.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <string>

#include "core/os/descriptor.hpp"

namespace ulna::cli {
namespace {

std::size_t shown_width = 0;

/// Spaces cover the old line, since not every terminal knows the codes for erasing.
void replace_line(const std::string& text) {
  if (shown_width > 0) std::fputs(fmt::format("\r{:{}}\r", "", shown_width).c_str(), stderr);
  std::fputs(text.c_str(), stderr);
  shown_width = text.size();
}

}  // namespace

void show_progress(int built, int total) {
  replace_line(built < total ? fmt::format("ulna: building kernels: {} of {}", built, total) : "");
}

void show_progress_bar(std::size_t done, std::size_t total) {
  constexpr std::size_t kWidth = 30;
  if (!os::is_standard_error_a_terminal()) return;
  replace_line(fmt::format("[{:{}}] {} of {}", std::string(done * kWidth / total, '#'), kWidth, done, total));
}

void erase_progress() { replace_line(""); }

}  // namespace ulna::cli
