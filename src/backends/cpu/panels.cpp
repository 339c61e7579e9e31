#include "backends/cpu/panels.hpp"

#include "core/strided_copy.hpp"

namespace ulna::cpu {
namespace {

/// What a stored byte loses to become an int8.
int signed_offset(DType dtype) { return dtype == DType::UInt8 ? 128 : 0; }

int stored_byte(const void* data, Index offset, bool is_signed) {
  return is_signed ? load_element<std::int8_t>(data, offset) : load_element<std::uint8_t>(data, offset);
}

template <Factors kFactors>
using Factor = std::conditional_t<are_bytes(kFactors), std::uint8_t, std::uint16_t>;

/// Makes factors of `count` weights, `step` apart. Integers lose `offset`, and their sum is returned.
template <Factors kFactors>
std::uint32_t to_factors(const std::byte* from, Index step, Index count, bool is_signed, int offset,
                         Factor<kFactors>* __restrict to) {
  std::uint32_t sum = 0;
  const int flip = is_signed ? 128 : 0;
  const auto convert = [&](Index i, Index at) {
    if constexpr (are_integers(kFactors)) {
      const int factor = (load_element<std::uint8_t>(from, at) ^ flip) - flip - offset;
      to[i] = static_cast<Factor<kFactors>>(factor);
      sum += factor;
    } else {
      const auto weight = load_element<float>(from, at);
      to[i] = kFactors == Factors::Float16 ? to_half(weight) : to_bfloat(weight);
    }
  };
  // A whole number of vectors, which the compiler then uses.
  const Index whole = step == 1 ? count & ~Index{15} : 0;
  for (Index i = 0; i < whole; ++i) convert(i, i);
  for (Index i = whole; i < count; ++i) convert(i, i * step);
  return sum;
}

}  // namespace

PanelLayout::PanelLayout(const Product& product, const KernelSet& kernels)
    : family_(&product.family(kernels)),
      lanes_(kernels.lanes),
      head_rows_(product.on_bytes ? kIntPanelHeadRows : 0),
      columns_(product.out_channels) {
  const GemmFamily& family = *family_;
  const ProductAxis& across = product.axes[2];
  Index taps_in_run = across.dilation == 1 ? std::max<Index>(1, across.kernel) : 1;
  const Index per_word = 4 / factor_width(family.factors);
  // A zero weight cancels any integer that a run's last words reach, but not an infinite float.
  unfolds_ = family.even_rows > 0 ||
             (product.narrows && taps_in_run * product.in_channels % (per_word * family.depth_step) != 0);
  if (unfolds_) taps_in_run = std::max<Index>(1, product.taps());
  runs_ = product.taps() / taps_in_run;
  run_length_ = taps_in_run * product.in_channels;
  depth_ = round_up(ceil_div(run_length_, per_word), family.depth_step);

  const Index vectors = ceil_div(columns_, lanes_);
  // A vector that is left over joins another panel if it can, since a panel of one is slow.
  panels_ = ceil_div(vectors, family.best);
  if (panels_ > 1 && vectors % family.best == 1 && family.widest > family.best) --panels_;
  narrow_ = vectors / panels_;
  wider_panels_ = vectors % panels_;
  if (are_bytes(family.factors)) {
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

template <Factors kFactors>
void PanelLayout::pack_narrow(const Product& p, const void* weights, Index matrix, Index panel, std::byte* to) const {
  // Columns are converted a few at a time, into a stretch that is then spread over the panel in whole cache lines.
  constexpr Index kColumns = 16;
  constexpr Index kWords = 128;
  constexpr Index kPerWord = 4 / factor_width(kFactors);
  constexpr Index kWeightWidth = are_integers(kFactors) ? 1 : 4;
  Factor<kFactors> stretch[kColumns][kWords * kPerWord];
  const Index width = vectors(panel) * lanes_;
  const Index together = family_->words_together;
  const auto& [d, h, w] = p.axes;
  const auto zero_point = [&](Index column) {
    return p.weights.quant->zero_points[(matrix * columns_ + column) % p.weights.quant->zero_points.size()];
  };
  // A factor of 16 bits has room to lose its zero point. One of 8 bits only changes its sign.
  const auto offset = [&](Index column) {
    return kFactors == Factors::Int16 ? zero_point(column) : signed_offset(p.weights.dtype);
  };
  auto* head = reinterpret_cast<std::uint32_t*>(to);
  std::fill_n(head, head_rows_ * width, 0);
  const Index columns = first_column(panel + 1) - first_column(panel);
  for (Index run = 0; run < runs_; ++run) {
    for (Index word = 0; word < depth_; word += kWords) {
      const Index words = std::min(kWords, depth_ - word);
      const Index first = std::min(run_length_, word * kPerWord);
      const Index last = std::min(run_length_, (word + words) * kPerWord);
      for (Index lane = 0; lane < width; lane += kColumns) {
        if (last - first < words * kPerWord || lane + kColumns > columns) {
          for (auto& row : stretch) std::fill_n(row, words * kPerWord, 0);
        }
        for (Index k = first; k < last;) {
          const Index tap = (run * run_length_ + k) / p.in_channels;
          const Index channel = k % p.in_channels;
          const Index count = std::min(last - k, p.in_channels - channel);
          const Index from = p.first_weight + matrix * p.matrix_step + channel * p.in_step +
                             tap / w.kernel / h.kernel * d.weight_step + tap / w.kernel % h.kernel * h.weight_step +
                             tap % w.kernel * w.weight_step;
          for (Index i = lane; i < std::min(columns, lane + kColumns); ++i) {
            const Index column = first_column(panel) + i;
            const std::uint32_t sum = to_factors<kFactors>(
                static_cast<const std::byte*>(weights) + (from + column * p.out_step) * kWeightWidth, p.in_step, count,
                p.weights.dtype == DType::Int8, offset(column), &stretch[i - lane][k - first]);
            if constexpr (are_integers(kFactors)) head[i] += sum;
          }
          k += count;
        }
        const Index lanes = std::min(kColumns, width - lane);
        for (Index at = 0; at < words; at += together) {
          std::uint32_t* line = head + (head_rows_ + run * depth_ + word + at) * width + lane * together;
          for (Index j = 0; j < together; ++j) {
            for (Index i = 0; i < lanes; ++i) line[i * together + j] = load_element<std::uint32_t>(stretch[i], at + j);
          }
        }
      }
    }
  }
  for (Index i = 0; i < columns && are_integers(kFactors); ++i) {
    const Index column = first_column(panel) + i;
    head[width + i] = zero_point(column) - offset(column);
    head[i] -= static_cast<std::uint32_t>(runs_ * run_length_) * head[width + i];
  }
}

void PanelLayout::pack_ones(std::byte* to) const {
  std::memset(to, 0, vector_bytes());
  std::byte* words = to + kIntPanelHeadRows * lanes_ * 4;
  const Index together = family_->words_together;
  for (Index word = 0; word < runs_ * depth_; word += together) {
    const Index ones = std::clamp<Index>(run_length_ - word % depth_ * 4, 0, 4 * together);
    for (Index lane = 0; lane < lanes_; ++lane) std::memset(words + (word * lanes_ + lane * together) * 4, 1, ones);
  }
}

void PanelLayout::pack_panel(const Product& product, const void* weights, Index matrix, Index panel,
                             std::byte* to) const {
  static constexpr std::array kPackers = {&PanelLayout::pack_floats,
                                          &PanelLayout::pack_narrow<Factors::Float16>,
                                          &PanelLayout::pack_narrow<Factors::BFloat16>,
                                          &PanelLayout::pack_narrow<Factors::Int16>,
                                          &PanelLayout::pack_narrow<Factors::Bytes>,
                                          &PanelLayout::pack_narrow<Factors::Bytes>};
  (this->*kPackers[static_cast<int>(family_->factors)])(product, weights, matrix, panel, to);
}

void PanelLayout::pack(const Product& product, const void* weights, std::byte* packed, const Team& team) const {
  const Index grain = kElementsPerTask / std::max<Index>(1, vector_bytes());
  team.run_ranges(product.matrices * panels_, grain, [&](Index first, Index last, int) {
    for (Index i = first; i < last; ++i) {
      const Index matrix = i / panels_;
      const Index panel = i % panels_;
      std::byte* to = packed + matrix * matrix_bytes();
      pack_panel(product, weights, matrix, panel, to + offset(panel));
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
      p.on_bytes  ? "integer panels"
      : p.narrows ? "narrow panels"
                  : "float panels",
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
