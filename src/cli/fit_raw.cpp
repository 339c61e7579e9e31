#include "cli/fit.hpp"
#include "cli/text.hpp"
#include "core/tensor_type.hpp"

namespace ulna::cli {

Shape smallest_shape(const TensorInfo& input) {
  Shape shape;
  for (const Dimension& dimension : *input.shape)
    shape.push_back(is_open(dimension, shape.empty()) ? 1 : dimension.size);
  return shape;
}

bool has_raw_size(const TensorInfo& input, std::size_t bytes) {
  return input.shape && TensorType(input.dtype, smallest_shape(input)).byte_size() == static_cast<Index>(bytes);
}

FittedInput fit_raw(std::span<const std::byte> file, const TensorInfo& input) {
  const auto no_shape = [&] {
    fail("raw bytes have no shape, and the input's, {}, leaves it open. Set it with --shape", describe_shape(input));
  };
  if (!input.shape) no_shape();
  Shape shape = smallest_shape(input);
  // A dynamic batch stays 1 where another size is dynamic too.
  int open_axis = -1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!is_open((*input.shape)[static_cast<std::size_t>(axis)], axis == 0)) continue;
    if (open_axis > 0) no_shape();
    open_axis = axis;
  }
  const Index unit = TensorType(input.dtype, shape).byte_size();
  const Index size = std::ssize(file);
  require(open_axis < 0 ? size == unit : unit > 0 && size % unit == 0,
          "it has {} bytes, but {} {} takes {}{}. Check its type and shape", size, input.dtype, describe_shape(input),
          open_axis < 0 ? "" : "a multiple of ", unit);
  if (open_axis >= 0) shape[open_axis] = size / unit;

  Tensor tensor = uninitialized_tensor(input.dtype, shape);
  std::ranges::transform(file, static_cast<std::byte*>(tensor.data()), [&](std::byte value) {
    return input.dtype == DType::Bool ? std::byte{value != std::byte{0}} : value;
  });
  return {tensor, fmt::format("read as raw {} {}", input.dtype, shape)};
}

}  // namespace ulna::cli
