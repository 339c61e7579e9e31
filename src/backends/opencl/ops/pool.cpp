#include <bit>

#include "backends/opencl/families.hpp"
#include "backends/opencl/ops/sets.hpp"
#include "backends/opencl/window.hpp"
#include "backends/reference/tflite/steps.hpp"
#include "graph/ops/conv.hpp"

namespace ulna::opencl {
namespace {

bool fits_float(const Element& element) {
  return computes_as_float(element) || (!element.quant && width_of(element.dtype) == 1);
}

std::string decline(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  const Pool& op = *node.op.as<Pool>();
  if (op.kernel.size() > kMostWindowAxes) return fmt::format("it pools over {} axes at the most", kMostWindowAxes);
  if (std::string reason = decline_window(op.window, op.kernel); !reason.empty()) return reason;
  const auto takes = [&](ValueId id) {
    return fits_float(graph.type(id)) || computes_as_double(facts, graph.type(id));
  };
  const bool is_alike = fits_float(graph.type(node.inputs[0])) == fits_float(graph.type(node.outputs[0]));
  return takes(node.inputs[0]) && takes(node.outputs[0]) && is_alike ? "" : no_kernel_for_types(graph, node);
}

/// The fold, and the RESULT.
std::pair<Fold, std::string_view> recipe_of(const Node& node, const Element& x, const Element& y) {
  const Pool& op = *node.op.as<Pool>();
  const std::string_view real = fits_float(x) ? "float" : "double";
  if (op.kind == Pool::Kind::Max)
    return {{node.outputs.size() > 1 ? "BEST" : "EXTREME", real, "AS_NUMBER_ONLY"}, "TOTAL"};
  if (op.kind == Pool::Kind::Lp) {
    if (op.p == 2) return {{"SUM", real, "AS_SQUARE"}, "SQUARE_ROOT"};
    return {{"SUM", real, "AS_POWER", {std::bit_cast<std::int32_t>(op.p)}}, "ROOT"};
  }
  // TFLite averages the stored numbers.
  if (node.arithmetic == Arithmetic::Tflite && !op.count_padding && reference::tflite::is_activation(x) && x == y)
    return {{"WHOLE_SUM", "long", "AS_STORED"}, "ROUNDED_MEAN"};
  return {{"SUM", real}, op.count_padding ? "PADDED_MEAN" : "MEAN"};
}

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const TensorType& x = context.type(node.inputs[0]);
  const TensorType& y = context.type(node.outputs[0]);
  const bool has_positions = node.outputs.size() > 1;
  const Sets sets =
      Sets::of_windows(context.rows(node.inputs[0]), x.shape, node.op.as<Pool>()->geometry(context.operands(id)));
  const auto [fold, result] = recipe_of(node, x, y);
  // A follower could come after a reader of the positions.
  const Store store = has_positions ? Store(context.rows(node.outputs[0])) : Store(context, id);
  add_fold(context, "pool", has_positions ? std::vector{id} : store.nodes(), sets, fold, Pass::Reduces, "reduce",
           [&](Launch& launch) {
             add_result(launch, sets, store, y, result, fold);
             if (has_positions) launch.output("positions", context.dense(node.outputs[1]));
           });
}

}  // namespace

std::vector<OpLowering> pool_lowerings() { return {{&kKindOf<Pool>, decline, lower}}; }

}  // namespace ulna::opencl
