// The table of each family of operators. operators.cpp gathers them.
#pragma once

#include <string_view>
#include <vector>

#include "formats/tflite/context.hpp"

namespace ulna::tflite {

struct Importer {
  /// The builtin's name in the schema, or a custom operator's own.
  std::string_view name;
  /// Gives the outputs. Their scales need not be the declared ones: the bytes are then taken as they are.
  Values (*import)(Context& c);
  Takes takes = Takes::Numbers;
};

std::vector<Importer> control_importers();
std::vector<Importer> conv_importers();
std::vector<Importer> detection_importers();
std::vector<Importer> elementwise_importers();
std::vector<Importer> indexing_importers();
std::vector<Importer> lstm_importers();
std::vector<Importer> mediapipe_importers();
std::vector<Importer> movement_importers();
std::vector<Importer> numeric_importers();
std::vector<Importer> reduce_importers();
std::vector<Importer> rnn_importers();
std::vector<Importer> shape_importers();
std::vector<Importer> stablehlo_importers();

/// Refuses an operator that has none, with the remedy.
const Importer& find_importer(std::string_view name, bool is_custom);

}  // namespace ulna::tflite
