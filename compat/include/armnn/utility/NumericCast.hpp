#pragma once

#include <limits>
#include <type_traits>
#include <typeinfo>

#include "armnn/Exceptions.hpp"
#include "armnn/utility/Assert.hpp"

namespace armnn {
namespace detail {

template <class To, class From>
constexpr bool Fits(From value, std::true_type /*are_integers*/) {
  return static_cast<From>(static_cast<To>(value)) == value && (static_cast<To>(value) > To()) == (value > From());
}

template <class To, class From>
constexpr bool Fits(From value, std::false_type /*are_integers*/) {
  return !(static_cast<long double>(value) < static_cast<long double>(std::numeric_limits<To>::lowest()) ||
           static_cast<long double>(value) > static_cast<long double>(std::numeric_limits<To>::max()));
}

}  // namespace detail

/// A static_cast that asserts that the value fits. With ARMNN_NUMERIC_CAST_TESTABLE it throws std::bad_cast instead.
template <class To, class From>
To numeric_cast(From value) {
  const bool fits = detail::Fits<To>(
      value, std::integral_constant<bool, std::is_integral<To>::value && std::is_integral<From>::value>());
#ifdef ARMNN_NUMERIC_CAST_TESTABLE
  ConditionalThrow<std::bad_cast>(fits);
#endif
  ARMNN_ASSERT(fits);
  static_cast<void>(fits);
  return static_cast<To>(value);
}

}  // namespace armnn
