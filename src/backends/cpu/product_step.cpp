#include "backends/cpu/product_step.hpp"

#include "backends/cpu/gemm.hpp"
#include "backends/cpu/line_winograd.hpp"
#include "backends/cpu/word_depthwise.hpp"
#include "backends/cpu/words.hpp"

namespace ulna::cpu {

void drop_last_unit_axes(Product& product) {
  auto& axes = product.axes;
  for (int i = 0; i < 2 && axes[2].input == 1 && axes[2].output == 1 && axes[2].kernel == 1 && axes[2].before == 0;
       ++i) {
    if (axes[0].output * axes[1].output == 1) return;
    axes = {ProductAxis{}, axes[0], axes[1]};
  }
}

void clamp_and_follow(const KernelSet& kernels, const Frame& frame, const ProductEnd& end, const Region& region) {
  if (end.output.lo > OutputForm{}.lo || end.output.hi < OutputForm{}.hi) {
    const Index stride = frame.row_stride(end.chain.output());
    float* y = frame.write<float>(end.chain.output()) + region.first_row * stride + region.first_column;
    const bool is_flat = stride == region.columns;
    kernels.unary.clamp({.rows = is_flat ? 1 : region.rows,
                         .columns = is_flat ? region.rows * stride : region.columns,
                         .a = {y, stride},
                         .y = y,
                         .y_stride = stride,
                         .output = end.output});
  }
  end.chain.run(frame, region);
}

void lower_products(const Context& context, std::vector<Product> products, const ProductForm& form) {
  std::ranges::for_each(products, drop_last_unit_axes);
  if (lower_if_word_depthwise(context, products[0], form.clamp)) return;
  if (lower_if_line_winograd(context, products[0], form.clamp)) return;
  const Node& node = context.node(products[0].node);
  const TensorType& x = context.type(node.inputs[0]);
  const Index in_channels = products[0].groups * products[0].in_channels;
  const Index out_channels = products[0].groups * products[0].out_channels;
  const bool on_words = x.dtype == DType::Int16;
  const bool fuses = form.y_has_columns && !on_words;
  const ProductEnd end(context, products[0].node, form.clamp, fuses, fuses);
  const ValueId zero_point = is_integer_product(node) ? node.input(2) : kNoValue;

  Step step = end.start_step("gemm");
  step.reads.back().strided = !form.arrange_x && !on_words;
  step.writes[0].strided = fuses;
  step.reads.push_back({zero_point});
  std::optional<WordProduct> words;
  if (on_words) words.emplace(context, products[0], end.output);
  std::vector<Gemm> gemms;
  for (Product& product : products) {
    if (on_words) product.bias = kNoValue;
    gemms.emplace_back(context, std::move(product), end, context.lowering.threads()).describe(step);
  }
  const Index arranged_at = round_up(step.shared_scratch, kAlignment);
  step.shared_scratch = arranged_at + (form.arrange_x ? x.byte_size() : 0);
  if (words) words->describe(step);

  step.kernel = make_kernel([=, gemms = std::move(gemms), arrange_x = form.arrange_x, x_id = end.x,
                             y_id = end.chain.output(), x_form = byte_form(x), x_dtype = x.dtype](const Frame& frame) {
    Gemm::Tensors tensors{frame.read(x_id), frame.row_stride(x_id), x_form, frame.write(y_id),
                          fuses ? frame.row_stride(y_id) : out_channels};
    if (zero_point != kNoValue)
      tensors.x_form.zero_point = static_cast<std::int32_t>(load_int(x_dtype, frame.read(zero_point), 0));
    if (arrange_x) {
      arrange_x->run(tensors.x, frame.shared_scratch() + arranged_at, frame.team());
      tensors.x = frame.shared_scratch() + arranged_at;
      tensors.x_stride = in_channels;
    }
    const auto multiply = [&](const Gemm::Tensors& of) {
      for (const Gemm& gemm : gemms) gemm.run(frame, of);
    };
    if (words) {
      words->run(frame, tensors, multiply);
    } else {
      multiply(tensors);
    }
  });
  context.lowering.add(std::move(step));
}

}  // namespace ulna::cpu
