// Memory that another device or process shares through a descriptor: a dma-buf, or a plain file such as a memfd.
#pragma once

#include <cstddef>
#include <span>

#include "core/arithmetic.hpp"

namespace ulna::os {

/// Throws unless the descriptor is open, has at least so many bytes, and allows writing if that is wanted.
void check_dma_buf(int descriptor, Index bytes, bool is_writable);

/// The first bytes of a checked descriptor, which may be closed afterwards.
class MappedDmaBuf {
 public:
  MappedDmaBuf(int descriptor, Index bytes, bool is_writable);
  MappedDmaBuf(const MappedDmaBuf&) = delete;
  MappedDmaBuf& operator=(const MappedDmaBuf&) = delete;
  ~MappedDmaBuf();

  std::span<std::byte> bytes() const { return bytes_; }

  /// These go around every use of `bytes`. The first waits for the buffer's other users, and both keep caches coherent.
  void begin_access() const;
  void end_access() const noexcept;

 private:
  bool synchronise(unsigned edge) const;

  int descriptor_;
  bool is_writable_;
  bool needs_synchronising_;
  std::span<std::byte> bytes_;
};

}  // namespace ulna::os
