#pragma once

#include <cstddef>
#include <memory>

#include "core/arithmetic.hpp"

namespace ulna {

/// A cache line, and the widest vector.
inline constexpr Index kAlignment = 64;

/// Owned, aligned and uninitialised bytes. `data` is not null even for a size of 0.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index size);
  static Buffer zeros(Index size);

  Index size() const { return size_; }
  std::byte* data() const { return bytes_.get(); }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(bytes_.get());
  }

  /// Grows to at least `size`, and keeps no contents when it does.
  void reserve(Index size);

 private:
  struct Free {
    void operator()(std::byte* bytes) const;
  };
  std::unique_ptr<std::byte, Free> bytes_;
  Index size_ = 0;
};

}  // namespace ulna
