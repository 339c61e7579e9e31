#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "ulna/tensor.hpp"

namespace ulna {

/// A setting of a node. Literals convert to it: `{{"axis", 1}, {"alpha", 0.2}, {"pads", {1, 1}}, {"mode", "edge"}}`.
struct Attribute {
  using Ints = std::vector<std::int64_t>;
  using Floats = std::vector<float>;
  using Strings = std::vector<std::string>;

  Attribute(std::integral auto number) : value(static_cast<std::int64_t>(number)) {}
  Attribute(std::floating_point auto number) : value(static_cast<float>(number)) {}
  Attribute(const char* text) : value(std::string(text)) {}
  Attribute(std::string text) : value(std::move(text)) {}
  template <std::integral T>
  Attribute(std::initializer_list<T> numbers) : value(Ints(numbers.begin(), numbers.end())) {}
  template <std::floating_point T>
  Attribute(std::initializer_list<T> numbers) : value(Floats(numbers.begin(), numbers.end())) {}
  Attribute(std::initializer_list<const char*> texts) : value(Strings(texts.begin(), texts.end())) {}
  Attribute(Ints numbers) : value(std::move(numbers)) {}
  Attribute(Floats numbers) : value(std::move(numbers)) {}
  Attribute(Strings texts) : value(std::move(texts)) {}
  Attribute(Tensor tensor) : value(std::move(tensor)) {}

  /// A string may be binary.
  std::variant<std::int64_t, float, std::string, Ints, Floats, Strings, Tensor> value;
};

using Attributes = std::map<std::string, Attribute>;

}  // namespace ulna
