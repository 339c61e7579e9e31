// Tells when two of the caller's buffers are the same memory.
#pragma once

#include "backends/opencl/driver/driver.hpp"

struct _cl_mem;  // NOLINT(bugprone-reserved-identifier, readability-identifier-naming)

namespace ulna::opencl {

/// Some bytes of the host's memory, of a buffer or of a file.
struct Extent {
  enum class Kind : std::uint8_t { Host, Buffer, File };
  Kind kind = Kind::Host;
  /// Which buffer or file.
  std::array<std::uint64_t, 2> whole = {};
  std::uint64_t start = 0;
  std::uint64_t bytes = 0;

  bool overlaps(const Extent& other) const {
    return kind == other.kind && whole == other.whole &&
           std::max(start, other.start) < std::min(start + bytes, other.start + other.bytes);
  }
};

/// Where a buffer's first `bytes` lie. A sub-buffer lies in its parent, and one that uses a host pointer on the host.
Extent extent_of(const Driver& driver, _cl_mem* buffer, Index bytes);

bool may_kernels_write(const Driver& driver, _cl_mem* buffer);

}  // namespace ulna::opencl
