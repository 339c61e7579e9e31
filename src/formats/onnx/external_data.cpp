#include "formats/onnx/external_data.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>

#include "core/os/file.hpp"

namespace ulna::onnx {
namespace {

namespace fs = std::filesystem;

/// Of a key that stands twice the last counts, as in ONNX's own loader.
std::string_view property(const Properties& entries, std::string_view key) {
  const auto found = std::ranges::find(entries.rbegin(), entries.rend(), key, &Properties::value_type::first);
  return found == entries.rend() ? "" : found->second;
}

/// 0 if the key is missing.
Index number_at(const Properties& entries, std::string_view key) {
  const std::string_view text = property(entries, key);
  if (text.empty()) return 0;
  Index number = -1;
  const char* end = text.data() + text.size();
  require(std::from_chars(text.data(), end, number).ptr == end && number >= 0, "its external data has the {} {}", key,
          quote(text));
  return number;
}

bool lies_inside(const fs::path& file, const fs::path& folder) {
  return !folder.empty() && std::mismatch(folder.begin(), folder.end(), file.begin(), file.end()).first == folder.end();
}

/// A model from a stranger must not read other files. Download caches keep a model and its data as links into one
/// folder of blobs, so the folder that the model's own link leads to counts as its folder too.
fs::path locate(const fs::path& model, std::string_view location) {
  const auto refuse = [&] {
    fail("its external data {} lies outside the model's folder. Put the file beside the model", quote(location));
  };
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || location.find('\0') != std::string_view::npos) fail("its external data names no file");
  if (relative.is_absolute() || *relative.begin() == "..") refuse();
  std::error_code error;
  const std::array folders = {fs::canonical(fs::absolute(model, error).parent_path(), error),
                              fs::canonical(model, error).parent_path()};
  for (const fs::path& folder : folders) {
    const fs::path file = folder.empty() ? folder : fs::canonical(folder / relative, error);
    if (file.empty()) continue;
    if (!lies_inside(file, folders[0]) && !lies_inside(file, folders[1])) refuse();
    require(fs::is_regular_file(file, error), "its external data {} is not a file", quote(location));
    return file;
  }
  fail("its external data {} is missing. Put the file beside the model", quote(location));
}

}  // namespace

SharedBytes ExternalData::read(const Properties& entries, Index size) {
  const std::string_view location = property(entries, "location");
  require(!model_path_.empty(), "its data lies in the file {}. Load the model from its path, not from memory",
          quote(location));
  SharedBytes& file = files_[location];
  if (!file.owner) file = os::map_file(locate(model_path_, location).string());
  const Index offset = number_at(entries, "offset");
  const Index stated = number_at(entries, "length");
  const Index length = stated > 0 ? stated : size;
  require(offset <= std::ssize(file.bytes) && length <= std::ssize(file.bytes) - offset,
          "it runs past the end of its external data {}. Export or download that file again", quote(location));
  return {file.bytes.subspan(offset, length), file.owner};
}

}  // namespace ulna::onnx
