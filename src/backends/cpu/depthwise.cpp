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
  Depthwise(const Context& context, const Product& product, ProductEnd end)
      : kernels_(context.kernels), product_(product), end_(std::move(end)), stager_{.convert = kernels_.unary.clamp} {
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

    // Blocks of whole cache lines, so that threads write to none together.
    const Index unit = kAlignment / stager_.from_width;
    block_groups_ = round_up(ceil_div(product_.groups, ceil_div(channels, kMostChannels)), unit);
    block_groups_ = std::min(block_groups_, product_.groups);
    channel_blocks_ = ceil_div(product_.groups, block_groups_);
    pixel_floats_ = round_up(block_groups_ * product_.out_channels, kernels_.lanes);
    column_blocks_ = ceil_div(w.output, kMostColumns);
    const Index threads = context.lowering.threads();
    // A multiplication here costs about as much as four in a GEMM.
    const Index tasks = std::min(2 * threads, 4 * product_.multiplications() / kMultiplicationsPerTask);
    is_serial_ = threads == 1 || tasks < 2;
    const Index others = product_.images * channel_blocks_ * column_blocks_;
    if (!is_serial_)
      bands_ = std::min(h.output, round_up(ceil_div(tasks, others), others % threads == 0 ? 1 : threads));
    ring_rows_ = std::min(h.span(1), h.input);
    row_floats_ = element_count({w.span(ceil_div(w.output, column_blocks_)), pixel_floats_});
  }

  /// The ring, a row of sums, and the taps' pointers.
  Index scratch_bytes() const {
    return checked_mul(ring_rows_ + 1, row_floats_ * 4) + product_.taps() * Index{sizeof(float*)};
  }

  void operator()(const Frame& frame) const {
    const Team alone;
    (is_serial_ ? alone : frame.team())
        .run(product_.images * bands_ * column_blocks_ * channel_blocks_, [&](Index task, int thread) {
          run_task(frame, task, reinterpret_cast<float*>(frame.thread_scratch(thread)));
        });
  }

 private:
  /// Gives each of a group's output channels its own copy of the input.
  void repeat_channels(float* row, Index pixels, Index groups) const {
    for (float* pixel = row; pixel < row + pixels * pixel_floats_; pixel += pixel_floats_) {
      for (Index g = groups - 1; g >= 0; --g)
        std::fill_n(pixel + g * product_.out_channels, product_.out_channels, float{pixel[g]});
    }
  }

  void run_task(const Frame& frame, Index task, float* ring) const {
    const auto& [d, h, w] = product_.axes;
    const auto take = [&task](Index count) { return std::exchange(task, task / count) % count; };
    const Index first_group = take(channel_blocks_) * block_groups_;
    const Index across = take(column_blocks_);
    const Index band = take(bands_);
    const Index image = task;
    const Index groups = std::min(block_groups_, product_.groups - first_group);
    const Index channel = first_group * product_.out_channels;
    const Index column = w.output * across / column_blocks_;
    const Index columns = w.output * (across + 1) / column_blocks_ - column;

    const Index x_stride = frame.row_stride(end_.x);
    const Index x_row_bytes = w.input * x_stride * stager_.from_width;
    const std::byte* x = frame.read(end_.x) + image * h.input * x_row_bytes + first_group * stager_.from_width;
    const ValueId y = end_.chain.output();
    const Index y_stride = frame.row_stride(y);
    const bool on_bytes = end_.scales != nullptr;
    float* sums = ring + ring_rows_ * row_floats_;
    const auto** taps = reinterpret_cast<const float**>(sums + row_floats_);
    DepthwiseArgs args{.taps = taps,
                       .tap_count = 0,
                       .pixel_step = w.stride * pixel_floats_,
                       .pixels = columns,
                       .channels = groups * product_.out_channels,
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
        float* staged = ring + i % ring_rows_ * row_floats_;
        stager_.stage(
            {x + i * x_row_bytes, x_stride, w.input, column * w.stride - w.before, 1, w.span(columns), groups},
            reinterpret_cast<std::byte*>(staged), pixel_floats_);
        if (product_.out_channels > 1) repeat_channels(staged, w.span(columns), groups);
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
  RowStager stager_;
  const float* weights_ = nullptr;
  Index weight_stride_ = 0;
  Index block_groups_ = 0;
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

void lower_depthwise(const Context& context, const Product& product, Interval clamp) {
  ProductEnd end(context, product.node, clamp, /*takes_residual=*/false);
  Step step = end.start_step("depthwise");
  Depthwise depthwise(context, product, std::move(end));
  step.thread_scratch = depthwise.scratch_bytes();
  step.kernel = make_kernel(std::move(depthwise));
  context.lowering.add(std::move(step));
}

}  // namespace ulna::cpu
