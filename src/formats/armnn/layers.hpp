// The table of each family of layers. layers.cpp gathers them.
#pragma once

#include <vector>

#include "formats/armnn/context.hpp"

namespace ulna::armnn {

/// How an importer's results come to have the elements that the layer's slots declare.
enum class Gives : std::uint8_t {
  /// They are converted. A slot that declares nothing has the element of input 0.
  Numbers,
  /// The same, but a slot that declares nothing takes the result as it is.
  OwnType,
  /// Their bytes are taken as they are, whatever scale is declared.
  Bytes,
};

struct Importer {
  schema::Layer kind;
  Values (*import)(Context& c);
  Gives gives = Gives::Numbers;
};

std::vector<Importer> elementwise_importers();
std::vector<Importer> indexing_importers();
std::vector<Importer> lstm_importers();
std::vector<Importer> movement_importers();
std::vector<Importer> norm_importers();
std::vector<Importer> pooling_importers();
std::vector<Importer> product_importers();
std::vector<Importer> special_importers();

/// The outputs of any layer but an Input or an Output, in the elements and shapes that it declares.
Values import_layer(Context& c);

}  // namespace ulna::armnn
