#include "backends/cpu/word_softmax.hpp"

#include <bit>

#include "backends/reference/tflite/fixed_point.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::cpu {
namespace {

using reference::tflite::rounding_shift;
using reference::tflite::saturate;

Buffer exponentials(float scale) {
  Buffer table(sizeof(std::int16_t) * kWords);
  tabulate_word_exponentials(scale, table.as<std::int16_t>());
  return table;
}

void softmax_line(const std::int16_t* x, std::int16_t* y, const AxisSplit& split, const std::int16_t* table) {
  const Index end = split.length * split.inner;
  std::int16_t top = x[0];
  for (Index i = 0; i < end; i += split.inner) top = std::max(top, x[i]);
  Index sum = 0;
  for (Index i = 0; i < end; i += split.inner) sum += y[i] = table[top - x[i]];
  // The sum is 2^shift times a number from 1 to 2, which is taken to 16 bits.
  const int shift = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(sum))) - 1;
  const Index factor = word_reciprocal(rounding_shift(sum << 16, shift) - kWords);
  for (Index i = 0; i < end; i += split.inner) {
    y[i] = static_cast<std::int16_t>(saturate((y[i] * factor + (Index{1} << (shift - 1))) >> shift, 16));
  }
}

}  // namespace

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
