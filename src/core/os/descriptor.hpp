#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace ulna::os {

bool is_standard_error_a_terminal();

bool is_open_for_writing(int descriptor);

/// Equal for all descriptors of one file or dma-buf. None if the system cannot tell it from others.
std::optional<std::array<std::uint64_t, 2>> identity_of(int descriptor);

}  // namespace ulna::os
