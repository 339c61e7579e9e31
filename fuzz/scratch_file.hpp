#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace ulna::fuzz {

/// This process's own, in the folder for temporary files. fuzz/run clears that afterwards.
inline std::filesystem::path scratch_path(const std::string& name) {
  return std::filesystem::temp_directory_path() / ("ulna-fuzz-" + std::to_string(getpid()) + "-" + name);
}

/// As a new file, since the old one may still be mapped.
inline void replace_file(const std::filesystem::path& path, std::string_view content) {
  std::filesystem::remove(path);
  std::ofstream(path, std::ios::binary) << content;
}

}  // namespace ulna::fuzz
