#include "graph/ops/movement.hpp"

#include <optional>

#include "backends/cpu/context.hpp"
#include "core/strided_copy.hpp"

namespace ulna::cpu {
namespace {

/// Fills the output, seen as `shape`, from input 0 read with `strides`.
void lower_strided(const Context& context, NodeId id, const Shape& shape, const Ints& strides) {
  const ValueId x = context.node(id).inputs[0];
  const ValueId y = context.node(id).outputs[0];
  const StridedCopy copy(shape, strides, strides_of(shape), width_of(context.type(x).dtype));
  context.lowering.add(
      {.name = "strided copy",
       .nodes = {id},
       .reads = {{.value = x, .any_alignment = true}},
       .writes = {{y}},
       .kernel = make_kernel([=](const Frame& frame) { copy.run(frame.read(x), frame.write(y), frame.team()); })});
}

void lower_permuted(const Context& context, NodeId id, const Shape& x, const Ints& permutation) {
  lower_strided(context, id, permute(x, permutation), permute(strides_of(x), permutation));
}

void lower_transpose(const Context& context, NodeId id) {
  lower_permuted(context, id, context.operands(id).shape(0), context.node(id).op.as<Transpose>()->permutation);
}

void lower_depth_to_space(const Context& context, NodeId id) {
  const auto [shape, permutation] = context.node(id).op.as<DepthToSpace>()->as_transpose(context.operands(id).shape(0));
  lower_permuted(context, id, shape, permutation);
}

void lower_expand(const Context& context, NodeId id) {
  const Shape& y = context.type(context.node(id).outputs[0]).shape;
  lower_strided(context, id, y, broadcast_strides(context.operands(id).shape(0), y));
}

void lower_tile(const Context& context, NodeId id) {
  const Shape& x = context.type(context.node(id).inputs[0]).shape;
  const Shape& y = context.type(context.node(id).outputs[0]).shape;
  const Ints x_strides = strides_of(x);
  Shape shape;
  Ints strides;
  for (int axis = 0; axis < x.size(); ++axis) {
    for (const auto& [size, stride] : {std::pair<Index, Index>(y[axis] / x[axis], 0), {x[axis], x_strides[axis]}}) {
      if (size == 1) continue;
      shape.push_back(size);
      strides.push_back(stride);
    }
  }
  lower_strided(context, id, shape, strides);
}

/// Writes an output row by row, a row being the last padded axis with all that follows it.
class PadKernel {
 public:
  PadKernel(const Context& context, NodeId id)
      : pad_(*context.node(id).op.as<Pad>()),
        amounts_(Pad::amounts(context.operands(id))),
        x_(context.node(id).inputs[0]),
        value_(context.node(id).input(Pad::kValue)),
        y_(context.node(id).outputs[0]),
        x_shape_(context.type(x_).shape),
        y_shape_(context.type(y_).shape),
        width_(width_of(context.type(y_).dtype)),
        axis_(x_shape_.size() - 1) {
    const TensorType& y = context.type(y_);
    store_int(y.dtype, &zero_, 0, y.quant ? y.quant->zero_point() : 0);
    while (axis_ > 0 && amounts_.before[axis_] == 0 && amounts_.after[axis_] == 0) --axis_;
    cell_ = element_count(y_shape_, axis_ + 1, y_shape_.size()) * width_;
    const bool crops = std::ranges::min(amounts_.before) < 0 || std::ranges::min(amounts_.after) < 0;
    if (pad_.mode == Pad::Mode::Constant && !crops && y_shape_[axis_] * cell_ < kShortRowBytes)
      inside_.emplace(x_shape_, strides_of(x_shape_), strides_of(y_shape_), width_);
  }

  void operator()(const Frame& frame) const {
    const Index row_bytes = y_shape_[axis_] * cell_;
    const Shape outer = y_shape_.slice(0, axis_);
    const std::byte* value = value_ != kNoValue ? frame.read(value_) : reinterpret_cast<const std::byte*>(&zero_);
    if (inside_) {
      frame.team().run_ranges(element_count(outer), 16 * kElementsPerTask / row_bytes,
                              [&](Index first, Index last, int) {
                                fill(frame.write(y_) + first * row_bytes, (last - first) * row_bytes, value);
                              });
      inside_->run(frame.read(x_), frame.write(y_) + dot(amounts_.before, strides_of(y_shape_)) * width_, frame.team());
      return;
    }
    frame.team().run_ranges(element_count(outer), 4 * kElementsPerTask / row_bytes, [&](Index first, Index last, int) {
      Ints at = outer;
      for (Index axis = axis_ - 1, rest = first; axis >= 0; rest /= outer[axis--]) at[axis] = rest % outer[axis];
      for (Index row = first; row < last; ++row, next_position(at, outer)) {
        Index source = 0;
        for (int axis = 0; axis < axis_ && source >= 0; ++axis) {
          const Index i = pad_.source(amounts_, x_shape_, axis, at[axis]);
          source = i < 0 ? -1 : source * x_shape_[axis] + i;
        }
        std::byte* to = frame.write(y_) + row * row_bytes;
        if (source < 0) {
          fill(to, row_bytes, value);
        } else {
          pad_row(frame.read(x_) + source * x_shape_[axis_] * cell_, to, value);
        }
      }
    });
  }

 private:
  /// Finding a shorter row's source takes longer than writing it twice.
  static constexpr Index kShortRowBytes = 1024;

  void fill(std::byte* to, Index bytes, const std::byte* value) const {
    if (std::all_of(value, value + width_, [&](std::byte b) { return b == *value; })) {
      std::fill_n(to, bytes, *value);
    } else {
      for (Index at = 0; at < bytes; at += width_) std::memcpy(to + at, value, width_);
    }
  }

  void pad_row(const std::byte* from, std::byte* to, const std::byte* value) const {
    const Index size = y_shape_[axis_];
    const Index before = amounts_.before[axis_];
    const Index begin = std::clamp<Index>(before, 0, size);
    const Index end = std::clamp(before + x_shape_[axis_], begin, size);
    if (begin < end) std::memcpy(to + begin * cell_, from + (begin - before) * cell_, (end - begin) * cell_);
    for (const auto& [first, last] : {std::pair<Index, Index>(0, begin), {end, size}}) {
      if (pad_.mode == Pad::Mode::Constant) {
        fill(to + first * cell_, (last - first) * cell_, value);
        continue;
      }
      for (Index i = first; i < last; ++i)
        std::memcpy(to + i * cell_, from + pad_.source(amounts_, x_shape_, axis_, i) * cell_, cell_);
    }
  }

  Pad pad_;
  Pad::Amounts amounts_;
  ValueId x_;
  ValueId value_;
  ValueId y_;
  Shape x_shape_;
  Shape y_shape_;
  Index width_;
  int axis_;
  /// The bytes of one position along `axis_`.
  Index cell_ = 0;
  /// The default value, as stored.
  std::uint64_t zero_ = 0;
  /// For short rows: copies the input into an output that was filled first.
  std::optional<StridedCopy> inside_;
};

void lower_pad(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  if (context.type(node.inputs[0]).rank() == 0) return lower_strided(context, id, {}, {});
  context.lowering.add({.name = "pad",
                        .nodes = {id},
                        .reads = {{node.inputs[0]}, {node.input(Pad::kValue)}},
                        .writes = {{node.outputs[0]}},
                        .kernel = make_kernel(PadKernel(context, id))});
}

}  // namespace

std::vector<OpLowering> movement_lowerings() {
  return {{&kKindOf<Transpose>, take_any, lower_transpose},
          {&kKindOf<DepthToSpace>, take_any, lower_depth_to_space},
          {&kKindOf<Expand>, take_any, lower_expand},
          {&kKindOf<Tile>, take_any, lower_tile},
          {&kKindOf<Pad>, take_any, lower_pad}};
}

}  // namespace ulna::cpu
