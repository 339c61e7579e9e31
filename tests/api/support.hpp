// For the tests of what the public headers offer.
#pragma once

#include <gmock/gmock.h>

#include <atomic>

#include "support/harness.hpp"
#include "ulna/builder.hpp"

namespace ulna::test {

using testing::ElementsAre;
using testing::HasSubstr;

inline Tensor floats(const Shape& shape, const std::vector<double>& values) {
  return tensor_of_reals(DType::Float32, shape, values);
}

inline std::vector<double> reals_of(const Tensor& tensor) {
  return to_reals({tensor.dtype(), tensor.shape()}, tensor.data());
}

/// -1 where a size is dynamic.
inline std::vector<Index> sizes_of(const TensorInfo& info) {
  std::vector<Index> sizes;
  for (const Dimension& dim : info.shape.value()) sizes.push_back(dim.dynamic ? -1 : dim.size);
  return sizes;
}

/// Three layers on "x" of [?, `width`], with weights of 3 x `width` x `width` floats.
inline Model dense_layers(Index width) {
  Random random(1);
  ModelBuilder builder(21);
  ModelBuilder::Value y = builder.input("x", DType::Float32, {-1, width});
  for (int layer = 0; layer < 3; ++layer)
    y = builder.add("Tanh", {builder.add("MatMul", {y, builder.constant(random.reals({width, width}, -0.1, 0.1))})});
  return builder.build({{"y", y}});
}

/// Counts the bytes that are out, and runs out at `limit`.
class CountingAllocator : public std::pmr::memory_resource {
 public:
  std::atomic<std::size_t> bytes = 0;
  std::size_t limit = SIZE_MAX;

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    if (bytes + size > limit) throw std::bad_alloc();
    bytes += size;
    return std::pmr::new_delete_resource()->allocate(size, alignment);
  }
  void do_deallocate(void* memory, std::size_t size, std::size_t alignment) override {
    bytes -= size;
    std::pmr::new_delete_resource()->deallocate(memory, size, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

}  // namespace ulna::test
