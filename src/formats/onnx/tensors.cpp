#include "formats/onnx/tensors.hpp"

namespace ulna::onnx {
namespace {

/// Shapes and scalars are read often, and are worth aligning. Weights are packed before use anyway.
constexpr Index kLargestCopy = 1024;

/// A few bytes of file can ask for any size of sparse tensor.
constexpr Index kLargestSparseBytes = Index{1} << 30;

Shape shape_of(const TensorProto& proto) {
  require(std::ranges::all_of(proto.dims, [](Index dim) { return dim >= 0; }), "its shape has a negative size");
  return proto.dims;
}

Tensor from_bytes(DataType type, const Shape& shape, const SharedBytes& data) {
  if (is_narrow(type)) return widen(type, shape, data.bytes.data());
  const DType dtype = dtype_for(type);
  const Tensor view = Tensor::view(dtype, shape.to_vector(), const_cast<std::byte*>(data.bytes.data()), data.owner);
  // Kernels count on a bool being 0 or 1.
  if (dtype == DType::Bool) return tensor_of_ints(dtype, shape, to_ints({dtype, shape}, view.data()));
  return !is_aligned(view.data(), dtype) && std::ssize(data.bytes) <= kLargestCopy ? view.clone() : view;
}

/// Each number of a typed field holds the bits of one element, or one byte of a narrow type's.
SharedBytes typed_bytes(const TensorProto& proto) {
  const std::size_t width = std::max(1, bits_of(proto.type) / 8);
  const std::vector<Index> numbers = typed_numbers(proto);
  const auto bytes = std::make_shared<std::vector<std::byte>>(numbers.size() * width);
  for (std::size_t i = 0; i < numbers.size(); ++i) std::memcpy(&(*bytes)[i * width], &numbers[i], width);
  return {*bytes, bytes};
}

}  // namespace

Tensor TensorReader::read(const TensorProto& proto) {
  dtype_for(proto.type);
  Tensor& tensor = decoded_[&proto];
  try {
    if (!tensor) tensor = proto.sparse_values ? read_sparse(proto) : read_dense(proto);
  } catch (const Error& error) {
    fail("the tensor {} cannot be read: {}", quote(proto.name), error.what());
  }
  return tensor;
}

Tensor TensorReader::read_dense(const TensorProto& proto) {
  dtype_for(proto.type);
  const Shape shape = shape_of(proto);
  const Index size = ceil_div(element_count(shape) * bits_of(proto.type), 8);
  const SharedBytes data = proto.is_external ? external_.read(proto.external_data, size)
                           : proto.raw       ? SharedBytes{std::as_bytes(std::span(*proto.raw)), owner_}
                                             : typed_bytes(proto);
  require(std::ssize(data.bytes) == size, "it has {} bytes, but {} {} needs {}. Export or download the model again",
          data.bytes.size(), proto.type, shape, size);
  return from_bytes(proto.type, shape, data);
}

Tensor TensorReader::read_sparse(const TensorProto& proto) {
  const Shape shape = shape_of(proto);
  const Tensor values = read_dense(*proto.sparse_values);
  const Tensor places = proto.sparse_indices ? read_dense(*proto.sparse_indices) : Tensor(DType::Int64, {0});
  const Index width = width_of(values.dtype());
  require(element_count(shape) * width <= kLargestSparseBytes, "the sparse shape {} is too large to widen", shape);
  // The indices are offsets, or rows of coordinates.
  const Shape limits = places.shape().size() == 2 ? shape : Shape{element_count(shape)};
  require(is_integer(places.dtype()) && places.size() == values.size() * limits.size(),
          "its sparse indices {} do not fit {} values", Shape(places.shape()), values.size());
  Tensor dense(values.dtype(), shape.to_vector());
  for (Index i = 0; i < values.size(); ++i) {
    Index offset = 0;
    for (int axis = 0; axis < limits.size(); ++axis) {
      const Index index = load_int(places.dtype(), places.data(), i * limits.size() + axis);
      require(index >= 0 && index < limits[axis], "the sparse index {} lies outside the shape {}", index, shape);
      offset = offset * limits[axis] + index;
    }
    std::memcpy(static_cast<std::byte*>(dense.data()) + offset * width,
                static_cast<const std::byte*>(values.data()) + i * width, width);
  }
  return dense;
}

}  // namespace ulna::onnx
