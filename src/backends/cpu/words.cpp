#include "backends/cpu/words.hpp"

#include "backends/reference/tflite/product.hpp"
#include "graph/ops/matmul.hpp"

namespace ulna::cpu {

WordProduct::WordProduct(const Context& context, const Product& product, OutputForm output)
    : x_size_(context.operands(product.node).type(0).size()),
      y_size_(context.type(context.node(product.node).outputs[0]).size()),
      bias_(product.bias),
      bias_dtype_(bias_ != kNoValue ? context.type(bias_).dtype : DType::Int64),
      output_(output) {
  const Node& node = context.node(product.node);
  multipliers_ = reference::tflite::product_multipliers(context.operands(product.node), context.type(node.outputs[0]),
                                                        node.op.is<MatMul>());
}

void WordProduct::describe(Step& step) {
  step.reads.push_back({bias_});
  scratch_at_ = round_up(step.shared_scratch, kAlignment);
  step.shared_scratch = scratch_at_ + 2 * y_size_ * 4 + x_size_;
}

void WordProduct::run(const Frame& frame, const Gemm::Tensors& tensors,
                      FunctionRef<void(const Gemm::Tensors&)> multiply) const {
  auto* const sums = reinterpret_cast<std::int32_t*>(frame.shared_scratch() + scratch_at_);
  auto* const bytes = reinterpret_cast<std::uint8_t*>(sums + 2 * y_size_);
  const auto* x = reinterpret_cast<const std::int16_t*>(tensors.x);
  for (const int half : {0, 1}) {
    const auto byte_of = [half](int word) { return static_cast<std::uint8_t>((word + 32768) >> (8 * half)); };
    std::transform(x, x + x_size_, bytes, byte_of);
    multiply({reinterpret_cast<const std::byte*>(bytes),
              tensors.x_stride,
              {.zero_point = byte_of(tensors.x_form.zero_point)},
              reinterpret_cast<std::byte*>(sums + half * y_size_),
              tensors.y_stride});
  }
  const Index channels = tensors.y_stride;
  auto* y = reinterpret_cast<std::int16_t*>(tensors.y);
  frame.team().run_ranges(y_size_ / channels, kElementsPerTask / 4 / channels, [&](Index first, Index last, int) {
    for (Index c = 0; c < channels; ++c) {
      const Index bias =
          bias_ != kNoValue ? std::clamp(load_int(bias_dtype_, frame.read(bias_), c), -(Index{1} << 62), Index{1} << 62)
                            : 0;
      const reference::tflite::Multiplier& multiplier = multipliers_[c % multipliers_.size()];
      for (Index i = first * channels + c; i < last * channels; i += channels) {
        const Index sum = bias + sums[i] + 256 * Index{sums[y_size_ + i]};
        // The bias's type is that of TFLite's sums.
        const Index steps = bias_dtype_ == DType::Int32 ? multiplier(sum) : multiplier.wide(sum);
        y[i] = static_cast<std::int16_t>(
            std::clamp(steps, static_cast<Index>(output_.lo), static_cast<Index>(output_.hi)) + output_.zero_point);
      }
    }
  });
}

}  // namespace ulna::cpu
