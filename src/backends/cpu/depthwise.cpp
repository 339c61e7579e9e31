// Depthwise convolution, always in floats: the product of two bytes is exact in them, and so is a sum of up to 258.
// A task takes a band of rows, a few at a time. It passes over those once for each block of channels, whose window of
// input rows stays in the cache: where it lies, or in a ring into which each row is staged or expanded once.
#include "backends/cpu/depthwise.hpp"

#include <numeric>
#include <utility>

#include "backends/cpu/gemm.hpp"
#include "core/os/topology.hpp"

namespace ulna::cpu {
namespace {

constexpr Index kMostColumns = 256;
/// Each band expands a few rows of its neighbours', so it should have many of its own.
constexpr Index kFewestBandRows = 7;
/// A smaller result stays in the cache without being fused.
constexpr Index kFewestProjectedValues = 128 << 10;
/// A window may be so many times the L1 cache. On Zen 3, narrower blocks lost more in calls than they gained in hits.
constexpr Index kWindowCaches = 3;
/// With more, a step is one row, since the deadline is looked at only between steps.
constexpr Index kMostTapsOfManyRows = 1024;

/// [1 + taps, stride] floats: the bias, then each tap's weights. For bytes they count steps, less the zero point.
Buffer pack_weights(const Context& context, const Product& p, Index stride) {
  const Node& node = context.node(p.node);
  const bool on_bytes = context.type(node.inputs[0]).quant != nullptr;
  const auto values_of = [&](ValueId id) {
    TensorType type = context.type(id);
    if (on_bytes) type.quant = nullptr;
    return to_reals(type, context.graph().constant(id)->data());
  };
  const std::vector<double> weights = values_of(node.inputs[1]);
  const Index channels = p.groups * p.out_channels;
  Buffer packed = Buffer::zeros((1 + p.taps()) * stride * 4);
  auto* to = packed.as<float>();
  if (node.input(2) != kNoValue) std::ranges::copy(values_of(node.inputs[2]), to);
  const auto& [d, h, w] = p.axes;
  const QuantizationPtr& quant = context.type(node.inputs[1]).quant;
  for (Index c = 0; c < channels; ++c) {
    const double zero_point = on_bytes ? quant->zero_points[c % quant->zero_points.size()] : 0;
    const Index first = c / p.out_channels * p.matrix_step + c % p.out_channels * p.out_step;
    for (Index tap = 0; tap < p.taps(); ++tap) {
      const double weight = weights[first + tap / w.kernel * h.weight_step + tap % w.kernel * w.weight_step];
      to[(1 + tap) * stride + c] = static_cast<float>(weight - zero_point);
    }
  }
  return packed;
}

Index channels_of(const Product& p) { return p.groups * p.out_channels; }

bool gains_by_projection(const Context& context, const DepthwiseBlock& block) {
  if (!block.projection) return false;
  const Product& p = block.depthwise.product;
  const Product& next = block.projection->product;
  const Node& node = context.node(next.node);
  const TensorType& middle = context.type(node.inputs[0]);
  const auto& [d, h, w] = p.axes;
  const Index cache = os::cache_sizes().l2;
  return next.is_pointwise() && next.groups == 1 && context.graph().constant(node.inputs[1]) != nullptr &&
         (p.on_bytes ? is_bytes(middle) : middle.is_float32()) && w.output <= kMostColumns &&
         p.images * h.output >= kFewestBandRows * context.lowering.threads() &&
         p.pixels() * channels_of(p) >= kFewestProjectedValues && next.in_channels * next.out_channels * 4 <= cache / 4;
}

class Depthwise {
 public:
  Depthwise(const Context& context, const DepthwiseBlock& block)
      : kernels_(context.kernels),
        product_(block.depthwise.product),
        end_(context, product_.node, block.depthwise.clamp, /*takes_residual=*/false),
        stager_{.convert = kernels_.gemm_float.stage} {
    if (product_.on_bytes) {
      stager_ = {kernels_.bytes_to_floats, byte_form(context.type(end_.x)), 1};
      stager_.form.scale = 1;
    }
    const Index channels = channels_of(product_);
    weight_stride_ = round_up(channels, kernels_.lanes) + kernels_.lanes;
    const auto make = [&] { return pack_weights(context, product_, weight_stride_); };
    weights_ =
        context.lowering.weights().get({&context.node(product_.node), "depthwise", {channels}}, make).as<float>();
    if (block.expansion) expansion_.emplace(context, block.expansion->product, block.expansion->clamp);
    const bool projects = gains_by_projection(context, block);
    choose_blocks();
    choose_tasks(context.lowering.threads(), projects);
    if (!projects) return;
    const auto& [next, clamp] = *block.projection;
    ProductEnd end(context, next.node, clamp, /*takes_residual=*/true);
    Gemm gemm(context, next, end, /*threads=*/1);
    projection_.emplace(std::move(end), std::move(gemm), byte_form(context.type(end_.chain.output())));
  }

  Step start_step() {
    constexpr std::array<std::string_view, 4> kNames = {"depthwise", "expansion and depthwise",
                                                        "depthwise and projection", "inverted residual"};
    Step step = end_.start_step(kNames[(expansion_ ? 1 : 0) + (projection_ ? 2 : 0)]);
    if (expansion_) expansion_->join(step);
    if (projection_) {
      Step last = projection_->end.chain.start_step({});
      projection_->gemm.describe(last);
      step.nodes.insert(step.nodes.end(), last.nodes.begin(), last.nodes.end());
      step.reads.insert(step.reads.end(), last.reads.begin(), last.reads.end());
      // The residual is often the block's input, which other rows have yet to read.
      for (Access& read : step.reads) read.in_place = false;
      step.writes = last.writes;
      step.thread_scratch = last.thread_scratch;
    }
    const auto reserve = [&step](Index bytes) {
      const Index at = round_up(step.thread_scratch, kAlignment);
      step.thread_scratch = checked_add(at, bytes);
      return at;
    };
    const auto& [d, h, w] = product_.axes;
    rings_at_ = reserve(in_place_ ? 0 : checked_mul(ring_rows_ * ceil_div(blocks_, channel_splits_), row_floats_ * 4));
    sums_at_ = reserve(product_.on_bytes ? row_floats_ * 4 : 0);
    rows_at_ = reserve(h.kernel * Index{sizeof(float*)});
    expansion_at_ = reserve(expansion_ ? expansion_->scratch_bytes(row_floats_ / pixel_floats_) : 0);
    middle_at_ = reserve(projection_ ? step_rows_ * w.output * middle_stride_ * stager_.from_width : 0);
    return step;
  }

  void operator()(const Frame& frame) const {
    const Team alone(frame.team().deadline());
    const Team& team = is_serial_ ? alone : frame.team();
    team.run(product_.images * bands_ * column_blocks_ * channel_splits_,
             [&](Index task, int thread) { run_task(frame, team, task, frame.thread_scratch(thread)); });
  }

 private:
  struct Projection {
    Projection(ProductEnd&& its_end, Gemm&& its_gemm, ByteForm form)
        : end(std::move(its_end)), gemm(std::move(its_gemm)), x_form(form) {}
    ProductEnd end;
    Gemm gemm;
    ByteForm x_form;
  };

  /// What a task computes of each row.
  struct Cut {
    Index image;
    Index column;
    Index columns;
    Index first_unit = 0;
    Index last_unit = 0;
    GemmArgs expansion = {};
  };

  Index first_group_of(Index unit) const {
    return expansion_       ? expansion_->layout().first_column(unit)
           : unit == units_ ? product_.groups
                            : unit * line_channels_;
  }

  void choose_blocks() {
    const auto& [d, h, w] = product_.axes;
    // Blocks are made of whole panels of the expansion, or else of whole cache lines, so that threads share none.
    line_channels_ = kAlignment / stager_.from_width;
    units_ = expansion_ ? expansion_->layout().panels() : std::max<Index>(1, product_.groups / line_channels_);
    column_blocks_ = ceil_div(w.output, kMostColumns);
    ring_rows_ = std::min(h.span(1), h.input);
    const Index span = w.span(ceil_div(w.output, column_blocks_));
    const Index window_bytes = element_count({ring_rows_, span, channels_of(product_), 4});
    blocks_ = std::min(units_, ceil_div(window_bytes, kWindowCaches * os::cache_sizes().l1));
    Index narrowest = channels_of(product_);
    for (Index block = 0; block < blocks_; ++block) {
      const Index groups = first_group_of(units_ * (block + 1) / blocks_) - first_group_of(units_ * block / blocks_);
      pixel_floats_ = std::max(pixel_floats_, round_up(groups * product_.out_channels, kernels_.lanes));
      narrowest = std::min(narrowest, groups * product_.out_channels);
    }
    row_floats_ = element_count({span, pixel_floats_});
    middle_stride_ = round_up(channels_of(product_), kernels_.lanes);

    const bool slides = w.dilation == 1 && w.kernel <= kMostSlidingWidth && w.stride <= kMostSlidingStride &&
                        w.output / column_blocks_ >= kFewestSlidingPixels && narrowest >= kernels_.lanes;
    kernel_ = slides ? kernels_.sliding_depthwise[w.kernel][w.stride] : nullptr;
    in_place_ = kernel_ != nullptr && !expansion_ && !product_.on_bytes && product_.out_channels == 1 &&
                w.before >= 0 && std::max(w.before, w.span(w.output) - w.before - w.input) <= w.kernel / 2;
    if (kernel_ == nullptr) kernel_ = kernels_.depthwise;
  }

  void choose_tasks(Index threads, bool projects) {
    const auto& [d, h, w] = product_.axes;
    const Index row_bytes = ceil_div(w.output, column_blocks_) * middle_stride_ * 4;
    step_rows_ = std::clamp<Index>(os::cache_sizes().l2 / 5 / row_bytes, 1, h.output);
    if (product_.taps() > kMostTapsOfManyRows) step_rows_ = 1;
    // A multiplication here costs about as much as three in a GEMM.
    const Index tasks =
        std::min((expansion_ || projects ? 1 : 2) * threads, 3 * product_.multiplications() / kMultiplicationsPerTask);
    is_serial_ = threads == 1 || tasks < 2;
    if (is_serial_) return;
    // Bands keep a thread on the rows that it had in the layer before.
    const Index others = product_.images * column_blocks_;
    const Index wanted = round_up(ceil_div(tasks, others), others % threads == 0 ? 1 : threads);
    if (expansion_ && !projects && h.output < wanted * kFewestBandRows)
      channel_splits_ = std::min(blocks_, std::gcd(wanted, ceil_div(wanted * kFewestBandRows, h.output)));
    bands_ = std::min(h.output, ceil_div(wanted, channel_splits_));
  }

  void stage_row(const Frame& frame, Index row, Cut& cut, float* to) const {
    const auto& [d, h, w] = product_.axes;
    const Index first_pixel = cut.column * w.stride - w.before;
    const Index pixels = w.span(cut.columns);
    if (expansion_) {
      const Index begin = std::clamp<Index>(-first_pixel, 0, pixels);
      const Index end = std::clamp(w.input - first_pixel, begin, pixels);
      std::fill(to, to + begin * pixel_floats_, 0.F);
      std::fill(to + end * pixel_floats_, to + pixels * pixel_floats_, 0.F);
      const Expansion::Part part{cut.image, row, first_pixel + begin, end - begin, cut.first_unit, cut.last_unit};
      if (begin < end) expansion_->compute(frame, part, to + begin * pixel_floats_, pixel_floats_, cut.expansion);
      return;
    }
    const Index stride = frame.row_stride(end_.x);
    const Index first = first_group_of(cut.first_unit);
    const Index groups = first_group_of(cut.last_unit) - first;
    const std::byte* x =
        frame.read(end_.x) + ((cut.image * h.input + row) * w.input * stride + first) * stager_.from_width;
    stager_.stage({x, stride, w.input, first_pixel, 1, pixels, groups}, reinterpret_cast<std::byte*>(to),
                  pixel_floats_);
    // Each of a group's output channels gets its own copy of the input.
    const Index copies = product_.out_channels;
    for (float* pixel = to; copies > 1 && pixel < to + pixels * pixel_floats_; pixel += pixel_floats_) {
      for (Index g = groups - 1; g >= 0; --g) std::fill_n(pixel + g * copies, copies, float{pixel[g]});
    }
  }

  /// Output rows from `first` to `last`, of one block. The ring holds the input rows before `staged_end`.
  void run_rows(const Frame& frame, Cut& cut, Index first, Index last, Index staged_end, float* ring,
                std::byte* scratch) const {
    const auto& [d, h, w] = product_.axes;
    const Index channel = first_group_of(cut.first_unit) * product_.out_channels;
    const ValueId y_id = end_.chain.output();
    const Index y_stride = projection_ ? middle_stride_ : frame.row_stride(y_id);
    const Index x_stride = in_place_ ? frame.row_stride(end_.x) : pixel_floats_;
    const Index left = cut.column * w.stride - w.before;
    const auto** rows = reinterpret_cast<const float**>(scratch + rows_at_);
    DepthwiseArgs args{.rows = rows,
                       .row_count = 0,
                       .width = w.kernel,
                       .tap_step = w.dilation * x_stride,
                       .pixel_step = w.stride * x_stride,
                       .pixels = cut.columns,
                       .channels = first_group_of(cut.last_unit) * product_.out_channels - channel,
                       .weights = nullptr,
                       .weight_stride = weight_stride_,
                       .bias = weights_ + channel,
                       .y = reinterpret_cast<float*>(scratch + sums_at_),
                       .y_stride = product_.on_bytes ? pixel_floats_ : y_stride,
                       .output = product_.on_bytes ? OutputForm{} : end_.output,
                       .before = in_place_ ? -left : 0,
                       .after = in_place_ ? left + w.span(cut.columns) - w.input : 0};
    const auto slot = [&](Index row) {
      return ring + static_cast<std::uint32_t>(row) % static_cast<std::uint32_t>(ring_rows_) * row_floats_;
    };
    for (Index row = first; row < last; ++row) {
      const Index top = row * h.stride - h.before;
      for (Index i = std::max(staged_end, top); !in_place_ && i < std::min(top + h.span(1), h.input); staged_end = ++i)
        stage_row(frame, i, cut, slot(i));
      // Rows of padding add nothing, so their taps are left out.
      const Index first_tap = top >= 0 ? 0 : std::min(h.kernel, ceil_div(-top, h.dilation));
      args.row_count = 0;
      for (Index k = first_tap, i = top + k * h.dilation; k < h.kernel && i < h.input; ++k, i += h.dilation) {
        rows[args.row_count++] =
            in_place_ ? frame.read<float>(end_.x) + ((cut.image * h.input + i) * w.input + left) * x_stride + channel
                      : slot(i);
      }
      args.weights = weights_ + (1 + first_tap * w.kernel) * weight_stride_ + channel;
      const Index pixel =
          projection_ ? (row - first) * w.output : cut.image * product_.y_image_rows + row * h.y_step + cut.column;
      std::byte* y =
          (projection_ ? scratch + middle_at_ : frame.write(y_id)) + (pixel * y_stride + channel) * stager_.from_width;
      if (!product_.on_bytes) args.y = reinterpret_cast<float*>(y);
      kernel_(args);
      if (product_.on_bytes) {
        kernels_.scale_floats_to_bytes({.rows = cut.columns,
                                        .columns = args.channels,
                                        .a = {args.y, pixel_floats_},
                                        .b = {end_.scales + channel},
                                        .y = y,
                                        .y_stride = y_stride,
                                        .output = end_.output});
      }
      if (projection_) {
        end_.chain.run_unary(y, y_stride, cut.columns, args.channels);
      } else {
        end_.chain.run(frame, {pixel, cut.columns, channel, args.channels});
      }
    }
  }

  void run_task(const Frame& frame, const Team& team, Index task, std::byte* scratch) const {
    const auto& [d, h, w] = product_.axes;
    const auto take = [&task](Index count) { return std::exchange(task, task / count) % count; };
    const Index split = take(channel_splits_);
    const Index across = take(column_blocks_);
    const Index band = take(bands_);
    const Index column = w.output * across / column_blocks_;
    Cut cut{task, column, w.output * (across + 1) / column_blocks_ - column};
    if (expansion_) cut.expansion = expansion_->start(frame, row_floats_ / pixel_floats_, scratch + expansion_at_);
    const Index top = h.output * band / bands_;
    const Index rows = h.output * (band + 1) / bands_ - top;
    const Index steps = ceil_div(rows, step_rows_);
    for (Index step = 0; step < steps; ++step) {
      if (step > 0 && team.is_late()) return;
      const Index first = top + rows * step / steps;
      const Index last = top + rows * (step + 1) / steps;
      const Index staged_end = step == 0 ? 0 : std::max<Index>(0, h.span(first) - h.before);
      auto* ring = reinterpret_cast<float*>(scratch + rings_at_);
      for (Index block = blocks_ * split / channel_splits_; block < blocks_ * (split + 1) / channel_splits_; ++block) {
        cut.first_unit = units_ * block / blocks_;
        cut.last_unit = units_ * (block + 1) / blocks_;
        run_rows(frame, cut, first, last, staged_end, ring, scratch);
        if (!in_place_) ring += ring_rows_ * row_floats_;
      }
      if (!projection_) continue;
      const ValueId y = projection_->end.chain.output();
      projection_->gemm.run_pixels(
          frame, {scratch + middle_at_, middle_stride_, projection_->x_form, frame.write(y), frame.row_stride(y)},
          (cut.image * h.output + first) * w.output, (last - first) * w.output, scratch);
    }
  }

  const KernelSet& kernels_;
  Product product_;
  ProductEnd end_;
  std::optional<Expansion> expansion_;
  std::optional<Projection> projection_;
  RowStager stager_;
  DepthwiseKernel kernel_ = nullptr;
  /// Whether the kernel reads the input where it lies.
  bool in_place_ = false;
  const float* weights_ = nullptr;
  Index weight_stride_ = 0;

  Index line_channels_ = 0;
  /// What blocks of channels are made of.
  Index units_ = 0;
  Index blocks_ = 0;
  Index channel_splits_ = 1;
  Index column_blocks_ = 0;
  Index bands_ = 1;
  /// The most rows that a task takes at a time.
  Index step_rows_ = 1;
  bool is_serial_ = true;

  /// The sizes of a block's ring.
  Index pixel_floats_ = 0;
  Index row_floats_ = 0;
  Index ring_rows_ = 0;
  /// Elements from pixel to pixel, in the rows that wait for the projection.
  Index middle_stride_ = 0;
  /// Offsets in a thread's scratch, which starts with the projection's.
  Index rings_at_ = 0;
  Index sums_at_ = 0;
  Index rows_at_ = 0;
  Index expansion_at_ = 0;
  Index middle_at_ = 0;
};

}  // namespace

bool suits_depthwise(const Context& context, const Product& product) {
  const Node& node = context.node(product.node);
  const auto is_constant = [&](ValueId id) { return id == kNoValue || context.graph().constant(id) != nullptr; };
  const bool is_exact = !product.on_bytes || (is_bytes(context.type(node.inputs[0])) && product.taps() <= 258);
  return product.in_channels == 1 && product.groups > 1 && context.type(node.inputs[0]).rank() <= 4 && is_exact &&
         is_constant(node.inputs[1]) && is_constant(node.input(2));
}

NodeId projection_after(const Context& context, const Product& depthwise) {
  const MapChain chain = ProductEnd(context, depthwise.node, {}, /*takes_residual=*/false).chain;
  const NodeId reader = context.lowering.only_reader(chain.output());
  // Followers of a result that is never stored can have no other operand.
  return reader != kNoNode && context.node(reader).inputs[0] == chain.output() && chain.is_unary() ? reader : kNoNode;
}

void lower_depthwise(const Context& context, const DepthwiseBlock& block) {
  Depthwise depthwise(context, block);
  Step step = depthwise.start_step();
  step.kernel = make_kernel(std::move(depthwise));
  context.lowering.add(std::move(step));
}

}  // namespace ulna::cpu
