// What the recurrent operators share. Inside, a sequence is [T, B, I] and runs forwards.
#pragma once

#include "formats/tflite/context.hpp"

namespace ulna::tflite {

/// How an operator's sequences are stored.
enum class Layout : std::uint8_t { OneStep, TimeMajor, BatchMajor };

inline Layout layout_of(bool time_major) { return time_major ? Layout::TimeMajor : Layout::BatchMajor; }

/// Old files leave an operand out by making it empty.
inline bool is_given(const Context& c, int input) {
  return c.has(input) && (!c.type(c.input(input)).ranked || c.type(c.input(input)).size() != 0);
}

inline ValueId reversed_in_time(const Composer& c, ValueId x) {
  return c.add(Slice{}, {x, c.list({-1}), c.list({kToTheStart}), c.list({0}), c.list({-1})});
}

inline ValueId to_sequence(const Composer& c, ValueId x, Layout layout, bool backwards) {
  if (layout == Layout::OneStep) return c.unsqueeze(x, {0});
  if (layout == Layout::BatchMajor) x = c.transpose(x, {1, 0, 2});
  return backwards ? reversed_in_time(c, x) : x;
}

inline ValueId from_sequence(const Composer& c, ValueId y, Layout layout, bool backwards) {
  if (layout == Layout::OneStep) return c.squeeze(y, {0});
  if (backwards) y = reversed_in_time(c, y);
  return layout == Layout::BatchMajor ? c.transpose(y, {1, 0, 2}) : y;
}

/// A state input as [B, the rest], since files give it any shape of that size.
inline ValueId state_for(const Context& c, int input, ValueId sequence) {
  return c.reshape_to(c.input(input), c.join({c.size(sequence, 1), c.list({-1})}));
}

inline ValueId float_weights(const Context& c, int input) { return c.to_float32(c.weights(input, DType::Float32)); }

/// What one direction of a bidirectional operator reads. An auxiliary input with weights of its own adds features to
/// both directions; one without is the backward direction's input.
inline ValueId input_for(const Context& c, bool backwards, int auxiliary, int auxiliary_weights) {
  if (is_given(c, auxiliary_weights)) return c.concat({c.input(0), c.input(auxiliary)}, -1);
  return c.input(backwards && is_given(c, auxiliary) ? auxiliary : 0);
}

}  // namespace ulna::tflite
