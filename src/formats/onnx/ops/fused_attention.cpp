// The attentions that ONNX Runtime's transformer optimiser and model builder write.
#include "formats/onnx/operators.hpp"
#include "formats/onnx/ops/attention.hpp"
#include "formats/onnx/ops/quantization.hpp"
#include "graph/ops/indexing.hpp"

namespace ulna::onnx {
namespace {

using enum Attention::Layout;

/// A padding mask as a term to add to the scores. It is [B, T] or [B, S, T] with 0 for padding, or a vector of where
/// each sample's keys end, optionally followed by where they start. In a vector of 3 B + 2, what follows the ends is of
/// no use here.
Expr padding_bias(NodeReader& node, Expr mask, Expr q, Expr keys) {
  const Expr hidden = q.like(node.real("mask_filter_value", -10000));
  if (!mask) return {};
  if (mask.rank() == 2) return select(less(0, unsqueeze(mask, {1, 2})), 0, hidden);
  if (mask.rank() == 3) return select(less(0, unsqueeze(mask, {1})), 0, hidden);
  if (mask.rank() != 1) unsupported("a mask of rank {} is not supported. Export it with 3 axes at most", mask.rank());
  const Expr batch = size_along(q, 0);
  const Expr bounds = unsqueeze(cast(mask, DType::Int64), {1, 2, 3});
  const Expr ends = slice(bounds, 0, 0, batch);
  const Expr last_entries = slice(bounds, 0, size_along(mask, 0) - batch, kToEnd);
  const Expr starts = select(equal(size_along(mask, 0), batch * 2), last_entries, 0);
  const Expr positions = count_up(keys);
  return select(less(positions, starts), hidden, select(less(positions, ends), 0, hidden));
}

/// Queries [B, S, H, D] on keys and values in that layout. If it is causal, the last query sees the last key.
Expr attend(NodeReader& node, Expr q, Expr k, Expr v, Attention::Layout layout, Expr mask, Expr bias) {
  const Attention op = {PositionsFirst, layout, read_scale(node), 0, node.flag("unidirectional")};
  const Expr keys = size_along(k, layout == HeadsFirst ? 2 : 1);
  const Expr padding = padding_bias(node, mask, q, keys);
  const Expr terms = padding ? plus_optional(padding, bias) : bias;
  return merge_heads(emit(op, {q, k, v, terms, op.causal ? keys - size_along(q, 1) : Expr()}));
}

/// Self-attention on queries, keys and values that lie side by side. The past and the present are [2, B, H, T, D].
Outputs attend_to_projection(NodeReader& node, Expr projection, Expr mask, Expr past, Expr bias) {
  node.refuse_flag("do_rotary");
  node.refuse_flag("past_present_share_buffer");
  node.ignore({"rotary_embedding_dim"});
  const std::vector<Index> sizes = node.integers("qkv_hidden_sizes");
  Exprs qkv = emit_many(Split{-1}, {projection, sizes.empty() ? Expr() : node.ints(sizes)}, 3);
  for (Expr& part : qkv) part = split_heads(part, node.count("num_heads"));
  if (!past && !node.wants(1)) return attend(node, qkv[0], qkv[1], qkv[2], PositionsFirst, mask, bias);
  for (const int i : {1, 2}) {
    qkv[i] = swap_heads(qkv[i]);
    if (past) qkv[i] = concat({gather(past, past.integer(i - 1), 0), qkv[i]}, 2);
  }
  return {attend(node, qkv[0], qkv[1], qkv[2], HeadsFirst, mask, bias),
          node.wants(1) ? concat({unsqueeze(qkv[1], {0}), unsqueeze(qkv[2], {0})}, 0) : Expr()};
}

Outputs self_attention(NodeReader& node) {
  return attend_to_projection(node, plus_optional(matmul(node[0], node[1]), node[2]), node[3], node[4], node[5]);
}

Outputs quantized_attention(NodeReader& node) {
  const Expr product = scaled_product(node[0], {node[3], node[6]}, node[1], {node[4], node[7]});
  return attend_to_projection(node, cast(product, node[2].dtype()) + node[2], node[5], node[8], {});
}

Outputs multi_head_attention(NodeReader& node) {
  const Index heads = node.count("num_heads");
  // Keys and values of rank 4 are a finished cache, as cross-attention has. Their bias is in them.
  const bool is_cached = node[1] && node[1].has_rank(4);
  Exprs qkv = {node[0], node[1], node[2]};
  // Packed forms are [B, S, H, 3, D] in the query, or [B, T, H, 2, D] in the key.
  const int packed = !node[1] ? 0 : !node[2] ? 1 : 3;
  for (int i = packed; i < 3; ++i) qkv[i] = merge_heads(gather(node[packed], node[0].integer(i - packed), 3));
  const Expr width = size_along(qkv[0], 2);
  for (int i = 0; i < (is_cached ? 1 : 3); ++i) {
    if (node[3]) qkv[i] = qkv[i] + slice(node[3], 0, width * i, i < 2 ? Size(width * (i + 1)) : Size(kToEnd));
    qkv[i] = split_heads(qkv[i], heads);
  }
  if (!is_cached && !node[6] && !node.wants(1) && !node.wants(2)) {
    return attend(node, qkv[0], qkv[1], qkv[2], PositionsFirst, node[4], node[5]);
  }
  for (const int i : {1, 2}) {
    if (!is_cached) qkv[i] = swap_heads(qkv[i]);
    if (node[5 + i]) qkv[i] = concat({node[5 + i], qkv[i]}, 2);
  }
  return {attend(node, qkv[0], qkv[1], qkv[2], HeadsFirst, node[4], node[5]), qkv[1], qkv[2]};
}

/// A position for each of x's rows [B, S, ...], from one for each row or from that of the very first.
Expr row_positions(Expr given, Expr x) {
  const Expr steps = unsqueeze(count_up(size_along(x, 1)), {0});
  const Expr positions = cast(given, DType::Int64);
  return from_start(positions + (given.rank() < 2 ? steps : select(equal(size_along(given, 1), 1), steps, 0)));
}

/// Writes rows [B, S, H, D] into a cache [B, H, T, D], each sample from its own start on. The cache grows to `length`.
Expr written_to_cache(Expr cache, Expr rows, Expr starts, Expr length) {
  const Expr added = swap_heads(rows);
  if (!cache) return added;
  const Expr growth = maximum(length - size_along(cache, 2), 0);
  const Expr grown = emit(Pad{}, {cache, join(cache, {0, growth}), {}, cache.ints({2})});
  const Exprs axes = {count_up(size_along(added, 0)), count_up(size_along(added, 1)), count_up(size_along(added, 2))};
  const Expr places = lattice(axes) + reshape(starts, {-1, 1, 1, 1}) * cache.ints({0, 0, 1});
  return emit(ScatterND{}, {grown, places, added});
}

/// From each sample's last position, which comes before the last of the rows in a first prompt that is padded. With a
/// cache, it is the writing that fails on a position that is out of range.
Expr first_positions(Expr last, Expr rows, bool has_cache) {
  if (!has_cache) return maximum(checked_below(last, rows) + 1 - rows, 0);
  return select(less(last, 0), from_start(last), maximum(last + 1 - rows, 0));
}

Outputs group_query_attention(NodeReader& node) {
  node.refuse_flag("qk_output");
  node.refuse_flag("sliding_window_cache");
  // These belong to a quantised cache and to norms of q and k, whose inputs are refused.
  node.ignore(
      {"k_quant_type", "v_quant_type", "kv_cache_bit_width", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"});
  if (!node.flag("causal", true)) unsupported("it is not causal. Export it as MultiHeadAttention");
  const Index heads = node.count("num_heads");
  const Index shared = node.count("kv_num_heads");
  Exprs qkv =
      node[1]
          ? Exprs{split_heads(node[0], heads), split_heads(node[1], shared), split_heads(node[2], shared)}
          : emit_many(Split{2}, {split_heads(node[0], heads + 2 * shared), node.ints(Ints{heads, shared, shared})}, 3);
  const Expr starts = first_positions(as_vector(cast(node[5], DType::Int64)), size_along(node[0], 1), bool(node[3]));
  const bool interleaved = node.flag("rotary_interleaved");
  if (node.flag("do_rotary")) {
    const Expr positions = row_positions(node[9] ? node[9] : unsqueeze(starts, {1}), node[0]);
    for (const int i : {0, 1}) {
      qkv[i] = rotate(qkv[i], gather(node[7], positions, 0), gather(node[8], positions, 0), interleaved);
    }
  }
  const Expr length = reshape(cast(node[6], DType::Int64), {1});
  const Expr k = written_to_cache(node[3], qkv[1], starts, length);
  const Expr v = written_to_cache(node[4], qkv[2], starts, length);
  const Attention op = {.query_layout = PositionsFirst,
                        .scale = read_scale(node),
                        .softcap = node.real("softcap", 0),
                        .causal = true,
                        .window = std::max<Index>(0, node.integer("local_window_size", -1))};
  Expr bias = node[10];
  if (bias) bias = emit(Pad{}, {bias, join(bias, {0, size_along(k, 2) - size_along(bias, 3)}), {}, bias.ints({3})});
  const bool is_smooth = node.integer("smooth_softmax", 0) == 1;
  const Expr sinks = node[11] || !is_smooth ? node[11] : expand(k.like(0), {heads});
  return {merge_heads(emit(op, {qkv[0], k, v, bias, starts, sinks})), k, v};
}

Outputs rotary_embedding(NodeReader& node) {
  node.refuse_flag("is_packed_batching");
  if (node.real("scale", 1) != 1) unsupported("a scale is not supported. Export the model with it in the tables");
  const Expr x = node[0];
  const Index count = node.integer("num_heads", 0);
  const Index rotated = node.integer("rotary_embedding_dim", 0);
  // Without a number of heads, each is as wide as the tables rotate.
  const Expr heads = x.rank() == 4 ? swap_heads(x)
                     : count > 0   ? split_heads(x, count)
                                   : reshape(x, {shape_of(x, 0, 2), -1, size_along(node[2], 1) * 2});
  const Expr positions = row_positions(node[1], heads);
  const auto angles = [&](Expr table) {
    return gather(rotated > 0 ? slice(table, 1, 0, rotated / 2) : table, positions, 0);
  };
  const Expr y = rotate(heads, angles(node[2]), angles(node[3]), node.flag("interleaved"));
  return x.rank() == 4 ? swap_heads(y) : merge_heads(y);
}

}  // namespace

Operators fused_attention_operators() {
  return {
      {"Attention", {2, 6}, self_attention, Precision::AsGiven, kMicrosoft},
      {"GroupQueryAttention", {1, 12}, group_query_attention, Precision::AsGiven, kMicrosoft},
      {"MultiHeadAttention", {1, 8}, multi_head_attention, Precision::AsGiven, kMicrosoft},
      {"QAttention", {5, 9}, quantized_attention, Precision::AsGiven, kMicrosoft},
      {"RotaryEmbedding", {4, 4}, rotary_embedding, Precision::Float32, kMicrosoft},
  };
}

}  // namespace ulna::onnx
