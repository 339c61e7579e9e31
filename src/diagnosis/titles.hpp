// Words for a node, for people.
#pragma once

#include "graph/graph.hpp"

namespace ulna::diagnosis {

/// Closer than the operator's name: "Add", not "Binary".
std::string title_of(const Graph& graph, const Node& node);

/// Such as "kernel 3x3, strides 2x2". What has its usual value is left out. The operands' shapes are known.
std::string attributes_of(const Op& op, const Operands& inputs);

/// That of the first of the file's nodes that it stands for. One without a name is known by its number.
std::string name_of(const Node& node);
std::string name_of(const Source& source);

}  // namespace ulna::diagnosis
