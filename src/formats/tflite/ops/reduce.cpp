// Reductions and normalisations.
#include "formats/compose/local_response.hpp"
#include "formats/tflite/operators.hpp"
#include "graph/ops/fixed_point.hpp"
#include "graph/ops/numeric.hpp"

namespace ulna::tflite {
namespace {

using B = Binary::Kind;
using R = Reduce::Kind;

/// An extreme keeps its stored number, whatever scale the output declares.
template <R kKind>
Values reduce(Context& c) {
  const Reduce op{.kind = kKind, .keep_dims = c.options<schema::ReducerOptions>().keep_dims()};
  const TensorType x = c.type(c.input(0));
  const bool rescales = x.quant && kKind != R::Max && kKind != R::Min;
  return {c.add(op, {c.input(0), c.to_list(c.input(1))}, rescales ? c.declared() : x.element())};
}

template <bool kLargest>
Values arg_reduce(Context& c) {
  const ArgReduce op{.largest = kLargest, .axis = c.fixed_int(1, "axis")};
  return {c.cast(c.add(op, {c.input(0)}), c.declared().dtype)};
}

Values softmax(Context& c) {
  return {c.add(Softmax{.beta = c.options<schema::SoftmaxOptions>().beta()}, {c.input(0)}, c.declared())};
}

Values log_softmax(Context& c) { return {c.add(Softmax{.log = true}, {c.input(0)}, c.declared())}; }

Values cumsum(Context& c) {
  const auto& options = c.options<schema::CumsumOptions>();
  const Cumulative op{.exclusive = options.exclusive(), .reverse = options.reverse()};
  if (c.type(c.input(0)).quant) unsupported("it is not defined on quantised tensors. Keep this operator in floats");
  return {c.add(op, {c.input(0), c.input(1)})};
}

Values l2_normalization(Context& c) {
  constexpr double kLeastNorm = 1e-6;
  const ValueId x = c.input(0);
  const auto activation = c.options<schema::L2NormOptions>().fused_activation_function();
  if (c.type(x).quant) return {c.activate(c.add(QuantizedL2Norm{}, {x}, c.declared()), activation)};
  const ValueId norm = c.unary(Unary::Kind::Sqrt, c.reduce(R::Sum, c.unary(Unary::Kind::Square, x), {-1}, true));
  return {c.activate(c.binary(B::Div, x, c.with_scalar(B::Max, norm, kLeastNorm)), activation)};
}

Values local_response_normalization(Context& c) {
  const auto& options = c.options<schema::LocalResponseNormalizationOptions>();
  const ValueId x = c.input(0);
  require(is_float(c.dtype(x)), "it is not defined on {}", c.type(x));
  return {compose::normalize_locally(
      c, x, {.radius = options.radius(), .bias = options.bias(), .alpha = options.alpha(), .beta = options.beta()})};
}

}  // namespace

std::vector<Importer> reduce_importers() {
  return {
      {"ARG_MAX", arg_reduce<true>},
      {"ARG_MIN", arg_reduce<false>},
      {"CUMSUM", cumsum},
      {"L2_NORMALIZATION", l2_normalization},
      {"LOCAL_RESPONSE_NORMALIZATION", local_response_normalization},
      {"LOG_SOFTMAX", log_softmax},
      {"MEAN", reduce<R::Mean>},
      {"REDUCE_ALL", reduce<R::Min>},
      {"REDUCE_ANY", reduce<R::Max>},
      {"REDUCE_MAX", reduce<R::Max>},
      {"REDUCE_MIN", reduce<R::Min>},
      {"REDUCE_PROD", reduce<R::Product>},
      {"SOFTMAX", softmax},
      {"SUM", reduce<R::Sum>},
  };
}

}  // namespace ulna::tflite
