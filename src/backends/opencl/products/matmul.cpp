#include "graph/ops/matmul.hpp"

#include "backends/opencl/families.hpp"
#include "backends/opencl/products/declines.hpp"
#include "backends/opencl/products/product.hpp"
#include "graph/ops/quantize.hpp"

namespace ulna::opencl {
namespace {

/// For each matrix of y, the numbers of its two operands.
std::vector<std::int32_t> pairs_of(const MatMulGeometry& g) {
  const std::array strides = {broadcast_strides(g.a_batch, g.batch), broadcast_strides(g.b_batch, g.batch)};
  std::vector<std::int32_t> pairs;
  Ints at = Ints::filled(g.batch.size(), 0);
  do {
    for (const Ints& side : strides) pairs.push_back(narrow_index(dot(at, side)));
  } while (next_position(at, g.batch));
  return pairs;
}

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const MatMul op = node.op.is<MatMul>() ? *node.op.as<MatMul>() : MatMul{};
  const Operands operands = context.operands(id);
  const MatMulGeometry g = op.geometry(operands);
  const Index batch = element_count(g.batch);
  Product product = start_product(context, id);
  Panels& panels = product.panels;
  panels.matrices = element_count(g.b_batch);
  panels.columns = g.n;
  panels.channels = g.k;
  // The corrections of bytes go by product, not by matrix.
  if (panels.factors == Factors::Bytes && panels.matrices > 1) panels.factors = Factors::Shorts;

  // With one matrix of weights, the whole batch is one product.
  product.count = panels.matrices > 1 ? batch : 1;
  product.images = batch / product.count;
  if (op.transpose_a && operands.rank(0) > 1) {
    product.x = context.dense(node.inputs[0]);
    product.is_planar = true;
    product.axes = {ProductAxis{{.input = g.m, .output = g.m}}};
  } else {
    product.images *= g.m;
  }
  if (product.count > 1 && (panels.matrices != batch || element_count(g.a_batch) != batch))
    product.inputs.emplace_back("pairs", context.table(pairs_of(g)));
  if (operands.rank(1) == 1) product.flat_length = g.m;

  const bool is_transposed = op.transpose_b || operands.rank(1) == 1;
  const WeightSteps steps = {
      .matrix = g.k * g.n, .column = is_transposed ? g.k : 1, .channel = is_transposed ? 1 : g.n};
  add_product(context, id, std::move(product), steps, ProductEnd(context, id, g.n, op.clamp));
}

}  // namespace

std::vector<OpLowering> matmul_lowerings() {
  return {{&kKindOf<MatMul>, decline_product, lower}, {&kKindOf<IntegerMatMul>, decline_product, lower}};
}

}  // namespace ulna::opencl
