#include "graph/ops/matmul.hpp"

#include "backends/cpu/dense.hpp"
#include "backends/cpu/product_step.hpp"

namespace ulna::cpu {
namespace {

Product product_of(const Context& context, NodeId id, const MatMulGeometry& g, bool b_is_transposed) {
  Product product = start_product(context, id);
  product.in_channels = g.k;
  product.out_channels = g.n;
  product.y_image_rows = g.m;
  product.matrices = element_count(g.b_batch);
  product.matrix_step = g.k * g.n;
  product.out_step = b_is_transposed ? g.k : 1;
  product.in_step = b_is_transposed ? 1 : g.n;
  // With one right operand, the left ones are one tall matrix.
  const Index rows = product.matrices == 1 ? element_count(g.batch) * g.m : g.m;
  product.axes[2] = {{.input = rows, .output = rows}, /*y_step=*/1};
  if (product.matrices == 1) return product;
  const Ints a_strides = broadcast_strides(g.a_batch, g.batch);
  const Ints b_strides = broadcast_strides(g.b_batch, g.batch);
  Ints at = Ints::filled(g.batch.size(), 0);
  do {
    product.pairs.push_back({dot(at, a_strides), dot(at, b_strides)});
  } while (next_position(at, g.batch));
  product.images = std::ssize(product.pairs);
  return product;
}

void lower(const Context& context, NodeId id) {
  const Op& op = context.node(id).op;
  const MatMul matmul = op.is<MatMul>() ? *op.as<MatMul>() : MatMul{};
  const Operands operands = context.operands(id);
  const MatMulGeometry g = matmul.geometry(operands);
  ProductForm form{.clamp = matmul.clamp, .y_has_columns = operands.rank(1) > 1};
  if (matmul.transpose_a && operands.rank(0) > 1) {
    form.arrange_x.emplace(Shape{element_count(g.a_batch), g.m, g.k}, Ints{g.m * g.k, 1, g.m}, Ints{g.m * g.k, g.k, 1},
                           width_of(operands.dtype(0)));
  }
  Product product = product_of(context, id, g, matmul.transpose_b && form.y_has_columns);
  if (form.y_has_columns && !form.arrange_x && lower_if_dense(context, product, form.clamp)) return;
  lower_products(context, {std::move(product)}, form);
}

}  // namespace

std::vector<OpLowering> matmul_lowerings() {
  return {{&kKindOf<MatMul>, decline_product, lower}, {&kKindOf<IntegerMatMul>, decline_integer_product, lower}};
}

}  // namespace ulna::cpu
