// Plain loops that several families of reference kernels share.
#pragma once

#include "backends/reference/call.hpp"
#include "core/budget.hpp"
#include "core/function_ref.hpp"

namespace ulna::reference {

/// Visits every position of `shape` in row-major order, with its offset. Throws once time is up.
inline void for_each_position(const Shape& shape, FunctionRef<void(const Ints& position, Index offset)> visit) {
  if (element_count(shape) == 0) return;
  Ints position = Ints::filled(shape.size(), 0);
  Index offset = 0;
  do {
    if (offset % 64 == 63) check_time();
    visit(position, offset++);
  } while (next_position(position, shape));
}

/// Copies one element of an input to an output of the same dtype.
inline void copy_element(const Call& call, int input, Index from, Index to, int output = 0) {
  const Index width = width_of(call.output(output).dtype);
  std::memcpy(static_cast<std::byte*>(call.output_data(output)) + to * width,
              static_cast<const std::byte*>(call.data(input)) + from * width, width);
}

}  // namespace ulna::reference
