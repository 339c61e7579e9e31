// What a .tflite file's metadata says about its inputs and outputs.
#pragma once

#include <map>

#include "cli/commands.hpp"
#include "cli/text.hpp"

namespace ulna::cli {

struct TensorMetadata {
  /// As --mean and --std count, where a byte of 255 is 1.
  Normalization normalization;
  std::optional<int> rate;
  std::optional<int> channels;
  /// The name of a label file in the zip archive that ends the model's file. May be empty.
  std::string label_file;
  /// Whether the tensor holds the labels' indices, and not a score for each.
  bool holds_indices = false;
};

/// By the tensors' names.
struct Metadata {
  std::map<std::string, TensorMetadata> inputs;
  std::map<std::string, TensorMetadata> outputs;
};

/// Empty for a model without any, and for an entry other than the main graph. Damaged metadata gives a note.
Metadata read_metadata(const Model& model, const std::string& entry, Notes& notes);

}  // namespace ulna::cli
