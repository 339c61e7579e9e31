#include "graph/ops/attention.hpp"

#include <cmath>
#include <numeric>

#include "backends/reference/families.hpp"
#include "backends/reference/loops.hpp"

namespace ulna::reference {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();

void softmax_with_sink(std::vector<double>& scores, double sink) {
  double largest = sink;
  for (const double score : scores) largest = std::max(largest, score);
  if (largest == kNever) largest = 0;
  double total = std::exp(sink - largest);
  for (double& score : scores) total += score = std::exp(score - largest);
  for (double& score : scores) score = total == 0 ? 0 : score / total;
}

void attention(const Attention& op, const Call& call) {
  const HeadsGeometry q = op.geometry(call.shape(0), op.query_layout);
  const HeadsGeometry k = op.geometry(call.shape(1), op.key_layout);
  const HeadsGeometry v = op.geometry(call.shape(2), op.key_layout);
  const HeadsGeometry y = op.geometry(call.output().shape, op.query_layout);
  const std::vector<double> queries = call.reals(0);
  const std::vector<double> keys = call.reals(1);
  const std::vector<double> values = call.reals(2);
  const std::vector<double> bias = call.has(op.kBias) ? call.reals(op.kBias) : std::vector{0.0};
  const Ints bias_strides =
      broadcast_strides(call.has(op.kBias) ? call.shape(op.kBias) : Shape{}, {q.batch, q.heads, q.length, k.length});
  const std::vector<Index> starts = call.has(op.kStart) ? call.all_ints(op.kStart) : std::vector<Index>{0};
  const std::vector<double> sinks = call.has(op.kSinks) ? call.reals(op.kSinks) : std::vector(q.heads, kNever);
  const double scale = op.scale ? *op.scale : 1 / std::sqrt(static_cast<double>(q.depth));

  std::vector<double> result(call.output().size());
  for_each_position({q.batch, q.heads, q.length}, [&](const Ints& at, Index /*offset*/) {
    check_time();
    const Index shared_head = at[1] / (q.heads / k.heads);
    const Index start = std::clamp(starts[starts.size() == 1 ? 0 : at[0]], -kMaxElements, kMaxElements);
    const auto [first, last] = op.visible(start + at[2], k.length);
    const double* query = queries.data() + q.row(at[0], at[1], at[2]);
    std::vector<double> scores;
    for (Index t = first; t < last; ++t) {
      double score =
          scale * std::inner_product(query, query + q.depth, keys.data() + k.row(at[0], shared_head, t), 0.0);
      if (op.softcap > 0) score = op.softcap * std::tanh(score / op.softcap);
      score += bias[dot(at, bias_strides) + t * bias_strides[3]];
      // A mask such as -3e38 must swallow the score, as it does in float32.
      scores.push_back(call.dtype(0) == DType::Float64 ? score : static_cast<float>(score));
    }
    softmax_with_sink(scores, sinks[at[1]]);
    for (Index t = first; t < last; ++t) {
      for (Index d = 0; d < v.depth; ++d) {
        result[y.row(at[0], at[1], at[2]) + d] += scores[t - first] * values[v.row(at[0], shared_head, t) + d];
      }
    }
  });
  call.set_reals(result);
}

}  // namespace

std::vector<Kernel> attention_kernels() { return {kernel<Attention, attention>()}; }

}  // namespace ulna::reference
