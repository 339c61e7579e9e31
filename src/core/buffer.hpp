#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>

#include "core/arithmetic.hpp"
#include "core/budget.hpp"

namespace ulna {

/// A cache line, and the widest vector.
inline constexpr Index kAlignment = 64;

/// The caller's own source of memory. Null means `operator new`.
using Allocator = std::shared_ptr<std::pmr::memory_resource>;

/// While it lives, the Buffers that this thread makes come from `allocator`. Backends allocate in many places, and so
/// need not pass one around.
class UseAllocator {
 public:
  explicit UseAllocator(const Allocator& allocator);
  UseAllocator(const UseAllocator&) = delete;
  UseAllocator& operator=(const UseAllocator&) = delete;
  ~UseAllocator();

  /// Whether this thread's Buffers come from the caller, who pays for pages that are never touched too.
  static bool is_callers();

 private:
  const Allocator* outer_;
};

/// Owned, aligned and uninitialised bytes. `data` is not null even for a size of 0.
class Buffer {
 public:
  Buffer() = default;
  /// Counts against the limit on memory.
  explicit Buffer(Index size);
  /// For one that may stay partly untouched. Its owner counts the parts that it uses.
  static Buffer uncounted(Index size);
  static Buffer zeros(Index size);

  Index size() const { return size_; }
  std::byte* data() const { return bytes_.get(); }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(bytes_.get());
  }

  /// Grows to at least `size`, and keeps no contents when it does.
  void reserve(Index size);

 private:
  Buffer(Index size, MemoryCharge charge);

  struct Free {
    void operator()(std::byte* bytes) const;
    Allocator allocator;
    std::size_t size;
  };
  MemoryCharge charge_;
  std::unique_ptr<std::byte, Free> bytes_;
  Index size_ = 0;
};

}  // namespace ulna
