#pragma once

#include <cstdint>

namespace ulna {

/// The type in which convolutions and matrix products multiply floats. Inputs and outputs keep the file's types.
enum class Precision : std::uint8_t { Float32, Float16, BFloat16 };

}  // namespace ulna
