#pragma once

#include <cstdint>

namespace ulna {

/// What a model may ask for, as it is loaded and in every Program and Runner that is made from it. Past one, the call
/// throws an Error that names it. The defaults stand well above real models; lower them for a file that you don't
/// trust. SECURITY.md says what each one counts.
struct Limits {
  /// Of one tensor that is computed.
  std::int64_t tensor_bytes = std::int64_t{32} << 30;
  /// Of all tensors, packed weights and arenas that live at once. 0 means what the machine, or the container, has.
  std::int64_t memory_bytes = 0;
  /// In the file, with those of its sub-graphs and of each call of a function.
  std::int64_t nodes = 1'000'000;
  /// Of the file's tensors. At most 16.
  std::int64_t rank = 16;
  /// Of sub-graphs and functions inside each other. At most 256.
  std::int64_t nesting = 64;
  /// Of all the loops in one run.
  std::int64_t loop_trips = 10'000'000;
  /// For one call that loads, compiles or runs. It may be infinite.
  double seconds = 3600;
};

}  // namespace ulna
