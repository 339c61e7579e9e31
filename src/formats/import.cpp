#include "formats/import.hpp"

#include "core/buffer.hpp"
#include "formats/armnn/import.hpp"
#include "formats/foreign.hpp"
#include "formats/onnx/import.hpp"
#include "formats/tflite/import.hpp"

namespace ulna {
namespace {

std::string_view text_of(const SharedBytes& file) {
  return {reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size()};
}

/// A FlatBuffer names its format after its first offset.
bool has_identifier(std::string_view file, std::string_view name) {
  return file.size() >= 8 && file.substr(4, 4) == name;
}

/// Protocol buffers have no signature, but every writer starts with field 1, the IR version, which is small.
bool looks_like_onnx(std::string_view file) {
  return file.size() >= 2 && file[0] == '\b' && file[1] != 0 && static_cast<unsigned char>(file[1]) < 64;
}

/// Arm NN's serialiser leaves out the identifier that its schema names. What shows then is a small offset to the root,
/// followed by numbers where another FlatBuffer has its name.
bool looks_like_armnn(std::string_view file) {
  if (has_identifier(file, "ARMN")) return true;
  if (file.size() < 8) return false;
  const auto root = load_element<std::uint32_t>(file.data(), 0);
  const auto is_text = [](char c) { return c >= ' ' && c <= '~'; };
  const bool is_safetensors = file.substr(8).starts_with("{\"");
  return root >= 4 && root <= 32 && root % 4 == 0 && !std::ranges::all_of(file.substr(4, 4), is_text) &&
         !is_safetensors;
}

ModelData import_tflite_or_onnx(const SharedBytes& file, const std::string& path,
                                const CustomOperators& custom_operators) {
  require(!file.bytes.empty(), "the file is empty. Check that its download or export finished");
  const std::string_view text = text_of(file);
  if (has_identifier(text, "TFL3")) return tflite::import(file, custom_operators);
  refuse_foreign_file(text);
  require(looks_like_onnx(text), "this is not a TFLite, ONNX or Arm NN model. Export the model to TFLite or ONNX");
  return onnx::import(file, path, custom_operators);
}

}  // namespace

SharedBytes aligned_copy(std::span<const std::byte> bytes) {
  const auto copy = std::make_shared<Buffer>(std::ssize(bytes));
  std::ranges::copy(bytes, copy->data());
  return {{copy->data(), bytes.size()}, copy};
}

ModelData import_model(const SharedBytes& file, const std::string& path, const CustomOperators& custom_operators) {
  if (!looks_like_armnn(text_of(file))) return import_tflite_or_onnx(file, path, custom_operators);
  std::variant<ModelData, SharedBytes> content = armnn::import(file, custom_operators);
  if (auto* model = std::get_if<ModelData>(&content)) return std::move(*model);
  const SharedBytes& inner = std::get<SharedBytes>(content);
  require(!looks_like_armnn(text_of(inner)), "the file is damaged: the model that it wraps is another .armnn file");
  const bool stays = is_aligned(inner.bytes.data(), DType::Int64);
  return import_tflite_or_onnx(stays ? inner : aligned_copy(inner.bytes), path, custom_operators);
}

}  // namespace ulna
