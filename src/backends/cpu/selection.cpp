// Operators that find positions: of the best elements along an axis, or of those that are not 0.
#include "graph/ops/selection.hpp"

#include <bit>
#include <cmath>

#include "backends/cpu/context.hpp"
#include "backends/cpu/numbers.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::cpu {
namespace {

/// As KernelSet::arg_best.
template <class T>
void arg_best(const ArgBestArgs& args) {
  for (Index outer = 0; outer < args.outer; ++outer) {
    for (Index column = 0; column < args.columns; ++column) {
      const T* x = static_cast<const T*>(args.x) + outer * args.length * args.inner + column;
      T best = x[0];
      Index position = 0;
      for (Index i = 1; i < args.length; ++i) {
        const T value = x[i * args.inner];
        if (!(args.largest ? value > best : value < best) && !(args.last && value == best)) continue;
        best = value;
        position = i;
      }
      args.y[outer * args.inner + column] = position;
    }
  }
}

void lower_arg_reduce(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const ArgReduce op = *node.op.as<ArgReduce>();
  const ValueId x = node.inputs[0];
  const ValueId y = node.outputs[0];
  const DType dtype = context.type(x).dtype;
  const AxisSplit split = split_at(context.type(x).shape, op.axis);
  auto run = visit_number(dtype, []<class T>(T) { return &arg_best<T>; });
  // The vectors count positions in 32 bits, and read whole vectors only.
  if (split.length <= INT32_MAX && (split.inner == 1 ? split.length : split.inner) >= context.kernels.lanes) {
    if (dtype == DType::Float32) run = context.kernels.arg_best;
    if (width_of(dtype) == 1) run = context.kernels.arg_best_bytes;
  }
  const auto kernel = [=, width = width_of(dtype)](const Frame& frame) {
    // The last block of columns takes the rest, so that none is short of a vector.
    constexpr Index kColumns = 64;
    const Index across = std::max<Index>(1, split.inner / kColumns);
    const Index grain = kElementsPerTask * across / (split.length * split.inner);
    frame.team().run_ranges(split.outer * across, grain, [&](Index first, Index last, int) {
      for (Index i = first; i < last; i = across == 1 ? last : i + 1) {
        const Index outer = i / across;
        const Index column = i % across * kColumns;
        run({.x = frame.read(x) + (outer * split.length * split.inner + column) * width,
             .y = frame.write<Index>(y) + outer * split.inner + column,
             .outer = across == 1 ? last - first : 1,
             .length = split.length,
             .inner = split.inner,
             .columns = i % across == across - 1 ? split.inner - column : kColumns,
             .is_signed = dtype == DType::Int8,
             .largest = op.largest,
             .last = op.last});
      }
    });
  };
  context.lowering.add(
      {.name = "arg reduce", .nodes = {id}, .reads = {{x}}, .writes = {{y}}, .kernel = make_kernel(kernel)});
}

std::string decline_unless_native(const Graph& graph, const Node& node) {
  return is_native(graph.type(node.inputs[0]).dtype) ? "" : no_kernel_for_types(graph, node);
}

/// The better of two is the lesser.
struct Candidate {
  Index key;
  Index position;
  bool operator<(const Candidate& other) const {
    return key != other.key ? key < other.key : position < other.position;
  }
};

/// An integer that is ordered as the elements are, with NaN above all and both zeros equal.
template <class T>
Index key_of(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto magnitude = std::bit_cast<Index>(std::abs(double{value}));
    return std::isnan(value) ? INT64_MAX : value < 0 ? -magnitude : magnitude;
  } else {
    return static_cast<Index>(value) ^ (std::is_same_v<T, std::uint64_t> ? INT64_MIN : 0);
  }
}

/// Leaves the k best of the first `count` in front, and returns the key that a later element has to beat.
Index keep_best(Candidate* candidates, Index count, Index k) {
  std::nth_element(candidates, candidates + k - 1, candidates + count);
  return candidates[k - 1].key;
}

/// Candidates gather until there is no more `room`, and then the worst go. Most elements fail one comparison.
template <class T>
void find_best(const std::byte* line, const AxisSplit& x, bool largest, Index k, Index room, Candidate* candidates) {
  Index count = 0;
  Index bar = 0;
  for (Index i = 0; i < x.length; ++i) {
    const Index key = key_of(load_element<T>(line, i * x.inner)) ^ (largest ? -1 : 0);
    if (i >= room && key >= bar) continue;
    candidates[count++] = {key, i};
    if (count < room) continue;
    bar = keep_best(candidates, count, k);
    count = k;
  }
  keep_best(candidates, count, k);
}

void lower_top_k(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const TopK op = *node.op.as<TopK>();
  const ValueId x = node.inputs[0];
  const ValueId values = node.outputs[0];
  const ValueId positions = node.outputs[1];
  const AxisSplit split = split_at(context.type(x).shape, op.axis);
  const Index k = split_at(context.type(values).shape, op.axis).length;
  const Index room = 2 * k + 16;
  const auto kernel = [=, find = visit_number(context.type(x).dtype, []<class T>(T) { return &find_best<T>; }),
                       width = width_of(context.type(x).dtype)](const Frame& frame) {
    frame.team().run_ranges(
        split.outer * split.inner, kElementsPerTask / split.length, [&](Index first, Index last, int thread) {
          auto* best = reinterpret_cast<Candidate*>(frame.thread_scratch(thread));
          for (Index line = first; line < last; ++line) {
            const auto start = [&](Index length) {
              return line / split.inner * length * split.inner + line % split.inner;
            };
            const std::byte* from = frame.read(x) + start(split.length) * width;
            find(from, split, op.largest, k, room, best);
            std::sort(best, best + k);
            for (Index i = 0, to = start(k); i < k; ++i, to += split.inner) {
              std::memcpy(frame.write(values) + to * width, from + best[i].position * split.inner * width, width);
              frame.write<Index>(positions)[to] = best[i].position;
            }
          }
        });
  };
  context.lowering.add({.name = "top k",
                        .nodes = {id},
                        .reads = {{.value = x, .any_alignment = true}},
                        .writes = {{values}, {positions}},
                        .thread_scratch = room * Index{sizeof(Candidate)},
                        .kernel = make_kernel(kernel)});
}

void lower_non_zero(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const ValueId x = node.inputs[0];
  const ValueId positions = node.outputs[0];
  const ValueId count = node.outputs[1];
  const auto kernel = [=, type = context.type(x)](const Frame& frame) {
    const Shape outer = type.shape.slice(0, type.rank() - 1);
    const Index columns = type.shape.back();
    Index* const first = frame.write<Index>(positions);
    Index* to = first;
    visit_number(type.dtype, [&]<class T>(T) {
      const auto zero = static_cast<T>(type.quant ? type.quant->zero_point() : 0);
      const T* from = frame.read<T>(x);
      Ints at = Ints::filled(outer.size(), 0);
      do {
        for (Index i = 0; i < columns; ++i) {
          if (*from++ == zero) continue;
          for (const Index coordinate : at) *to++ = coordinate;
          *to++ = i;
        }
      } while (next_position(at, outer));
    });
    *frame.write<Index>(count) = (to - first) / type.rank();
    std::fill(to, first + type.size() * type.rank(), 0);
  };
  context.lowering.add({.name = "non-zero",
                        .nodes = {id},
                        .reads = {{x}},
                        .writes = {{positions}, {count}},
                        .kernel = make_kernel(kernel)});
}

std::string decline_non_zero(const Graph& graph, const Node& node) {
  const QuantizationPtr& quant = graph.type(node.inputs[0]).quant;
  if (quant && (!quant->is_per_tensor() || quant->scale() == 0)) return "it takes only one scale, and not 0";
  return decline_unless_native(graph, node);
}

}  // namespace

std::vector<OpLowering> selection_lowerings() {
  return {{&kKindOf<ArgReduce>, decline_unless_native, lower_arg_reduce},
          {&kKindOf<TopK>, decline_unless_native, lower_top_k},
          {&kKindOf<NonZero>, decline_non_zero, lower_non_zero}};
}

}  // namespace ulna::cpu
