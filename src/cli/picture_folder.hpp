#pragma once

#include "cli/fit.hpp"
#include "cli/text.hpp"

namespace ulna::cli {

/// The JPEG and PNG files of a folder, sorted by name. Hidden files and subfolders are left out.
class PictureFolder {
 public:
  /// Throws if there are none, or if the input takes no pictures.
  PictureFolder(const std::filesystem::path& folder, TensorInfo input, PictureOptions options, Notes& notes);

  const std::vector<std::filesystem::path>& files() const { return files_; }

  FittedInput read(const std::filesystem::path& file) const;

 private:
  TensorInfo input_;
  PictureOptions options_;
  std::vector<std::filesystem::path> files_;
};

}  // namespace ulna::cli
