// The operators of classical pipelines that turn numbers into features.
#include "formats/onnx/operators.hpp"
#include "graph/ops/indexing.hpp"

namespace ulna::onnx {
namespace {

constexpr std::string_view kClassical = "ai.onnx.ml";

Outputs binarizer(NodeReader& node) {
  return cast(less(node.real("threshold", 0), cast(node[0], DType::Float64)), node[0].dtype());
}

Outputs array_feature_extractor(NodeReader& node) {
  return gather(node[0].has_rank(1) ? unsqueeze(node[0], {0}) : node[0], from_start(as_vector(node[1])), -1);
}

/// How often each row of `grams` [G, length] occurs along the last axis of `tokens`, with its tokens `gap` apart.
Expr count_grams(Expr tokens, Expr grams, Index length, Index gap) {
  Expr matches;
  for (Index i = 0; i < length; ++i) {
    const Index after = (length - 1 - i) * gap;
    const Expr column = unsqueeze(slice(tokens, -1, i * gap, after > 0 ? -after : kToEnd), {-1});
    const Expr same = equal(column, gather(grams, grams.integer(i), 1));
    matches = matches ? binary(Binary::Kind::And, matches, same) : same;
  }
  return reduce(Reduce::Kind::Sum, cast(matches, DType::Float32), {-2}, false);
}

Outputs tf_idf_vectorizer(NodeReader& node) {
  constexpr Index kLongest = 16;
  const Expr tokens = cast(node[0], DType::Int64);
  const std::vector<Index> pool = node.integers("pool_int64s");
  const std::vector<Index> columns = node.integers("ngram_indexes");
  const Index skips = node.integer("max_skip_count");
  std::vector<Index> starts = node.integers("ngram_counts");
  if (std::ssize(starts) > kLongest || skips > kLongest) {
    unsupported("n-grams or skips of more than {} tokens are not supported. Count them outside the model", kLongest);
  }
  starts.push_back(std::ssize(pool));
  require(
      std::ranges::is_sorted(starts) && starts[0] >= 0 && !columns.empty() && std::ranges::max(columns) < kMaxElements,
      "its lists of n-grams do not fit together");

  // The pool has the n-grams of one token, then those of two, and so on.
  Exprs counts;
  for (Index length = 1; length < std::ssize(starts); ++length) {
    const Expr grams = reshape(slice(node.ints(pool), 0, starts[length - 1], starts[length]), {-1, length});
    Expr count = expand(node.scalar(DType::Float32, 0), {shape_of(tokens, 0, -1), size_along(grams, 0)});
    const bool is_counted = length >= node.integer("min_gram_length") && length <= node.integer("max_gram_length");
    for (Index skip = 0; is_counted && skip <= (length > 1 ? skips : 0); ++skip) {
      count = count + count_grams(tokens, grams, length, skip + 1);
    }
    counts.push_back(count);
  }
  Expr all = concat(counts, -1);
  const auto [saturates, weighs] = node.choice<std::pair<bool, bool>>(
      "mode", {{"TF", {false, false}}, {"IDF", {true, true}}, {"TFIDF", {false, true}}});
  if (saturates) all = minimum(all, 1);
  const std::vector<float> weights = node.reals("weights");
  // The weights follow the pool, not the output's columns.
  if (weighs && !weights.empty()) all = all * node.floats(weights);
  const Expr zeros = expand(all.like(0), {shape_of(all, 0, -1), std::ranges::max(columns) + 1});
  return emit(ScatterElements{-1, Combine::Add}, {zeros, expand(node.ints(columns), {shape_of(all)}), all});
}

}  // namespace

Operators feature_operators() {
  return {
      {"TfIdfVectorizer", {1, 1}, tf_idf_vectorizer},
      {"ArrayFeatureExtractor", {2, 2}, array_feature_extractor, Precision::AsGiven, kClassical},
      {"Binarizer", {1, 1}, binarizer, Precision::AsGiven, kClassical},
  };
}

}  // namespace ulna::onnx
