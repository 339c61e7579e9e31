// Protobuf's encoding.
#pragma once

#include <string_view>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/function_ref.hpp"

namespace ulna::onnx {

[[noreturn]] void damaged(std::string_view cause);

enum class Wire : std::uint8_t { Varint = 0, Fixed64 = 1, Length = 2, Fixed32 = 5 };

/// One field of a message. Reading it as another wire type throws, where protozero would only assert.
struct Field {
  std::uint32_t number = 0;
  Wire wire = Wire::Varint;
  /// One of these two is set.
  Index bits = 0;
  std::string_view payload = {};

  Index integer() const;
  float real() const;
  std::string_view bytes() const;
  /// Appends the entries of a repeated field of numbers, packed or not.
  void append_to(std::vector<Index>& values, Wire entry = Wire::Varint) const;
  void append_to(std::vector<float>& values) const;
};

/// A message that is not repeated may still stand several times. Its parts then count as one, as if they were joined.
using Parts = std::vector<std::string_view>;

void for_each_field(std::string_view message, FunctionRef<void(const Field&)> visit);
void for_each_field(const Parts& message, FunctionRef<void(const Field&)> visit);
/// The message in one field of another. Empty if that field is missing.
Parts parts_of(const Parts& outer, std::uint32_t number);

}  // namespace ulna::onnx
