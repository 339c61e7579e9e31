#include "formats/import.hpp"

#include "formats/onnx/import.hpp"
#include "formats/tflite/import.hpp"

namespace ulna {
namespace {

/// Files that people mistake for a model.
struct Foreign {
  std::size_t offset;
  std::string_view magic;
  std::string_view what;
};

constexpr std::array kForeign = {
    Foreign{0, "version https://git-lfs", "a Git LFS pointer, not the model itself. Fetch it with git lfs pull"},
    Foreign{0, "<", "a web page or other markup, not a model. Download the raw file"},
    Foreign{0, "PK\3\4", "a zip archive. Unpack it or, if PyTorch or Keras saved it, export it to ONNX or TFLite"},
    Foreign{0, "\x1f\x8b", "a gzip archive. Unpack it"},
    Foreign{0, "\x80\2", "a PyTorch or other Python pickle. Export the model to ONNX"},
    Foreign{0, "\x89HDF", "a Keras HDF5 file. Convert the model to TFLite"},
    Foreign{0, "GGUF", "a GGUF file. Use an ONNX export of the model"},
    Foreign{8, "{\"", "a safetensors file, which holds weights but no graph. Export the model to ONNX"},
    Foreign{0, "\x93NUMPY", "a NumPy array, not a model. Give the model first, and inputs after it"},
    Foreign{0, "\x89PNG", "a PNG picture, not a model. Give the model first, and inputs after it"},
    Foreign{0, "\xff\xd8\xff", "a JPEG picture, not a model. Give the model first, and inputs after it"},
    Foreign{4, "ORTM", "in ONNX Runtime's own format. Use the .onnx file that it was made from"},
};

bool looks_like_tflite(std::string_view file) { return file.size() >= 8 && file.substr(4, 4) == "TFL3"; }

/// Protocol buffers have no signature, but every writer starts with field 1, the IR version, which is small.
bool looks_like_onnx(std::string_view file) {
  return file.size() >= 2 && file[0] == '\b' && file[1] != 0 && static_cast<unsigned char>(file[1]) < 64;
}

}  // namespace

ModelData import_model(const SharedBytes& file, const std::string& path, const CustomOperators& custom_operators) {
  require(!file.bytes.empty(), "the file is empty. Check that its download or export finished");
  const std::string_view text(reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size());
  if (looks_like_tflite(text)) return tflite::import(file, custom_operators);
  const bool starts_as_onnx = text.starts_with('\b');  // Its first field, the IR version.
  for (const Foreign& foreign : kForeign) {
    if (!starts_as_onnx && text.size() > foreign.offset && text.substr(foreign.offset).starts_with(foreign.magic)) {
      fail("this is {}", foreign.what);
    }
  }
  require(looks_like_onnx(text), "this is neither a TFLite nor an ONNX model. Export the model to one of them");
  return onnx::import(file, path, custom_operators);
}

}  // namespace ulna
