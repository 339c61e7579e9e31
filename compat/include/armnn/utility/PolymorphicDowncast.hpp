#pragma once

#include <memory>
#include <type_traits>
#include <typeinfo>

#include "armnn/Exceptions.hpp"
#include "armnn/utility/Assert.hpp"

namespace armnn {

/// A static_cast that asserts the object's type. With ARMNN_POLYMORPHIC_CAST_TESTABLE it throws std::bad_cast instead.
template <class Pointer, class Base>
Pointer PolymorphicDowncast(Base* object) {
#ifdef ARMNN_POLYMORPHIC_CAST_TESTABLE
  ConditionalThrow<std::bad_cast>(dynamic_cast<Pointer>(object) == object);
#endif
  ARMNN_ASSERT(dynamic_cast<Pointer>(object) == object);
  return static_cast<Pointer>(object);
}

/// The same, given the type that is pointed to.
template <class Derived, class Base>
Derived* PolymorphicPointerDowncast(Base* object) {
  return PolymorphicDowncast<Derived*>(object);
}

template <class Derived, class Base>
std::shared_ptr<Derived> PolymorphicPointerDowncast(const std::shared_ptr<Base>& object) {
  return {object, PolymorphicDowncast<Derived*>(object.get())};
}

}  // namespace armnn
