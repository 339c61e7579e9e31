#include "graph/ops/norm.hpp"

#include <cmath>

#include "backends/cpu/broadcast.hpp"
#include "backends/cpu/map_chain.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::cpu {
namespace {

void lower_norm(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Norm norm = *node.op.as<Norm>();
  const ValueId x = node.inputs[0];
  const ValueId y = node.outputs[0];
  const TensorType& type = context.type(x);
  const Index rows = split_at(type.shape, norm.axis).outer;
  const Index columns = type.size() / rows;
  // The kernel applies a scale and a bias of the normalised shape. From the first of another shape on, they follow it.
  std::array<ValueId, 2> fused = {kNoValue, kNoValue};
  std::vector<std::pair<ValueId, BroadcastMap>> later;
  for (int i = 0; i < 2; ++i) {
    const ValueId operand = node.input(1 + i);
    if (operand == kNoValue) continue;
    const Shape& shape = context.type(operand).shape;
    const int outer_axes = std::max(0, shape.size() - type.rank() + normalize_axis(norm.axis, type.rank()));
    if (later.empty() && element_count(shape) == columns && element_count(shape, 0, outer_axes) == 1) {
      fused[i] = operand;
    } else {
      const MapKernel apply = i == 0 ? context.kernels.binary.mul : context.kernels.binary.add;
      later.emplace_back(operand, BroadcastMap({apply}, std::array{&type, &context.type(operand)}, type));
    }
  }
  const auto kernel = [=, run = context.kernels.norm](const Frame& frame) {
    frame.team().run_ranges(rows, kElementsPerTask / columns, [&](Index first, Index last, int) {
      run({frame.read<float>(x) + first * columns, frame.write<float>(y) + first * columns, last - first, columns,
           frame.read<float>(fused[0]), frame.read<float>(fused[1]), norm.epsilon, norm.kind == Norm::Kind::Layer});
    });
    for (const auto& [operand, map] : later)
      map.run({frame.write(y), frame.read(operand)}, frame.write(y), frame.team());
  };
  context.lowering.add({.name = "norm",
                        .nodes = {id},
                        .reads = {{.value = x, .in_place = true}, {node.input(1)}, {node.input(2)}},
                        .writes = {{y}},
                        .kernel = make_kernel(kernel)});
}

/// Takes each channel's moments in blocks of pixels, joins those of a group in doubles, and then scales the blocks.
class GroupNormKernel {
 public:
  GroupNormKernel(const Context& context, NodeId id)
      : kernels_(context.kernels), node_(context.node(id)), op_(*node_.op.as<GroupNorm>()), chain_(context, id) {
    const Shape& x = context.type(node_.inputs[0]).shape;
    images_ = x[0];
    channels_ = x.back();
    pixels_ = element_count(x, 1, x.size() - 1);
    blocks_ = ceil_div(pixels_, kPixels);
    if (op_.groups == 0) op_.groups = channels_;
    chain_.take_followers(context);
  }

  Step start_step() const {
    Step step = chain_.start_step("group norm");
    step.reads.insert(step.reads.end(),
                      {{.value = node_.inputs[0], .in_place = true}, {node_.input(1)}, {node_.input(2)}});
    step.shared_scratch = images_ * (blocks_ + 1) * 3 * channels_ * Index{sizeof(float)};
    return step;
  }

  void operator()(const Frame& frame) const {
    auto* moments = reinterpret_cast<float*>(frame.shared_scratch());
    float* factors = moments + images_ * blocks_ * 3 * channels_;
    const auto for_each_block = [&](FunctionRef<void(Index block, Index first_pixel, ChannelArgs args)> visit) {
      frame.team().run_ranges(
          images_ * blocks_, kElementsPerTask / (pixels_in(0) * channels_), [&](Index block, Index last, int) {
            for (; block < last; ++block) {
              const Index pixel = block / blocks_ * pixels_ + block % blocks_ * kPixels;
              visit(block, pixel,
                    {frame.read<float>(node_.inputs[0]) + pixel * channels_, pixels_in(block % blocks_), channels_});
            }
          });
    };
    for_each_block([&](Index block, Index /*pixel*/, ChannelArgs args) {
      args.table = moments + block * 3 * channels_;
      kernels_.channel_moments(args);
    });
    const Index grain = kElementsPerTask * op_.groups / (blocks_ * channels_);
    frame.team().run_ranges(images_ * op_.groups, grain, [&](Index i, Index last, int) {
      for (; i < last; ++i) {
        const Index image = i / op_.groups;
        join(frame, i % op_.groups, moments + image * blocks_ * 3 * channels_, factors + image * 3 * channels_);
      }
    });
    for_each_block([&](Index block, Index pixel, ChannelArgs args) {
      args.table = factors + block / blocks_ * 3 * channels_;
      args.y_stride = frame.row_stride(chain_.output());
      args.y = frame.write<float>(chain_.output()) + pixel * args.y_stride;
      kernels_.channel_affine(args);
      chain_.run(frame, {pixel, args.rows, 0, channels_});
    });
  }

 private:
  /// Few enough that sums in float32 stay accurate.
  static constexpr Index kPixels = 64;
  Index pixels_in(Index block) const { return std::min(kPixels, pixels_ - block * kPixels); }

  /// From one image's moments to the factors of a group's channels.
  void join(const Frame& frame, Index group, const float* moments, float* factors) const {
    const Index size = channels_ / op_.groups;
    const auto mean_of = [&](const auto& term) {
      double total = 0;
      for (Index block = 0; block < blocks_; ++block) {
        const float* m = moments + block * 3 * channels_ + group * size;
        const auto count = static_cast<double>(pixels_in(block));
        for (Index c = 0; c < size; ++c) total += term(count, m[c], m[channels_ + c], m[2 * channels_ + c]);
      }
      return total / static_cast<double>(pixels_ * size);
    };
    const double mean = mean_of([](double count, double centre, double sum, double) { return count * centre + sum; });
    const double variance = mean_of([&](double count, double centre, double sum, double squares) {
      return squares + (centre - mean) * (2 * sum + count * (centre - mean));
    });
    const double over_deviation = 1 / std::sqrt(std::max(variance, 0.0) + op_.epsilon);
    const auto* scales = frame.read<float>(node_.input(1));
    const auto* biases = frame.read<float>(node_.input(2));
    for (Index c = group * size; c < (group + 1) * size; ++c) {
      const double factor = over_deviation * (scales != nullptr ? scales[c] : 1);
      factors[c] = static_cast<float>(mean);
      factors[channels_ + c] = static_cast<float>(factor);
      // What a float cannot hold of the mean goes into the bias.
      factors[2 * channels_ + c] =
          static_cast<float>((biases != nullptr ? biases[c] : 0) - (mean - factors[c]) * factor);
    }
  }

  const KernelSet& kernels_;
  const Node& node_;
  GroupNorm op_;
  MapChain chain_;
  Index images_ = 0;
  Index pixels_ = 0;
  Index channels_ = 0;
  /// Of one image.
  Index blocks_ = 0;
};

void lower_group_norm(const Context& context, NodeId id) {
  GroupNormKernel kernel(context, id);
  Step step = kernel.start_step();
  step.kernel = make_kernel(std::move(kernel));
  context.lowering.add(std::move(step));
}

std::string decline(const Graph& graph, const Node& node) {
  return graph.type(node.inputs[0]).is_float32() ? "" : no_kernel_for_types(graph, node);
}

}  // namespace

std::vector<OpLowering> norm_lowerings() {
  return {{&kKindOf<Norm>, decline, lower_norm}, {&kKindOf<GroupNorm>, decline, lower_group_norm}};
}

}  // namespace ulna::cpu
