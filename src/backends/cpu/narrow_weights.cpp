#include "backends/cpu/narrow_weights.hpp"

namespace ulna::cpu {
namespace {

/// A group's zero points come off its sums as a whole, so it is short enough that little cancels.
constexpr Index kDeepestGroup = 64;

/// The depth over which a scale holds, or 0 where the scales do not suit.
Index group_depth(const TensorType& type, const Product& p) {
  const Quantization& quant = *type.quant;
  const auto runs_along = [&](Index size, Index step) {
    return type.shape[quant.axis] == size && strides_of(type.shape)[quant.axis] == step;
  };
  const Index even = round_up(ceil_div(p.in_channels, ceil_div(p.in_channels, kDeepestGroup)), 8);
  if (quant.is_per_tensor()) return even;
  if (quant.block == 0) return runs_along(p.out_channels, p.out_step) ? even : 0;
  if (!runs_along(p.in_channels, p.in_step)) return 0;
  if (quant.block >= p.in_channels) return even;
  Index depth = kDeepestGroup;
  while (depth > 0 && quant.block % depth != 0) depth -= 8;
  return depth;
}

/// What a stored number gains to become unsigned.
int lift_of(DType dtype, int bits) { return dtype == DType::Int8 ? 1 << (bits - 1) : 0; }

/// Whether each fits its byte. There may be millions, so the answer is kept for the next plan.
bool zero_points_fit(const Context& context, const Node& node, const TensorType& type, int bits) {
  const auto fits = [lift = lift_of(type.dtype, bits)](int value) { return value >= -lift && value <= 255 - lift; };
  const auto make = [&] { return Buffer(std::ranges::all_of(type.quant->zero_points, fits) ? 1 : 0); };
  return context.lowering.weights().get({&node, "narrow zero points fit"}, make).size() > 0;
}

template <int kBits>
void pack_group(const NarrowWeights& w, const Product& p, const TensorType& type, const std::uint8_t* stored,
                Index panel, Index group, std::byte* to) {
  constexpr Index kInWord = 32 / kBits;
  const int lift = lift_of(type.dtype, kBits);
  const Index first = group * w.form.group;
  const Index depth = std::min(w.form.group, p.in_channels - first);
  const Index step = p.in_step;
  std::memset(to, 0, w.form.group_bytes);
  for (Index lane = 0; lane < std::min(w.width, p.out_channels - panel * w.width); ++lane) {
    const Index offset = (panel * w.width + lane) * p.out_step + first * step;
    const Index which = type.quant->index_for(type.shape, offset);
    std::memcpy(to + 4 * lane, &type.quant->scales[which], 4);
    to[4 * w.width + lane] = static_cast<std::byte>(type.quant->zero_points[which] + lift);
    std::byte* words = to + 5 * w.width + 4 * lane;
    const auto pack_word = [&](Index k, Index count) {
      std::uint32_t word = 0;
#pragma GCC unroll 8
      for (Index i = 0; i < count; ++i)
        word |= ((stored[offset + (k + i) * step] + lift) & ((1U << kBits) - 1)) << (i * kBits);
      std::memcpy(words + k / kInWord * 4 * w.width, &word, 4);
    };
    Index k = 0;
    for (; k + kInWord <= depth; k += kInWord) pack_word(k, kInWord);
    if (k < depth) pack_word(k, depth - k);
  }
}

}  // namespace

std::optional<NarrowWeights> NarrowWeights::of(const Context& context, const Product& p) {
  const Node& node = context.node(p.node);
  const TensorType& type = context.type(node.inputs[1]);
  if (!type.quant || type.size() < kFewestNarrowWeights) return std::nullopt;
  const int bits = type.quant->bits > 0 && type.quant->bits <= 4 ? 4 : 8;
  const Index group = group_depth(type, p);
  if (group == 0 || !zero_points_fit(context, node, type, bits)) return std::nullopt;
  const Index width = Index{context.kernels.gemm_float.best} * context.kernels.lanes;
  NarrowWeights w{.form = {bits, group, 5 * width + group * width * bits / 8},
                  .groups = ceil_div(p.in_channels, group),
                  .width = width,
                  .panels = ceil_div(p.out_channels, width),
                  .data = nullptr};
  const void* stored = context.graph().constant(node.inputs[1])->data();
  const Team& team = context.lowering.team();
  const auto fill = [&](std::byte* to) {
    team.run_ranges(w.panels * w.groups, kElementsPerTask / (width * group), [&](Index i, Index last, int) {
      for (; i < last; ++i) {
        (bits == 4 ? pack_group<4> : pack_group<8>)(w, p, type, static_cast<const std::uint8_t*>(stored), i / w.groups,
                                                    i % w.groups, to + i * w.form.group_bytes);
      }
    });
  };
  w.data = context.lowering.weights().packed(
      {stored, "narrow panels", {p.out_channels, p.in_channels, p.out_step, p.in_step}, p.quantization_source},
      w.panels * w.panel_bytes(), team, fill);
  return w;
}

}  // namespace ulna::cpu
