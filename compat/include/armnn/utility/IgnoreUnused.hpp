#pragma once

namespace armnn {

template <class... Anything>
constexpr void IgnoreUnused(Anything&&...) {}

}  // namespace armnn
