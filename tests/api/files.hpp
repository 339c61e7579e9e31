// Small files with an operator that Ulna does not have. Each takes "x", two floats, and has the attributes count = 3,
// factor = 2.5, mode = "fast" and sizes = [4, 5].
#pragma once

#include <cstddef>
#include <vector>

namespace ulna::test {

/// "y" = Neg(com.example.Odd(x)), with the metadata "author" = "a\0b". The middle tensor is not declared.
std::vector<std::byte> onnx_with_custom_operator();

/// "y" = Odd(x), where y has no shape.
std::vector<std::byte> tflite_with_custom_operator();

}  // namespace ulna::test
