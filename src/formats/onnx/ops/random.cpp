// Operators that draw random numbers.
#include <bit>

#include "formats/onnx/operators.hpp"
#include "graph/ops/control.hpp"
#include "graph/ops/numeric.hpp"

namespace ulna::onnx {
namespace {

Expr draw(NodeReader& node, Random op, Expr shape) {
  // Dropout's seed is an integer, and the others' is a float.
  if (const Attribute* seed = node.attribute("seed")) {
    op.salt =
        seed->kind == Attribute::Kind::Int ? node.integer("seed") : std::bit_cast<std::int32_t>(node.real("seed"));
  }
  return emit(op, {shape, {node.builder(), node.builder().add(NextSeed{}, {})}});
}

Random read_distribution(NodeReader& node, Random::Kind kind, DataType default_type) {
  const DType dtype = dtype_for(node.type("dtype", default_type));
  if (kind == Random::Kind::Normal) return {kind, dtype, node.real("mean", 0), node.real("scale", 1)};
  const double low = node.real("low", 0);
  return {kind, dtype, low, node.real("high", 1) - low};
}

template <Random::Kind kKind>
Outputs random_of_shape(NodeReader& node) {
  return draw(node, read_distribution(node, kKind, DataType::Float), node.ints(node.integers("shape")));
}

template <Random::Kind kKind>
Outputs random_like(NodeReader& node) {
  return draw(node, read_distribution(node, kKind, node.data_type(0)), shape_of(node[0]));
}

Outputs bernoulli(NodeReader& node) {
  const Expr chances = widened(node[0]);
  const Expr hits = less(draw(node, {.dtype = chances.dtype()}, shape_of(chances)), chances);
  return cast(hits, dtype_for(node.type("dtype", node.data_type(0))));
}

/// A class is drawn as the number of running totals that a uniform number has reached.
Outputs multinomial(NodeReader& node) {
  const Expr chances = emit(Softmax{}, {cast(node[0], DType::Float64)});
  const Expr totals = slice(emit(Cumulative{}, {chances, chances.integer(1)}), 1, 0, -1);
  const Expr shape = join(chances, {size_along(chances, 0), node.integer("sample_size", 1), 1});
  const Expr reached =
      binary(Binary::Kind::GreaterEqual, draw(node, {.dtype = DType::Float64}, shape), unsqueeze(totals, {1}));
  return reduce(Reduce::Kind::Sum, cast(reached, dtype_for(node.type("dtype", DataType::Int32))), {2}, false);
}

Outputs dropout(NodeReader& node) {
  node.ignore({"is_test", "ratio", "seed"});
  const Expr x = node[0];
  if (!node[2] || node[2].constant_number() == 0.0) {
    if (!node.wants(1)) return x;
    return {x, expand(node.scalar(node.opset() < 10 ? x.dtype() : DType::Bool, 1), {shape_of(x)})};
  }
  const Expr given = node[1] ? cast(node[1], DType::Float32) : node.scalar(DType::Float32, 0.5);
  const Expr ratio = select(node[2], given, 0);
  const Expr kept = binary(Binary::Kind::GreaterEqual, draw(node, {}, shape_of(x)), ratio);
  return {select(kept, x * cast(1 / (1 - ratio), x.dtype()), 0), kept};
}

}  // namespace

Operators random_operators() {
  return {
      {"Bernoulli", {1, 1}, bernoulli},
      {"Dropout", {1, 3}, dropout},
      {"Multinomial", {1, 1}, multinomial},
      {"RandomNormal", {0, 0}, random_of_shape<Random::Kind::Normal>},
      {"RandomNormalLike", {1, 1}, random_like<Random::Kind::Normal>},
      {"RandomUniform", {0, 0}, random_of_shape<Random::Kind::Uniform>},
      {"RandomUniformLike", {1, 1}, random_like<Random::Kind::Uniform>},
  };
}

}  // namespace ulna::onnx
