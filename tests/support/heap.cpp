#include "support/heap.hpp"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::int64_t> made{0}, live{0}, peak{0}, first_failure{0}, end_of_failures{0};

[[maybe_unused]] void* allocate(std::size_t size, std::size_t alignment) {
  const std::int64_t number = made++;
  void* memory = nullptr;
  if ((number >= first_failure && number < end_of_failures) ||
      posix_memalign(&memory, std::max(alignment, sizeof(void*)), std::max<std::size_t>(size, 1)) != 0)
    throw std::bad_alloc();
  if (const std::int64_t now = live += static_cast<std::int64_t>(malloc_usable_size(memory)); now > peak) peak = now;
  return memory;
}

[[maybe_unused]] void release(void* memory) {
  live -= static_cast<std::int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

}  // namespace

// The library's other forms of new and delete lead to these.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
void* operator new(std::size_t size) { return allocate(size, __STDCPP_DEFAULT_NEW_ALIGNMENT__); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return allocate(size, static_cast<std::size_t>(alignment));
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { release(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/) noexcept { release(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { release(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  release(memory);
}
#endif

namespace ulna::test::heap {

std::int64_t allocations() { return made; }

std::int64_t live_bytes() { return live; }

std::int64_t take_peak_bytes() { return peak.exchange(live); }

Shortage::Shortage(std::int64_t spared, std::int64_t count) {
  first_failure = made + spared;
  end_of_failures = first_failure + count;
}

Shortage::~Shortage() { end_of_failures = 0; }

}  // namespace ulna::test::heap
