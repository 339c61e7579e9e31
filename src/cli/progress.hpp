#pragma once

#include <cstddef>

namespace ulna::cli {

/// Shows on one line of standard error how many kernels are built, and erases that line once all are.
void show_progress(int built, int total);

/// Shows a bar on that line, if standard error is a terminal.
void show_progress_bar(std::size_t done, std::size_t total);

/// For before anything else is printed.
void erase_progress();

}  // namespace ulna::cli
