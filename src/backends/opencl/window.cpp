#include "backends/opencl/window.hpp"

#include "backends/opencl/sizes.hpp"

namespace ulna::opencl {

std::string decline_window(const Window& window, const Shape& kernel) {
  constexpr Index kWidest = Index{1} << 30;
  for (int i = 0; i < std::min(kernel.size(), window.dilations.size()); ++i) {
    if (is_known(kernel[i]) && window.dilations[i] > 0 && kernel[i] > kWidest / window.dilations[i])
      return fmt::format("its windows span at most {} places on an axis", kWidest);
  }
  return {};
}

void require_narrow(const WindowAxis& axis) {
  narrow_count(axis.span(axis.output) + axis.dilation + std::max<Index>(-axis.before, 0));
}

}  // namespace ulna::opencl
