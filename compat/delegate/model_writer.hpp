// From LiteRT's nodes back to a .tflite file, so that Ulna needs no second importer.
#pragma once

#include "piece.hpp"
#include "ulna/ulna.hpp"

namespace ulna::delegate {

std::string operator_name(const Node& node);

/// Whether it is one of the operators that a file may put between weights and their user.
bool may_unpack(const Node& node);

/// Why the node cannot be written, or must not be. Empty if it can. Whether Ulna runs it is another question.
std::string obstacle_of(const litert::Context& context, const Node& node);

/// Whether a Runner can take or give such a tensor.
bool can_pass(const litert::Tensor& tensor);

/// With a copy of the weights. Nodes, inputs and outputs keep their order, and each tensor has a name of its own.
/// The inputs have the shapes that they have now, which `options` gets too.
Model model_of(const litert::Context& context, const Piece& piece, Options& options);

/// As model_of, but the sizes that the file lets the application choose stay open.
Model open_model_of(const litert::Context& context, const Piece& piece);

}  // namespace ulna::delegate
