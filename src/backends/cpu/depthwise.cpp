// Depthwise convolution, always in floats: the product of two bytes is exact in them, and so is a sum of up to 258.
// A task takes a band of rows and a block of channels, and stages each input row once, in a ring.
#include "backends/cpu/depthwise.hpp"

#include <utility>

namespace ulna::cpu {
namespace {

/// These two keep a ring in the L2 cache, and a window's pixels in different sets of L1.
constexpr Index kMostChannels = 192;
constexpr Index kMostColumns = 256;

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

class Depthwise {
 public:
  Depthwise(const Context& context, const Product& product, ProductEnd end, std::optional<Expansion> expansion)
      : kernels_(context.kernels),
        product_(product),
        end_(std::move(end)),
        expansion_(std::move(expansion)),
        stager_{.convert = kernels_.unary.clamp} {
    const auto& [d, h, w] = product_.axes;
    if (end_.scales != nullptr) {
      stager_ = {kernels_.bytes_to_floats, byte_form(context.type(end_.x)), 1};
      stager_.form.scale = 1;
    }
    const Index channels = product_.groups * product_.out_channels;
    weight_stride_ = round_up(channels, kernels_.lanes) + kernels_.lanes;
    const auto make = [&] { return pack_weights(context, product_, weight_stride_); };
    weights_ =
        context.lowering.weights().get({&context.node(product_.node), "depthwise", {channels}}, make).as<float>();

    // Blocks are made of whole panels of the expansion, or else of whole cache lines, so that threads share none.
    line_channels_ = kAlignment / stager_.from_width;
    units_ = expansion_ ? expansion_->layout().panels() : ceil_div(product_.groups, line_channels_);
    channel_blocks_ = std::min(units_, ceil_div(channels, kMostChannels));
    pixel_floats_ = round_up(first_group_of(ceil_div(units_, channel_blocks_)) * product_.out_channels, kernels_.lanes);
    column_blocks_ = ceil_div(w.output, kMostColumns);
    const Index threads = context.lowering.threads();
    // A multiplication here costs about as much as four in a GEMM. Each band expands a few rows of its neighbour's.
    const Index tasks =
        std::min((expansion_ ? 1 : 2) * threads, 4 * product_.multiplications() / kMultiplicationsPerTask);
    is_serial_ = threads == 1 || tasks < 2;
    const Index others = product_.images * channel_blocks_ * column_blocks_;
    if (!is_serial_)
      bands_ = std::min(h.output, round_up(ceil_div(tasks, others), others % threads == 0 ? 1 : threads));
    ring_rows_ = std::min(h.span(1), h.input);
    row_floats_ = element_count({w.span(ceil_div(w.output, column_blocks_)), pixel_floats_});
  }

  /// The ring, a row of sums, the taps' pointers, and the expansion's.
  Index scratch_bytes() const {
    return checked_mul(ring_rows_ + 1, row_floats_ * 4) + product_.taps() * Index{sizeof(float*)} +
           (expansion_ ? expansion_->scratch_bytes(row_floats_ / pixel_floats_) : 0);
  }

  void operator()(const Frame& frame) const {
    const Team alone;
    (is_serial_ ? alone : frame.team())
        .run(product_.images * bands_ * column_blocks_ * channel_blocks_, [&](Index task, int thread) {
          run_task(frame, task, reinterpret_cast<float*>(frame.thread_scratch(thread)));
        });
  }

 private:
  Index first_group_of(Index unit) const {
    return expansion_ ? expansion_->layout().first_column(unit) : std::min(product_.groups, unit * line_channels_);
  }

  /// What a task needs of each input row.
  struct Cut {
    Index first_unit;
    Index last_unit;
    Index first_pixel;
    Index pixels;
  };

  /// `row` counts through all images.
  void stage_row(const Frame& frame, Index row, const Cut& cut, float* to, std::byte* scratch) const {
    const Index width = product_.axes[2].input;
    if (expansion_) {
      const Index begin = std::clamp<Index>(-cut.first_pixel, 0, cut.pixels);
      const Index end = std::clamp(width - cut.first_pixel, begin, cut.pixels);
      std::fill(to, to + begin * pixel_floats_, 0.F);
      std::fill(to + end * pixel_floats_, to + cut.pixels * pixel_floats_, 0.F);
      const Expansion::Part part{row * width + cut.first_pixel + begin, end - begin, cut.first_unit, cut.last_unit};
      if (begin < end) expansion_->compute(frame, part, to + begin * pixel_floats_, pixel_floats_, scratch);
      return;
    }
    const Index stride = frame.row_stride(end_.x);
    const Index first = first_group_of(cut.first_unit);
    const Index groups = first_group_of(cut.last_unit) - first;
    const std::byte* x = frame.read(end_.x) + (row * width * stride + first) * stager_.from_width;
    stager_.stage({x, stride, width, cut.first_pixel, 1, cut.pixels, groups}, reinterpret_cast<std::byte*>(to),
                  pixel_floats_);
    // Each of a group's output channels gets its own copy of the input.
    const Index copies = product_.out_channels;
    for (float* pixel = to; copies > 1 && pixel < to + cut.pixels * pixel_floats_; pixel += pixel_floats_) {
      for (Index g = groups - 1; g >= 0; --g) std::fill_n(pixel + g * copies, copies, float{pixel[g]});
    }
  }

  void run_task(const Frame& frame, Index task, float* ring) const {
    const auto& [d, h, w] = product_.axes;
    const auto take = [&task](Index count) { return std::exchange(task, task / count) % count; };
    const Index block = take(channel_blocks_);
    const Index across = take(column_blocks_);
    const Index band = take(bands_);
    const Index image = task;
    const Index column = w.output * across / column_blocks_;
    const Index columns = w.output * (across + 1) / column_blocks_ - column;
    const Cut cut{units_ * block / channel_blocks_, units_ * (block + 1) / channel_blocks_,
                  column * w.stride - w.before, w.span(columns)};
    const Index channel = first_group_of(cut.first_unit) * product_.out_channels;

    const ValueId y = end_.chain.output();
    const Index y_stride = frame.row_stride(y);
    const bool on_bytes = end_.scales != nullptr;
    float* sums = ring + ring_rows_ * row_floats_;
    const auto** taps = reinterpret_cast<const float**>(sums + row_floats_);
    DepthwiseArgs args{.taps = taps,
                       .tap_count = 0,
                       .pixel_step = w.stride * pixel_floats_,
                       .pixels = columns,
                       .channels = first_group_of(cut.last_unit) * product_.out_channels - channel,
                       .weights = nullptr,
                       .weight_stride = weight_stride_,
                       .bias = weights_ + channel,
                       .y = sums,
                       .y_stride = on_bytes ? pixel_floats_ : y_stride,
                       .output = on_bytes ? OutputForm{} : end_.output};
    Index staged_end = 0;
    for (Index row = h.output * band / bands_; row < h.output * (band + 1) / bands_; ++row) {
      const Index top = row * h.stride - h.before;
      for (Index i = std::max(staged_end, top); i < std::min(top + h.span(1), h.input); staged_end = ++i) {
        stage_row(frame, image * h.input + i, cut, ring + i % ring_rows_ * row_floats_,
                  reinterpret_cast<std::byte*>(taps + product_.taps()));
      }
      // Rows of padding add nothing, so their taps are left out.
      const Index first_tap = std::min(h.kernel, ceil_div(std::max<Index>(0, -top), h.dilation));
      args.tap_count = 0;
      for (Index k = first_tap; k < h.kernel && top + k * h.dilation < h.input; ++k) {
        const float* staged = ring + (top + k * h.dilation) % ring_rows_ * row_floats_;
        for (Index j = 0; j < w.kernel; ++j) taps[args.tap_count++] = staged + j * w.dilation * pixel_floats_;
      }
      args.weights = weights_ + (1 + first_tap * w.kernel) * weight_stride_ + channel;
      const Index y_row = image * product_.y_image_rows + row * h.y_step + column;
      if (!on_bytes) args.y = frame.write<float>(y) + y_row * y_stride + channel;
      kernels_.depthwise(args);
      if (on_bytes) {
        kernels_.scale_floats_to_bytes({.rows = columns,
                                        .columns = args.channels,
                                        .a = {sums, pixel_floats_},
                                        .b = {end_.scales + channel},
                                        .y = frame.write(y) + y_row * y_stride + channel,
                                        .y_stride = y_stride,
                                        .output = end_.output});
      }
      end_.chain.run(frame, {y_row, columns, channel, args.channels});
    }
  }

  const KernelSet& kernels_;
  Product product_;
  ProductEnd end_;
  std::optional<Expansion> expansion_;
  RowStager stager_;
  const float* weights_ = nullptr;
  Index weight_stride_ = 0;
  Index line_channels_ = 0;
  /// What blocks of channels are made of.
  Index units_ = 0;
  Index channel_blocks_ = 0;
  Index column_blocks_ = 0;
  Index bands_ = 1;
  bool is_serial_ = true;
  /// The sizes of the ring.
  Index pixel_floats_ = 0;
  Index row_floats_ = 0;
  Index ring_rows_ = 0;
};

}  // namespace

bool suits_depthwise(const Context& context, const Product& product) {
  const Node& node = context.node(product.node);
  const auto is_constant = [&](ValueId id) { return id == kNoValue || context.graph().constant(id) != nullptr; };
  const bool is_exact = !product.on_bytes || (is_bytes(context.type(node.inputs[0])) && product.taps() <= 258);
  return product.in_channels == 1 && product.groups > 1 && context.type(node.inputs[0]).rank() <= 4 && is_exact &&
         is_constant(node.inputs[1]) && is_constant(node.input(2));
}

void lower_depthwise(const Context& context, const Product& product, Interval clamp,
                     const std::optional<Expansion>& expansion) {
  ProductEnd end(context, product.node, clamp, /*takes_residual=*/false);
  Step step = end.start_step(expansion ? "expansion and depthwise" : "depthwise");
  if (expansion) expansion->join(step);
  Depthwise depthwise(context, product, std::move(end), expansion);
  step.thread_scratch = depthwise.scratch_bytes();
  step.kernel = make_kernel(std::move(depthwise));
  context.lowering.add(std::move(step));
}

}  // namespace ulna::cpu
