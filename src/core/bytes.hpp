#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace ulna {

/// Read-only bytes and what keeps them alive: a mapped file, or a copy.
struct SharedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

}  // namespace ulna
