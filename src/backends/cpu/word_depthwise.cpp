#include "backends/cpu/word_depthwise.hpp"

#include "backends/cpu/words.hpp"

namespace ulna::cpu {
namespace {

/// A product is below 2^15 * 2^8.
constexpr Index kMostTaps = 256;
/// The output pixels whose sums are scaled at a time.
constexpr Index kChunk = 32;

void add_products(const std::int16_t* __restrict x, const std::int16_t* __restrict w, std::int32_t* __restrict sums,
                  Index count) {
  // A whole number of vectors, which the compiler then uses.
  const Index whole = count & ~Index{7};
  for (Index i = 0; i < whole; ++i) sums[i] += x[i] * w[i];
  for (Index i = whole; i < count; ++i) sums[i] += x[i] * w[i];
}

/// Tap after tap, less their zero points.
const std::int16_t* widened_weights(const Context& context, const Product& p) {
  const Node& node = context.node(p.node);
  const auto make = [&] {
    const auto& [d, h, w] = p.axes;
    const void* stored = context.graph().constant(node.inputs[1])->data();
    const std::vector<std::int32_t>& zero_points = p.weights.quant->zero_points;
    Buffer words(p.taps() * p.groups * 2);
    for (Index i = 0; i < p.taps() * p.groups; ++i) {
      const Index tap = i / p.groups;
      const Index c = i % p.groups;
      const Index at = c * p.matrix_step + tap / w.kernel * h.weight_step + tap % w.kernel * w.weight_step;
      words.as<std::int16_t>()[i] =
          static_cast<std::int16_t>(load_int(p.weights.dtype, stored, at) - zero_points[c % zero_points.size()]);
    }
    return words;
  };
  return context.lowering.weights().get({&node, "depthwise words"}, make).as<std::int16_t>();
}

class WordDepthwise {
 public:
  WordDepthwise(const Context& context, const Product& product, OutputForm output)
      : product_(product),
        x_(context.node(product.node).inputs[0]),
        y_(context.node(product.node).outputs[0]),
        weights_(widened_weights(context, product)),
        scaling_(context, product, output) {}

  void operator()(const Frame& frame) const {
    const Index channels = product_.groups;
    const Index grain = kMultiplicationsPerTask / (channels * product_.taps());
    frame.team().run_ranges(product_.pixels(), grain, [&](Index first, Index last, int thread) {
      auto* sums = reinterpret_cast<std::int32_t*>(frame.thread_scratch(thread));
      for (; first < last; first += kChunk) {
        const Index pixels = std::min(kChunk, last - first);
        std::fill_n(sums, pixels * channels, 0);
        for (Index i = 0; i < pixels; ++i) add_window(frame.read<std::int16_t>(x_), first + i, sums + i * channels);
        scaling_.run(frame, sums, nullptr, pixels, channels, frame.write<std::int16_t>(y_) + first * channels);
      }
    });
  }

 private:
  void add_window(const std::int16_t* x, Index pixel, std::int32_t* sums) const {
    const auto& [d, h, w] = product_.axes;
    const Index channels = product_.groups;
    const Index top = pixel / w.output % h.output * h.stride - h.before;
    const Index left = pixel % w.output * w.stride - w.before;
    x += pixel / w.output / h.output * h.input * w.input * channels;
    for (Index i = 0; i < h.kernel; ++i) {
      for (Index j = 0; j < w.kernel; ++j) {
        const Index row = top + i * h.dilation;
        const Index column = left + j * w.dilation;
        if (row >= 0 && row < h.input && column >= 0 && column < w.input)
          add_products(x + (row * w.input + column) * channels, weights_ + (i * w.kernel + j) * channels, sums,
                       channels);
      }
    }
  }

  Product product_;
  ValueId x_;
  ValueId y_;
  const std::int16_t* weights_;
  WordScaling scaling_;
};

}  // namespace

bool lower_if_word_depthwise(const Context& context, const Product& product, Interval clamp) {
  const Node& node = context.node(product.node);
  const TensorType& x = context.type(node.inputs[0]);
  if (!node.op.is<Conv>() || x.dtype != DType::Int16 || x.quant->zero_point() != 0 || x.rank() > 4 ||
      product.in_channels != 1 || product.out_channels != 1 || product.taps() > kMostTaps ||
      context.graph().constant(node.inputs[1]) == nullptr) {
    return false;
  }
  const OutputForm output = output_form(context.type(node.outputs[0]), clamp, node.arithmetic);
  context.lowering.add({.name = "word depthwise",
                        .nodes = {product.node},
                        .reads = {{node.inputs[0]}, {product.bias}},
                        .writes = {{node.outputs[0]}},
                        .thread_scratch = checked_mul(kChunk * 4, product.groups),
                        .kernel = make_kernel(WordDepthwise(context, product, output))});
  return true;
}

}  // namespace ulna::cpu
