// Integer dense layers on x86 CPUs without VNNI, where the weights allow it: see kernels/pair_product.hpp.
#include <numeric>

#include "backends/cpu/dense.hpp"
#include "backends/cpu/kernels/pair_product.hpp"

namespace ulna::cpu {
namespace {

/// A block's staged input should stay in the L2 cache, and so should the output that its followers have yet to see.
constexpr Index kBlockBytes = 192 << 10;
constexpr Index kFollowedElements = 12 << 10;
/// Extra rows for each row of words, at which int16 tiles draw level on Zen 3.
constexpr double kMostExtraRows = 0.35;
constexpr Index kWidest = Index{16} * kMostTileVectors;

class PairWeights {
 public:
  PairWeights(const Context& context, const Product& product)
      : product_(product),
        stored_(
            static_cast<const std::uint8_t*>(context.graph().constant(context.node(product.node).inputs[1])->data())),
        flip_(product.weights.dtype == DType::UInt8 ? 0x80 : 0),
        width_(Index{context.kernels.gemm_int.best} * context.kernels.lanes),
        words_(ceil_div(product.in_channels, 4)),
        panels_(ceil_div(product.out_channels, width_)) {
    const auto count = [&] {
      Buffer buffer = Buffer::zeros((panels_ + 1) * 4);
      auto* counts = buffer.as<std::int32_t>();
      for_each_panel(context, [&](Index panel) { counts[panel + 1] = count_extras(panel); });
      std::partial_sum(counts, counts + panels_ + 1, counts);
      return buffer;
    };
    first_extras_ = context.lowering.weights().get(key("pair extras"), count).as<std::int32_t>();
  }

  bool pays() const { return first_extras_[panels_] <= kMostExtraRows * static_cast<double>(panels_ * words_); }
  Index width() const { return width_; }
  Index panel_bytes() const { return (words_ + kIntPanelHeadRows) * width_ * 4; }

  /// Sets the arguments that describe the weights.
  PairArgs pack(const Context& context) const {
    const Index rows_at = panels_ * panel_bytes();
    const Index words_at = rows_at + first_extras_[panels_] * width_ * 4;
    const std::byte* packed = context.lowering.weights().packed(
        key("pair panels"), words_at + Index{first_extras_[panels_]} * 4, context.lowering.team(), [&](std::byte* to) {
          for_each_panel(context, [&](Index panel) {
            pack_panel(panel, to + panel * panel_bytes(), to + rows_at, reinterpret_cast<std::int32_t*>(to + words_at));
          });
        });
    PairArgs args{};
    args.words = words_;
    args.weights = packed;
    args.first_extras = first_extras_;
    args.extra_rows = packed + rows_at;
    args.extra_words = reinterpret_cast<const std::int32_t*>(packed + words_at);
    return args;
  }

 private:
  /// The weights of one row of words: by place in the word, and by column.
  using Row = std::array<std::array<std::int8_t, kWidest>, 4>;

  WeightStore::Key key(std::string_view format) const {
    const Ints shape = {product_.out_channels, product_.in_channels, product_.out_step, product_.in_step, flip_};
    return {stored_, format, shape, product_.quantization_source};
  }

  void for_each_panel(const Context& context, FunctionRef<void(Index)> visit) const {
    context.lowering.team().run_ranges(panels_, kElementsPerTask / panel_bytes(), [&](Index panel, Index last, int) {
      for (; panel < last; ++panel) visit(panel);
    });
  }

  Index columns_in(Index panel) const { return std::min(width_, product_.out_channels - panel * width_); }
  /// The width, in a form that lets the compiler use vectors.
  Index lanes() const { return width_ & ~Index{15}; }

  void read_row(Index panel, Index word, Row& row) const {
    const Index columns = columns_in(panel);
    const Index step = product_.out_step;
    const std::uint8_t flip = flip_;
    for (Index j = 0; j < 4; ++j) {
      std::array<std::int8_t, kWidest>& line = row[j];
      const Index k = 4 * word + j;
      line.fill(static_cast<std::int8_t>(flip));
      if (k < product_.in_channels) {
        const std::uint8_t* from = stored_ + panel * width_ * step + k * product_.in_step;
        if (step == 1) std::memcpy(line.data(), from, columns);
        for (Index i = 0; i < columns && step != 1; ++i) line[i] = static_cast<std::int8_t>(from[i * step]);
      }
      for (std::int8_t& weight : line) weight = static_cast<std::int8_t>(weight ^ flip);
    }
  }

  static bool saturates(int a, int b) { return static_cast<std::uint16_t>(a + b + 128) > 256; }
  bool needs_extra(const Row& row) const {
    int any = 0;
    for (Index i = 0, count = lanes(); i < count; ++i)
      any |= int{saturates(row[0][i], row[1][i])} | int{saturates(row[2][i], row[3][i])};
    return any != 0;
  }

  std::int32_t count_extras(Index panel) const {
    std::int32_t count = 0;
    Row row;
    for (Index word = 0; word < words_; ++word) {
      read_row(panel, word, row);
      count += needs_extra(row) ? 1 : 0;
    }
    return count;
  }

  void store_row(const Row& row, std::byte* __restrict to) const {
    for (Index i = 0, count = lanes(); i < count; ++i) {
#pragma GCC unroll 4
      for (Index j = 0; j < 4; ++j) to[4 * i + j] = static_cast<std::byte>(row[j][i]);
    }
  }

  void pack_panel(Index panel, std::byte* to, std::byte* extra_rows, std::int32_t* extra_words) const {
    std::array<std::uint32_t, kWidest> sums{};
    Index extra = first_extras_[panel];
    Row row;
    for (Index word = 0; word < words_; ++word) {
      read_row(panel, word, row);
      for (Index i = 0, count = lanes(); i < count; ++i) sums[i] += row[0][i] + row[1][i] + row[2][i] + row[3][i];
      if (needs_extra(row)) {
        Row seconds{};
        std::swap(seconds[1], row[1]);
        std::swap(seconds[3], row[3]);
        store_row(seconds, extra_rows + extra * width_ * 4);
        extra_words[extra++] = static_cast<std::int32_t>(word);
      }
      store_row(row, to + (kIntPanelHeadRows + word) * width_ * 4);
    }
    auto* head = reinterpret_cast<std::uint32_t*>(to);
    const std::vector<std::int32_t>& zero_points = product_.weights.quant->zero_points;
    for (Index i = 0; i < width_; ++i) {
      head[width_ + i] = zero_points[(panel * width_ + i) % zero_points.size()] - flip_;
      head[i] = sums[i] - static_cast<std::uint32_t>(product_.in_channels) * head[width_ + i];
    }
  }

  const Product& product_;
  const std::uint8_t* stored_;
  /// Makes a stored byte an int8.
  std::uint8_t flip_;
  Index width_;
  Index words_;
  Index panels_;
  const std::int32_t* first_extras_;
};

class PairDense {
 public:
  PairDense(const Context& context, const Product& product, const PairWeights& weights)
      : kernels_(context.kernels),
        end_(context, product.node, {}, false, false),
        scaling_(end_.chain.take_scaling(context)),
        zero_point_(context.node(product.node).input(2)),
        x_dtype_(context.type(end_.x).dtype),
        depth_(product.in_channels),
        width_(weights.width()),
        panel_bytes_(weights.panel_bytes()),
        weights_(weights.pack(context)),
        tasks_(context, product, width_, kBlockBytes / depth_) {
    end_.chain.take_followers(context);
  }

  Step start_step() const {
    Step step = end_.start_step("paired integer gemm");
    step.reads.push_back({zero_point_});
    step.thread_scratch = tasks_.block_rows() * (weights_.words + 1) * 4;
    return step;
  }

  void operator()(const Frame& frame) const {
    const std::byte* given = frame.read(zero_point_);
    const auto zero_point = static_cast<std::int32_t>(given != nullptr ? load_int(x_dtype_, given, 0) : 0);
    const bool is_signed = x_dtype_ == DType::Int8;
    const Index x_stride = frame.row_stride(end_.x);
    tasks_.run(frame, [&](const Region& region, int thread) {
      std::byte* staged = frame.thread_scratch(thread);
      kernels_.stage_pairs(
          {.rows = region.rows,
           .columns = depth_,
           .a = {.data = frame.read(end_.x) + region.first_row * x_stride, .stride = x_stride, .form = {is_signed}},
           .y = staged});
      const Index most = round_up(ceil_div(kFollowedElements, region.rows), width_);
      for (Index done = 0; done < region.columns; done += most) {
        const Region part{region.first_row, region.rows, region.first_column + done,
                          std::min(most, region.columns - done)};
        PairArgs args = args_for(frame, part);
        args.x = reinterpret_cast<const std::int32_t*>(staged);
        args.x_zero_point = zero_point + (is_signed ? 128 : 0);
        kernels_.multiply_pairs(args);
        end_.chain.run(frame, part);
      }
    });
  }

 private:
  PairArgs args_for(const Frame& frame, const Region& part) const {
    const Index column = part.first_column;
    PairArgs args = weights_;
    args.rows = part.rows;
    args.columns = part.columns;
    args.weights += column / width_ * panel_bytes_;
    args.first_extras += column / width_;
    args.y_stride = frame.row_stride(end_.chain.output());
    args.y = frame.write<std::int32_t>(end_.chain.output()) + part.first_row * args.y_stride + column;
    args.has_one_scale = scaling_.has_one_scale;
    if (scaling_.scales != kNoValue)
      args.scales = frame.read<float>(scaling_.scales) + (args.has_one_scale ? 0 : column);
    if (scaling_.bias != kNoValue) args.bias = frame.read<float>(scaling_.bias) + column;
    return args;
  }

  const KernelSet& kernels_;
  ProductEnd end_;
  MapChain::Scaling scaling_;
  ValueId zero_point_;
  DType x_dtype_;
  Index depth_;
  /// The columns of a panel.
  Index width_;
  Index panel_bytes_;
  PairArgs weights_;
  DenseTasks tasks_;
};

}  // namespace

bool lower_if_paired(const Context& context, const Product& product) {
  if (context.kernels.multiply_pairs == nullptr || product.in_channels * product.out_channels > INT32_MAX) return false;
  const PairWeights weights(context, product);
  if (!weights.pays()) return false;
  PairDense kernel(context, product, weights);
  Step step = kernel.start_step();
  step.kernel = make_kernel(std::move(kernel));
  context.lowering.add(std::move(step));
  return true;
}

}  // namespace ulna::cpu
