// Casts, complex numbers, buckets and random numbers.
#include "graph/ops/numeric.hpp"

#include "formats/tflite/operators.hpp"
#include "graph/ops/bitcast.hpp"
#include "graph/ops/control.hpp"

namespace ulna::tflite {
namespace {

using B = Binary::Kind;
using U = Unary::Kind;

bool is_complex(const schema::Tensor& tensor) { return tensor.type() == schema::TensorType::COMPLEX64; }

/// Input 0's real and imaginary parts, along a new last axis.
ValueId parts_of(const Context& c) {
  require(is_complex(c.input_tensor(0)), "its input must be complex");
  return c.add(Bitcast{DType::Float32}, {c.input(0)});
}

ValueId complex_of(const Context& c, ValueId parts) {
  require(is_complex(c.output_tensor()), "its output must be complex");
  return c.add(Bitcast{DType::UInt64}, {parts});
}

template <Index kPart>
Values part(Context& c) {
  return {c.squeeze(c.slice(parts_of(c), -1, kPart, kPart + 1), {-1})};
}

/// In double, where no square of a float overflows.
Values complex_abs(Context& c) {
  const ValueId squares = c.unary(U::Square, c.cast(parts_of(c), DType::Float64));
  return {c.cast(c.unary(U::Sqrt, c.reduce(Reduce::Kind::Sum, squares, {-1})), DType::Float32)};
}

Values rfft_2d(Context& c) {
  const ValueId lengths = c.to_list(c.input(1));
  const auto transform = [&](ValueId x, Index which, bool onesided) {
    return c.add(Dft{.onesided = onesided}, {x, c.entry(lengths, which), c.list({which - 3})});
  };
  require(c.type(c.input(0)).is_float32(), "it is not defined on {}", c.type(c.input(0)));
  return {complex_of(c, transform(transform(c.unsqueeze(c.input(0), {-1}), 1, true), 0, false))};
}

Values cast(Context& c) {
  const bool from_complex = is_complex(c.input_tensor(0));
  if (!is_complex(c.output_tensor())) return {c.cast(from_complex ? part<0>(c)[0] : c.input(0), c.declared().dtype)};
  if (from_complex) return {c.input(0)};
  const ValueId real = c.unsqueeze(c.cast(c.input(0), DType::Float32), {-1});
  return {complex_of(c, c.add(Pad{}, {real, c.list({0, 1}), kNoValue, c.list({-1})}))};
}

Values bitcast(Context& c) {
  const DType to = c.declared().dtype;
  require(to != DType::Bool, "not every byte is a bool");
  if (size_of(to) == size_of(c.dtype(c.input(0)))) return {c.relabel(c.input(0), {to})};
  return {c.add(Bitcast{to}, {c.input(0)})};
}

/// Counts the boundaries that a value is not below.
Values bucketize(Context& c) {
  std::vector<double> boundaries;
  if (const auto* stored = c.options<schema::BucketizeOptions>().boundaries()) {
    c.scope().file().spend(stored->size());
    boundaries.assign(stored->begin(), stored->end());
  }
  require(std::ranges::is_sorted(boundaries), "its boundaries are not in order");
  const DType dtype = c.dtype(c.input(0)) == DType::Float64 ? DType::Float64 : DType::Float32;
  const ValueId limits = c.builder().constant(tensor_of_reals(dtype, {std::ssize(boundaries)}, boundaries));
  const ValueId is_below = c.binary(B::Less, c.unsqueeze(c.cast(c.input(0), dtype), {-1}), limits);
  return {c.reduce(Reduce::Kind::Sum, c.cast(c.unary(U::Not, is_below), DType::Int32), {-1})};
}

/// The distributions are TFLite's, but not the numbers.
ValueId draw(const Context& c, Random::Kind kind, DType dtype, ValueId shape) {
  const auto& options = c.options<schema::RandomOptions>();
  const auto salt = static_cast<Index>(options.seed() * std::uint64_t{0x9e3779b97f4a7c15} + options.seed2());
  return c.add(Random{.kind = kind, .dtype = dtype, .salt = salt}, {shape, c.add(NextSeed{}, {})});
}

template <Random::Kind kKind>
Values random(Context& c) {
  require(is_float(c.declared().dtype), "its output is {}, but must be a float", c.declared().dtype);
  return {draw(c, kKind, c.declared().dtype, c.to_list(c.input(0)))};
}

/// A sample is the number of classes whose running probability a uniform number reaches.
Values multinomial(Context& c) {
  const ValueId logits = c.input(0);
  const ValueId running = c.add(Cumulative{}, {c.add(Softmax{}, {logits}), c.scalar(DType::Int64, 1)});
  const ValueId bounds = c.binary(B::Div, c.slice(running, 1, 0, -1), c.slice(running, 1, -1, kToTheEnd));
  const ValueId shape = c.join({c.size(logits, 0), c.to_list(c.input(1)), c.list({1})});
  const ValueId uniform = draw(c, Random::Kind::Uniform, c.dtype(logits), shape);
  const ValueId reaches = c.binary(B::GreaterEqual, uniform, c.unsqueeze(bounds, {1}));
  return {c.reduce(Reduce::Kind::Sum, c.cast(reaches, c.declared().dtype), {-1})};
}

}  // namespace

std::vector<Importer> numeric_importers() {
  return {
      {"BITCAST", bitcast, Takes::Bytes},
      {"BUCKETIZE", bucketize},
      {"CAST", cast, Takes::Bytes},
      {"COMPLEX_ABS", complex_abs, Takes::Anything},
      {"IMAG", part<1>, Takes::Anything},
      {"MULTINOMIAL", multinomial},
      {"RANDOM_STANDARD_NORMAL", random<Random::Kind::Normal>},
      {"RANDOM_UNIFORM", random<Random::Kind::Uniform>},
      {"REAL", part<0>, Takes::Anything},
      {"RFFT2D", rfft_2d, Takes::Anything},
  };
}

}  // namespace ulna::tflite
