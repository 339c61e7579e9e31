#include "backends/cpu/words.hpp"

#include "backends/reference/tflite/product.hpp"
#include "graph/ops/matmul.hpp"

namespace ulna::cpu {
namespace {

/// Rows are scaled a channel at a time, so many that they stay in the L1 cache.
constexpr Index kScaledRows = 32;

std::uint8_t byte_of(int word, int half) { return static_cast<std::uint8_t>((word + 32768) >> (8 * half)); }

template <int kHalf>
void take_bytes(const std::int16_t* __restrict x, Index count, std::uint8_t* __restrict bytes) {
  // A whole number of vectors, which the compiler then uses.
  const Index whole = count & ~Index{15};
  for (Index i = 0; i < whole; ++i) bytes[i] = byte_of(x[i], kHalf);
  for (Index i = whole; i < count; ++i) bytes[i] = byte_of(x[i], kHalf);
}

}  // namespace

WordScaling::WordScaling(const Context& context, const Product& product, OutputForm output)
    : bias_(product.bias), bias_dtype_(bias_ != kNoValue ? context.type(bias_).dtype : DType::Int64), output_(output) {
  const Node& node = context.node(product.node);
  multipliers_ = reference::tflite::product_multipliers(context.operands(product.node), context.type(node.outputs[0]),
                                                        node.op.is<MatMul>());
}

__attribute__((flatten)) void WordScaling::run(const Frame& frame, const std::int32_t* low, const std::int32_t* high,
                                               Index rows, Index channels, std::int16_t* y) const {
  const auto lo = static_cast<Index>(output_.lo);
  const auto hi = static_cast<Index>(output_.hi);
  const Index zero_point = output_.zero_point;
  for (Index first = 0; first < rows; first += kScaledRows) {
    const Index end = std::min(rows, first + kScaledRows) * channels;
    for (Index c = 0; c < channels; ++c) {
      const Index bias =
          bias_ != kNoValue ? std::clamp(load_int(bias_dtype_, frame.read(bias_), c), -(Index{1} << 62), Index{1} << 62)
                            : 0;
      const reference::tflite::Multiplier multiplier = multipliers_[c % multipliers_.size()];
      const auto scale = [&](const auto& to_steps) {
        for (Index i = first * channels + c; i < end; i += channels) {
          const Index sum = bias + low[i] + (high != nullptr ? 256 * Index{high[i]} : 0);
          y[i] = static_cast<std::int16_t>(std::min(std::max(to_steps(sum), lo), hi) + zero_point);
        }
      };
      // The bias's type is that of TFLite's sums.
      if (bias_dtype_ == DType::Int32) {
        scale(multiplier);
      } else if (const int shift = 15 - multiplier.exponent; shift > 0) {
        // Multiplier::wide, with what does not change taken out of the loop.
        scale([shift, mantissa = multiplier.mantissa_16(), half = Index{1} << (shift - 1)](Index sum) {
          return (reference::tflite::saturate(sum, 48) * mantissa + half) >> shift;
        });
      } else {
        scale([&](Index sum) { return multiplier.wide(sum); });
      }
    }
  }
}

WordProduct::WordProduct(const Context& context, const Product& product, OutputForm output)
    : x_size_(context.operands(product.node).type(0).size()),
      y_size_(context.type(context.node(product.node).outputs[0]).size()),
      scaling_(context, product, output) {}

void WordProduct::describe(Step& step) {
  step.reads.push_back({scaling_.bias()});
  scratch_at_ = round_up(step.shared_scratch, kAlignment);
  step.shared_scratch = scratch_at_ + 2 * y_size_ * 4 + x_size_;
}

void WordProduct::run(const Frame& frame, const Gemm::Tensors& tensors,
                      FunctionRef<void(const Gemm::Tensors&)> multiply) const {
  auto* const sums = reinterpret_cast<std::int32_t*>(frame.shared_scratch() + scratch_at_);
  auto* const bytes = reinterpret_cast<std::uint8_t*>(sums + 2 * y_size_);
  const auto* x = reinterpret_cast<const std::int16_t*>(tensors.x);
  for (const int half : {0, 1}) {
    (half == 0 ? take_bytes<0> : take_bytes<1>)(x, x_size_, bytes);
    multiply({reinterpret_cast<const std::byte*>(bytes),
              tensors.x_stride,
              {.zero_point = byte_of(tensors.x_form.zero_point, half)},
              reinterpret_cast<std::byte*>(sums + half * y_size_),
              tensors.y_stride});
  }
  const Index channels = tensors.y_stride;
  auto* y = reinterpret_cast<std::int16_t*>(tensors.y);
  frame.team().run_ranges(y_size_ / channels, kElementsPerTask / 4 / channels, [&](Index first, Index last, int) {
    const Index at = first * channels;
    scaling_.run(frame, sums + at, sums + y_size_ + at, last - first, channels, y + at);
  });
}

}  // namespace ulna::cpu
