// What the operating system says of the processors, and how threads wait on them.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "core/os/topology.hpp"

namespace ulna::os {

/// The tightest CPU quota of the process's control group (v1 or v2) and of those above it, rounded up.
/// `root` stands for "/", so that a test can bring its own tree.
std::optional<int> cpu_quota(const std::string& root = "");

std::string cpu_name();

/// Differs in a child of `fork`, where the parent's threads are gone.
unsigned fork_generation();

/// Sleeps while `word` holds `expected`. May return early.
void wait_on(const std::atomic<std::uint32_t>& word, std::uint32_t expected);
void wake_all(const std::atomic<std::uint32_t>& word);

}  // namespace ulna::os
