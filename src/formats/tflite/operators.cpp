#include "formats/tflite/operators.hpp"

#include "formats/tflite/import.hpp"

namespace ulna::tflite {
namespace {

using Table = std::map<std::string_view, Importer>;

Table gather(std::initializer_list<std::vector<Importer> (*)()> families) {
  Table table;
  for (const auto family : families) {
    for (const Importer& importer : family()) table.emplace(importer.name, importer);
  }
  return table;
}

const Table& table_of(bool is_custom) {
  static const Table custom = gather({detection_importers, mediapipe_importers});
  static const Table builtin = gather({control_importers, conv_importers, elementwise_importers, indexing_importers,
                                       lstm_importers, movement_importers, numeric_importers, reduce_importers,
                                       rnn_importers, shape_importers, stablehlo_importers});
  return is_custom ? custom : builtin;
}

}  // namespace

const Importer& find_importer(std::string_view name, bool is_custom) {
  const Table& table = table_of(is_custom);
  if (const auto found = table.find(name); found != table.end()) return found->second;
  if (!is_custom) unsupported("Ulna does not have this operator. Export the model without it, or as ONNX");
  if (name.starts_with("Flex")) {
    unsupported(
        "a Flex operator needs TensorFlow itself. Convert the model with builtin operators only (without "
        "SELECT_TF_OPS), or export it as ONNX");
  }
  if (name == "edgetpu-custom-op" || name == "ethos-u") {
    unsupported("the model was compiled for an accelerator. Use the file that went into that compiler");
  }
  unsupported(
      "Ulna does not know this custom operator. Convert the model with builtin operators only, or supply it when "
      "loading");
}

std::vector<std::string_view> supported_operators() {
  std::vector<std::string_view> names;
  for (const bool is_custom : {false, true}) {
    for (const auto& [name, importer] : table_of(is_custom)) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace ulna::tflite
