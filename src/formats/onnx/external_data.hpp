// The files beside a model that hold its larger tensors.
#pragma once

#include <map>
#include <string>

#include "core/bytes.hpp"
#include "formats/onnx/proto.hpp"

namespace ulna::onnx {

class ExternalData {
 public:
  /// The path is empty for a model that came from memory, which can have no such files.
  explicit ExternalData(std::string model_path) : model_path_(std::move(model_path)) {}

  /// The bytes that a tensor's `external_data` names: `size` of them, unless it states a length. Throws if the file
  /// lies outside the model's folder.
  SharedBytes read(const Properties& entries, Index size);
  /// Those that have been read from so far, by name.
  const std::map<std::string_view, SharedBytes>& files() const { return files_; }

 private:
  std::string model_path_;
  std::map<std::string_view, SharedBytes> files_;
};

}  // namespace ulna::onnx
