#include "core/os/memory.hpp"

#include <sys/mman.h>

#include <cstdint>

namespace ulna::os {

void prefer_huge_pages(std::byte* start, Index size) {
  const auto skipped = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(start) % kHugePage);
  if (size - skipped >= kHugePage) madvise(start + skipped, (size - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace ulna::os
