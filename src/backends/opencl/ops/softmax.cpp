#include <bit>

#include "backends/opencl/families.hpp"
#include "backends/opencl/ops/sets.hpp"
#include "backends/reference/tflite/softmax.hpp"
#include "backends/word_softmax_tables.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::opencl {
namespace {

void add_word_tables(const Context& context, const Node& node, Launch& launch) {
  const float scale = context.type(node.inputs[0]).quant->scale() * node.op.as<Softmax>()->beta;
  launch.define("OF_WORDS", "");
  launch.input("exponentials", context.packed({&node, "exponentials"}, DType::Int16, kWords, [&](std::byte* to) {
    tabulate_word_exponentials(scale, reinterpret_cast<std::int16_t*>(to));
  }));
  launch.input("reciprocals", context.packed({&node, "reciprocals"}, DType::Int16, kWords, [](std::byte* to) {
    for (Index i = 0; i < kWords; ++i) store_int(DType::Int16, to, i, word_reciprocal(i));
  }));
}

void add_byte_tables(const Context& context, const Node& node, Launch& launch) {
  constexpr Index kDistances = 256;
  const Softmax& op = *node.op.as<Softmax>();
  const reference::tflite::Exponential exponential(double{context.type(node.inputs[0]).quant->scale()} * op.beta);
  const auto add_table = [&](std::string_view name, FunctionRef<Index(Index)> of_difference) {
    launch.input(name, context.packed({&node, name}, DType::Int32, kDistances, [&](std::byte* to) {
      for (Index i = 0; i < kDistances; ++i) store_int(DType::Int32, to, i, of_difference(-i));
    }));
  };
  launch.define(op.log ? "LOG_OF_BYTES" : "OF_BYTES", "");
  add_table("exponentials", exponential);
  if (!op.log) return;
  add_table("arguments", [&](Index difference) { return exponential.argument(difference); });
  launch.number(exponential.from_fixed().mantissa, exponential.from_fixed().exponent, exponential.least(), 0);
}

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Softmax& op = *node.op.as<Softmax>();
  const TensorType& x = context.type(node.inputs[0]);
  const int lanes = lanes_of(columns_of(x.shape));
  const Sets sets =
      Sets::along(context.dense(node.inputs[0]), x.shape, {normalize_axis(op.axis, x.rank())}, lanes, lanes);
  const Store store(context, id);
  const auto add_store = [&](Launch& launch) {
    store.add_to(launch, sets.width);
    launch.divisor(x.shape.back());
  };
  if (node.arithmetic != Arithmetic::Tflite ||
      !reference::tflite::has_integer_kernel(op, x, context.type(node.outputs[0]))) {
    const Fold fold{"EXPONENTIALS", "float", "AS_SCALED", {std::bit_cast<std::int32_t>(op.beta)}};
    return add_fold(context, "softmax", store.nodes(), sets, fold, Pass::Maps, "softmax", [&](Launch& launch) {
      add_store(launch);
      launch.define("TAKES_LOG", op.log ? 1 : 0);
    });
  }
  add_fold(context, "softmax", store.nodes(), sets, {"EXTREME", "int", "AS_STORED"}, Pass::MapsWhole, "fixed_softmax",
           [&](Launch& launch) {
             add_store(launch);
             (x.dtype == DType::Int16 ? add_word_tables : add_byte_tables)(context, node, launch);
           });
}

}  // namespace

std::vector<OpLowering> softmax_lowerings() { return {{&kKindOf<Softmax>, decline_unless_reals, lower}}; }

}  // namespace ulna::opencl
