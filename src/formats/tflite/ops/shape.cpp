// Operators that read, make or change shapes.
#include "formats/tflite/operators.hpp"
#include "graph/ops/indexing.hpp"

namespace ulna::tflite {
namespace {

/// Old files give the shape as an attribute, in which [0] means a scalar.
Values reshape(Context& c) {
  if (c.has(1) && c.rank(1) == 1 && is_integer(c.dtype(c.input(1)))) return {c.reshape_to(c.input(0), c.input(1))};
  const Shape shape = ints_of(c.options<schema::ReshapeOptions>().new_shape());
  return {c.reshape(c.input(0), shape == Shape{0} ? Shape{} : shape)};
}

Values squeeze(Context& c) {
  const Ints listed = ints_of(c.options<schema::SqueezeOptions>().squeeze_dims());
  if (listed.empty()) return {c.add(Squeeze{}, {c.input(0)})};
  Ints axes;
  for (const Index axis : listed) {
    if (!axes.contains(normalize_axis(axis, c.rank(0)))) axes.push_back(normalize_axis(axis, c.rank(0)));
  }
  return {c.squeeze(c.input(0), axes)};
}

Values expand_dims(Context& c) { return {c.add(Unsqueeze{}, {c.input(0), c.to_list(c.input(1))})}; }

Values shape(Context& c) { return {c.cast(c.shape(c.input(0)), c.declared().dtype)}; }

Values rank(Context& c) { return {c.cast(c.reshape(c.shape(c.shape(c.input(0))), {}), c.declared().dtype)}; }

Values fill(Context& c) { return {c.add(Expand{}, {c.reshape(c.input(1), {}), c.to_list(c.input(0))})}; }

Values zeros_like(Context& c) { return {c.filled(c.shape(c.input(0)), c.declared().dtype, 0)}; }

Values broadcast_to(Context& c) { return {c.add(Expand{}, {c.input(0), c.to_list(c.input(1))})}; }

Values broadcast_args(Context& c) {
  const Index rank = std::max(c.length(0), c.length(1));
  const auto padded = [&](int input) {
    return c.join({c.list(Ints::filled(rank - c.length(input), 1)), c.to_list(c.input(input))});
  };
  const ValueId a = padded(0);
  const ValueId sizes = c.add(Select{}, {c.with_scalar(Binary::Kind::Equal, a, 1), padded(1), a});
  return {c.cast(sizes, c.declared().dtype)};
}

Values range(Context& c) { return {c.add(Range{}, {c.input(0), c.input(1), c.input(2)})}; }

}  // namespace

std::vector<Importer> shape_importers() {
  return {
      {"BROADCAST_ARGS", broadcast_args},
      {"BROADCAST_TO", broadcast_to, Takes::Bytes},
      {"EXPAND_DIMS", expand_dims, Takes::Bytes},
      {"FILL", fill, Takes::Bytes},
      {"RANGE", range},
      {"RANK", rank, Takes::Anything},
      {"RESHAPE", reshape, Takes::Bytes},
      {"SHAPE", shape, Takes::Anything},
      {"SQUEEZE", squeeze, Takes::Bytes},
      {"ZEROS_LIKE", zeros_like, Takes::Anything},
  };
}

}  // namespace ulna::tflite
