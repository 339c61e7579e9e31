// Reductions and softmax.
#include <cmath>

#include "backends/cpu/context.hpp"
#include "backends/cpu/integer_reduce.hpp"
#include "backends/cpu/word_softmax.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::cpu {
namespace {

/// Runs `kernel` over [outer, length, inner], where y has `y_length` in the middle. Threads never share a line, so
/// the order of a sum does not depend on their number.
void run_along(AxisKernel kernel, AxisArgs args, Index y_length, const Team& team) {
  constexpr Index kColumns = 64;
  const Index across = ceil_div(args.inner, kColumns);
  const Index grain = kElementsPerTask / (args.length * std::min(args.inner, kColumns));
  team.run_ranges(args.outer * across, grain, [&](Index first, Index last, int) {
    for (Index i = first; i < last;) {
      const Index outer = i / across;
      const Index column = i % across * kColumns;
      AxisArgs part = args;
      part.x += outer * args.length * args.inner + column;
      part.y += outer * y_length * args.inner + column;
      part.outer = across == 1 ? last - first : 1;
      part.columns = std::min(kColumns, args.inner - column);
      kernel(part);
      i += part.outer;
    }
  });
}

/// One pass for each run of neighbouring reduced axes, the last first.
std::vector<AxisSplit> reduction_passes(Shape shape, const Ints& axes) {
  std::vector<AxisSplit> passes;
  for (int last = shape.size(); last > 0; --last) {
    int first = last;
    while (first > 0 && (axes.contains(first - 1) || shape[first - 1] == 1)) --first;
    if (element_count(shape, first, last) > 1) {
      passes.push_back({element_count(shape, 0, first), element_count(shape, first, last),
                        element_count(shape, last, shape.size())});
      std::fill(shape.begin() + first, shape.begin() + last, 1);
    }
    last = std::min(last, first + 1);
  }
  if (passes.empty()) passes.push_back({1, 1, element_count(shape)});
  return passes;
}

AxisKernel reduction_kernel(const KernelSet& kernels, Reduce::Kind kind) {
  using enum Reduce::Kind;
  return kind == Max         ? kernels.reduce_max
         : kind == Min       ? kernels.reduce_min
         : kind == LogSumExp ? kernels.log_sum_exp
         : kind == Product   ? kernels.reduce_product
                             : kernels.reduce_sum;
}

/// Bytes are reduced as floats that count steps, which is exact, and scaled once.
void lower_reduce(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Reduce& reduce = *node.op.as<Reduce>();
  const ValueId x = node.inputs[0];
  const ValueId y = node.outputs[0];
  const Index x_size = context.type(x).size();
  const Index y_size = context.type(y).size();
  const bool on_bytes = context.type(x).quant != nullptr;
  const std::vector<AxisSplit> passes =
      reduction_passes(context.type(x).shape, reduce.axes(context.operands(id)).value_or(Ints{}));
  if (is_integer_reduce(context.graph(), node)) return lower_integer_reduce(context, id, passes);
  const Index reduced = x_size / y_size;
  float factor = reduce.kind == Reduce::Kind::Mean ? 1 / static_cast<float>(reduced) : 1;
  if (on_bytes) factor *= context.type(x).quant->scale() / context.type(y).quant->scale();
  ByteForm steps = byte_form(context.type(x));
  steps.scale = 1;
  // The widened input, then each pass's result.
  Index floats = on_bytes ? x_size : 0;
  for (const AxisSplit& pass : passes) floats += pass.outer * pass.inner;
  const auto kernel = [=, &kernels = context.kernels, fold = reduction_kernel(context.kernels, reduce.kind),
                       output = output_form(context.type(y))](const Frame& frame) {
    auto* spare = reinterpret_cast<float*>(frame.shared_scratch());
    const float* from = on_bytes ? spare : frame.read<float>(x);
    if (on_bytes) {
      frame.team().run_ranges(x_size, kElementsPerTask, [&](Index first, Index last, int) {
        kernels.bytes_to_floats({.rows = 1,
                                 .columns = last - first,
                                 .a = {.data = frame.read(x) + first, .form = steps},
                                 .y = spare + first});
      });
      spare += x_size;
    }
    for (const AxisSplit& pass : passes) {
      const bool is_last = &pass == &passes.back();
      float* to = is_last && !on_bytes ? frame.write<float>(y) : spare;
      run_along(fold, {from, to, pass.outer, pass.length, pass.inner, pass.inner, is_last ? factor : 1}, 1,
                frame.team());
      from = to;
      spare += pass.outer * pass.inner;
    }
    if (on_bytes)
      kernels.quantize({.rows = 1, .columns = y_size, .a = {from}, .y = frame.write(y), .output = output, .alpha = 1});
  };
  context.lowering.add({.name = "reduce",
                        .nodes = {id},
                        .reads = {{x}},
                        .writes = {{y}},
                        .shared_scratch = floats * 4,
                        .kernel = make_kernel(kernel)});
}

std::string decline_reduce(const Graph& graph, const Node& node) {
  const Reduce::Kind kind = node.op.as<Reduce>()->kind;
  if (is_integer_reduce(graph, node)) return {};
  const bool is_linear = kind != Reduce::Kind::Product && kind != Reduce::Kind::LogSumExp;
  if (!is_linear && graph.type(node.inputs[0]).quant) return no_kernel_for_types(graph, node);
  return decline_unless_floats_or_bytes(graph, node);
}

/// Plain loops over a table of exp(-beta * scale * distance from the largest), the same on every instruction set.
void lower_softmax_on_bytes(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Softmax& softmax = *node.op.as<Softmax>();
  const ValueId x = node.inputs[0];
  const ValueId y = node.outputs[0];
  const ByteForm form = byte_form(context.type(x));
  const double slope = -double{softmax.beta} * form.scale;
  const auto make = [&] {
    Buffer table(256 * sizeof(float));
    for (int distance = 0; distance < 256; ++distance)
      table.as<float>()[distance] = static_cast<float>(std::exp(slope * distance));
    return table;
  };
  const float* table = context.lowering.weights().get({&node, "exponentials"}, make).as<float>();
  const AxisSplit split = split_at(context.type(x).shape, softmax.axis);
  const auto kernel = [=, &kernels = context.kernels, log = softmax.log, scale = context.type(y).quant->scale(),
                       output = output_form(context.type(y))](const Frame& frame) {
    frame.team().run_ranges(
        split.outer * split.inner, kElementsPerTask / split.length, [&](Index first, Index last, int thread) {
          auto* reals = reinterpret_cast<float*>(frame.thread_scratch(thread));
          auto* bytes = reinterpret_cast<std::uint8_t*>(reals + split.length);
          for (Index line = first; line < last; ++line) {
            const Index start = line / split.inner * split.length * split.inner + line % split.inner;
            const auto at = [&, from = frame.read<std::uint8_t>(x) + start](Index i) {
              return from[i * split.inner] ^ (form.is_signed ? 0x80 : 0);
            };
            int top = 0;
            for (Index i = 0; i < split.length; ++i) top = std::max(top, at(i));
            double sum = 0;
            for (Index i = 0; i < split.length; ++i) sum += table[top - at(i)];
            const double last_step = log ? std::log(sum) : 1 / sum;
            for (Index i = 0; i < split.length; ++i) {
              reals[i] = static_cast<float>(log ? slope * (top - at(i)) - last_step : table[top - at(i)] * last_step);
            }
            kernels.quantize(
                {.rows = 1, .columns = split.length, .a = {reals}, .y = bytes, .output = output, .alpha = scale});
            std::uint8_t* to = frame.write<std::uint8_t>(y) + start;
            for (Index i = 0; i < split.length; ++i) to[i * split.inner] = bytes[i];
          }
        });
  };
  context.lowering.add({.name = "softmax",
                        .nodes = {id},
                        .reads = {{.value = x, .in_place = true}},
                        .writes = {{y}},
                        .thread_scratch = split.length * 5,
                        .kernel = make_kernel(kernel)});
}

void lower_softmax(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const ValueId x = node.inputs[0];
  const ValueId y = node.outputs[0];
  if (is_word_softmax(context.graph(), node)) return lower_word_softmax(context, id);
  if (context.type(x).quant) return lower_softmax_on_bytes(context, id);
  const Softmax softmax = *node.op.as<Softmax>();
  const AxisSplit split = split_at(context.type(x).shape, softmax.axis);
  const auto kernel = [=,
                       run = softmax.log ? context.kernels.log_softmax : context.kernels.softmax](const Frame& frame) {
    run_along(run,
              {frame.read<float>(x), frame.write<float>(y), split.outer, split.length, split.inner, split.inner,
               softmax.beta},
              split.length, frame.team());
  };
  context.lowering.add({.name = "softmax",
                        .nodes = {id},
                        .reads = {{.value = x, .in_place = true}},
                        .writes = {{y}},
                        .kernel = make_kernel(kernel)});
}

std::string decline_softmax(const Graph& graph, const Node& node) {
  if (is_word_softmax(graph, node)) return {};
  return node.op.as<Softmax>()->beta > 0 ? decline_unless_floats_or_bytes(graph, node) : "it takes only a beta above 0";
}

}  // namespace

std::vector<OpLowering> axis_lowerings() {
  return {{&kKindOf<Reduce>, decline_reduce, lower_reduce}, {&kKindOf<Softmax>, decline_softmax, lower_softmax}};
}

}  // namespace ulna::cpu
