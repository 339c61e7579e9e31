// What `inspect` shows of the graph as it was imported. An empty entry means the default one.
#pragma once

#include <map>

#include "ulna/ulna.hpp"

namespace ulna::cli {

/// How many of the file's nodes have each of its operators, in sub-graphs too. A node that imports as nothing, such as
/// Identity, is not counted.
std::map<std::string, int> count_operators(const Model& model, std::string_view entry);

/// The graph in Graphviz's DOT language.
std::string to_dot(const Model& model, std::string_view entry);

}  // namespace ulna::cli
