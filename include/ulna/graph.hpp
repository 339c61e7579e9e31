// A description of a model's graph, for tools that walk it.
#pragma once

#include "ulna/ulna.hpp"

namespace ulna {

/// It is a copy, but for the constants' elements, which it keeps alive.
struct GraphInfo {
  struct Value {
    /// The name is empty where the file has none, and inside an optimised graph.
    TensorInfo info;
    /// Set for a constant. It must not be written.
    Tensor constant = {};
  };

  /// A node as the file has it.
  struct Source {
    std::string name;
    std::string op;
  };

  struct Node {
    /// Ulna's own name for the operator. Its operators are few, serve every format, and may change in any release.
    std::string op;
    /// The file's nodes that it stands for, or is a part of.
    std::vector<Source> sources = {};
    /// Positions in `values`, or -1 for an input that is left out.
    std::vector<int> inputs = {};
    std::vector<int> outputs = {};
    /// Empty in a Model's graph, and for what the runtime does itself.
    std::string backend = {};
    /// The branches of an If, or the body of a Loop.
    std::vector<GraphInfo> bodies = {};
  };

  std::vector<Value> values;
  /// Each stands after those that it reads.
  std::vector<Node> nodes;
  /// Positions in `values`.
  std::vector<int> inputs;
  std::vector<int> outputs;
};

/// As imported.
ULNA_API GraphInfo graph_of(const Model& model, std::string_view entry = {});

/// As optimised and placed.
ULNA_API GraphInfo graph_of(const Program& program);

}  // namespace ulna
