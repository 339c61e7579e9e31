#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "core/bytes.hpp"
#include "formats/onnx/data_types.hpp"

namespace ulna::onnx {

/// Turns a file's tensors into Tensors, which share the file or its external data wherever the bytes can stay as they
/// are.
class TensorReader {
 public:
  /// `path` is empty for a model that came from memory.
  TensorReader(std::shared_ptr<const void> owner, std::string path)
      : owner_(std::move(owner)), path_(std::move(path)) {}

  /// Decodes a tensor once, however often a function that holds it is called.
  Tensor read(const TensorProto& proto);
  /// Those that have been read from so far, by name.
  const std::map<std::string_view, SharedBytes>& external_files() const { return external_files_; }

 private:
  Tensor read_dense(const TensorProto& proto);
  Tensor read_sparse(const TensorProto& proto);
  SharedBytes external_bytes(const TensorProto& proto, Index size);

  std::shared_ptr<const void> owner_;
  std::string path_;
  std::map<std::string_view, SharedBytes> external_files_;
  std::unordered_map<const TensorProto*, Tensor> decoded_;
};

}  // namespace ulna::onnx
