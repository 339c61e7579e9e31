// TFLite's softmax of int16. Its tables are many steps from the true function, so it is followed bit for bit.
#pragma once

#include "backends/cpu/context.hpp"

namespace ulna::cpu {

bool is_word_softmax(const Graph& graph, const Node& node);
void lower_word_softmax(const Context& context, NodeId id);

}  // namespace ulna::cpu
