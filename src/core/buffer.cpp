#include "core/buffer.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "core/os/memory.hpp"
#include "core/shortage.hpp"

namespace ulna {

namespace {

thread_local const Allocator* current_allocator = nullptr;

/// Null if it has no more.
std::byte* allocate_from(std::pmr::memory_resource& allocator, std::size_t bytes) {
  try {
    return static_cast<std::byte*>(allocator.allocate(bytes, kAlignment));
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

}  // namespace

UseAllocator::UseAllocator(const Allocator& allocator)
    : outer_(std::exchange(current_allocator, allocator ? &allocator : nullptr)) {}

UseAllocator::~UseAllocator() { current_allocator = outer_; }

bool UseAllocator::is_callers() { return current_allocator != nullptr; }

Buffer::Buffer(Index size) : Buffer(size, MemoryCharge(std::max<Index>(size, 0))) {}

Buffer Buffer::uncounted(Index size) { return {size, MemoryCharge()}; }

Buffer::Buffer(Index size, MemoryCharge charge) : charge_(std::move(charge)), size_(size) {
  const auto bytes = static_cast<std::size_t>(std::max<Index>(size, 1));
  if (std::in_range<std::ptrdiff_t>(size) && size >= 0) {
    if (current_allocator == nullptr) {
      bytes_.reset(static_cast<std::byte*>(::operator new(bytes, std::align_val_t{kAlignment}, std::nothrow)));
      if (bytes_ && size >= 2 * os::kHugePage) os::prefer_huge_pages(data(), size);
    } else {
      bytes_ = {allocate_from(**current_allocator, bytes), Free{*current_allocator, bytes}};
    }
  }
  if (bytes_ == nullptr) refuse_memory(size, ". Check the input shapes, or free some");
}

Buffer Buffer::zeros(Index size) {
  Buffer buffer(size);
  std::memset(buffer.data(), 0, size);
  return buffer;
}

void Buffer::reserve(Index size) {
  if (bytes_ && size <= size_) return;
  *this = Buffer();  // First, so that both blocks are never held at once.
  *this = Buffer(size);
}

void Buffer::Free::operator()(std::byte* bytes) const {
  if (allocator) {
    allocator->deallocate(bytes, size, kAlignment);
  } else {
    ::operator delete(bytes, std::align_val_t{kAlignment});
  }
}

}  // namespace ulna
