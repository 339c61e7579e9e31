// Quantisation whose scales are operands.
#include "graph/ops/quantize.hpp"

#include "backends/cpu/map_recipe.hpp"
#include "backends/cpu/numbers.hpp"
#include "graph/ops/dynamic_scaling.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::cpu {
namespace {

/// Elements that share a scale go to a vector kernel if there are so many.
constexpr Index kShortestRun = 16;

class ScaledKernel {
 public:
  ScaledKernel(const Context& context, const Node& node, const ScaleLayout& layout, int bits)
      : kernels_(context.kernels),
        node_(node),
        quantizes_(node.op.is<Quantize>()),
        dtype_(context.type(quantizes_ ? node.outputs[0] : node.inputs[0]).dtype),
        highest_(bits == 0 ? highest_of(dtype_) : highest_of(dtype_) >> (8 * width_of(dtype_) - bits)),
        lowest_(is_signed_integer(dtype_) ? -highest_ - 1 : 0) {
    const TensorType& x = context.type(node.inputs[0]);
    const bool is_single = context.type(node.inputs[1]).size() == 1;
    split_ = is_single ? AxisSplit{1, 1, x.size()} : split_at(x.shape, layout.axis);
    block_ = is_single ? 0 : layout.block;
  }

  void operator()(const Frame& frame) const {
    const Index length = split_.length;
    const Index inner = split_.inner;
    frame.team().run_ranges(split_.outer * length * inner, kElementsPerTask, [&](Index at, Index last, int) {
      while (at < last) {
        const Index along = at / inner % length;
        Run run = {at, inner - at % inner, along, false};
        if (block_ > 0) {
          run.scale = (at / inner / length * ceil_div(length, block_) + along / block_) * inner + at % inner;
          run.scales_advance = inner > 1;
          if (inner == 1) run.count = std::min(length - along, block_ - along % block_);
        } else if (inner == 1) {
          run = {at, length - along, along, true};
        }
        run.count = std::min(run.count, last - at);
        // The vector kernels round a tie to even.
        const bool in_vectors = !quantizes_ || node_.arithmetic == Arithmetic::Onnx;
        in_vectors && !run.scales_advance && run.count >= kShortestRun ? convert_in_vectors(frame, run)
                                                                       : convert(frame, run);
        at += run.count;
      }
    });
  }

 private:
  /// Neighbouring elements that have one scale, or neighbouring ones.
  struct Run {
    Index first;
    Index count;
    Index scale;
    bool scales_advance;
  };

  void convert_in_vectors(const Frame& frame, const Run& run) const {
    const float scale = frame.read<float>(node_.inputs[1])[run.scale];
    const std::byte* zero_points = frame.read(node_.input(2));
    const auto zero_point =
        static_cast<std::int32_t>(zero_points != nullptr ? load_int(dtype_, zero_points, run.scale) : 0);
    auto [kernel, args] = (quantizes_ ? quantizer : dequantizer)(kernels_, dtype_, scale, zero_point);
    args.output = {static_cast<float>(lowest_ - zero_point), static_cast<float>(highest_ - zero_point), zero_point};
    args.rows = 1;
    args.columns = run.count;
    args.a.data = frame.read(node_.inputs[0]) + run.first * (quantizes_ ? 4 : width_of(dtype_));
    args.y = frame.write(node_.outputs[0]) + run.first * (quantizes_ ? width_of(dtype_) : 4);
    kernel(args);
  }

  void convert(const Frame& frame, const Run& run) const {
    visit_integer(dtype_, [&]<class T>(T) {
      const auto* scales = frame.read<float>(node_.inputs[1]);
      const T* zero_points = frame.read<T>(node_.input(2));
      const std::byte* x = frame.read(node_.inputs[0]);
      std::byte* y = frame.write(node_.outputs[0]);
      for (Index i = run.first, which = run.scale; i < run.first + run.count;
           ++i, which += run.scales_advance ? 1 : 0) {
        const auto zero_point = static_cast<std::int32_t>(zero_points != nullptr ? zero_points[which] : 0);
        if (quantizes_) {
          const Index stored = quantize(load_element<float>(x, i), scales[which], zero_point, dtype_, node_.arithmetic);
          reinterpret_cast<T*>(y)[i] = static_cast<T>(std::clamp(stored, lowest_, highest_));
        } else {
          const double steps = static_cast<double>(load_element<T>(x, i)) - zero_point;
          reinterpret_cast<float*>(y)[i] = static_cast<float>(steps * scales[which]);
        }
      }
    });
  }

  const KernelSet& kernels_;
  const Node& node_;
  bool quantizes_;
  /// Of the integers.
  DType dtype_;
  Index highest_;
  Index lowest_;
  AxisSplit split_ = {};
  Index block_ = 0;
};

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const auto* op = node.op.as<Quantize>();
  const ScaledKernel kernel(context, node, op != nullptr ? op->layout : node.op.as<Dequantize>()->layout,
                            op != nullptr ? op->bits : 0);
  context.lowering.add({.name = op != nullptr ? "quantize" : "dequantize",
                        .nodes = {id},
                        .reads = {{node.inputs[0]}, {node.inputs[1]}, {node.input(2)}},
                        .writes = {{node.outputs[0]}},
                        .kernel = make_kernel(kernel)});
}

/// One pass over memory: the second reduction finds each block in the cache.
void lower_dynamic_scaling(const Context& context, NodeId id) {
  using Range = DynamicScaling::Range;
  static constexpr Index kBlock = 4096;
  const Node& node = context.node(id);
  const auto kernel = [&node, &kernels = context.kernels,
                       size = context.type(node.inputs[0]).size()](const Frame& frame) {
    const auto range_of = [&](int thread) { return reinterpret_cast<Range*>(frame.thread_scratch(thread)); };
    for (int thread = 0; thread < frame.team().size(); ++thread) *range_of(thread) = {};
    frame.team().run_ranges(size, 2 * kElementsPerTask, [&](Index at, Index last, int thread) {
      for (; at < last; at += kBlock) {
        for (const AxisKernel reduce : {kernels.reduce_min, kernels.reduce_max}) {
          float extreme = 0;
          reduce({frame.read<float>(node.inputs[0]) + at, &extreme, 1, std::min(kBlock, last - at), 1, 1});
          range_of(thread)->include(extreme);
        }
      }
    });
    Range range;
    for (int thread = 0; thread < frame.team().size(); ++thread) {
      range.include(range_of(thread)->lowest);
      range.include(range_of(thread)->highest);
    }
    *frame.write<float>(node.outputs[0]) = range.scale();
    *frame.write<std::uint8_t>(node.outputs[1]) = range.zero_point();
  };
  context.lowering.add({.name = "dynamic scaling",
                        .nodes = {id},
                        .reads = {{node.inputs[0]}},
                        .writes = {{node.outputs[0]}, {node.outputs[1]}},
                        .thread_scratch = sizeof(Range),
                        .kernel = make_kernel(kernel)});
}

std::string decline(const Graph& graph, const Node& node) {
  const bool quantizes = node.op.is<Quantize>();
  const TensorType& reals = graph.type(quantizes ? node.inputs[0] : node.outputs[0]);
  const TensorType& integers = graph.type(quantizes ? node.outputs[0] : node.inputs[0]);
  const bool fits = is_integer(integers.dtype) && !integers.quant &&
                    (width_of(integers.dtype) <= 2 || (!quantizes && integers.dtype == DType::Int32));
  return fits && reals.is_float32() && graph.type(node.inputs[1]).is_float32() ? "" : no_kernel_for_types(graph, node);
}

}  // namespace

std::vector<OpLowering> quantize_lowerings() {
  return {{&kKindOf<Quantize>, decline, lower},
          {&kKindOf<Dequantize>, decline, lower},
          {&kKindOf<DynamicScaling>, take_any, lower_dynamic_scaling}};
}

}  // namespace ulna::cpu
