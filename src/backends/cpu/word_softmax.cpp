#include "backends/cpu/word_softmax.hpp"

#include <bit>
#include <cmath>

#include "backends/reference/tflite/fixed_point.hpp"
#include "backends/reference/tflite/tables.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::cpu {
namespace {

using reference::tflite::Multiplier;
using reference::tflite::rounding_shift;
using reference::tflite::saturate;
using reference::tflite::Table16;

/// The exponential for each distance below the largest input.
Buffer exponentials(float scale) {
  const Table16 exp(+[](double x) { return std::exp(x); }, 10.0 / 65535, 32767, 2.0 / 65535);
  const Multiplier to_table = Multiplier::of(scale / (10.0 / 65535));
  Buffer table(sizeof(std::int16_t) << 16);
  for (Index distance = 0; distance < 1 << 16; ++distance) {
    table.as<std::int16_t>()[distance] = static_cast<std::int16_t>(exp(saturate(to_table(-distance) + 32767, 16)));
  }
  return table;
}

void softmax_line(const std::int16_t* x, std::int16_t* y, const AxisSplit& split, const std::int16_t* table) {
  static const Table16 reciprocal(+[](double value) { return 1 / (1 + value); }, 1.0 / 65535, -32768, 2.0 / 65535);
  const Index end = split.length * split.inner;
  std::int16_t top = x[0];
  for (Index i = 0; i < end; i += split.inner) top = std::max(top, x[i]);
  Index sum = 0;
  for (Index i = 0; i < end; i += split.inner) sum += y[i] = table[top - x[i]];
  // The sum is 2^shift times a number from 1 to 2, which is taken to 16 bits.
  const int shift = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(sum))) - 1;
  const Index factor = reciprocal(saturate(rounding_shift(sum << 16, shift) - 65536 - 32768, 16));
  for (Index i = 0; i < end; i += split.inner) {
    y[i] = static_cast<std::int16_t>(saturate((y[i] * factor + (Index{1} << (shift - 1))) >> shift, 16));
  }
}

}  // namespace

bool is_word_softmax(const Graph& graph, const Node& node) {
  const Softmax& softmax = *node.op.as<Softmax>();
  const TensorType& x = graph.type(node.inputs[0]);
  const TensorType& y = graph.type(node.outputs[0]);
  const auto is_words = [](const Element& e) { return e.dtype == DType::Int16 && e.quant && e.quant->is_per_tensor(); };
  return node.arithmetic == Arithmetic::Tflite && !softmax.log && is_words(x) && is_words(y) &&
         double{x.quant->scale()} * softmax.beta > 0x1p-26 && std::abs(y.quant->scale() * 32768.0 - 1) < 1e-3 &&
         y.quant->zero_point() == 0;
}

void lower_word_softmax(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Softmax& softmax = *node.op.as<Softmax>();
  const ValueId x = node.inputs[0];
  const ValueId y = node.outputs[0];
  const auto make = [&] { return exponentials(context.type(x).quant->scale() * softmax.beta); };
  const auto* table = context.lowering.weights().get({&node, "exponentials"}, make).as<std::int16_t>();
  const auto kernel = [=, split = split_at(context.type(x).shape, softmax.axis)](const Frame& frame) {
    frame.team().run_ranges(
        split.outer * split.inner, kElementsPerTask / split.length, [&](Index line, Index last, int) {
          for (; line < last; ++line) {
            const Index start = line / split.inner * split.length * split.inner + line % split.inner;
            softmax_line(frame.read<std::int16_t>(x) + start, frame.write<std::int16_t>(y) + start, split, table);
          }
        });
  };
  context.lowering.add({.name = "softmax",
                        .nodes = {id},
                        .reads = {{.value = x, .in_place = true}},
                        .writes = {{y}},
                        .kernel = make_kernel(kernel)});
}

}  // namespace ulna::cpu
