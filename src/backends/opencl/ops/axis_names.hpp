#pragma once

#include <string>

namespace ulna::opencl {

/// The text of a kernel's macro AXES(X), which gives it parameters for any number of axes.
inline std::string axis_names(std::size_t count) {
  std::string names;
  for (std::size_t i = 0; i < count; ++i) names += "X(axis" + std::to_string(i) + ") ";
  return names;
}

}  // namespace ulna::opencl
