#include "cli/progress.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <string>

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

void erase_progress() { replace_line(""); }

}  // namespace ulna::cli
