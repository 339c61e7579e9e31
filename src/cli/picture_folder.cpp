#include "cli/picture_folder.hpp"

#include <algorithm>

#include "cli/picture.hpp"
#include "core/os/file.hpp"

namespace ulna::cli {
namespace {

namespace fs = std::filesystem;

/// The name counts too, so that a damaged picture is reported and not passed over.
bool is_meant_as_picture(const fs::path& file) try {
  const std::string extension = lower_case(file.extension());
  return extension == ".jpg" || extension == ".jpeg" || extension == ".png" || is_picture(os::map_file(file).bytes);
} catch (const Error&) {
  return false;
}

}  // namespace

PictureFolder::PictureFolder(const fs::path& folder, TensorInfo input, PictureOptions options, Notes& notes) try
    : input_(std::move(input)), options_(std::move(options)) {
  std::size_t others = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::error_code error;
    if (entry.path().filename().string().starts_with('.') || entry.is_directory(error)) continue;
    if (is_meant_as_picture(entry.path())) {
      files_.push_back(entry.path());
    } else {
      ++others;
    }
  }
  require(!files_.empty(), "the folder holds no JPEG or PNG files. Its subfolders are not searched");
  require_picture_input(input_, options_);
  std::ranges::sort(files_);
  if (others > 0) {
    notes.add(
        fmt::format("{}: left out {}, neither JPEG nor PNG", printable(folder.string()), counted(others, "file")));
  }
} catch (const fs::filesystem_error& error) {
  fail("cannot list the folder: {}", error.code().message());
}

FittedInput PictureFolder::read(const fs::path& file) const {
  const SharedBytes content = os::map_file(file);
  require(is_picture(content.bytes), "this is not a JPEG or PNG file");
  return fit_picture(content.bytes, input_, options_);
}

}  // namespace ulna::cli
