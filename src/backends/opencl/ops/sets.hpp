// The host's side of kernels/sets.cl, on which pooling, reductions, softmax and norms are built.
#pragma once

#include <functional>

#include "backends/opencl/store.hpp"
#include "graph/ops/window.hpp"

namespace ulna::opencl {

/// Sets of a tensor's elements, as in kernels/walks.cl.
struct Sets {
  View x;
  Index tasks = 1;
  Index steps = 1;
  /// The elements of a step, and how many sets they belong to: one, or one each.
  int width = 1;
  int apart = 1;
  /// How many of a task's elements are neighbours in memory.
  Index run = 1;
  /// Adds the parameters WALK.
  std::function<void(Launch&)> add_walk = {};

  /// Each runs over `axes`. Its steps are no wider than `lanes_along`, and a task has no more sets than `lanes_across`.
  static Sets along(const View& x, const Shape& shape, const Ints& axes, int lanes_along, int lanes_across);
  static Sets of_windows(const View& x, const Shape& shape, const WindowGeometry& window);
};

inline constexpr int kMostWindowAxes = 4;

/// Macros of kernels/folds.cl.
struct Fold {
  /// What follows FOLD_.
  std::string_view name;
  std::string_view item_type = "float";
  std::string_view item = "AS_VALUE";
  Numbers settings = {};
  /// For EXTREME and BEST.
  bool largest = true;
  bool last_wins = false;
};

/// What a kernel does with a set's state.
enum class Pass : std::uint8_t {
  /// One member stores a result.
  Reduces,
  /// The same, and one member takes all the steps, in order.
  ReducesInOrder,
  /// The team passes over the set again.
  Maps,
  /// The same, and no set is cut into parts.
  MapsWhole,
};

/// Adds a step that ends with the kernel in `file`. `add_rest` adds the parameters that follow SETS.
void add_fold(const Context& context, std::string_view name, std::vector<NodeId> nodes, const Sets& sets,
              const Fold& fold, Pass pass, std::string_view file, FunctionRef<void(Launch&)> add_rest);

/// Whether an element that is not computed as a float can be as a double.
inline bool computes_as_double(const DeviceFacts& facts, const Element& element) {
  return facts.has_doubles && !element.quant;
}

/// Adds the parameters of kernels/reduce.cl, for an output `y`. `result` names its RESULT.
void add_result(Launch& launch, const Sets& sets, const Store& store, const TensorType& y, std::string_view result,
                const Fold& fold);

}  // namespace ulna::opencl
