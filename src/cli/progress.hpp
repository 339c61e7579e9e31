#pragma once

namespace ulna::cli {

/// Shows on one line of standard error how many kernels are built, and erases that line once all are.
void show_progress(int built, int total);

/// For a build that failed half way.
void erase_progress();

}  // namespace ulna::cli
