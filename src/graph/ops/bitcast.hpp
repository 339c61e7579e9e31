#pragma once

#include "graph/op.hpp"

namespace ulna {

/// The same bytes as a dtype of another width. A narrower one adds a last axis for the pieces of each element, and a
/// wider one takes that axis away. It copies, since a view would be misaligned.
struct Bitcast {
  static constexpr std::string_view kName = "Bitcast";
  DType to = DType::UInt8;
  Element element(const Operands& /*inputs*/, int /*output*/) const { return {to}; }
  void infer(Inference& io) const;
};

}  // namespace ulna
