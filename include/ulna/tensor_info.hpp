#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ulna/tensor.hpp"

namespace ulna {

struct Dimension {
  /// The size in the file, or -1 where it gives none.
  std::int64_t size = -1;
  /// Whether a call may bring another size. A TFLite input's first dimension has a size and is dynamic too.
  bool dynamic = false;
  /// The file's name for a dynamic dimension, such as "batch". May be empty.
  std::string name = {};
};

/// An input or output of a model, or of one of its nodes.
struct TensorInfo {
  std::string name;
  DType dtype = DType::Float32;
  /// Absent when even the rank is unknown.
  std::optional<std::vector<Dimension>> shape = {};
  /// real = scale * (stored - zero_point). Empty unless quantised; several entries run along `quantized_axis`.
  std::vector<float> scales = {};
  std::vector<std::int32_t> zero_points = {};
  int quantized_axis = 0;
};

}  // namespace ulna
