// How much data each format's constants need.
#include <algorithm>
#include <array>

#include "structure/mutate.hpp"

namespace ulna::fuzz {
namespace {

constexpr std::int64_t kMostElements = 1 << 15;

/// By the number of the type in each schema.
constexpr std::array kOnnxBits = {8,  32,  8,  8, 16, 16, 32, 64, 8, 8, 16, 64, 32, 64,
                                  64, 128, 16, 8, 8,  8,  8,  4,  4, 4, 8,  2,  2};
constexpr std::array kTfliteBits = {32, 16, 32, 8, 64, 8, 8, 16, 64, 8, 64, 128, 64, 8, 8, 32, 16, 4, 16, 2, 4, 8, 8};

std::int64_t first(const Field& field) { return field.is_absent() ? 0 : field.integers[0]; }

/// -1 if it is not worth filling.
std::int64_t count_of(const Field& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape.integers) {
    if (size < 0 || __builtin_mul_overflow(count, size, &count)) return -1;
  }
  return count <= kMostElements ? count : -1;
}

/// By cutting or repeating it.
void fit(auto& list, std::int64_t length) {
  const std::int64_t old = std::ssize(list);
  if (old == 0 || length < 0) return;
  list.resize(length);
  for (std::int64_t i = old; i < length; ++i) list[i] = list[i - old];
}

void fit_bytes(Field& bytes, std::int64_t count, std::span<const int> bits, std::int64_t type) {
  if (!bytes.is_absent() && count >= 0 && type >= 0 && type < std::ssize(bits))
    fit(bytes.texts[0], (count * bits[type] + 7) / 8);
}

void fit_onnx_tensor(Table& tensor) {
  const std::int64_t count = count_of(tensor["dims"]);
  fit_bytes(tensor["raw_data"], count, kOnnxBits, first(tensor["data_type"]));
  for (const char* name : {"float_data", "double_data"}) fit(tensor[name].reals, count);
  for (const char* name : {"int32_data", "int64_data", "uint64_data"}) fit(tensor[name].integers, count);
}

/// Where there is one for each place on an axis.
void fit_scales(auto& scales, const Field& shape, const Field& axis) {
  const std::int64_t at = first(axis);
  if (scales.size() > 1 && at >= 0 && at < std::ssize(shape.integers) && shape.integers[at] <= kMostElements)
    fit(scales, shape.integers[at]);
}

void fit_tflite_tensor(Table& tensor, std::vector<Table>& buffers) {
  const std::int64_t buffer = first(tensor["buffer"]);
  if (buffer >= 0 && buffer < std::ssize(buffers) && tensor["sparsity"].is_absent())
    fit_bytes(buffers[buffer]["data"], count_of(tensor["shape"]), kTfliteBits, first(tensor["type"]));
  for (Table& quantization : tensor["quantization"].tables) {
    fit_scales(quantization["scale"].reals, tensor["shape"], quantization["quantized_dimension"]);
    fit_scales(quantization["zero_point"].integers, tensor["shape"], quantization["quantized_dimension"]);
  }
}

}  // namespace

void fit_constants(Table& model) {
  const bool is_tflite = std::ranges::count(model.fields, "buffers", &Field::name) > 0;
  for (Table* table : tables_in(model)) {
    Table& t = *table;
    if (t.name() == "Tensor") {
      is_tflite ? fit_tflite_tensor(t, model["buffers"].tables) : fit_onnx_tensor(t);
    } else if (t.name() == "TensorInfo") {
      fit_scales(t["quantizationScales"].reals, t["dimensions"], t["quantizationDim"]);
    } else if (t.name() == "ConstTensor" && !t["info"].is_absent() && !t["data"].is_absent()) {
      fit(t["data"].tables[0]["data"].integers, count_of(t["info"].tables[0]["dimensions"]));
    }
  }
}

}  // namespace ulna::fuzz
