#include "graph/ops/selection.hpp"

#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <queue>

#include "backends/reference/families.hpp"
#include "backends/reference/loops.hpp"
#include "core/budget.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::reference {
namespace {

/// Integers that are ordered as input 0's elements are, with NaN above all and both zeros equal.
std::vector<Index> sort_keys(const Call& call) {
  constexpr Index kHighest = std::numeric_limits<Index>::max();
  std::vector<Index> keys = call.all_ints(0);
  for (Index i = 0; i < std::ssize(keys); ++i) {
    if (call.dtype(0) == DType::UInt64) keys[i] ^= ~kHighest;
    if (!is_float(call.dtype(0))) continue;
    const double value = load_real(call.dtype(0), call.data(0), i);
    const auto magnitude = std::bit_cast<Index>(std::abs(value));
    keys[i] = std::isnan(value) ? kHighest : value < 0 ? -magnitude : magnitude;
  }
  return keys;
}

void top_k(const TopK& op, const Call& call) {
  const std::vector<Index> keys = sort_keys(call);
  const AxisSplit x = split_at(call.shape(0), op.axis);
  const Index k = split_at(call.output().shape, op.axis).length;
  std::vector<Index> order(x.length);
  for (Index line = 0; line < x.outer * x.inner; ++line) {
    const auto offset = [&](Index length, Index i) { return (line / x.inner * length + i) * x.inner + line % x.inner; };
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + k, order.end(), [&](Index a, Index b) {
      const Index key_a = keys[offset(x.length, a)];
      const Index key_b = keys[offset(x.length, b)];
      return key_a == key_b ? a < b : (key_a > key_b) == op.largest;
    });
    for (Index i = 0; i < k; ++i) {
      copy_element(call, 0, offset(x.length, order[i]), offset(k, i));
      store_int(DType::Int64, call.output_data(1), offset(k, i), order[i]);
    }
  }
}

void unique(const Unique& op, const Call& call) {
  const std::vector<Index> keys = sort_keys(call);
  const auto [outer, length, inner] = split_at(call.shape(0), op.axis);
  std::map<std::vector<Index>, std::vector<Index>> places_by_slice;
  for (Index i = 0; i < length; ++i) {
    std::vector<Index> slice(outer * inner);
    for (Index j = 0; j < outer * inner; ++j) slice[j] = keys[(j / inner * length + i) * inner + j % inner];
    places_by_slice[std::move(slice)].push_back(i);
  }
  std::vector<std::vector<Index>> groups;
  for (auto& [slice, places] : places_by_slice) groups.push_back(std::move(places));
  if (!op.sorted) std::sort(groups.begin(), groups.end());

  const Index count = std::ssize(groups);
  std::vector<Index> first(length);
  std::vector<Index> inverse(length);
  std::vector<Index> occurrences(length);
  for (Index g = 0; g < count; ++g) {
    first[g] = groups[g].front();
    occurrences[g] = std::ssize(groups[g]);
    for (const Index place : groups[g]) inverse[place] = g;
  }
  call.set_ints(first, Unique::kFirst);
  call.set_ints(inverse, Unique::kInverse);
  call.set_ints(occurrences, Unique::kOccurrences);
  call.set_ints({&count, 1}, Unique::kCount);
}

/// In float32, so that an overlap at the limit falls as in the formats' own runtimes.
struct Box {
  std::array<float, 2> low;
  std::array<float, 2> high;

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
  float overlap(const Box& other) const {
    float shared = 1;
    for (int d = 0; d < 2; ++d) {
      shared *= std::max(0.0F, std::min(high[d], other.high[d]) - std::max(low[d], other.low[d]));
    }
    return shared > 0 ? shared / (area() + other.area() - shared) : 0;
  }
};

std::vector<Box> boxes_of(const NonMaxSuppression& op, const Call& call) {
  const std::vector<double> numbers = call.reals(0);
  std::vector<Box> boxes(numbers.size() / 4);
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    for (int d = 0; d < 2; ++d) {
      const auto a = static_cast<float>(numbers[4 * i + d]);
      const auto b = static_cast<float>(numbers[4 * i + 2 + d]);
      boxes[i].low[d] = op.centred ? a - b / 2 : std::min(a, b);
      boxes[i].high[d] = op.centred ? a + b / 2 : std::max(a, b);
    }
  }
  return boxes;
}

struct Candidate {
  float score = 0;
  Index box = 0;
  /// How many of the kept boxes have already lowered its score.
  Index compared = 0;

  bool operator<(const Candidate& other) const { return score != other.score ? score < other.score : box > other.box; }
};

struct SuppressionRules {
  Index most;
  float overlap;
  float score;
  float sigma;
  bool limit_suppresses;
};

std::vector<Candidate> suppress(const SuppressionRules& rules, const Box* boxes, std::span<const double> scores) {
  std::priority_queue<Candidate> waiting;
  for (Index i = 0; i < std::ssize(scores); ++i) {
    if (scores[i] > rules.score) waiting.push({static_cast<float>(scores[i]), i});
  }
  std::vector<Candidate> kept;
  while (!waiting.empty() && std::ssize(kept) < rules.most) {
    check_time();
    Candidate next = waiting.top();
    waiting.pop();
    const float before = next.score;
    bool suppressed = false;
    for (; !suppressed && next.compared < std::ssize(kept); ++next.compared) {
      const float overlap = boxes[next.box].overlap(boxes[kept[next.compared].box]);
      if (rules.sigma > 0) next.score *= std::exp(-0.5F / rules.sigma * overlap * overlap);
      suppressed = overlap > rules.overlap || (rules.limit_suppresses && overlap == rules.overlap);
    }
    if (suppressed || !(next.score > rules.score)) continue;
    if (next.score == before) {
      kept.push_back(next);
    } else {
      waiting.push(next);
    }
  }
  return kept;
}

void non_max_suppression(const NonMaxSuppression& op, const Call& call) {
  const auto scalar = [&](int input, float otherwise) {
    return call.has(input) ? static_cast<float>(call.reals(input)[0]) : otherwise;
  };
  const SuppressionRules rules = {.most = call.all_ints(op.kMost)[0],
                                  .overlap = scalar(op.kOverlap, 0),
                                  .score = scalar(op.kScore, -std::numeric_limits<float>::infinity()),
                                  .sigma = scalar(op.kSigma, 0),
                                  .limit_suppresses = call.arithmetic() == Arithmetic::Tflite};
  const std::vector<Box> boxes = boxes_of(op, call);
  const std::vector<double> scores = call.reals(1);
  const Index classes = call.shape(1)[1];
  const Index size = call.shape(1)[2];
  std::vector<Index> rows;
  std::vector<double> kept_scores;
  for (Index line = 0; line * size < std::ssize(scores); ++line) {
    const Index batch = line / classes;
    for (const Candidate& kept : suppress(rules, &boxes[batch * size], std::span(scores).subspan(line * size, size))) {
      rows.insert(rows.end(), {batch, line % classes, kept.box});
      kept_scores.push_back(kept.score);
    }
  }
  const Index count = std::ssize(kept_scores);
  rows.resize(call.output().size());
  kept_scores.resize(call.output().shape[0]);
  call.set_ints(rows);
  call.set_ints({&count, 1}, 1);
  if (call.output_count() > 2) call.set_reals(kept_scores, 2);
}

}  // namespace

std::vector<Kernel> selection_kernels() {
  return {kernel<TopK, top_k>(), kernel<Unique, unique>(), kernel<NonMaxSuppression, non_max_suppression>()};
}

}  // namespace ulna::reference
