// What an importer makes of a file.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/bytes.hpp"
#include "graph/graph.hpp"

namespace ulna {

/// A graph that a caller can run.
struct Entry {
  std::string name;
  /// Nodes stand after their producers. Dead ones are still there, since any named tensor can be asked for.
  Graph graph;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  /// Every tensor that the file names in this graph, in the file's layout and type.
  std::unordered_map<std::string, ValueId> tensors;
};

/// What the file says of an unknown dimension of an input. Each has a symbol of its own, even where names repeat:
/// files use one name for sizes that differ.
struct Symbol {
  std::string name;
  /// The size to use when the caller gives none, or -1.
  Index default_size = -1;
};

/// A tensor that lives in the Runner from call to call.
struct Variable {
  std::string name;
  /// Without one, reading before the first write is an error.
  Tensor initial;
};

struct ModelData {
  std::string format;
  /// At least one.
  std::vector<Entry> entries;
  std::map<Index, Symbol> symbols;
  std::vector<Variable> variables;
  std::map<std::string, std::string> metadata;
  /// All that it was read from: the file, then its external data.
  std::vector<SharedBytes> files;

  Index add_symbol(Symbol symbol) { return symbols.emplace(unknown_dim(), std::move(symbol)).first->first; }
};

}  // namespace ulna
