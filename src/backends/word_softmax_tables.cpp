#include "backends/word_softmax_tables.hpp"

#include <cmath>

#include "backends/reference/tflite/fixed_point.hpp"
#include "backends/reference/tflite/tables.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna {

using reference::tflite::Multiplier;
using reference::tflite::saturate;
using reference::tflite::Table16;

bool is_word_softmax(const Graph& graph, const Node& node) {
  const Softmax& softmax = *node.op.as<Softmax>();
  const TensorType& x = graph.type(node.inputs[0]);
  const TensorType& y = graph.type(node.outputs[0]);
  const auto is_words = [](const Element& e) { return e.dtype == DType::Int16 && e.quant && e.quant->is_per_tensor(); };
  return node.arithmetic == Arithmetic::Tflite && !softmax.log && is_words(x) && is_words(y) &&
         double{x.quant->scale()} * softmax.beta > 0x1p-26 && std::abs(y.quant->scale() * 32768.0 - 1) < 1e-3 &&
         y.quant->zero_point() == 0;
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
