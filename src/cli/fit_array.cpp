#include <cmath>

#include "cli/fit.hpp"
#include "cli/text.hpp"
#include "core/tensor_type.hpp"

namespace ulna::cli {
namespace {

/// A long double holds every int64 and uint64 exactly, on x86-64 and on aarch64.
long double exact_value(const Tensor& tensor, Index i) {
  if (is_float(tensor.dtype())) return load_real(tensor.dtype(), tensor.data(), i);
  const Index bits = load_int(tensor.dtype(), tensor.data(), i);
  if (tensor.dtype() == DType::UInt64) return static_cast<std::uint64_t>(bits);
  return bits;
}

/// Between floats a value may round, though not to infinity. Any other conversion must be exact.
Tensor convert(const Tensor& array, const TensorInfo& input) {
  const DType from = array.dtype();
  const DType to = input.dtype;
  const bool quantized = !input.scales.empty();
  std::string remedy = fmt::format("Save it as {}", to);
  if (quantized) remedy += ", quantised with " + describe_quantization(input);
  // Bytes for a float input, or uint8 for a quantised int8, most likely lack their normalisation.
  const bool plausible = size_of(from) > size_of(to) || (!quantized && is_float(from) == is_float(to)) ||
                         (!quantized && size_of(from) == size_of(to));
  require(plausible, "it holds {}, but the input takes {}. {}", from, to, remedy);

  Tensor result(to, array.shape());
  for (Index i = 0; i < array.size(); ++i) {
    const long double value = exact_value(array, i);
    if (is_float(from) || is_float(to)) {
      store_real(to, result.data(), i, static_cast<double>(value));
    } else {
      store_int(to, result.data(), i, load_int(from, array.data(), i));
    }
    const long double stored = exact_value(result, i);
    const bool fits = is_float(from) && is_float(to) ? std::isinf(stored) == std::isinf(value) : stored == value;
    require(fits, "it holds {}, but the input takes {}, and the value {} does not fit. {}", from, to, value, remedy);
  }
  return result;
}

bool fits(const Shape& shape, const std::vector<Dimension>& wanted) {
  return std::ranges::equal(shape, wanted, [](Index size, const Dimension& d) { return d.dynamic || d.size == size; });
}

Shape with_batch(Shape shape) {
  shape.insert(0, 1);
  return shape;
}

std::string shape_remedy(const Shape& shape, const TensorInfo& input) {
  const std::vector<Dimension>& wanted = *input.shape;
  const auto fits_with_axis_moved = [&](int from, int to) {
    Shape moved = shape;
    moved.erase(from);
    moved.insert(to, shape[from]);
    return fits(moved, wanted) || fits(with_batch(moved), wanted);
  };
  if (shape.size() == 3 || shape.size() == 4) {
    const int first = shape.size() - 3;
    const int last = shape.size() - 1;
    if (fits_with_axis_moved(first, last)) {
      return "The data is channels-first and the input is channels-last: use numpy.moveaxis(x, -3, -1)";
    }
    if (fits_with_axis_moved(last, first)) {
      return "The data is channels-last and the input is channels-first: use numpy.moveaxis(x, -1, -3)";
    }
  }
  if (shape.size() != std::ssize(wanted)) return "Save it in that shape";
  std::string sizes;
  for (const Index size : shape) sizes += fmt::format("{}{}", sizes.empty() ? "" : "x", size);
  return fmt::format("If the model works at that size too, add --shape {}={}", printable(input.name), sizes);
}

}  // namespace

FittedInput fit_array(const Tensor& array, const TensorInfo& input) {
  FittedInput fitted{array};
  const Shape shape = array.shape();
  if (input.shape && !fits(shape, *input.shape)) {
    if (shape.size() + 1 != std::ssize(*input.shape) || !fits(with_batch(shape), *input.shape)) {
      fail("its shape is {}, but the input takes {}. {}", shape, describe_shape(input), shape_remedy(shape, input));
    }
    fitted = {array.reshaped(with_batch(shape).to_vector()), "added a batch dimension of 1"};
  }
  if (array.dtype() != input.dtype) {
    fitted.tensor = convert(fitted.tensor, input);
    fitted.note += fmt::format("{}converted {} to {}", fitted.note.empty() ? "" : ", ", array.dtype(), input.dtype);
  }
  return fitted;
}

}  // namespace ulna::cli
