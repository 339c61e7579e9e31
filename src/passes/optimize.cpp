#include "passes/optimize.hpp"

#include <map>

#include "passes/rules.hpp"

namespace ulna {

namespace {

/// Exporters measure the same sizes again in every layer. Inference knows which results are equal, so the first of them
/// can serve for all, and far less is left to do for each new shape.
void share_shape_arithmetic(Graph& graph) {
  std::map<std::vector<Index>, ValueId> first;
  for (const Node& node : graph.nodes()) {
    if (node.outputs.size() != 1) continue;
    const Value& result = graph.value(node.outputs[0]);
    if (!result.contents || result.type.quant) continue;
    std::vector<Index> key = result.contents->to_vector();
    key.insert(key.end(), {result.type.rank(), static_cast<Index>(result.type.dtype)});
    const auto [found, is_new] = first.try_emplace(std::move(key), node.outputs[0]);
    if (!is_new) graph.replace_uses(node.outputs[0], found->second);
  }
  graph.sort();
}

}  // namespace

void optimize(Graph& graph) {
  using namespace rules;
  for (NodeId id = 0; id < graph.node_count(); ++id) graph.edit_bodies(id, [](Graph& body) { optimize(body); });

  std::vector<Rule> list = {
      fold_constants,
      fold_known_shapes,
      fold_reshape_target,
      drop_no_op,
      merge_views,
      widen_half_floats,
      simplify_scalar_operand,
      merge_converts,
      merge_transposes,
      fold_transpose_into_reader,
      sink_transpose,
      sink_transpose_through_view,
      fold_clamp,
      fold_channel_arithmetic,
      fold_pad,
      fold_qdq,
  };
  Rewriter(graph).run(list);
  share_shape_arithmetic(graph);
  // Quantised constants become floats only once no QDQ pattern can want them, and the last rules need the
  // layout to have settled.
  list.insert(list.begin(), {keep_weights_quantized, fold_dequantized_constants});
  list.insert(list.end(),
              {fuse_gated_activation, fuse_norm, hoist_stride, convolve_before_enlarging, gather_one_hot_rows});
  Rewriter(graph).run(list);
}

std::vector<Declined> declined_rewrites(Graph graph) {
  using namespace rules;
  return Rewriter(graph).explain(std::array{sink_transpose, fold_channel_arithmetic, fold_pad, fold_qdq});
}

}  // namespace ulna
