// Tensors, and what is known of them before a run.
#include "c_api/calls.hpp"

using namespace ulna::c;
using ulna::Tensor;

namespace {

const Tensor& or_none(const ulna_tensor* handle) {
  static const Tensor none;
  return handle != nullptr ? *tensor_of(handle) : none;
}

const ulna::TensorInfo& or_none(const ulna_tensor_info* handle) {
  static const ulna::TensorInfo none{.name = {}, .shape = std::vector<ulna::Dimension>()};
  return handle != nullptr ? *reinterpret_cast<const ulna::TensorInfo*>(handle) : none;
}

const ulna::Dimension* dimension(const ulna_tensor_info* info, std::size_t axis) {
  const auto& shape = or_none(info).shape;
  return shape ? find_at(*shape, axis) : nullptr;
}

template <class T>
T or_zero(const T* number) {
  return number != nullptr ? *number : T{};
}

}  // namespace

ulna_status ulna_tensor_create(ulna_dtype dtype, const int64_t* shape, size_t rank, ulna_tensor** tensor) {
  return create(tensor, [&] { return new_handle(Tensor(dtype_from(dtype), shape_from(shape, rank))); });
}

ulna_status ulna_tensor_view(ulna_dtype dtype, const int64_t* shape, size_t rank, void* data, size_t byte_size,
                             ulna_tensor** tensor) {
  return create(tensor, [&] {
    Tensor view = Tensor::view(dtype_from(dtype), shape_from(shape, rank), byte_size > 0 ? needed(data, "data") : data);
    const std::uint64_t wanted = static_cast<std::uint64_t>(view.size()) * size_of(view.dtype());
    if (wanted != byte_size)
      throw InvalidArgument(fmt::format("the type and shape need {} bytes, but the memory has {}", wanted, byte_size));
    return new_handle(std::move(view));
  });
}

ulna_status ulna_read_npy(const char* path, ulna_tensor** tensor) {
  return create(tensor, [&] { return new_handle(ulna::read_npy(needed(path, "path"))); });
}

ulna_status ulna_write_npy(const char* path, const ulna_tensor* tensor) {
  return guarded([&] { ulna::write_npy(needed(path, "path"), *tensor_of(needed(tensor, "tensor"))); });
}

void ulna_tensor_destroy(ulna_tensor* tensor) { delete tensor_of(tensor); }

ulna_dtype ulna_tensor_dtype(const ulna_tensor* tensor) { return static_cast<ulna_dtype>(or_none(tensor).dtype()); }

size_t ulna_tensor_rank(const ulna_tensor* tensor) { return or_none(tensor).shape().size(); }

const int64_t* ulna_tensor_shape(const ulna_tensor* tensor) { return or_none(tensor).shape().data(); }

size_t ulna_tensor_size(const ulna_tensor* tensor) { return static_cast<size_t>(or_none(tensor).size()); }

size_t ulna_tensor_byte_size(const ulna_tensor* tensor) { return or_none(tensor).byte_size(); }

const void* ulna_tensor_data(const ulna_tensor* tensor) { return or_none(tensor).data(); }

void* ulna_tensor_mutable_data(ulna_tensor* tensor) { return const_cast<void*>(ulna_tensor_data(tensor)); }

const char* ulna_info_name(const ulna_tensor_info* info) {
  return info != nullptr ? or_none(info).name.c_str() : nullptr;
}

ulna_dtype ulna_info_dtype(const ulna_tensor_info* info) { return static_cast<ulna_dtype>(or_none(info).dtype); }

int ulna_info_rank(const ulna_tensor_info* info) {
  const auto& shape = or_none(info).shape;
  return shape ? static_cast<int>(shape->size()) : -1;
}

int64_t ulna_info_size(const ulna_tensor_info* info, size_t axis) {
  const ulna::Dimension* found = dimension(info, axis);
  return found != nullptr ? found->size : 0;
}

bool ulna_info_is_dynamic(const ulna_tensor_info* info, size_t axis) {
  const ulna::Dimension* found = dimension(info, axis);
  return found != nullptr && found->dynamic;
}

const char* ulna_info_dimension_name(const ulna_tensor_info* info, size_t axis) {
  const ulna::Dimension* found = dimension(info, axis);
  return found != nullptr ? found->name.c_str() : nullptr;
}

size_t ulna_info_scale_count(const ulna_tensor_info* info) { return or_none(info).scales.size(); }

float ulna_info_scale(const ulna_tensor_info* info, size_t index) {
  return or_zero(find_at(or_none(info).scales, index));
}

int32_t ulna_info_zero_point(const ulna_tensor_info* info, size_t index) {
  return or_zero(find_at(or_none(info).zero_points, index));
}

int ulna_info_quantized_axis(const ulna_tensor_info* info) { return or_none(info).quantized_axis; }
