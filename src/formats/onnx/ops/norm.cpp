// Normalisations.
#include "graph/ops/norm.hpp"

#include "formats/onnx/operators.hpp"
#include "formats/onnx/ops/quantization.hpp"
#include "formats/onnx/ops/window.hpp"
#include "graph/ops/views.hpp"

namespace ulna::onnx {
namespace {

using R = Reduce::Kind;
using U = Unary::Kind;

/// ONNX Runtime's fused transformer operators have a default of their own.
constexpr float kFusedEpsilon = 1e-12F;

struct Moments {
  Expr mean;
  Expr variance;
};

Moments moments(Expr x, const Ints& axes, bool keep_dims) {
  const Expr mean = reduce(R::Mean, x, axes, true);
  return {keep_dims ? mean : squeeze(mean, axes), reduce(R::Mean, unary(U::Square, x - mean), axes, keep_dims)};
}

Outputs batch_norm(NodeReader& node) {
  const Expr x = node[0];
  const DType wide = widened(x).dtype();
  const auto operand = [&](int input) { return cast(node[input], wide); };
  node.ignore({"is_test"});
  const float momentum = node.real("momentum", 0.9F);
  Moments used = {operand(3), operand(4)};
  Exprs outputs(1);
  if (node.flag("training_mode")) {
    Ints axes = spatial_axes(x.rank());
    axes.insert(0, 0);
    used = moments(widened(x), axes, false);
    outputs.push_back(cast(operand(3) * momentum + used.mean * (1 - momentum), node[3].dtype()));
    outputs.push_back(cast(operand(4) * momentum + used.variance * (1 - momentum), node[4].dtype()));
  }
  const Expr a = operand(1) / unary(U::Sqrt, used.variance + node.real("epsilon", 1e-5F));
  const Expr b = operand(2) - used.mean * a;
  // With spatial=0 the operands have an entry for each cell too.
  const bool is_vector = node.flag("spatial", true) || node[1].has_rank(1);
  const auto spread = [&](Expr values) { return is_vector ? per_channel(values, x) : values; };
  outputs[0] = cast(widened(x) * spread(a) + spread(b), x.dtype());
  return outputs;
}

/// Casts the scale and the bias, whose type may differ from x's.
Expr normalize(const Norm& op, Expr x, Expr scale, Expr bias) {
  const bool is_mixed = (scale && scale.dtype() != x.dtype()) || (bias && bias.dtype() != x.dtype());
  const Expr wide = is_mixed ? widened(x) : x;
  return emit(op, {wide, cast(scale, wide.dtype()), cast(bias, wide.dtype())});
}

/// The statistics that training keeps: the mean, and the reciprocal of the deviation.
Exprs saved_statistics(const Norm& op, Expr given) {
  const Expr x = cast(given, DType::Float32);
  const Ints axes = Ints::iota(x.rank()).slice(normalize_axis(op.axis, x.rank()), x.rank());
  const Moments m = op.kind == Norm::Kind::Layer ? moments(x, axes, true)
                                                 : Moments{{}, reduce(R::Mean, unary(U::Square, x), axes, true)};
  return {m.mean, unary(U::Rsqrt, m.variance + op.epsilon)};
}

template <Norm::Kind kKind>
Outputs layer_norm(NodeReader& node) {
  node.ignore({"stash_type"});  // Kernels compute in float32 or wider.
  const Norm op = {kKind, node.integer("axis", -1), node.real("epsilon", 1e-5F)};
  const DType dtype = (kKind == Norm::Kind::Rms ? node[1] : node[0]).dtype();
  const Expr y = cast(normalize(op, node[0], node[1], node[2]), dtype);
  if (node.output_count() < 2) return y;
  const Exprs saved = saved_statistics(op, node[0]);
  return kKind == Norm::Kind::Layer ? Exprs{y, saved[0], saved[1]} : Exprs{y, saved[1]};
}

template <Norm::Kind kKind>
Outputs skip_layer_norm(NodeReader& node) {
  constexpr bool kCentres = kKind == Norm::Kind::Layer;
  const Norm op = {kKind, -1, node.real("epsilon", kFusedEpsilon)};
  const Expr sum = plus_optional(node[0], node[kCentres ? 4 : 3]) + node[1];
  const Exprs saved = node.wants(1) || node.wants(2) ? saved_statistics(op, sum) : Exprs(2);
  return {cast(normalize(op, sum, node[2], kCentres ? node[3] : Expr()), sum.dtype()), saved[0], saved[1], sum};
}

/// `as_reals` gets rows of the table or the vector at an input.
Outputs embed_and_normalize(NodeReader& node, Expr given_positions, FunctionRef<Expr(Expr, int input)> as_reals) {
  node.ignore({"mask_index_type"});  // It only says whether output 1 is used.
  const Expr tokens = node[0];
  const Expr positions = given_positions ? given_positions : count_up(size_along(tokens, 1));
  const auto embedded = [&](int table, Expr ids) { return as_reals(gather(node[table], from_start(ids), 0), table); };
  Expr sum = embedded(2, tokens) + embedded(3, positions);
  if (node[1]) sum = sum + embedded(4, node[1]);
  const Expr lengths = node[7] ? reduce(R::Sum, cast(equal(node[7], 1), DType::Int32), {1}, false)
                               : expand(node.scalar(DType::Int32, 0), {size_along(tokens, 0)});
  const Norm op = {.epsilon = node.real("epsilon", kFusedEpsilon)};
  return {emit(op, {sum, as_reals(node[5], 5), as_reals(node[6], 6)}), lengths, sum};
}

Outputs embed_layer_norm(NodeReader& node) {
  return embed_and_normalize(node, node[8], [](Expr x, int /*input*/) { return x; });
}

/// The scales of inputs 2 to 6 follow the mask, and then their zero points.
Outputs quantized_embed_layer_norm(NodeReader& node) {
  return embed_and_normalize(node, {},
                             [&](Expr x, int input) { return dequantized(x, {node[input + 6], node[input + 11]}); });
}

Outputs image_scaler(NodeReader& node) {
  const std::vector<float> bias = node.reals("bias");
  const Expr y = scaled(node[0], node.real("scale", 1));
  return bias.empty() ? y : y + per_channel(cast(node.floats(bias), y.dtype()), y);
}

Expr grouped_norm(const GroupNorm& op, Expr x, Expr scale, Expr bias) {
  const int rank = x.rank();
  return channels_to_first(emit(op, {channels_to_last(x, rank), scale, bias}), rank);
}

Outputs instance_norm(NodeReader& node) {
  const float epsilon = node.real("epsilon", 1e-5F);
  if (node[0].type().rank() > 3) return grouped_norm({.epsilon = epsilon}, node[0], node[1], node[2]);
  // Rank 3 is mostly PyTorch's group norm between two reshapes, where transposes would not cancel.
  return emit(Norm{.axis = 2, .epsilon = epsilon},
              {node[0], per_channel(node[1], node[0]), per_channel(node[2], node[0])});
}

Outputs group_norm(NodeReader& node) {
  node.ignore({"stash_type"});
  const GroupNorm op = {node.count("num_groups"), node.real("epsilon", 1e-5F)};
  if (node.opset() >= 21) return grouped_norm(op, node[0], node[1], node[2]);
  // Opset 18 has a scale and a bias for each group, not for each channel.
  const Expr members = size_along(node[0], 1) / node[0].integer(op.groups);
  const auto spread = [&](Expr values) { return as_vector(expand(unsqueeze(values, {1}), {members})); };
  return grouped_norm(op, node[0], spread(node[1]), spread(node[2]));
}

Outputs fused_group_norm(NodeReader& node) {
  const GroupNorm op = {node.count("groups"), node.real("epsilon", 1e-5F)};
  const Expr y = node.flag("channels_last", true) ? emit(op, {node[0], node[1], node[2]})
                                                  : grouped_norm(op, node[0], node[1], node[2]);
  return node.flag("activation") ? unary(U::Silu, y) : y;
}

Outputs mean_variance_norm(NodeReader& node) {
  const Moments m = moments(node[0], node.has("axes") ? Ints(node.integers("axes")) : Ints{0, 2, 3}, true);
  return (node[0] - m.mean) / (unary(U::Sqrt, m.variance) + 1e-9);
}

Outputs lp_norm(NodeReader& node) {
  const Index p = node.integer("p", 2);
  require(p == 1 || p == 2, "p is {}, but must be 1 or 2", p);
  const Expr sum = reduce(R::Sum, unary(p == 1 ? U::Abs : U::Square, node[0]), {node.integer("axis", -1)}, true);
  return node[0] / select(equal(sum, 0), 1, p == 1 ? sum : unary(U::Sqrt, sum));
}

Outputs local_response_norm(NodeReader& node) {
  const Expr x = node[0];
  const Index size = node.integer("size");
  require(size >= 1, "the size is {}", size);
  // Read as channels-last, [N, C, cells] has C as the axis that a window slides along.
  const Pool window = {.kind = Pool::Kind::Average,
                       .kernel = {size},
                       .window = {.before = {(size - 1) / 2}, .after = {size / 2}},
                       .count_padding = true};
  const Expr means = reshape(emit(window, {regroup(unary(U::Square, x), {0, 0, -1})}), {shape_of(x)});
  const Expr base = means * node.real("alpha", 1e-4F) + node.real("bias", 1);
  return x * binary(Binary::Kind::Pow, base, -node.real("beta", 0.75F));
}

}  // namespace

Operators norm_operators() {
  return {
      {"BatchNormalization", {5, 5}, batch_norm},
      {"GroupNormalization", {3, 3}, group_norm},
      {"InstanceNormalization", {3, 3}, instance_norm},
      {"LRN", {1, 1}, local_response_norm, Precision::Float32},
      {"LayerNormalization", {2, 3}, layer_norm<Norm::Kind::Layer>},
      {"LpNormalization", {1, 1}, lp_norm, Precision::Float32},
      {"MeanVarianceNormalization", {1, 1}, mean_variance_norm, Precision::Float32},
      {"RMSNormalization", {2, 2}, layer_norm<Norm::Kind::Rms>},
      // ONNX has dropped it, but models converted from Core ML start with it.
      {"ImageScaler", {1, 1}, image_scaler},
      // ONNX Runtime's own, which it puts in the default domain.
      {"SimplifiedLayerNormalization", {2, 2}, layer_norm<Norm::Kind::Rms>},
      {"EmbedLayerNormalization", {1, 9}, embed_layer_norm, Precision::AsGiven, kMicrosoft},
      {"GroupNorm", {3, 3}, fused_group_norm, Precision::Float32, kMicrosoft},
      {"QEmbedLayerNormalization", {1, 18}, quantized_embed_layer_norm, Precision::AsGiven, kMicrosoft},
      {"SkipLayerNormalization", {3, 5}, skip_layer_norm<Norm::Kind::Layer>, Precision::AsGiven, kMicrosoft},
      {"SkipSimplifiedLayerNormalization", {3, 4}, skip_layer_norm<Norm::Kind::Rms>, Precision::AsGiven, kMicrosoft},
  };
}

}  // namespace ulna::onnx
