#include "backends/opencl/products/weights.hpp"

#include "backends/opencl/products/product_end.hpp"
#include "backends/product_form.hpp"

namespace ulna::opencl {
namespace {

/// The type of the weights, with the zero points that an integer product has as an operand.
TensorType weight_type(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  TensorType type = context.type(node.inputs[1]);
  if (!is_integer_product(node) || node.input(3) == kNoValue) return type;
  const std::vector<Index> zero_points = context.operands(id).all_ints(3);
  const auto* conv = node.op.as<IntegerConv>();
  type.quant = std::make_shared<const Quantization>(
      Quantization{.scales = std::vector<float>(zero_points.size(), 1),
                   .zero_points = {zero_points.begin(), zero_points.end()},
                   .axis = conv != nullptr ? output_channel_axis(conv->conv.layout, type.rank()) : type.rank() - 1});
  return type;
}

bool has_short_steps(const Element& element) {
  const auto is_zero = [](std::int32_t zero_point) { return zero_point == 0; };
  return is_8_bit_integer(element.dtype) ||
         (element.dtype == DType::Int16 && std::ranges::all_of(element.quant->zero_points, is_zero));
}

template <class Factor>
void write_chunks(std::span<const float> weights, Index chunk_step, std::byte* to, Factor (*convert)(float)) {
  constexpr std::size_t kLength = kChunkBytes / sizeof(Factor);
  for (std::size_t first = 0; first < weights.size(); first += kLength, to += chunk_step) {
    std::array<Factor, kLength> chunk;
    std::ranges::transform(weights.subspan(first, kLength), chunk.begin(), convert);
    std::memcpy(to, chunk.data(), kChunkBytes);
  }
}

template <class Factor>
Factor cast_to(float weight) {
  return static_cast<Factor>(weight);
}

}  // namespace

WeightReader::WeightReader(const Context& context, NodeId id) : data_(context.operands(id).data(1)) {
  const TensorType type = weight_type(context, id);
  if (type.is_float32()) return;
  const bool in_steps = !is_float(context.operands(id).dtype(0));
  converted_.resize(type.size());
  context.lowering.team().run_ranges(type.size(), 1 << 14, [&](Index first, Index last, int /*thread*/) {
    for (Index i = first; i < last; ++i) {
      double weight = load_real(type.dtype, data_, i);
      if (type.quant) {
        const Index which = type.quant->index_for(type.shape, i);
        weight = (weight - type.quant->zero_points[which]) * (in_steps ? 1 : type.quant->scales[which]);
      }
      converted_[i] = static_cast<float>(weight);
    }
  });
  data_ = converted_.data();
}

Factors factors_for(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const TensorType& x = context.type(node.inputs[0]);
  const TensorType& w = context.type(node.inputs[1]);
  if (is_float(x.dtype)) {
    const bool are_halves = x.dtype == DType::Float16 && w.dtype == DType::Float16;
    return are_halves || context.settings.halves ? Factors::Halves : Factors::Floats;
  }
  if (is_integer_product(node)) return Factors::Shorts;
  // Steps from a zero point can take 17 bits. Floats hold them, and their sums are integers all the same.
  if (!has_short_steps(x) || !has_short_steps(w)) return Factors::Floats;
  if (!is_8_bit_integer(x.dtype) || context.graph().constant(node.inputs[1]) == nullptr ||
      largest_sum(context, id) > INT32_MAX)
    return Factors::Shorts;
  const auto is_central = [&](std::int32_t zero_point) { return zero_point == (w.dtype == DType::Int8 ? 0 : 128); };
  return std::ranges::all_of(w.quant->zero_points, is_central) ? Factors::Bytes : Factors::Shorts;
}

void pack_weights(const Panels& panels, ReadWeights read, const Team& team, std::byte* to) {
  const Index blocks = panels.positions() / kColumnBlock;
  const Index chunk_step = panels.positions() * kChunkBytes;
  const Index length = panels.tap_chunks() * chunk_length(panels.factors);
  std::vector<float> rows(team.size() * length);
  team.run(panels.matrices * blocks, [&](Index task, int thread) {
    const Index matrix = task / blocks;
    const Index first = task % blocks * kColumnBlock;
    const std::span weights(rows.data() + thread * length, length);
    for (Index tap = 0; tap < panels.taps; ++tap) {
      for (Index i = 0; i < std::min(kColumnBlock, panels.columns - first); ++i) {
        std::ranges::fill(weights, 0);
        read(matrix, first + i, tap, weights.data());
        const Index position = first + i % 4 * 8 + i / 4;
        std::byte* at = to + (matrix * panels.taps + tap) * panels.tap_chunks() * chunk_step + position * kChunkBytes;
        switch (panels.factors) {
          case Factors::Floats: write_chunks(weights, chunk_step, at, cast_to<float>); break;
          case Factors::Halves: write_chunks(weights, chunk_step, at, +[](float w) { return to_half(w); }); break;
          case Factors::Shorts: write_chunks(weights, chunk_step, at, cast_to<std::int16_t>); break;
          case Factors::Bytes: write_chunks(weights, chunk_step, at, cast_to<std::int8_t>); break;
        }
      }
    }
  });
}

Launch pack_launch(const View& weights, const Panels& panels, const WeightSteps& steps, bool in_steps) {
  const Index items = panels.byte_size() / kChunkBytes;
  Launch launch("pack");
  launch.define("FACTORS", static_cast<Index>(panels.factors)).define("IN_STEPS", in_steps ? 1 : 0);
  launch.input("w", weights).output("packed", View::scratch(DType::UInt32)).number(items).items(items);
  launch.divisor(panels.positions(), panels.columns).divisor(panels.tap_chunks(), panels.channels).divisor(panels.taps);
  return launch.number(steps.matrix, steps.column, steps.tap, steps.channel);
}

}  // namespace ulna::opencl
