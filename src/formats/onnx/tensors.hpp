#pragma once

#include <string>
#include <unordered_map>

#include "formats/onnx/data_types.hpp"
#include "formats/onnx/external_data.hpp"

namespace ulna::onnx {

/// Turns a file's tensors into Tensors, which share the file or its external data wherever the bytes can stay as they
/// are.
class TensorReader {
 public:
  /// `path` is empty for a model that came from memory.
  TensorReader(std::shared_ptr<const void> owner, std::string path)
      : owner_(std::move(owner)), external_(std::move(path)) {}

  /// Decodes a tensor once, however often a function that holds it is called.
  Tensor read(const TensorProto& proto);
  const ExternalData& external() const { return external_; }

 private:
  Tensor read_dense(const TensorProto& proto);
  Tensor read_sparse(const TensorProto& proto);

  std::shared_ptr<const void> owner_;
  ExternalData external_;
  std::unordered_map<const TensorProto*, Tensor> decoded_;
};

}  // namespace ulna::onnx
