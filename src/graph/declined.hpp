#pragma once

#include <string_view>

#include "graph/graph.hpp"

namespace ulna {

/// Why a node was not fused with its neighbours, for profiles. The texts are literals.
struct Declined {
  NodeId node;
  std::string_view fusion;
  std::string_view reason;
};

}  // namespace ulna
