#pragma once

#include "backends/cpu/context.hpp"

namespace ulna::cpu {

/// Lowers what `find_attention` finds at the node to one step.
void lower_if_attention(const Context& context, NodeId id);

}  // namespace ulna::cpu
