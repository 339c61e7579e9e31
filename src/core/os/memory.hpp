#pragma once

#include <cstddef>
#include <string>

#include "core/arithmetic.hpp"

namespace ulna::os {

/// With pages of 4 KiB, on x86-64 and on Arm.
inline constexpr Index kHugePage = 2 << 20;

/// A hint for the whole huge pages inside memory that is about to be filled.
void prefer_huge_pages(std::byte* start, Index size);

/// The machine's memory or, if it is less, its control group's, with the swap space. `root` stands for "/".
Index memory_size(const std::string& root = "");

}  // namespace ulna::os
