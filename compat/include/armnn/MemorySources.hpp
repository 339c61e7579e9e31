#pragma once

#include "armnn/Types.hpp"

namespace armnn {

using MemorySourceFlags = unsigned int;

constexpr MemorySourceFlags Combine(MemorySource source) { return static_cast<MemorySourceFlags>(source); }

template <class... More>
constexpr MemorySourceFlags Combine(MemorySource source, More... more) {
  return Combine(source) | Combine(more...);
}

constexpr bool CheckFlag(MemorySourceFlags flags, MemorySource source) { return (flags & Combine(source)) != 0; }

}  // namespace armnn
