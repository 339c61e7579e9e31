// Which elements of its input each output element of a pooling or a reduction is made from.
#pragma once

#include <span>

#include "core/function_ref.hpp"
#include "graph/ops/window.hpp"

namespace ulna::reference {

/// x[first + offset] for each of `offsets`, in row-major order, make y[output].
struct Group {
  Index output = 0;
  Index first = 0;
  std::span<const Index> offsets;
  /// The window's cells, with those in the padding.
  Index padded_count = 0;

  Index count() const { return std::ssize(offsets); }
};

using GroupVisitor = FunctionRef<void(const Group&)>;

/// `first` is a channel of the first cell of an image.
void for_each_window(const Shape& x, const WindowGeometry& window, GroupVisitor visit);

void for_each_reduction(const Shape& x, const Ints& axes, GroupVisitor visit);

}  // namespace ulna::reference
