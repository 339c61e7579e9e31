#include "backends/opencl/sizes.hpp"

#include <utility>

namespace ulna::opencl {

std::int32_t narrow_index(Index number) {
  require(std::in_range<std::int32_t>(number),
          "a size of {} is past the 32-bit indices of the OpenCL kernels. Use a smaller input, or the backend cpu",
          number);
  return static_cast<std::int32_t>(number);
}

std::int32_t narrow_count(Index count) {
  constexpr Index kMostPastTheEnd = 1024;
  narrow_index(count + kMostPastTheEnd);
  return narrow_index(count);
}

Numbers divisor_of(Index size, Index extra) {
  const auto divisor = static_cast<std::uint64_t>(narrow_index(size));
  const auto shift = static_cast<std::int32_t>(std::bit_width(divisor - 1));
  const std::uint64_t factor = ((std::uint64_t{1} << (31 + shift)) + divisor - 1) / divisor;
  return {narrow_index(size), static_cast<std::int32_t>(factor), shift, narrow_index(extra)};
}

}  // namespace ulna::opencl
