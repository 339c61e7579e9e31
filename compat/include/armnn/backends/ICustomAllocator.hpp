#pragma once

#include <cstddef>

#include "armnn/Exceptions.hpp"
#include "armnn/MemorySources.hpp"
#include "armnn/utility/IgnoreUnused.hpp"

namespace armnn {

/// Gives the memory for a runtime's packed weights and working memory. Ulna calls it from one thread at a time.
class ICustomAllocator {
 public:
  virtual ~ICustomAllocator() = default;

  virtual void* allocate(size_t bytes, size_t alignment) = 0;
  virtual void free(void* memory) = 0;
  /// Ulna uses only an allocator that says Malloc.
  virtual MemorySource GetMemorySourceType() = 0;
  /// Ulna never calls it.
  virtual void* GetMemoryRegionAtOffset(void* /*memory*/, size_t /*offset*/, size_t /*alignment*/ = 0) {
    throw UnimplementedException("the allocator does not override GetMemoryRegionAtOffset");
  }
};

}  // namespace armnn
