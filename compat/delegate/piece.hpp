// Nodes of an interpreter that run as one model.
#pragma once

#include <string>
#include <vector>

#include "litert.hpp"

namespace ulna::delegate {

/// LiteRT keeps what it points to, also once the node is replaced.
struct Node : litert::Node {
  int index;
  int code;
  int version;
  /// Null for a builtin operator.
  const char* custom_name;
};

/// Throws Error unless LiteRT says Ok.
void check(litert::Status status, const char* action);

Node node_at(litert::Context& context, int index);

/// The nodes up to `last` that only widen weights or make them dense, in order. LiteRT runs such a node once.
std::vector<Node> unpacking_nodes(litert::Context& context, int last);

struct Piece {
  Piece(litert::Context& context, const litert::Partition& partition);

  /// The partition's, after those that unpack weights for them: to Ulna these must be constants, not inputs.
  std::vector<Node> nodes;
  /// LiteRT's tensors.
  std::vector<int> inputs;
  std::vector<int> outputs;
};

}  // namespace ulna::delegate
