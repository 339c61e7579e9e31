// Tensors as text and as .npy files.
#pragma once

#include <filesystem>
#include <string>

#include "armnn/Tensor.hpp"
#include "ulna/tensor.hpp"

namespace ulna::execute_network {

/// An input or an output of a network, with memory for it. Copies share the memory.
struct Value {
  /// Allocates zeros.
  Value(std::string value_name, armnn::LayerBindingId id, const armnn::TensorInfo& value_info);

  /// Zeros in memory of their own.
  Value blank() const { return {name, binding, info}; }
  /// As Float32 if it is quantised.
  Value real() const;

  std::string name;
  armnn::LayerBindingId binding;
  armnn::TensorInfo info;
  Tensor tensor;
};

/// Each element and a space. Floats have six decimals, or else six digits.
std::string text_of(const Value& value, bool has_decimals);

/// A file whose name ends in .npy is NumPy's, and any other is text. With `quantizes`, the file of a quantised value
/// holds real numbers.
Value read_value(const std::string& path, const Value& like, bool quantizes);
void write_value(const std::string& path, const Value& value);

/// What `read_value` would give after `write_value`: text rounds floats.
Value as_stored(const std::string& path, const Value& value);

/// A plain file appears whole or not at all.
void write_whole(const std::filesystem::path& path, const std::string& bytes);

}  // namespace ulna::execute_network
