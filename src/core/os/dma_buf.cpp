#include "core/os/dma_buf.hpp"

#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace ulna::os {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

bool is_plain_file(int descriptor) {
  struct stat status{};
  struct statfs system{};
  return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && fstatfs(descriptor, &system) == 0 &&
         system.f_type != DMA_BUF_MAGIC;
}

}  // namespace

void check_dma_buf(int descriptor, Index bytes, bool is_writable) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail("cannot use descriptor {}: {}", descriptor, last_error());
  // Older kernels tell a dma-buf's size only this way, which would move a plain file's position.
  const Index size = is_plain_file(descriptor) ? status.st_size : lseek(descriptor, 0, SEEK_END);
  require(size >= 0 && !S_ISDIR(status.st_mode), "descriptor {} is neither a dma-buf nor a file", descriptor);
  require(bytes >= 0 && bytes <= size, "descriptor {} has {} bytes, but {} are needed", descriptor, size, bytes);
  require(!is_writable || (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDWR,
          "descriptor {} is not open for reading and writing. Export it with O_RDWR", descriptor);
}

MappedDmaBuf::MappedDmaBuf(int descriptor, Index bytes, bool is_writable)
    : descriptor_(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)),
      is_writable_(is_writable),
      needs_synchronising_(!is_plain_file(descriptor)) {
  if (descriptor_ < 0) fail("cannot keep descriptor {}: {}", descriptor, last_error());
  if (bytes == 0) return;
  void* address = mmap(nullptr, bytes, PROT_READ | (is_writable ? PROT_WRITE : 0), MAP_SHARED, descriptor_, 0);
  if (address == MAP_FAILED) {
    const std::string cause = last_error();
    close(descriptor_);
    fail("cannot map descriptor {}: {}. Have its exporter allow mapping, or copy the bytes", descriptor, cause);
  }
  bytes_ = {static_cast<std::byte*>(address), static_cast<std::size_t>(bytes)};
}

MappedDmaBuf::~MappedDmaBuf() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
  close(descriptor_);
}

bool MappedDmaBuf::synchronise(unsigned edge) const {
  if (!needs_synchronising_) return true;
  dma_buf_sync request{.flags = edge | (is_writable_ ? DMA_BUF_SYNC_RW : DMA_BUF_SYNC_READ)};
  while (ioctl(descriptor_, DMA_BUF_IOCTL_SYNC, &request) != 0) {
    if (errno != EINTR && errno != EAGAIN) return errno == ENOTTY;
  }
  return true;
}

void MappedDmaBuf::begin_access() const {
  if (!synchronise(DMA_BUF_SYNC_START)) fail("cannot synchronise with the dma-buf's other users: {}", last_error());
}

void MappedDmaBuf::end_access() const noexcept { synchronise(DMA_BUF_SYNC_END); }

}  // namespace ulna::os
