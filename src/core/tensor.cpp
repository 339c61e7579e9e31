#include "ulna/tensor.hpp"

#include "core/buffer.hpp"
#include "core/tensor_type.hpp"

namespace ulna {
namespace {

Index count_of(const Shape& shape) {
  require(is_known(shape), "a tensor's shape has a negative size");
  return element_count(shape);
}

}  // namespace

Tensor::Tensor(DType dtype, std::vector<std::int64_t> shape) : Tensor(uninitialized_tensor(dtype, shape)) {
  std::memset(data_, 0, byte_size());
}

Tensor uninitialized_tensor(DType dtype, const Shape& shape) {
  const Index bytes = count_of(shape) * width_of(dtype);
  check_tensor_bytes(bytes);
  auto buffer = std::make_shared<Buffer>(bytes);
  return Tensor::view(dtype, shape.to_vector(), buffer->data(), buffer);
}

Tensor Tensor::view(DType dtype, std::vector<std::int64_t> shape, void* data, std::shared_ptr<const void> owner) {
  // Inside the library a null pointer means "not known yet", so an empty tensor gets an address too.
  alignas(kAlignment) static std::byte nothing;
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.size_ = count_of(shape);
  require(data != nullptr || tensor.size_ == 0, "a tensor's data is a null pointer");
  tensor.shape_ = std::move(shape);
  tensor.data_ = tensor.size_ == 0 ? &nothing : data;
  tensor.owner_ = std::move(owner);
  return tensor;
}

Tensor Tensor::clone() const {
  if (!*this) return {};
  Tensor copy = uninitialized_tensor(dtype_, shape_);
  std::memcpy(copy.data_, data_, byte_size());
  return copy;
}

Tensor Tensor::reshaped(std::vector<std::int64_t> shape) const {
  require(count_of(shape) == size_, "a tensor of shape {} cannot take the shape {}", Shape(shape_), Shape(shape));
  return view(dtype_, std::move(shape), data_, owner_);
}

void Tensor::require_dtype(DType wanted) const {
  require(wanted == dtype_, "the tensor holds {}, not {}", dtype_, wanted);
}

}  // namespace ulna
