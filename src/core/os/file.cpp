#include "core/os/file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <map>
#include <system_error>
#include <utility>

#include "core/error.hpp"
#include "core/os/memory.hpp"
#include "core/os/mutex.hpp"

namespace ulna::os {
namespace {

std::string last_error() { return std::generic_category().message(errno); }

class Descriptor {
 public:
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }
  int get() const { return fd_; }

 private:
  int fd_;
};

bool write_all(int fd, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes = bytes.subspan(written);
  }
  return true;
}

/// The files that are mapped now. Dropping pages is harmless only in these: other memory would turn to zeros.
class Mappings {
 public:
  /// It is never destroyed, since a Model may be a static object too.
  static Mappings& all() {
    static auto* const mappings = new Mappings;
    return *mappings;
  }

  void add(const void* start, std::size_t size) {
    const std::scoped_lock lock(mutex_);
    sizes_.emplace(static_cast<const std::byte*>(start), size);
  }

  void remove(const void* start) {
    const std::scoped_lock lock(mutex_);
    sizes_.erase(static_cast<const std::byte*>(start));
  }

  /// The whole mapping that the bytes lie in, or nothing.
  std::span<const std::byte> around(std::span<const std::byte> bytes) {
    const std::scoped_lock lock(mutex_);
    const auto after = sizes_.upper_bound(bytes.data());
    if (after == sizes_.begin()) return {};
    const auto [start, size] = *std::prev(after);
    return std::less_equal<>()(bytes.data() + bytes.size(), start + size) ? std::span(start, size) : bytes.first(0);
  }

 private:
  Mutex mutex_;
  std::map<const std::byte*, std::size_t> sizes_;
};

}  // namespace

SharedBytes map_file(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (file.get() < 0 || fstat(file.get(), &status) != 0) fail("cannot open the file: {}", last_error());
  require(!S_ISDIR(status.st_mode), "this is a folder, not a file");
  require(S_ISREG(status.st_mode), "this is a pipe or a device. Save it to a file first");
  require(std::in_range<std::ptrdiff_t>(status.st_size),
          "the file is too large for a 32-bit process. Use a 64-bit one");
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return {};
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (address == MAP_FAILED) fail("cannot map the file: {}", last_error());
  std::shared_ptr<void> owner(address, [size](void* mapped) {
    Mappings::all().remove(mapped);
    munmap(mapped, size);
  });
  Mappings::all().add(address, size);
  return {{static_cast<const std::byte*>(address), size}, std::move(owner)};
}

void release_mapped_pages(std::span<const std::byte> bytes) {
  const std::span<const std::byte> mapping = Mappings::all().around(bytes);
  if (mapping.empty() || bytes.empty()) return;
  // Reading a page maps its neighbours too, so the range grows to take those in.
  const Index offset = bytes.data() - mapping.data();
  const Index first = offset / kHugePage * kHugePage;
  const Index last = std::min<Index>(round_up(offset + std::ssize(bytes), kHugePage), std::ssize(mapping));
  madvise(const_cast<std::byte*>(mapping.data()) + first, last - first, MADV_DONTNEED);
}

void write_file(const std::string& path, std::initializer_list<std::span<const std::byte>> parts) {
  // Renaming would replace a device or a pipe, not write to it.
  if (struct stat status{}; stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    fail("cannot write {}: it is not a regular file", quote(path));
  }
  static std::atomic<unsigned> serial{0};
  std::string temporary;
  int file = -1;
  // Processes in two containers may have one number, and a killed one leaves its file.
  do {
    temporary = fmt::format("{}.{}-{}.part", path, getpid(), serial++);
    file = open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (file < 0 && errno == EEXIST);
  if (file < 0) fail("cannot write {}: {}", quote(path), last_error());
  bool written = true;
  for (const auto& part : parts) written = written && write_all(file, part);
  // A disk on the network may tell only now that it is full.
  written &= close(file) == 0;
  if (written && std::rename(temporary.c_str(), path.c_str()) == 0) return;
  const std::string cause = last_error();
  unlink(temporary.c_str());
  fail("cannot write {}: {}", quote(path), cause);
}

}  // namespace ulna::os
