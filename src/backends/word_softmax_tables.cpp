#include "backends/word_softmax_tables.hpp"

#include <cmath>

#include "backends/reference/tflite/softmax.hpp"
#include "backends/reference/tflite/tables.hpp"

namespace ulna {

using reference::tflite::Multiplier;
using reference::tflite::saturate;
using reference::tflite::Table16;

bool is_word_softmax(const Graph& graph, const Node& node) {
  const TensorType& x = graph.type(node.inputs[0]);
  return node.arithmetic == Arithmetic::Tflite && x.dtype == DType::Int16 &&
         reference::tflite::has_integer_kernel(*node.op.as<Softmax>(), x, graph.type(node.outputs[0]));
}

void tabulate_word_exponentials(float scale, std::int16_t* table) {
  const Table16 exp(+[](double x) { return std::exp(x); }, 10.0 / 65535, 32767, 2.0 / 65535);
  const Multiplier to_table = Multiplier::of(scale / (10.0 / 65535));
  for (Index distance = 0; distance < kWords; ++distance)
    table[distance] = static_cast<std::int16_t>(exp(saturate(to_table(-distance) + 32767, 16)));
}

Index word_reciprocal(Index fraction) {
  static const Table16 reciprocal(+[](double value) { return 1 / (1 + value); }, 1.0 / 65535, -32768, 2.0 / 65535);
  return reciprocal(saturate(fraction - 32768, 16));
}

}  // namespace ulna
