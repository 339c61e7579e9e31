#pragma once

#include "backends/cpu/context.hpp"
#include "backends/word_softmax_tables.hpp"

namespace ulna::cpu {

void lower_word_softmax(const Context& context, NodeId id);

}  // namespace ulna::cpu
