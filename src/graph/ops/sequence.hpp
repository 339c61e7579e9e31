// Sequences and optionals, which the runtime runs itself. Their outputs' elements are declared.
//
// A sequence's type has a rank if all its items are known to have that rank. It never has sizes.
#pragma once

#include "graph/op.hpp"

namespace ulna {

/// A position is an integer of one element. A negative one counts from the end.
struct Sequence {
  static constexpr std::string_view kName = "Sequence";
  static constexpr Traits kTraits = {.host = true};
  enum class Kind : std::uint8_t {
    /// Inputs: any number of tensors.
    Make,
    /// Inputs: a sequence, a tensor, an optional position, by default the end.
    Insert,
    /// Inputs: a sequence, an optional position, by default the last.
    Erase,
    /// Inputs: a sequence, a position.
    At,
    Length,
    /// Inputs: a tensor, and optionally the parts' sizes along `axis`: a vector, or a scalar for all. By default 1.
    Split,
    /// Concatenates the items along `axis`.
    Join,
  };
  Kind kind = Kind::Make;
  Index axis = 0;
  /// For Split without sizes, and for Join: the items lack `axis`.
  bool stacked = false;
  void infer(Inference& io) const;
};

struct Optional {
  static constexpr std::string_view kName = "Optional";
  static constexpr Traits kTraits = {.host = true};
  enum class Kind : std::uint8_t {
    /// Holds its input, or nothing if it has none.
    Make,
    /// A bool scalar.
    Has,
    /// An error if it holds nothing.
    Get,
  };
  Kind kind = Kind::Make;
  void infer(Inference& io) const;
};

}  // namespace ulna
