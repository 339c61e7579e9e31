#include "core/buffer.hpp"

#include <cstring>
#include <new>

#include "core/os/memory.hpp"

namespace ulna {

Buffer::Buffer(Index size)
    : bytes_(static_cast<std::byte*>(::operator new(size, std::align_val_t{kAlignment}, std::nothrow))), size_(size) {
  require(bytes_ != nullptr, "there is not enough memory for {} bytes. Check the input shapes, or free some", size);
  if (size >= 2 * os::kHugePage) os::prefer_huge_pages(data(), size);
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

void Buffer::Free::operator()(std::byte* bytes) const { ::operator delete(bytes, std::align_val_t{kAlignment}); }

}  // namespace ulna
