#pragma once

#include "graph/builder.hpp"
#include "ulna/custom.hpp"

namespace ulna {

/// One of the caller's operators. It runs between stages, so the sizes of its results may depend on data.
struct Custom {
  static constexpr std::string_view kName = "Custom";
  static constexpr Traits kTraits = {.host = true, .min_outputs = 0, .max_outputs = kAnyNumber};
  CustomOperator functions;
  /// As its `infer` gets it, and as that left it at the import.
  CustomNode declared;
  CustomNode inferred;
  void infer(Inference& io) const;
};

/// What an importer knows of a node.
struct CustomSource {
  std::string name;
  Attributes attributes;
  Builder::Inputs inputs;
  /// Their sizes are not used, since a caller can change those of the inputs.
  std::vector<TensorType> outputs;
};

/// The type that an output is taken to have if the file gives none: that of input 0, without its scales.
TensorType guess_custom_output(const Builder& builder, const Builder::Inputs& inputs);

std::vector<ValueId> add_custom(Builder& builder, const CustomOperator& functions, CustomSource source);

}  // namespace ulna
