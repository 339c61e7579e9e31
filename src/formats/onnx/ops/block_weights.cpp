// Operators on packed weights of a few bits, which have a scale for each block.
#include "formats/onnx/operators.hpp"
#include "formats/onnx/ops/quantization.hpp"
#include "graph/ops/matmul.hpp"

namespace ulna::onnx {
namespace {

int read_bits(NodeReader& node) {
  const Index bits = node.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) {
    unsupported("weights of {} bits are not supported. Quantise them to 2, 4 or 8", bits);
  }
  return static_cast<int>(bits);
}

/// Widens a constant of packed numbers to bytes of that shape. Each row of the last axis starts in a new byte, and may
/// have padding after it.
Tensor unpacked(Expr packed, int bits, const Shape& shape) {
  const Tensor bytes = packed.constant();
  if (!bytes) unsupported("its packed weights are not constant. Export them as initializers");
  const Index rows = element_count(shape, 0, shape.size() - 1);
  require(bytes.dtype() == DType::UInt8 && element_count(shape) > 0 && bytes.size() % rows == 0 &&
              bytes.size() / rows * 8 >= shape.back() * bits,
          "{} cannot hold {} numbers of {} bits", packed.type(), shape, bits);
  const Index stride = bytes.size() / rows * 8 / bits;
  const Tensor padded =
      bits == 8 ? bytes : widen(bits == 4 ? DataType::UInt4 : DataType::UInt2, {rows, stride}, bytes.data());
  if (stride == shape.back()) return padded.reshaped(shape.to_vector());
  Tensor tight = uninitialized_tensor(DType::UInt8, shape);
  for (Index row = 0; row < rows; ++row) {
    std::ranges::copy(padded.values<std::uint8_t>().subspan(row * stride, shape.back()),
                      &tight.values<std::uint8_t>()[row * shape.back()]);
  }
  return tight;
}

/// Without packed zero points, the middle of the range stands for 0.
Expr unpacked_zero_points(const NodeReader& node, Expr packed, int bits, const Shape& shape) {
  if (packed) return node.constant(unpacked(packed, bits, shape));
  Tensor middles = uninitialized_tensor(DType::UInt8, shape);
  std::ranges::fill(middles.values<std::uint8_t>(), 1 << (bits - 1));
  return node.constant(middles);
}

Expr constant_reshaped(const NodeReader& node, Expr x, const Shape& shape) {
  if (!x.constant()) unsupported("its scales or zero points are not constant. Export them as initializers");
  return node.constant(x.constant().reshaped(shape.to_vector()));
}

Outputs matmul_n_bits(NodeReader& node) {
  node.ignore({"accuracy_level"});  // It allows less precision, and never asks for it.
  node.refuse_input(4, "g_idx");
  if (node.flag("weight_prepacked")) unsupported("its weights are packed for another runtime. Export them as they are");
  const int bits = read_bits(node);
  const Index block = node.integer("block_size");
  const Shape shape = {node.integer("N"), node.integer("K")};
  require(block >= 1 && shape[0] >= 1 && shape[1] >= 1, "there cannot be weights {} in blocks of {}", shape, block);
  const Shape blocks = {shape[0], ceil_div(shape[1], block)};
  Expr weights = node.constant(unpacked(node[1], bits, shape));
  Scaling scaling = {constant_reshaped(node, node[2], blocks), {}, {1, block}, bits == 8 ? 0 : bits};
  if (node[3] && is_float(node[3].dtype())) {
    scaling.zero_point = constant_reshaped(node, node[3], blocks);
    weights = cast(weights, node[3].dtype());
  } else {
    scaling.zero_point = unpacked_zero_points(node, node[3], bits, blocks);
  }
  const Expr typed = with_scaling(weights, scaling);
  return emit(MatMul{.transpose_b = true}, {node[0], typed ? typed : dequantized(weights, scaling), node[5]});
}

/// Gathers the integers and their scales, so that only the rows that are asked for are dequantised.
Outputs gather_block_quantized(NodeReader& node) {
  Expr table = node[0];
  const int rank = table.rank();
  const int axis = normalize_axis(node.integer("gather_axis", 0), rank);
  const int scale_axis = normalize_axis(node.integer("quantize_axis", 1), rank);
  const int bits = read_bits(node);
  Scaling scaling = {node[2], node[3], {scale_axis, node.integer("block_size", 128)}};
  if (node.data_type(0) == DataType::UInt8) {
    if (!table.constant() || !node[2].constant()) unsupported("its table is not constant. Export it as an initializer");
    Shape shape = table.type().shape;
    shape.back() *= 8 / bits;
    require(node[2].has_rank(rank), "the scales {} do not fit the table {}", node[2].type(), shape);
    table = node.constant(unpacked(table, bits, shape));
    scaling.zero_point = unpacked_zero_points(node, node[3], bits, node[2].type().shape);
  }
  if (axis == scale_axis) return gather(dequantized(table, scaling), node[1], axis);
  scaling.scale = gather(scaling.scale, node[1], axis);
  if (scaling.zero_point) scaling.zero_point = gather(scaling.zero_point, node[1], axis);
  if (scale_axis > axis) scaling.layout.axis -= rank;
  return dequantized(gather(table, node[1], axis), scaling);
}

}  // namespace

Operators block_weight_operators() {
  return {
      {"GatherBlockQuantized", {3, 4}, gather_block_quantized, Precision::AsGiven, kMicrosoft},
      {"MatMulNBits", {3, 6}, matmul_n_bits, Precision::AsGiven, kMicrosoft},
  };
}

}  // namespace ulna::onnx
