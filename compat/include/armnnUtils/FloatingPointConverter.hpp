#pragma once

#include <cstddef>

namespace armnnUtils {

/// Narrowing rounds to the nearest, and ties to even.
class FloatingPointConverter {
 public:
  static void ConvertFloat32To16(const float* from, size_t count, void* to);
  static void ConvertFloat16To32(const void* from, size_t count, float* to);
  static void ConvertFloat32ToBFloat16(const float* from, size_t count, void* to);
  static void ConvertBFloat16ToFloat32(const void* from, size_t count, float* to);
};

}  // namespace armnnUtils
