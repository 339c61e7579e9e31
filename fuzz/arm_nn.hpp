#pragma once

#include <cstdint>
#include <span>

namespace ulna::fuzz {

/// Takes a file through the reader of Arm NN's API for its format, and what that accepts through the serialiser.
/// These have readers of their own beside the importers.
void exercise_arm_nn(std::span<const std::uint8_t> file);

}  // namespace ulna::fuzz
