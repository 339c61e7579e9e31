#include "diagnosis/work.hpp"

#include <cmath>
#include <unordered_set>

#include "graph/ops/attention.hpp"
#include "graph/ops/conv.hpp"
#include "graph/ops/fixed_point.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/norm.hpp"
#include "graph/ops/numeric.hpp"
#include "graph/ops/quantize.hpp"
#include "graph/ops/recurrent.hpp"
#include "graph/ops/reduce.hpp"
#include "graph/ops/resize.hpp"
#include "runtime/copies.hpp"

namespace ulna::diagnosis {
namespace {

/// A softmax or a norm finds two statistics, and then shifts and scales.
constexpr double kFlopsToNormalize = 5;

double real(Index number) { return static_cast<double>(number); }

/// 0 unless the node is made of products.
double multiply_adds(const Op& op, const Operands& in, double outputs) {
  if (op.is<Conv>() || op.is<IntegerConv>()) {
    const ConvGeometry g = (op.is<Conv>() ? *op.as<Conv>() : op.as<IntegerConv>()->conv).geometry(in);
    return outputs * real(g.window.taps() * g.in_channels);
  }
  if (const auto* transposed = op.as<ConvTranspose>()) {
    const ConvGeometry g = transposed->geometry(in);
    return real(in.type(0).size()) * real(g.window.taps() * g.out_channels);
  }
  if (const auto* product = op.as<MatMul>()) return outputs * real(product->geometry(in).k);
  if (op.is<IntegerMatMul>()) return outputs * real(in.shape(0).back());
  if (const auto* attention = op.as<Attention>()) {
    return (real(in.type(0).size()) + outputs) * real(Attention::geometry(in.shape(1), attention->key_layout).length);
  }
  if (const auto* recurrent = op.as<Recurrent>()) {
    const RecurrentGeometry g = recurrent->geometry(in);
    return real(g.steps * g.batch * g.directions) * real(recurrent->gates() * g.hidden * (g.features + g.hidden));
  }
  if (!op.is<QuantizedLstm>() || in.type(0).size() == 0) return 0;
  Index weights = in.has(QuantizedLstm::kProjection) ? in.type(QuantizedLstm::kProjection).size() : 0;
  for (int i = QuantizedLstm::kWeights; i < QuantizedLstm::peephole(0); ++i)
    weights += in.has(i) ? in.type(i).size() : 0;
  return real(in.type(0).size() / in.shape(0).back()) * real(weights);
}

bool only_moves(const Op& op) {
  return is_view_or_copy(op) || op.is<Transpose>() || op.is<Pad>() || op.is<Expand>() || op.is<Tile>() ||
         op.is<DepthToSpace>() || op.is<Gather>() || op.is<GatherElements>() || op.is<GatherND>() ||
         (op.is<Resize>() && op.as<Resize>()->mode == Resize::Mode::Nearest);
}

/// For a node without products.
double other_flops(const Op& op, const Operands& in, double outputs) {
  if (only_moves(op) || !in.has(0)) return 0;
  if (const auto* pool = op.as<Pool>()) return outputs * real(element_count(pool->kernel));
  if (const auto* resize = op.as<Resize>()) return outputs * (resize->mode == Resize::Mode::Linear ? 8 : 32);
  if (const auto* dft = op.as<Dft>()) return 2.5 * outputs * std::log2(real(std::max<Index>(2, dft->length(in))));
  if (op.is<Softmax>() || op.is<Norm>() || op.is<GroupNorm>()) return kFlopsToNormalize * outputs;
  return std::max(outputs, real(in.type(0).size()));
}

}  // namespace

std::vector<ValueId> operands_of(const ShapedGraph& shaped, const Step& step) {
  std::vector<ValueId> operands;
  std::unordered_set<ValueId> seen = {kNoValue};
  const auto add = [&](ValueId id) {
    if (seen.insert(id).second) operands.push_back(id);
  };
  for (const Access& read : step.reads) {
    if (read.value != kNoValue && shaped.data(read.value) == nullptr) add(read.value);
  }
  for (const NodeId id : step.nodes) {
    const Node& node = shaped.node(id);
    // Each part of a Concat is a step of its own.
    for (std::size_t i = 0; i < node.inputs.size() && !node.op.is<Concat>(); ++i) {
      const ValueId input = node.inputs[i];
      if (input != kNoValue && shaped.data(input) != nullptr && !node.op.is_shape_operand(i)) add(input);
    }
  }
  for (const Access& read : step.reads) add(read.value);
  return operands;
}

Work work_of(const ShapedGraph& shaped, const Step& step) {
  Work work;
  double flops = 0;
  for (const NodeId id : step.nodes) {
    const Node& node = shaped.node(id);
    const Operands in = shaped.operands(id);
    const double outputs = real(shaped.type(node.outputs[0]).size());
    const double products = multiply_adds(node.op, in, outputs);
    flops += products > 0 ? 2 * products : other_flops(node.op, in, outputs);
    work.multiplies_bytes |= products > 0 && is_8_bit_integer(in.type(0).dtype);
  }
  work.flops = static_cast<Index>(std::min(flops, 0x1p62));

  Index written = 0;
  for (const Access& write : step.writes) written += write.value != kNoValue ? shaped.type(write.value).byte_size() : 0;
  // A step that only moves elements touches no more of one side than the other side has.
  const bool moves = std::ranges::all_of(step.nodes, [&](NodeId id) { return only_moves(shaped.node(id).op); });
  for (const ValueId id : operands_of(shaped, step)) {
    const Index bytes = shaped.type(id).byte_size();
    (shaped.data(id) != nullptr ? work.weight_bytes : work.activation_bytes) +=
        moves ? std::min(bytes, written) : bytes;
  }
  const bool is_part = shaped.node(step.nodes[0]).op.is<Concat>();
  work.activation_bytes += is_part ? work.activation_bytes + work.weight_bytes : written;
  return work;
}

}  // namespace ulna::diagnosis
