#include "formats/tflite/tensors.hpp"

#include <optional>

#include "formats/tflite/sparse.hpp"

namespace ulna::tflite {
namespace {

using Type = schema::TensorType;

std::optional<DType> find_dtype(Type type) {
  switch (type) {
    case Type::FLOAT32: return DType::Float32;
    case Type::FLOAT64: return DType::Float64;
    case Type::FLOAT16: return DType::Float16;
    case Type::BFLOAT16: return DType::BFloat16;
    case Type::INT2:
    case Type::INT4:
    case Type::INT8: return DType::Int8;
    case Type::INT16: return DType::Int16;
    case Type::RESOURCE:
    case Type::INT32: return DType::Int32;
    case Type::INT64: return DType::Int64;
    case Type::UINT4:
    case Type::UINT8: return DType::UInt8;
    case Type::UINT16: return DType::UInt16;
    case Type::UINT32: return DType::UInt32;
    case Type::COMPLEX64:
    case Type::UINT64: return DType::UInt64;
    case Type::BOOL: return DType::Bool;
    default: return std::nullopt;
  }
}

/// 0 for a type of whole bytes.
int packed_bits(Type type) { return type == Type::INT2 ? 2 : type == Type::INT4 || type == Type::UINT4 ? 4 : 0; }

/// The first element of a byte is in its low bits.
Tensor widen(std::span<const std::byte> packed, int bits, DType dtype) {
  const int per_byte = 8 / bits;
  Tensor wide = uninitialized_tensor(dtype, {std::ssize(packed) * per_byte});
  auto* out = static_cast<std::uint8_t*>(wide.data());
  const unsigned sign = dtype == DType::Int8 ? 1U << (bits - 1) : 0;
  for (const std::byte byte : packed) {
    for (int i = 0; i < per_byte; ++i) {
      const unsigned field = std::to_integer<unsigned>(byte) >> (i * bits) & ((1U << bits) - 1);
      *out++ = (field ^ sign) - sign;
    }
  }
  return wide;
}

/// All the numbers in a tensor's buffer, as a vector.
Tensor stored_values(File& file, const schema::Tensor& tensor) {
  const std::span<const std::byte> bytes = file.buffer(tensor.buffer());
  const DType dtype = dtype_of(tensor);
  const int bits = packed_bits(tensor.type());
  if (bits == 0) return file.view(dtype, {std::ssize(bytes) / width_of(dtype)}, bytes);
  Tensor& wide = file.widened[{tensor.buffer(), tensor.type()}];
  if (!wide) {
    file.spend(std::ssize(bytes));
    wide = widen(bytes, bits, dtype);
  }
  return wide;
}

std::int32_t zero_point_at(const schema::QuantizationParameters& stored, Index index) {
  const Index count = length_of(stored.zero_point());
  require(count <= 1 || count == length_of(stored.scale()), "it has {} scales but {} zero points",
          length_of(stored.scale()), count);
  const Index zero_point = count == 0 ? 0 : number_at(*stored.zero_point(), count == 1 ? 0 : index);
  require(zero_point == static_cast<std::int32_t>(zero_point), "its zero point is {}", zero_point);
  return static_cast<std::int32_t>(zero_point);
}

bool may_be_zero_points(const File& file, const schema::Tensor& tensor, Index count) {
  return is_integer(dtype_of(tensor)) && !file.buffer(tensor.buffer()).empty() &&
         element_count(shape_of(tensor)) == count;
}

/// Blocks run along the last axis.
Quantization block_scales(File& file, const schema::SubGraph& graph, const schema::BlockwiseQuantization& blocks,
                          int rank) {
  const auto values = [&](Index index) {
    const Tensor data = constant_of(file, item(graph.tensors(), index, "tensor"));
    require(static_cast<bool>(data), "its blocks' scales or zero points are not constants");
    file.spend(data.size());
    return to_reals({data.dtype(), data.shape()}, data.data());
  };
  require(blocks.block_size() > 0, "its blocks have the size {}", blocks.block_size());
  Quantization quant{.scales = {}, .zero_points = {}, .axis = rank - 1, .block = blocks.block_size()};
  for (const double scale : values(blocks.scales())) quant.scales.push_back(static_cast<float>(scale));
  // Early quantisers left the field out, which reads as tensor 0.
  const bool is_left_out =
      blocks.zero_points() == 0 && !may_be_zero_points(file, *graph.tensors()->Get(0), std::ssize(quant.scales));
  if (blocks.zero_points() < 0 || is_left_out) {
    quant.zero_points.resize(quant.scales.size());
    return quant;
  }
  for (const double zero_point : values(blocks.zero_points())) {
    require(std::abs(zero_point) <= 1 << 16, "a zero point is {}", zero_point);
    quant.zero_points.push_back(static_cast<std::int32_t>(zero_point));
  }
  return quant;
}

/// Old converters write a scale of 0 for "not quantised".
bool has_one_scale(const schema::Tensor& tensor) {
  const schema::QuantizationParameters* stored = tensor.quantization();
  return stored != nullptr && length_of(stored->scale()) == 1 && stored->scale()->Get(0) != 0;
}

bool has_usual_details(const schema::QuantizationParameters& stored) {
  const schema::BlockwiseQuantization* blocks = stored.details_as_BlockwiseQuantization();
  return blocks != nullptr ? length_of(blocks->block_shape()) == 0
                           : stored.details_type() == schema::QuantizationDetails::NONE;
}

}  // namespace

std::string obstacle_of(const File& file, const schema::Tensor& tensor) {
  const std::string_view type = schema::EnumNameTensorType(tensor.type());
  if (type.starts_with("FLOAT8")) return fmt::format("has the type {}. Quantise to integers or to float16", type);
  if (!find_dtype(tensor.type())) {
    return fmt::format("has the type {}, and Ulna computes only with real numbers. Keep that step outside the model",
                       type.empty() ? std::to_string(static_cast<int>(tensor.type())) : type);
  }
  if (tensor.external_buffer() != 0) return "keeps its data in another file. Export the model with its weights inside";
  if (packed_bits(tensor.type()) != 0 && file.buffer(tensor.buffer()).empty()) {
    return fmt::format("is an activation of type {}. Quantise activations to 8 or 16 bits", type);
  }
  if (tensor.quantization() != nullptr && !has_usual_details(*tensor.quantization())) {
    return "has a custom or multi-axis quantisation. Quantise it per tensor, per channel or in blocks of a row";
  }
  return "";
}

DType dtype_of(const schema::Tensor& tensor) { return find_dtype(tensor.type()).value_or(DType::UInt8); }

Shape shape_of(const schema::Tensor& tensor) {
  const Shape shape = ints_of(tensor.shape());
  element_count(shape);
  return shape;
}

bool has_several_scales(const schema::Tensor& tensor) {
  const schema::QuantizationParameters* stored = tensor.quantization();
  return stored != nullptr && is_integer(dtype_of(tensor)) && width_of(dtype_of(tensor)) <= 2 &&
         (length_of(stored->scale()) > 1 || stored->details_as_BlockwiseQuantization() != nullptr);
}

QuantizationPtr scales_of(File& file, const schema::SubGraph& graph, const schema::Tensor& tensor) {
  if (!is_integer(dtype_of(tensor)) || (!has_one_scale(tensor) && !has_several_scales(tensor))) return nullptr;
  const schema::QuantizationParameters& stored = *tensor.quantization();
  Quantization quant;
  if (const schema::BlockwiseQuantization* blocks = stored.details_as_BlockwiseQuantization()) {
    quant = block_scales(file, graph, *blocks, shape_of(tensor).size());
  } else {
    file.spend(length_of(stored.scale()));
    quant.scales.assign(stored.scale()->begin(), stored.scale()->end());
    for (Index i = 0; i < std::ssize(quant.scales); ++i) quant.zero_points.push_back(zero_point_at(stored, i));
    quant.axis = quant.is_per_tensor() ? 0 : stored.quantized_dimension();
  }
  quant.bits = packed_bits(tensor.type());
  quant.check(dtype_of(tensor), quant.is_per_tensor() ? Shape{} : shape_of(tensor));
  return std::make_shared<const Quantization>(std::move(quant));
}

Element element_of(const schema::Tensor& tensor) {
  Element element{dtype_of(tensor)};
  if (is_integer(element.dtype) && width_of(element.dtype) <= 2 && has_one_scale(tensor)) {
    element.quant = per_tensor(tensor.quantization()->scale()->Get(0), zero_point_at(*tensor.quantization(), 0));
    element.quant->check(element.dtype, {});
  }
  return element;
}

Tensor constant_of(File& file, const schema::Tensor& tensor) {
  const std::span<const std::byte> bytes = file.buffer(tensor.buffer());
  const Shape shape = shape_of(tensor);
  if (tensor.sparsity() != nullptr) {
    Tensor& dense = file.densified[&tensor];
    if (!dense) dense = densify(file, *tensor.sparsity(), shape, stored_values(file, tensor));
    return dense;
  }
  if (bytes.empty() && element_count(shape) != 0) return {};
  if (packed_bits(tensor.type()) == 0) return file.view(dtype_of(tensor), shape, bytes);
  Tensor wide = stored_values(file, tensor);
  require(wide.size() >= element_count(shape), "it has {} values, but the shape {}", wide.size(), shape);
  return Tensor::view(wide.dtype(), shape.to_vector(), wide.data(), std::make_shared<const Tensor>(wide));
}

Tensor initial_state_of(File& file, const schema::Tensor& tensor) {
  const TensorType type(element_of(tensor), shape_of(tensor));
  // The file holds nothing for a state, so it cannot justify an enormous one.
  file.spend(type.byte_size() / 64);
  Tensor state(type.dtype, type.shape.to_vector());
  // TFLite starts only an int8 at its zero point.
  if (type.quant && type.dtype == DType::Int8) std::memset(state.data(), type.quant->zero_point(), state.byte_size());
  return state;
}

}  // namespace ulna::tflite
