// The tensors at which two runs of a model are compared.
#pragma once

#include "graph/model.hpp"

namespace ulna::diagnosis {

struct Layer {
  /// Of the file's node that does the work.
  std::string name;
  std::string op;
  /// Empty where the file gives none.
  std::string tensor;
  /// That of the float tensor which it is the quantised form of, if the file has one.
  std::string float_tensor;
  ValueId value;
  /// See `real_element`.
  Element element;
  /// The distance between two values that rounding may confuse. 0 for floats, and for whole numbers that must be exact.
  double step;
  /// The last layer that is computed from it without another between them. Past the end for an output.
  int needed_until;
};

/// What passes between the file's nodes on the way to the graph's outputs, in order, shape arithmetic aside. Floats
/// between a dequantisation and the next quantisation are left out, since asking for them would undo the integer
/// kernel.
std::vector<Layer> layers_of(const Entry& entry);

/// ONNX keeps a tensor's scale apart from it, in the nodes on either side. This has it.
Element real_element(const Graph& graph, ValueId id);

}  // namespace ulna::diagnosis
