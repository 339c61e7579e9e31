#include <bit>

#include "backends/opencl/families.hpp"
#include "backends/opencl/sets.hpp"
#include "backends/word_softmax_tables.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::opencl {
namespace {

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Softmax& op = *node.op.as<Softmax>();
  const TensorType& x = context.type(node.inputs[0]);
  const int lanes = lanes_of(x.shape);
  const Sets sets =
      Sets::along(context.dense(node.inputs[0]), x.shape, {normalize_axis(op.axis, x.rank())}, lanes, lanes);
  const Store store(context, id);
  const auto add_store = [&](Launch& launch) {
    store.add_to(launch, sets.width);
    launch.divisor(x.shape.back());
  };
  if (!is_word_softmax(context.graph(), node)) {
    const Fold fold{"EXPONENTIALS", "float", "AS_SCALED", {std::bit_cast<std::int32_t>(op.beta)}};
    return add_fold(context, "softmax", store.nodes(), sets, fold, Pass::Maps, "softmax", [&](Launch& launch) {
      add_store(launch);
      launch.define("TAKES_LOG", op.log ? 1 : 0);
    });
  }
  const View exponentials = context.packed({&node, "exponentials"}, DType::Int16, kWords, [&](std::byte* to) {
    tabulate_word_exponentials(x.quant->scale() * op.beta, reinterpret_cast<std::int16_t*>(to));
  });
  const View reciprocals = context.packed({&node, "reciprocals"}, DType::Int16, kWords, [](std::byte* to) {
    for (Index i = 0; i < kWords; ++i) store_int(DType::Int16, to, i, word_reciprocal(i));
  });
  add_fold(context, "softmax", store.nodes(), sets, {"EXTREME", "int", "AS_STORED"}, Pass::MapsWhole, "word_softmax",
           [&](Launch& launch) {
             add_store(launch);
             launch.input("exponentials", exponentials).input("reciprocals", reciprocals);
           });
}

}  // namespace

std::vector<OpLowering> softmax_lowerings() { return {{&kKindOf<Softmax>, decline_unless_reals, lower}}; }

}  // namespace ulna::opencl
