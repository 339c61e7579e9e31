#include "graph/ops/matmul.hpp"

#include "backends/reference/families.hpp"
#include "backends/reference/loops.hpp"
#include "backends/reference/product.hpp"

namespace ulna::reference {
namespace {

/// Reads b one stored row at a time, since it may be most of a model's weights.
template <class Sum>
void multiply(const MatMul& op, const Call& call) {
  const MatMulGeometry g = op.geometry(call);
  const std::vector<Sum> all_a = all_factors<Sum>(call, 0);
  std::vector<Sum> all_y(call.output().size());
  const Ints a_strides = broadcast_strides(g.a_batch, g.batch);
  const Ints b_strides = broadcast_strides(g.b_batch, g.batch);
  const Index m_stride = op.transpose_a ? 1 : g.k;
  const Index k_stride = op.transpose_a ? g.m : 1;
  const bool rows_run_along_k = op.transpose_b || g.n == 1;
  std::vector<Sum> row(rows_run_along_k ? g.k : g.n);
  for_each_position(g.batch, [&](const Ints& at, Index matrix) {
    const Sum* a = all_a.data() + dot(at, a_strides) * g.m * g.k;
    const Index b_start = dot(at, b_strides) * g.k * g.n;
    for (Index r = 0; r < (rows_run_along_k ? g.n : g.k); ++r) {
      check_time();
      read_factors(call, 1, b_start + r * std::ssize(row), row);
      for (Index m = 0; m < g.m; ++m) {
        Sum* y = &all_y[(matrix * g.m + m) * g.n];
        if (rows_run_along_k) {
          Sum sum = 0;
          for (Index k = 0; k < g.k; ++k) sum += a[m * m_stride + k * k_stride] * row[k];
          y[r] = sum;
        } else {
          const Sum value = a[m * m_stride + r * k_stride];
          for (Index n = 0; n < g.n; ++n) y[n] += value * row[n];
        }
      }
    }
  });
  finish_product(call, {.channels = g.n, .clamp = op.clamp, .is_matrix_product = true}, all_y);
}

void matmul(const MatMul& op, const Call& call) {
  (multiplies_plain_integers(call) ? multiply<WrappingSum> : multiply<double>)(op, call);
}

}  // namespace

std::vector<Kernel> matmul_kernels() { return {kernel<MatMul, matmul>()}; }

}  // namespace ulna::reference
