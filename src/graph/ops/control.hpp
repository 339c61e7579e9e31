// Control flow and state, which the runtime runs itself.
//
// A sub-graph's input types must not hold sizes (see TensorType::without_sizes), since it is imported once for every
// call. Where they have a rank, the runtime holds each call to it.
#pragma once

#include <string>

#include "graph/op.hpp"

namespace ulna {

/// Inputs: a condition of one element, then the inputs of both bodies. Bodies: then, else.
struct If {
  static constexpr std::string_view kName = "If";
  static constexpr Traits kTraits = {.host = true, .min_outputs = 0, .max_outputs = kAnyNumber};
  void infer(Inference& io) const;
};

/// Inputs: optional most trips, optional first condition, `carried` initial values, captured values.
/// The body takes the trip's number (an int64 scalar), the condition (a bool scalar), the carried and the captured
/// values. It gives the next condition, the next carried values, and values to collect.
/// Outputs: the last carried values, then each collected value stacked along a new first axis.
/// Without a first condition, the body's is not looked at.
struct Loop {
  static constexpr std::string_view kName = "Loop";
  static constexpr Traits kTraits = {.host = true, .min_outputs = 0, .max_outputs = kAnyNumber};
  int carried = 0;
  void infer(Inference& io) const;
};

/// Gives one of ModelData::variables. The runtime holds the value to the declared element and to `rank`.
struct ReadState {
  static constexpr std::string_view kName = "ReadState";
  static constexpr Traits kTraits = {.host = true, .effects = true};
  int variable = 0;
  /// -1 if unknown.
  int rank = -1;
  void infer(Inference& io) const;
};

struct WriteState {
  static constexpr std::string_view kName = "WriteState";
  static constexpr Traits kTraits = {.host = true, .effects = true, .min_outputs = 0, .max_outputs = 0};
  int variable = 0;
  void infer(Inference& io) const;
};

/// An int64 scalar that differs at every call, and follows from Options::seed. Random operators are pure functions
/// of one, which keeps them from being folded.
struct NextSeed {
  static constexpr std::string_view kName = "NextSeed";
  static constexpr Traits kTraits = {.host = true, .effects = true};
  Element element(const Operands& /*inputs*/, int /*output*/) const { return {DType::Int64}; }
  void infer(Inference& io) const { io.set_shape({}); }
};

/// A node of the file that could not be imported. See Builder::import_node.
struct Opaque {
  static constexpr std::string_view kName = "Opaque";
  static constexpr Traits kTraits = {.host = true, .min_outputs = 0, .max_outputs = kAnyNumber};
  enum class Cause : std::uint8_t {
    Unsupported,
    /// Its operands do not fit. In a branch that is never taken that is no fault, so there it fails only when run.
    Invalid,
    /// It failed on types that were guessed, after another Opaque, so its reason may be untrue.
    FollowsOpaque,
  };
  Cause cause = Cause::Unsupported;
  std::string reason = {};
  void infer(Inference& /*io*/) const {}
};

}  // namespace ulna
