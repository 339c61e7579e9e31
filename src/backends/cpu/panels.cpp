#include "backends/cpu/panels.hpp"

#include "core/strided_copy.hpp"

namespace ulna::cpu {
namespace {

/// What a stored byte loses to become an int8.
int signed_offset(DType dtype) { return dtype == DType::UInt8 ? 128 : 0; }

int stored_byte(const void* data, Index offset, bool is_signed) {
  return is_signed ? load_element<std::int8_t>(data, offset) : load_element<std::uint8_t>(data, offset);
}

}  // namespace

PanelLayout::PanelLayout(const Product& product, const KernelSet& kernels)
    : lanes_(kernels.lanes), dot_depth_(product.on_bytes ? kernels.dot_depth : 1), columns_(product.out_channels) {
  const ProductAxis& across = product.axes[2];
  const Index taps_in_run = across.dilation == 1 ? std::max<Index>(1, across.kernel) : 1;
  runs_ = product.taps() / taps_in_run;
  run_length_ = taps_in_run * product.in_channels;
  depth_ = ceil_div(run_length_, dot_depth_);

  const GemmFamily& family = product.on_bytes ? kernels.gemm_int : kernels.gemm_float;
  const Index vectors = ceil_div(columns_, lanes_);
  // A vector that is left over joins another panel if it can, since a panel of one is slow.
  panels_ = ceil_div(vectors, family.best);
  if (panels_ > 1 && vectors % family.best == 1 && family.widest > family.best) --panels_;
  narrow_ = vectors / panels_;
  wider_panels_ = vectors % panels_;
  if (dot_depth_ == 4) {
    needs_row_sums_ = std::ranges::any_of(product.weights.quant->zero_points, [&](int zero_point) {
      return zero_point != signed_offset(product.weights.dtype);
    });
  }
}

void PanelLayout::pack_floats(const Product& p, const void* weights, Index matrix, Index panel, std::byte* to) const {
  const Index width = vectors(panel) * lanes_;
  const Index columns = first_column(panel + 1) - first_column(panel);
  if (columns < width) std::memset(to, 0, vectors(panel) * vector_bytes());
  const auto& [d, h, w] = p.axes;
  const Index first = p.first_weight + matrix * p.matrix_step + first_column(panel) * p.out_step;
  StridedCopy({d.kernel, h.kernel, w.kernel, p.in_channels, columns},
              {d.weight_step, h.weight_step, w.weight_step, p.in_step, p.out_step},
              strides_of({d.kernel, h.kernel, w.kernel, p.in_channels, width}), 4)
      .run(static_cast<const std::byte*>(weights) + first * 4, to, Team());
}

template <class Factor>
void PanelLayout::pack_ints(const Product& p, const void* weights, Index matrix, Index panel, std::byte* to) const {
  constexpr Index kPerWord = 4 / sizeof(Factor);
  const Index width = vectors(panel) * lanes_;
  std::memset(to, 0, vectors(panel) * vector_bytes());
  auto* head = reinterpret_cast<std::int32_t*>(to);
  auto* words = reinterpret_cast<Factor*>(head + kIntPanelHeadRows * width);
  const bool is_signed = p.weights.dtype == DType::Int8;
  const std::vector<std::int32_t>& zero_points = p.weights.quant->zero_points;
  const auto& [d, h, w] = p.axes;
  const Index taps_in_run = run_length_ / p.in_channels;
  for (Index column = first_column(panel); column < first_column(panel + 1); ++column) {
    const Index lane = column - first_column(panel);
    const int zero_point = zero_points[(matrix * columns_ + column) % zero_points.size()];
    // A factor of 16 bits has room to lose its zero point. One of 8 bits only changes its sign.
    const int offset = kPerWord == 2 ? zero_point : signed_offset(p.weights.dtype);
    std::uint32_t sum = 0;
    for (Index tap = 0; tap < p.taps(); ++tap) {
      Index from = p.first_weight + matrix * p.matrix_step + column * p.out_step +
                   tap / w.kernel / h.kernel * d.weight_step + tap / w.kernel % h.kernel * h.weight_step +
                   tap % w.kernel * w.weight_step;
      const Index first = tap / taps_in_run * depth_ * kPerWord + tap % taps_in_run * p.in_channels;
      for (Index k = first; k < first + p.in_channels; ++k, from += p.in_step) {
        const int stored = stored_byte(weights, from, is_signed);
        words[(k / kPerWord * width + lane) * kPerWord + k % kPerWord] = static_cast<Factor>(stored - offset);
        sum += stored - zero_point;
      }
    }
    head[lane] = static_cast<std::int32_t>(sum);
    head[width + lane] = zero_point - offset;
  }
}

void PanelLayout::pack_ones(std::byte* to) const {
  std::memset(to, 0, vector_bytes());
  std::byte* words = to + kIntPanelHeadRows * lanes_ * 4;
  for (Index word = 0; word < runs_ * depth_; ++word) {
    const Index ones = std::min<Index>(4, run_length_ - word % depth_ * 4);
    for (Index lane = 0; lane < lanes_; ++lane) std::memset(words + (word * lanes_ + lane) * 4, 1, ones);
  }
}

void PanelLayout::pack(const Product& product, const void* weights, std::byte* packed, const Team& team) const {
  const Index grain = kElementsPerTask / std::max<Index>(1, vector_bytes());
  team.run_ranges(product.matrices * panels_, grain, [&](Index first, Index last, int) {
    for (Index i = first; i < last; ++i) {
      const Index matrix = i / panels_;
      const Index panel = i % panels_;
      std::byte* to = packed + matrix * matrix_bytes();
      if (dot_depth_ == 1) pack_floats(product, weights, matrix, panel, to + offset(panel));
      if (dot_depth_ == 2) pack_ints<std::int16_t>(product, weights, matrix, panel, to + offset(panel));
      if (dot_depth_ == 4) pack_ints<std::int8_t>(product, weights, matrix, panel, to + offset(panel));
      if (needs_row_sums_ && panel == 0) pack_ones(to + offset(panels_));
    }
  });
}

Buffer dequantized(const TensorType& type, const void* data) {
  const Quantization& quant = *type.quant;
  Buffer floats(type.size() * 4);
  // Along a row the scale stays, or moves on every `every` elements.
  const Index columns = type.shape.back();
  const bool along_rows = !quant.is_per_tensor() && quant.axis == type.rank() - 1;
  const Index every = along_rows                                  ? std::max<Index>(1, quant.block)
                      : quant.block > 0 && !quant.is_per_tensor() ? 1
                                                                  : columns;
  for (Index row = 0; row < type.size(); row += columns) {
    Index which = quant.index_for(type.shape, row);
    for (Index start = row; start < row + columns; start += every, ++which) {
      for (Index i = start; i < std::min(start + every, row + columns); ++i) {
        const int steps = stored_byte(data, i, type.dtype == DType::Int8) - quant.zero_points[which];
        floats.as<float>()[i] = static_cast<float>(steps) * quant.scales[which];
      }
    }
  }
  return floats;
}

const std::byte* packed_constant(const Context& context, const Product& p, const PanelLayout& layout) {
  const Node& node = context.node(p.node);
  const Tensor* constant = context.graph().constant(node.inputs[1]);
  if (constant == nullptr) return nullptr;
  const TensorType& type = context.type(node.inputs[1]);
  const bool in_floats = !p.on_bytes;
  const auto& [d, h, w] = p.axes;
  // Files share one buffer between tensors whose bytes are alike, whatever their scales.
  const WeightStore::Key key{
      constant->data(),
      in_floats ? "float panels" : "integer panels",
      {p.matrices, p.out_channels, p.in_channels, layout.runs(), d.kernel, h.kernel, w.kernel, p.first_weight,
       p.matrix_step, p.out_step, p.in_step, d.weight_step, h.weight_step, w.weight_step},
      p.quantization_source};
  const Team& team = context.lowering.team();
  return context.lowering.weights().packed(
      key, checked_mul(p.matrices, layout.matrix_bytes()), team, [&](std::byte* to) {
        const Buffer floats = in_floats && type.quant ? dequantized(type, constant->data()) : Buffer();
        layout.pack(p, floats.data() != nullptr ? floats.data() : constant->data(), to, team);
      });
}

}  // namespace ulna::cpu
