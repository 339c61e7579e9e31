// The fields of every descriptor, for all that goes through them: files, equality, pictures and the profiler.
#pragma once

#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "armnn/Descriptors.hpp"

namespace ulna::compat {

struct Field {
  /// An enum whose underlying type is int.
  struct Enum {
    void* value;
    const char* (*name_of)(int value);
  };
  /// The value of a descriptor that keeps its fields to itself. It cannot be assigned.
  using Copy = std::vector<double>;

  /// The member's name without its "m_".
  const char* name;
  std::variant<bool*, int*, unsigned*, float*, Enum, std::vector<int>*, std::vector<unsigned>*, armnn::detail::Margins*,
               armnn::TensorShape*, armnn::PermutationVector*, Copy>
      member;
  /// Its name in a .armnn file, but for the case of letters and an "m_".
  const char* stored_name = name;

  /// A scalar is one number, and a list of pairs is flat.
  std::vector<double> numbers() const;
  void assign(const std::vector<double>& numbers) const;
  std::string text() const;
};

/// They point into the descriptor, and may be assigned if it is not const.
std::vector<Field> fields_of(const armnn::BaseDescriptor& descriptor);

}  // namespace ulna::compat
