#include "core/os/memory.hpp"

#include <sys/mman.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

#include "core/os/control_groups.hpp"

namespace ulna::os {

void prefer_huge_pages(std::byte* start, Index size) {
  const auto skipped = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(start) % kHugePage);
  if (size - skipped >= kHugePage) madvise(start + skipped, (size - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

Index memory_size(const std::string& root) {
  struct sysinfo machine{};
  if (sysinfo(&machine) != 0) return INT64_MAX;
  Index size = static_cast<Index>(machine.totalram) * machine.mem_unit;
  for (const std::string& folder : control_groups("memory", root)) {
    for (const char* file : {"/memory.max", "/memory.limit_in_bytes"}) {
      // Without a limit, the first holds "max".
      if (Index limit = 0; std::ifstream(folder + file) >> limit && limit > 0) size = std::min(size, limit);
    }
  }
  return size + static_cast<Index>(machine.totalswap) * machine.mem_unit;
}

}  // namespace ulna::os
