// Keeps the places that a sliding window reads within 32 bits.
#pragma once

#include <string>

#include "backends/product_form.hpp"

namespace ulna::opencl {

/// Declines a kernel that spans so much that no input would leave it room. Its sizes may be unknown.
std::string decline_window(const Window& window, const Shape& kernel);

/// Throws unless a kernel can count from the first place that it reads to one tap past the last.
void require_narrow(const WindowAxis& axis);

}  // namespace ulna::opencl
