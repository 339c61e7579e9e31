#include "backends/cpu/winograd_weights.hpp"

namespace ulna::cpu {
namespace {

/// A dilation makes each tap a run of its own.
Product with_kernel(Product product, Index span) {
  product.axes[1].kernel = product.axes[2].kernel = span;
  product.axes[2].dilation = 2;
  return product;
}

using Shorts = std::int16_t __attribute__((vector_size(16)));
using Floats = float __attribute__((vector_size(16)));

/// Three weights, `step` apart, at each of the points in kernels/winograd.cpp.
void transform_weights(Index side, const Floats* g, Index step, Floats* u, Index u_step) {
  const Floats ends = g[0] + g[2 * step];
  const float factor = side == 2 ? 0.5F : -1 / 6.F;
  u[0] = side == 2 ? g[0] : g[0] / 4;
  u[u_step] = (ends + g[step]) * factor;
  u[2 * u_step] = (ends - g[step]) * factor;
  u[(side + 1) * u_step] = g[2 * step];
  if (side == 2) return;
  const Floats even = g[0] + 4 * g[2 * step];
  u[3 * u_step] = (even + 2 * g[step]) / 24;
  u[4 * u_step] = (even - 2 * g[step]) / 24;
}

/// Twice the transform of F(2x2), so that it stays whole.
void transform_weights(Index /*side*/, const Shorts* g, Index step, Shorts* u, Index u_step) {
  const Shorts ends = g[0] + g[2 * step];
  u[0] = 2 * g[0];
  u[u_step] = ends + g[step];
  u[2 * u_step] = ends - g[step];
  u[3 * u_step] = 2 * g[2 * step];
}

/// From 9 runs of `count` to one for each position.
template <class V>
void transform_panel(Index side, Index count, const std::byte* taps, std::byte* positions) {
  constexpr Index kMostSpan = 6;
  // So many at a time, since the runs are often a multiple of the cache's size apart.
  constexpr Index kBatch = 16;
  const auto* g = reinterpret_cast<const V*>(taps);
  auto* u = reinterpret_cast<V*>(positions);
  const Index span = side + 2;
  V half[kBatch][3 * kMostSpan];
  for (Index first = 0; first < count; first += kBatch) {
    const Index batch = std::min(kBatch, count - first);
    for (Index column = 0; column < 3; ++column) {
      for (Index i = 0; i < batch; ++i)
        transform_weights(side, g + column * count + first + i, 3 * count, &half[i][column], 3);
    }
    for (Index row = 0; row < span; ++row) {
      for (Index i = 0; i < batch; ++i)
        transform_weights(side, &half[i][3 * row], 1, u + row * span * count + first + i, count);
    }
  }
}

}  // namespace

WinogradWeights::WinogradWeights(const Context& context, const Product& product, Index side)
    : layout(with_kernel(product, side + 2), context.kernels) {
  const void* stored = context.operands(product.node).data(1);
  const Team& team = context.lowering.team();
  const auto fill = [&](std::byte* to) {
    const PanelLayout plain(with_kernel(product, 3), context.kernels);
    const Index panel_bytes = plain.offset(1);
    const Buffer taps(checked_mul(panel_bytes, team.size()));
    team.run(layout.panels(), [&](Index panel, int thread) {
      std::byte* own = taps.data() + thread * panel_bytes;
      plain.pack_panel(product, stored, 0, panel, own);
      const Index row_bytes = Index{4} * layout.vectors(panel) * context.kernels.lanes;
      const Index head = product.on_bytes ? kIntPanelHeadRows * row_bytes : 0;
      std::memset(to + layout.offset(panel), 0, head);
      (product.on_bytes ? transform_panel<Shorts>
                        : transform_panel<Floats>)(side, layout.depth() * row_bytes / Index{sizeof(Floats)}, own + head,
                                                   to + layout.offset(panel) + head);
    });
  };
  const Ints shape = {side, product.in_channels, product.out_channels, product.in_step,
                      static_cast<Index>(product.weights.dtype)};
  packed = context.lowering.weights().packed({stored, "winograd", shape, product.quantization_source},
                                             layout.matrix_bytes(), team, fill);
}

}  // namespace ulna::cpu
