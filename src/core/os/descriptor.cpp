#include "core/os/descriptor.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ulna::os {

bool is_standard_error_a_terminal() { return isatty(STDERR_FILENO) != 0; }

bool is_open_for_writing(int descriptor) {
  const int flags = fcntl(descriptor, F_GETFL);
  return flags >= 0 && (flags & O_ACCMODE) != O_RDONLY;
}

std::optional<std::array<std::uint64_t, 2>> identity_of(int descriptor) {
  struct stat status{};
  // Before Linux 5.3 all dma-bufs share one inode, which has no size.
  if (fstat(descriptor, &status) != 0 || status.st_size == 0) return std::nullopt;
  return {{status.st_dev, status.st_ino}};
}

}  // namespace ulna::os
