#include "formats/foreign.hpp"

#include "core/error.hpp"

namespace ulna {
namespace {

using namespace std::string_view_literals;

constexpr struct {
  std::size_t offset;
  std::string_view magic;
  std::string_view what;
} kSignatures[] = {
    {0, "version https://git-lfs", "a Git LFS pointer, not the model itself. Fetch it with git lfs pull"},
    {0, "PK\3\4", "a zip archive. Unpack it or, if PyTorch or Keras saved it, export it to ONNX or TFLite"},
    {0, "\x1f\x8b", "a gzip archive. Unpack it"},
    {0, "\x89HDF", "a Keras HDF5 file. Convert the model to TFLite"},
    {0, "GGUF", "a GGUF file. Use an ONNX export of the model"},
    {0, "\x93NUMPY", "a NumPy array, not a model. Give the model first, and inputs after it"},
    {0, "\x89PNG", "a PNG picture, not a model. Give the model first, and inputs after it"},
    {0, "\xff\xd8\xff", "a JPEG picture, not a model. Give the model first, and inputs after it"},
    {8, "WAVE", "a WAV recording, not a model. Give the model first, and inputs after it"},
    {4, "ORTM", "in ONNX Runtime's own format. Use the .onnx file that it was made from"},
};

bool has_at(std::string_view file, std::size_t offset, std::string_view magic) {
  return file.size() > offset && file.substr(offset).starts_with(magic);
}

/// The size of its JSON header comes first, in 8 bytes, and the low ones may look like any other file's start.
bool is_safetensors(std::string_view file) { return has_at(file, 4, "\0\0\0\0{\""sv); }

/// Protocols 2 to 5.
bool is_pickle(std::string_view file) { return file.size() >= 2 && file[0] == '\x80' && file[1] >= 2 && file[1] <= 5; }

bool is_markup(std::string_view file) {
  if (file.starts_with("\xef\xbb\xbf")) file.remove_prefix(3);
  return has_at(file, file.find_first_not_of(" \t\r\n"), "<");
}

}  // namespace

void refuse_foreign_file(std::string_view file) {
  require(!is_safetensors(file),
          "this is a safetensors file, which holds weights but no graph. Export the model to ONNX");
  if (file.starts_with('\b')) return;  // ONNX's first field. A name that follows may hold any signature.
  require(!is_pickle(file), "this is a PyTorch or other Python pickle. Export the model to ONNX");
  require(!is_markup(file), "this is a web page or other markup, not a model. Download the raw file");
  for (const auto& [offset, magic, what] : kSignatures) require(!has_at(file, offset, magic), "this is {}", what);
}

}  // namespace ulna
