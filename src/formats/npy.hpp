// NumPy's .npy files, format versions 1 to 3. read_npy and write_npy are in the public header.
#pragma once

#include <cstddef>
#include <span>

#include "ulna/tensor.hpp"

namespace ulna {

bool is_npy(std::span<const std::byte> bytes);

/// Copies the elements out, in row-major order and the machine's byte order.
Tensor parse_npy(std::span<const std::byte> bytes);

}  // namespace ulna
