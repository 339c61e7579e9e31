#include "formats/armnn/tensors.hpp"

namespace ulna::armnn {
namespace {

/// TensorInfo::dimensionality.
constexpr std::uint32_t kRankUnknown = 0;
constexpr std::uint32_t kScalar = 2;

bool is_quantized(DType dtype) { return is_integer(dtype) && width_of(dtype) <= 2; }

/// Until 23.02 a tensor that was given no scale had 0.
float usable(float scale) { return scale != 0 ? scale : 1; }

template <class Data>
std::span<const std::byte> bytes_of(const Data* stored) {
  if (stored == nullptr || stored->data() == nullptr) return {};
  const std::size_t width = sizeof(stored->data()->Get(0));
  return {reinterpret_cast<const std::byte*>(stored->data()->Data()), stored->data()->size() * width};
}

/// 20.08 writes the bytes of a QAsymmS8 constant without naming their table, so the file's verifier has passed over it.
const schema::ByteData* unnamed_bytes(const File& file, const schema::ConstTensor& tensor) {
  const auto* data = static_cast<const schema::ByteData*>(tensor.data());
  const std::span<const std::byte> all = file.bytes().bytes;
  flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(all.data()),
                                 std::min<std::size_t>(all.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  return tensor.info()->dataType() == schema::DataType::QAsymmS8 && verifier.VerifyTable(data) ? data : nullptr;
}

std::span<const std::byte> stored_bytes(const File& file, const schema::ConstTensor& tensor) {
  switch (tensor.data_type()) {
    case schema::ConstTensorData::NONE: return bytes_of(unnamed_bytes(file, tensor));
    case schema::ConstTensorData::ByteData: return bytes_of(tensor.data_as_ByteData());
    case schema::ConstTensorData::ShortData: return bytes_of(tensor.data_as_ShortData());
    case schema::ConstTensorData::IntData: return bytes_of(tensor.data_as_IntData());
    case schema::ConstTensorData::LongData: return bytes_of(tensor.data_as_LongData());
    default: return {};
  }
}

}  // namespace

DType dtype_of(const schema::TensorInfo& info) {
  using enum schema::DataType;
  switch (info.dataType()) {
    case Float16: return DType::Float16;
    case Float32: return DType::Float32;
    case QuantisedAsymm8:
    case QAsymmU8: return DType::UInt8;
    case QAsymmS8:
    case QSymmS8: return DType::Int8;
    case QuantisedSymm16:
    case QSymmS16: return DType::Int16;
    case Signed32: return DType::Int32;
    case Signed64: return DType::Int64;
    case Boolean: return DType::Bool;
  }
  unsupported(
      "a tensor has type number {}, so the file is damaged or newer than Ulna. Run the model that it was made "
      "from",
      static_cast<int>(info.dataType()));
}

Element element_of(const schema::TensorInfo& info) {
  Element element{dtype_of(info)};
  if (!is_quantized(element.dtype) || has_several_scales(&info)) return element;
  const bool is_listed = length_of(info.quantizationScales()) == 1;
  element.quant = is_listed ? per_tensor(usable(info.quantizationScales()->Get(0)), 0)
                            : per_tensor(usable(info.quantizationScale()), info.quantizationOffset());
  element.quant->check(element.dtype, {});
  return element;
}

std::optional<Shape> shape_of(const schema::TensorInfo* info) {
  if (info == nullptr || info->dimensionality() == kRankUnknown) return std::nullopt;
  if (info->dimensionality() == kScalar) return Shape{1};
  Shape shape = ints_of(info->dimensions());
  if (shape.empty()) return std::nullopt;
  for (int axis = 0; axis < std::min<Index>(shape.size(), length_of(info->dimensionSpecificity())); ++axis) {
    if (info->dimensionSpecificity()->Get(axis) == 0) shape[axis] = unknown_dim();
  }
  element_count(shape);
  return shape;
}

bool has_several_scales(const schema::TensorInfo* info) {
  return info != nullptr && is_integer(dtype_of(*info)) && length_of(info->quantizationScales()) > 1;
}

Quantization scales_of(File& file, const schema::TensorInfo& info) {
  const Index count = length_of(info.quantizationScales());
  if (count == 0) return {.scales = {usable(info.quantizationScale())}, .zero_points = {info.quantizationOffset()}};
  file.spend(count);
  return {.scales = {info.quantizationScales()->begin(), info.quantizationScales()->end()},
          .zero_points = std::vector<std::int32_t>(count),
          .axis = static_cast<int>(std::min<std::size_t>(info.quantizationDim(), kMaxRank))};
}

QuantizationPtr constant_scales(File& file, const schema::TensorInfo& info) {
  if (!has_several_scales(&info) || !is_quantized(dtype_of(info))) return element_of(info).quant;
  return std::make_shared<const Quantization>(scales_of(file, info));
}

Tensor data_of(const File& file, const schema::ConstTensor& tensor) {
  const std::optional<Shape> shape = shape_of(tensor.info());
  if (!shape || !is_known(*shape)) fail("a constant has no shape");
  return file.view(dtype_of(*tensor.info()), *shape, stored_bytes(file, tensor));
}

}  // namespace ulna::armnn
