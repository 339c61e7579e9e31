#include "runtime/box.hpp"

#include <bit>

namespace ulna {

BlockPool::Block BlockPool::take(Index bytes) {
  const auto size_class = std::bit_width(static_cast<std::uint64_t>(std::max(bytes, kAlignment) - 1));
  Entry*& free_list = free_lists_[size_class];
  if (free_list == nullptr) {
    return Block(&entries_.emplace_back(Entry{.buffer = Buffer(Index{1} << size_class), .free_list = &free_list}));
  }
  return Block(std::exchange(free_list, free_list->next_free));
}

Box Box::borrow(const Tensor& tensor) {
  return {.dtype = tensor.dtype(), .shape = tensor.shape(), .data = static_cast<const std::byte*>(tensor.data())};
}

Box Box::borrow(DType dtype, const Shape& shape, std::shared_ptr<const DeviceMemory> memory) {
  alignas(kAlignment) static constexpr std::byte kNothing{};
  if (!memory) return {.dtype = dtype, .shape = shape, .data = &kNothing};
  return {.dtype = dtype, .shape = shape, .memory = std::move(memory), .borrows_memory = true};
}

Box Box::of_constant(const Tensor& tensor) {
  Box box = borrow(tensor);
  box.is_constant = true;
  return box;
}

std::byte* Box::allocate(BlockPool& pool, DType type, const Shape& dims) {
  *this = {.dtype = type, .shape = dims};
  check_tensor_bytes(byte_size());
  block = pool.take(byte_size());
  data = block.data();
  return block.data();
}

Box Box::copy(BlockPool& pool) const {
  Box owned;
  std::memcpy(owned.allocate(pool, dtype, shape), data, byte_size());
  return owned;
}

Index Box::only_int(std::string_view what) const {
  require(is_tensor() && element_count(shape) == 1, "{} has the shape {}, but must have one element", what, shape);
  return load_int(dtype, data, 0);
}

}  // namespace ulna
