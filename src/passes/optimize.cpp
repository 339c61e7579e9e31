#include "passes/optimize.hpp"

#include "passes/rules.hpp"

namespace ulna {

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
  // Quantised constants become floats only once no QDQ pattern can want them, and the last two rules need the
  // layout to have settled.
  list.insert(list.begin(), {keep_weights_quantized, fold_dequantized_constants});
  list.insert(list.end(), {fuse_gated_activation, hoist_stride});
  Rewriter(graph).run(list);
}

}  // namespace ulna
