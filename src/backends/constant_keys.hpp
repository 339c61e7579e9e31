// The keys of constants that are used without packing. A dry run counts under the same ones.
#pragma once

#include "backends/weight_store.hpp"

namespace ulna {

/// For a copy at an aligned address, which takes the original's place.
inline WeightStore::Key aligned_key(const void* data, Index bytes) { return {data, "aligned", {bytes}}; }

/// For a copy on a device.
inline WeightStore::Key uploaded_key(std::span<const std::byte> bytes) {
  return {bytes.data(), "as is", {std::ssize(bytes)}};
}

}  // namespace ulna
