// Integer dense layers on a CPU whose tiles multiply int16. The weights stay bytes in memory: a few rows read them as
// they are, and for more a task widens each panel.
#include "backends/cpu/dense.hpp"

namespace ulna::cpu {
namespace {

/// A block's staged input should stay in the L2 cache, beside the output that its followers have yet to see.
constexpr Index kBlockBytes = 192 << 10;
/// Sums are finished so many columns at a time.
constexpr Index kSumColumns = 64;

void pack_panel(const Product& p, const std::uint8_t* stored, Index first, Index width, std::uint8_t* to) {
  const std::uint8_t flip = p.weights.dtype == DType::Int8 ? 0x80 : 0;
  const std::vector<std::int32_t>& zero_points = p.weights.quant->zero_points;
  const Index columns = std::min(width, p.out_channels - first);
  std::memset(to, 0, 2 * width);
  for (Index i = 0; i < columns; ++i)
    to[2 * i] = to[2 * i + 1] = static_cast<std::uint8_t>(zero_points[(first + i) % zero_points.size()]) ^ flip;
  for (Index k = 0; k < p.in_channels; k += 2) {
    std::uint8_t* pairs = to + (k / 2 + 1) * 2 * width;
    const Index count = std::min<Index>(2, p.in_channels - k);
    // Padding is the zero point.
    if (count < 2 || columns < width) std::memcpy(pairs, to, 2 * width);
    for (Index j = 0; j < count; ++j) {
      const Index step = p.out_step;
      const std::uint8_t* from = stored + first * step + (k + j) * p.in_step;
      for (Index i = 0; i < columns; ++i) pairs[2 * i + j] = from[i * step] ^ flip;
    }
  }
}

class IntegerDense {
 public:
  IntegerDense(const Context& context, const Product& product, Interval clamp)
      : kernels_(context.kernels),
        end_(context, product.node, clamp, false),
        bias_(product.bias),
        zero_point_(end_.scales == nullptr ? context.node(product.node).input(2) : kNoValue),
        x_form_(byte_form(context.type(end_.x))),
        x_dtype_(context.type(end_.x).dtype),
        depth_(product.in_channels),
        columns_(product.out_channels),
        words_(ceil_div(depth_, 2)),
        width_(Index{kernels_.gemm_int.best} * kernels_.lanes),
        panel_bytes_((words_ + 1) * 2 * width_),
        few_rows_(product.pixels() <= kMostMatVecRows),
        tasks_(context, product, width_, kBlockBytes / (4 * words_)),
        sum_columns_(few_rows_ ? round_up(columns_, width_) : round_up(kSumColumns, width_)),
        sums_at_(round_up(tasks_.block_rows() * words_ * 4, kAlignment)),
        panel_at_(round_up(sums_at_ + tasks_.block_rows() * sum_columns_ * 4, kAlignment)) {
    const void* stored = context.graph().constant(context.node(product.node).inputs[1])->data();
    const Index panels = ceil_div(columns_, width_);
    const Team& team = context.lowering.team();
    const auto fill = [&](std::byte* to) {
      team.run_ranges(panels, kElementsPerTask / panel_bytes_, [&](Index panel, Index last, int) {
        for (; panel < last; ++panel) {
          pack_panel(product, static_cast<const std::uint8_t*>(stored), panel * width_, width_,
                     reinterpret_cast<std::uint8_t*>(to + panel * panel_bytes_));
        }
      });
    };
    // Files share one buffer between signed and unsigned tensors whose bytes are alike.
    const Ints shape = {columns_, depth_, product.out_step, product.in_step, static_cast<Index>(product.weights.dtype)};
    packed_ = context.lowering.weights().packed({stored, "byte panels", shape, product.quantization_source},
                                                panels * panel_bytes_, team, fill);
  }

  Step start_step() const {
    Step step = end_.start_step(few_rows_ ? "integer matrix-vector" : "narrow integer gemm");
    step.reads.insert(step.reads.end(), {{zero_point_}, {bias_}});
    step.thread_scratch = panel_at_ + (words_ + kIntPanelHeadRows) * width_ * 4;
    return step;
  }

  void operator()(const Frame& frame) const {
    tasks_.run(frame, [&](const Region& region, int thread) {
      std::byte* scratch = frame.thread_scratch(thread);
      stage(frame, region, reinterpret_cast<std::int16_t*>(scratch));
      for (Index done = 0; done < region.columns; done += sum_columns_) {
        const Region part{region.first_row, region.rows, region.first_column + done,
                          std::min(sum_columns_, region.columns - done)};
        multiply(frame, part, scratch);
        end_.chain.run(frame, part);
      }
    });
  }

 private:
  void stage(const Frame& frame, const Region& region, std::int16_t* to) const {
    ByteForm form = x_form_;
    if (zero_point_ != kNoValue)
      form.zero_point = static_cast<std::int32_t>(load_int(x_dtype_, frame.read(zero_point_), 0));
    const Index stride = frame.row_stride(end_.x);
    kernels_.gemm_int.stage(
        {.rows = region.rows,
         .columns = depth_,
         .a = {.data = frame.read(end_.x) + region.first_row * stride, .stride = stride, .form = form},
         .y = to,
         .y_stride = 2 * words_});
    // Any value here would cancel, but a memory checker cannot see that.
    for (Index row = 0; row < region.rows && depth_ % 2 != 0; ++row) to[row * 2 * words_ + depth_] = 0;
  }

  /// Kernels store whole panels, so a short last one makes the sums go by way of scratch memory.
  void multiply(const Frame& frame, const Region& part, std::byte* scratch) const {
    const Index y_stride = frame.row_stride(end_.chain.output());
    const Index y_width = end_.scales != nullptr ? 1 : 4;
    std::byte* y = frame.write(end_.chain.output()) + (part.first_row * y_stride + part.first_column) * y_width;
    const bool is_whole = end_.scales == nullptr && part.columns % width_ == 0;
    auto* sums = reinterpret_cast<std::int32_t*>(is_whole ? y : scratch + sums_at_);
    const BytePanelArgs args{.weights = packed_ + part.first_column / width_ * panel_bytes_,
                             .words = words_,
                             .y = sums,
                             .y_stride = is_whole ? y_stride : sum_columns_,
                             .x = reinterpret_cast<const std::int16_t*>(scratch),
                             .rows = part.rows,
                             .panels = ceil_div(part.columns, width_)};
    few_rows_ ? kernels_.matvec_bytes(args) : multiply_widened(args, scratch + panel_at_);
    if (end_.scales != nullptr) return scale_to_bytes(frame, part, sums, y);
    for (Index row = 0; row < part.rows && !is_whole; ++row)
      std::memcpy(y + row * y_stride * 4, sums + row * sum_columns_, part.columns * 4);
  }

  void scale_to_bytes(const Frame& frame, const Region& part, std::int32_t* sums, std::byte* y) const {
    MapArgs args{
        .rows = part.rows, .columns = part.columns, .a = {sums, sum_columns_}, .y = sums, .y_stride = sum_columns_};
    if (bias_ != kNoValue) {
      args.b.data = frame.read<std::int32_t>(bias_) + part.first_column;
      kernels_.int32.add(args);
    }
    args.b.data = end_.scales + part.first_column;
    args.y = y;
    args.y_stride = frame.row_stride(end_.chain.output());
    args.output = end_.output;
    kernels_.scale_ints_to_bytes(args);
  }

  void multiply_widened(const BytePanelArgs& args, std::byte* wide) const {
    constexpr Index kOneRun = 0;
    std::array<Index, DenseTasks::kMostRows> offsets;
    for (Index row = 0; row < args.rows; ++row) offsets[row] = row * words_ * 4;
    for (Index panel = 0; panel < args.panels; ++panel) {
      const std::byte* bytes = args.weights + panel * panel_bytes_;
      kernels_.widen_bytes_panel({.weights = bytes, .words = words_, .y = wide});
      kernels_.gemm_int.panel[kernels_.gemm_int.best - 1]({.x = reinterpret_cast<const std::byte*>(args.x),
                                                           .row_offsets = offsets.data(),
                                                           .rows = args.rows,
                                                           .run_offsets = &kOneRun,
                                                           .runs = 1,
                                                           .depth = words_,
                                                           .weights = wide,
                                                           .columns = width_,
                                                           .bias = nullptr,
                                                           .y = static_cast<std::int32_t*>(args.y) + panel * width_,
                                                           .y_stride = args.y_stride,
                                                           .prefetch = bytes + panel_bytes_,
                                                           .prefetch_bytes = panel_bytes_});
    }
  }

  const KernelSet& kernels_;
  ProductEnd end_;
  ValueId bias_;
  /// Of x, where it is an operand.
  ValueId zero_point_;
  ByteForm x_form_;
  DType x_dtype_;
  Index depth_;
  Index columns_;
  /// Pairs along the depth.
  Index words_;
  /// The columns of a panel.
  Index width_;
  Index panel_bytes_;
  bool few_rows_;
  DenseTasks tasks_;
  Index sum_columns_;
  /// Offsets in a thread's scratch, which starts with the staged input.
  Index sums_at_;
  Index panel_at_;
  const std::byte* packed_ = nullptr;
};

}  // namespace

bool lower_if_integer_dense(const Context& context, const Product& product, Interval clamp) {
  if (context.kernels.gemm_int.factors != Factors::Int16) return false;
  const Node& node = context.node(product.node);
  if (is_integer_product(node)) {
    if (product.in_channels * product.out_channels < kFewestNarrowWeights) return false;
    if (lower_if_paired(context, product)) return true;
  } else if (!is_bytes(context.type(node.inputs[0])) || product.pixels() > kMostMatVecRows) {
    return false;
  }
  IntegerDense kernel(context, product, clamp);
  Step step = kernel.start_step();
  step.kernel = make_kernel(std::move(kernel));
  context.lowering.add(std::move(step));
  return true;
}

}  // namespace ulna::cpu
