#pragma once

#include <span>
#include <string_view>

#include "backends/opencl/driver/driver.hpp"

namespace ulna::opencl {

struct SourceFile {
  std::string_view name;
  std::string_view text;
};

/// The files in kernels/. The build writes this function.
std::span<const SourceFile> source_files();

/// common.cl and then the file, each `#include "..."` replaced by its file the first time, and dropped after that.
const SharedSource& source_of(std::string_view file);

}  // namespace ulna::opencl
