#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace ulna::os {

/// Runs a program from the PATH, without a shell, on `input`, and returns what it prints. Throws if it cannot start,
/// fails or takes longer than `limit`.
std::string run_filter(std::vector<std::string> command, std::string_view input, std::chrono::seconds limit);

}  // namespace ulna::os
