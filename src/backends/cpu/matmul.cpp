#include "graph/ops/matmul.hpp"

#include "backends/cpu/gemm.hpp"
#include "core/strided_copy.hpp"

namespace ulna::cpu {
namespace {

Product product_of(NodeId id, const MatMulGeometry& g, bool b_is_transposed) {
  Product product{.node = id,
                  .in_channels = g.k,
                  .out_channels = g.n,
                  .y_image_rows = g.m,
                  .matrices = element_count(g.b_batch),
                  .matrix_step = g.k * g.n,
                  .out_step = b_is_transposed ? g.k : 1,
                  .in_step = b_is_transposed ? 1 : g.n};
  // With one right operand, the left ones are one tall matrix.
  const Index rows = product.matrices == 1 ? element_count(g.batch) * g.m : g.m;
  product.axes[2] = {.input = rows, .output = rows, .y_step = 1};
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
  const MatMul& matmul = *context.node(id).op.as<MatMul>();
  const Operands operands = context.operands(id);
  const MatMulGeometry g = matmul.geometry(operands);
  // Against a vector, the output's last axis is not the product's columns.
  const bool has_columns = operands.rank(1) > 1;
  const bool transposes_a = matmul.transpose_a && operands.rank(0) > 1;
  ProductEnd end(context, id, matmul.clamp, has_columns, has_columns);
  Step step = end.start_step("gemm");
  const ValueId a = end.x;
  step.reads.back().strided = !transposes_a;
  step.writes[0].strided = has_columns;
  Product product = product_of(id, g, matmul.transpose_b && has_columns);
  product.y_is_dense = !has_columns;
  Gemm gemm(context, std::move(product), std::move(end));
  gemm.describe(step);
  if (transposes_a) {
    const Index copy_at = round_up(step.shared_scratch, kAlignment);
    step.shared_scratch = copy_at + operands.type(0).byte_size();
    const StridedCopy copy({element_count(g.a_batch), g.m, g.k}, {g.m * g.k, 1, g.m}, {g.m * g.k, g.k, 1},
                           width_of(operands.dtype(0)));
    step.kernel = make_kernel([=, gemm = std::move(gemm), k = g.k](const Frame& frame) {
      copy.run(frame.read(a), frame.shared_scratch() + copy_at, frame.team());
      gemm.run(frame, frame.shared_scratch() + copy_at, k);
    });
  } else {
    step.kernel = make_kernel(std::move(gemm));
  }
  context.lowering.add(std::move(step));
}

}  // namespace

std::vector<OpLowering> matmul_lowerings() { return {{&kKindOf<MatMul>, decline_product, lower}}; }

}  // namespace ulna::cpu
