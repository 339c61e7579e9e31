// Products of matrices.
#include "graph/ops/matmul.hpp"

#include <cmath>

#include "formats/onnx/operators.hpp"
#include "graph/ops/numeric.hpp"

namespace ulna::onnx {
namespace {

Outputs plain_matmul(NodeReader& node) { return matmul(node[0], node[1]); }

Outputs gemm(NodeReader& node) {
  node.ignore({"broadcast"});
  for (const Expr& matrix : {node[0], node[1]}) {
    require(!matrix.type().ranked || matrix.rank() == 2, "an operand is {}, but must be a matrix", matrix.type());
  }
  const MatMul op = {.transpose_a = node.flag("transA"), .transpose_b = node.flag("transB")};
  const float alpha = node.real("alpha", 1);
  const float beta = node.real("beta", 1);
  const DType dtype = node[0].dtype();
  if (!is_float(dtype) && (alpha != std::trunc(alpha) || beta != std::trunc(beta))) {
    const auto term = [](Expr x, float factor) { return x ? cast(x, DType::Float64) * factor : x; };
    return cast(plus_optional(term(emit(op, {node[0], node[1]}), alpha), term(node[2], beta)), dtype);
  }
  const Expr c = node[2] && beta != 0 ? scaled(node[2], beta) : Expr();
  const Tensor weights = node[1].constant();
  if (alpha == 1 && weights && c.constant() &&
      Shape(c.constant().shape()) == Shape{weights.shape()[op.column_axis(2)]}) {
    return emit(op, {node[0], node[1], c});
  }
  return plus_optional(scaled(emit(op, {node[0], node[1]}), alpha), c);
}

Outputs fused_matmul(NodeReader& node) {
  const auto operand = [&](int input, std::string_view attribute) {
    return node.flag(attribute) ? move_axis(node[input], 0, -2) : node[input];
  };
  const MatMul op = {.transpose_a = node.flag("transA"), .transpose_b = node.flag("transB")};
  return scaled(emit(op, {operand(0, "transBatchA"), operand(1, "transBatchB")}), node.real("alpha", 1));
}

Outputs determinant(NodeReader& node) { return emit(Determinant{}, {node[0]}); }

}  // namespace

Operators matmul_operators() {
  return {
      {"Det", {1, 1}, determinant},
      {"Gemm", {2, 3}, gemm},
      {"MatMul", {2, 2}, plain_matmul},
      {"FusedMatMul", {2, 2}, fused_matmul, Precision::AsGiven, kMicrosoft},
      {"TransposeMatMul", {2, 2}, fused_matmul, Precision::AsGiven, kMicrosoft},
  };
}

}  // namespace ulna::onnx
