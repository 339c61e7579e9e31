// TFLite's softmax of int16. Its tables are many steps from the true function, so backends follow it bit for bit.
#pragma once

#include "graph/graph.hpp"

namespace ulna {

bool is_word_softmax(const Graph& graph, const Node& node);

inline constexpr Index kWords = 1 << 16;

/// The exponential for each of kWords distances below the largest input. `scale` includes beta.
void tabulate_word_exponentials(float scale, std::int16_t* table);

/// 1 / (1 + fraction / kWords), in 15 bits.
Index word_reciprocal(Index fraction);

}  // namespace ulna
