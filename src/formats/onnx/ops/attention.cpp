// ONNX's own attentions and rotary embedding.
#include "formats/onnx/ops/attention.hpp"

#include "formats/onnx/body.hpp"
#include "formats/onnx/operators.hpp"

namespace ulna::onnx {
namespace {

using U = Unary::Kind;

constexpr double kNever = -std::numeric_limits<double>::infinity();

/// Repeats each head of x [B, heads, T, D], to as many as q has.
Expr repeat_heads(Expr x, Expr q) {
  const Expr repeated = expand(unsqueeze(x, {2}), {size_along(q, 1) / size_along(x, 1), 1, 1});
  return reshape(repeated, {size_along(x, 0), size_along(q, 1), shape_of(x, 2)});
}

Expr times_scale(Expr x, Expr q, std::optional<float> scale) {
  return scale ? scaled(x, *scale) : x * unary(U::Rsqrt, cast(size_along(q, -1), x.dtype()));
}

}  // namespace

std::optional<float> read_scale(NodeReader& node) {
  const float scale = node.real("scale", 0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

Expr split_heads(Expr x, Index heads) { return regroup(x, {0, 0, heads, -1}); }

Expr merge_heads(Expr x) { return regroup(x, {0, 0, -1}); }

Expr attention_scores(Expr q, Expr k, std::optional<float> scale) {
  return times_scale(matmul(q, transpose(repeat_heads(k, q), {0, 1, 3, 2})), q, scale);
}

Expr rotate(Expr x, Expr cosines, Expr sines, bool interleaved) {
  const Expr c = unsqueeze(cosines, {2});
  const Expr s = unsqueeze(sines, {2});
  const Expr half = size_along(cosines, -1);
  const Expr whole = half * 2;
  const Expr a = interleaved ? slice(x, 3, 0, whole, 2) : slice(x, 3, 0, half);
  const Expr b = interleaved ? slice(x, 3, 1, whole, 2) : slice(x, 3, half, whole);
  Exprs parts = {a * c - b * s, a * s + b * c};
  if (interleaved) parts = {regroup(concat({unsqueeze(parts[0], {4}), unsqueeze(parts[1], {4})}, 4), {0, 0, 0, -1})};
  parts.push_back(slice(x, 3, whole, kToEnd));
  return concat(parts, 3);
}

namespace {

/// The mask, and the lengths of padded keys, as one term to add to the scores.
Expr attention_bias(const NodeReader& node, Expr keys) {
  const Expr never = node[0].like(kNever);
  Expr bias = node[3];
  if (bias) {
    bias = bias.dtype() == DType::Bool ? select(bias, 0, never) : cast(bias, never.dtype());
    // Opset 24 hides the keys past the end of a short mask, where opset 23 broadcasts one of size 1.
    if (node.opset() >= 24) {
      bias = emit(Pad{}, {bias, join(bias, {0, keys - size_along(bias, -1)}), never, bias.ints({-1})});
    }
  }
  if (!node[6]) return bias;
  const Expr lengths = reshape(checked_below(node[6], keys + 1), {-1, 1, 1, 1});
  return plus_optional(select(less(count_up(keys), lengths), 0, never), bias);
}

/// Where among the keys the first query stands: after the past, or so that the last one meets the last unpadded key.
Expr first_query_position(const NodeReader& node, Expr queries) {
  if (node[4]) return size_along(node[4], 2);
  return node[6] ? node[6] - queries : Expr();
}

/// The scores after as many steps as qk_matmul_output_mode says: the cap, the masks, the softmax.
Expr shown_scores(const Attention& op, Index steps, Expr q, Expr k, Expr bias, Expr start) {
  require(steps >= 0 && steps <= 3, "qk_matmul_output_mode is {}", steps);
  Expr scores = attention_scores(widened(q), widened(k), op.scale);
  if (steps >= 1 && op.softcap > 0) scores = unary(U::Tanh, scores / op.softcap) * op.softcap;
  if (steps >= 2) scores = plus_optional(scores, widened(bias));
  if (steps >= 2 && op.causal) {
    const Expr rows = unsqueeze(count_up(size_along(q, 2)), {1});
    const Expr positions = start ? rows + reshape(start, {-1, 1, 1, 1}) : rows;
    scores = select(less(positions, count_up(size_along(k, 2))), kNever, scores);
  }
  if (steps < 3) return cast(scores, q.dtype());
  const Expr sees_no_key = equal(reduce(Reduce::Kind::Max, scores, {-1}, true), kNever);
  return cast(select(sees_no_key, 0, emit(Softmax{}, {scores})), q.dtype());
}

Outputs attention(NodeReader& node) {
  node.ignore({"softmax_precision", "q_num_heads", "kv_num_heads"});
  const bool is_packed = node[0].type().ranked ? node[0].rank() == 3 : node.has("q_num_heads");
  const bool keeps_cache = node[4] || node.wants(1) || node.wants(2) || node.wants(3);
  const Index shown_steps = node.integer("qk_matmul_output_mode", 0);
  const auto layout = [](bool packed) {
    return packed ? Attention::Layout::PositionsFirst : Attention::Layout::HeadsFirst;
  };
  const Attention op = {.query_layout = layout(is_packed),
                        .key_layout = layout(is_packed && !keeps_cache),
                        .scale = node.optional_real("scale"),
                        .softcap = node.real("softcap", 0),
                        .causal = node.flag("is_causal")};
  const auto with_past = [&](Expr x, Expr past) {
    if (is_packed) x = split_heads(x, node.count("kv_num_heads"));
    if (is_packed && keeps_cache) x = swap_heads(x);
    return past ? concat({past, x}, 2) : x;
  };
  const Expr q = is_packed ? split_heads(node[0], node.count("q_num_heads")) : node[0];
  const Expr k = with_past(node[1], node[4]);
  const Expr v = with_past(node[2], node[5]);
  const Expr bias = attention_bias(node, size_along(k, op.key_layout == Attention::Layout::HeadsFirst ? 2 : 1));
  const Expr start = op.causal ? first_query_position(node, size_along(q, is_packed ? 1 : 2)) : Expr();
  const Expr y = emit(op, {q, k, cast(v, q.dtype()), bias, start});
  const Expr shown =
      node.wants(3) ? shown_scores(op, shown_steps, is_packed ? swap_heads(q) : q, k, bias, start) : Expr();
  return {is_packed ? merge_heads(y) : y, k, v, shown};
}

/// Sub-graphs may change the scores and the probabilities, in the softmax's type.
Outputs flex_attention(NodeReader& node) {
  const Expr q = widened(node[0]);
  const std::optional<float> scale = node.optional_real("scale");
  const DType precision = dtype_for(node.type("softmax_precision", data_type_for(q.dtype())));
  if (!node.has("score_mod") && !node.has("prob_mod"))
    return emit(Attention{.scale = scale}, {node[0], node[1], node[2]});
  const auto modified = [&](std::string_view name, Expr x) {
    if (!node.has(name)) return x;
    const Exprs results = inline_graph(node.scope(), node.graph(name), {x});
    require(results.size() == 1, "{} has {} outputs", name, results.size());
    return results[0];
  };
  const Expr scores = modified("score_mod", cast(attention_scores(q, widened(node[1]), scale), precision));
  const Expr probabilities = modified("prob_mod", emit(Softmax{}, {scores}));
  return cast(matmul(probabilities, cast(repeat_heads(node[2], q), precision)), node[0].dtype());
}

/// A loop over the positions, whose state [B, heads, key depth, value depth] sums the products of keys and values.
Outputs linear_attention(NodeReader& node) {
  node.ignore({"chunk_size"});
  const auto [decays, corrects] = node.choice<std::pair<bool, bool>>(
      "update_rule",
      {{"gated_delta", {true, true}}, {"linear", {false, false}}, {"gated", {true, false}}, {"delta", {false, true}}});
  require(decays == bool(node[4]) && corrects == bool(node[5]), "the inputs decay and beta do not fit the update rule");
  const Index heads = node.count("kv_num_heads");
  const Index group = node.count("q_num_heads") / heads;
  require(group * heads == node.count("q_num_heads"), "q_num_heads is no multiple of kv_num_heads");
  const Expr q = regroup(widened(node[0]), {0, 0, heads, group, -1});
  const Expr k = regroup(widened(node[1]), {0, 0, heads, 1, -1});
  const Expr v = regroup(widened(node[2]), {0, 0, heads, 1, -1});
  const Expr decay = decays ? unary(U::Exp, regroup(widened(node[4]), {0, 0, heads, -1, 1})) : Expr();
  const Expr rate = corrects ? unsqueeze(widened(node[5]), {3, 4}) : Expr();
  const Expr first =
      node[3] ? widened(node[3]) : expand(q.like(0), {size_along(q, 0), heads, size_along(k, 4), size_along(v, 4)});
  const Exprs results = emit_loop(node.scope(), size_along(q, 1), {}, {first}, [&](Body& body, const Exprs& given) {
    const auto now = [&](Expr x) { return gather(body.capture(x), given[0], 1); };
    const Expr key = now(k);
    const Expr kept = decay ? given[2] * now(decay) : given[2];
    const Expr value = rate ? now(rate) * (now(v) - matmul(key, kept)) : now(v);
    const Expr state = kept + regroup(key, {0, 0, -1, 1}) * value;
    return Exprs{given[1], state, matmul(now(q), state)};
  });
  const Expr y = times_scale(merge_heads(transpose(results[1], {1, 0, 2, 3, 4})), q, read_scale(node));
  return {cast(y, node[0].dtype()), cast(results[0], (node[3] ? node[3] : node[0]).dtype())};
}

Outputs rotary_embedding(NodeReader& node) {
  node.ignore({"num_heads"});
  const Expr x = node[0];
  const Index rotated = node.integer("rotary_embedding_dim", 0);
  const Expr positions = node[3] ? from_start(node[3]) : Expr();
  const auto angles = [&](Expr table) {
    const Expr rows = positions ? gather(table, positions, 0) : table;
    return rotated > 0 ? slice(rows, -1, 0, rotated / 2) : rows;
  };
  const Expr heads = x.rank() == 4 ? swap_heads(x) : split_heads(x, node.count("num_heads"));
  const Expr y = rotate(heads, angles(node[1]), angles(node[2]), node.flag("interleaved"));
  return x.rank() == 4 ? swap_heads(y) : merge_heads(y);
}

}  // namespace

Operators attention_operators() {
  return {
      {"Attention", {3, 7}, attention},
      {"LinearAttention", {3, 6}, linear_attention},
      {"RotaryEmbedding", {3, 4}, rotary_embedding, Precision::Float32},
      {"FlexAttention", {3, 3}, flex_attention, Precision::AsGiven, "ai.onnx.preview"},
  };
}

}  // namespace ulna::onnx
