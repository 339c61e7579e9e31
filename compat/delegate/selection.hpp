// Which of a sub-graph's nodes Ulna takes.
#pragma once

#include <string>
#include <vector>

#include "litert.hpp"

namespace ulna::delegate {

struct Selection {
  std::vector<int> taken;
  /// The nodes that are declined, with a line for each operator and reason. Empty if none is.
  std::string declined;
};

Selection select_nodes(litert::Context& context);

}  // namespace ulna::delegate
