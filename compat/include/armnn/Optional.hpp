#pragma once

#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include "armnn/Exceptions.hpp"

namespace armnn {

struct EmptyOptional {};
struct ConstructInPlace {
  explicit ConstructInPlace() = default;
};
#define CONSTRUCT_IN_PLACE \
  armnn::ConstructInPlace {}

/// As std::optional, but for C++14, and T may be a reference.
template <class T>
class Optional {
 public:
  Optional() noexcept : nothing_() {}
  Optional(EmptyOptional) noexcept : Optional() {}
  Optional(const T& value) : value_(value), is_set_(true) {}
  template <class... Arguments>
  explicit Optional(ConstructInPlace, Arguments&&... arguments)
      : value_(std::forward<Arguments>(arguments)...), is_set_(true) {}
  Optional(const Optional& other) : Optional() { *this = other; }
  ~Optional() { reset(); }

  Optional& operator=(const Optional& other) {
    if (this == &other) return *this;
    reset();
    if (other.is_set_) new (std::addressof(value_)) Stored(other.value_);
    is_set_ = other.is_set_;
    return *this;
  }

  void reset() {
    if (is_set_) value_.~Stored();
    is_set_ = false;
  }

  bool has_value() const noexcept { return is_set_; }
  explicit operator bool() const noexcept { return is_set_; }
  T& value() { return const_cast<T&>(static_cast<const Optional&>(*this).value()); }
  const T& value() const {
    if (!is_set_) throw BadOptionalAccessException("the Optional is empty");
    return value_;
  }

  bool operator==(const Optional& other) const {
    return is_set_ == other.is_set_ && (!is_set_ || value_ == other.value_);
  }
  bool operator!=(const Optional& other) const { return !(*this == other); }

 private:
  using Stored = std::remove_const_t<T>;
  union {
    char nothing_;
    Stored value_;
  };
  bool is_set_ = false;
};

template <class T>
class Optional<T&> {
 public:
  Optional() noexcept = default;
  Optional(EmptyOptional) noexcept {}
  Optional(T& value) noexcept : target_(std::addressof(value)) {}

  void reset() { target_ = nullptr; }
  bool has_value() const noexcept { return target_ != nullptr; }
  explicit operator bool() const noexcept { return has_value(); }
  T& value() const {
    if (!has_value()) throw BadOptionalAccessException("the Optional is empty");
    return *target_;
  }

  bool operator==(const Optional& other) const {
    return has_value() == other.has_value() && (!has_value() || *target_ == *other.target_);
  }

 private:
  T* target_ = nullptr;
};

template <class T, class... Arguments>
Optional<T> MakeOptional(Arguments&&... arguments) {
  return Optional<T>(ConstructInPlace{}, std::forward<Arguments>(arguments)...);
}

}  // namespace armnn
