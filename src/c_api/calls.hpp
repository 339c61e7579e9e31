// What all the functions of the C API share: checked arguments, and exceptions turned into statuses.
#pragma once

#include "core/error.hpp"
#include "core/function_ref.hpp"
#include "ulna/ulna.h"
#include "ulna/ulna.hpp"

struct ulna_options {
  ulna::LoadOptions load;
  ulna::Options compile;
};

namespace ulna::c {

class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// Keeps the message of whatever `work` throws.
ulna_status guarded(FunctionRef<void()> work) noexcept;

/// Calls one of the user's functions, and throws with its message if it fails.
void call_back(FunctionRef<ulna_status()> function);

template <class T>
T* needed(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw InvalidArgument(fmt::format("the argument {} is NULL", name));
  return pointer;
}

/// An empty list may be NULL.
template <class T>
std::span<T> list_of(T* first, std::size_t count, std::string_view name) {
  return {count == 0 ? first : needed(first, name), count};
}

/// Sets `*handle` to what `make` returns, or to NULL.
template <class Handle, class Make>
ulna_status create(Handle** handle, const Make& make) noexcept {
  return guarded([&] {
    *needed(handle, "for the result") = nullptr;
    *handle = make();
  });
}

/// The C enumerations have the numbers of the C++ ones.
template <class Enum>
Enum enum_of(std::int32_t number, Enum last, std::string_view name) {
  if (number < 0 || number > static_cast<std::int32_t>(last))
    throw InvalidArgument(fmt::format("there is no {} with the number {}", name, number));
  return static_cast<Enum>(number);
}

inline DType dtype_from(ulna_dtype number) { return enum_of(number, DType::Bool, "dtype"); }
std::vector<std::int64_t> shape_from(const std::int64_t* shape, std::size_t rank);

/// Null if there is none at the index.
template <class List>
auto* find_at(const List& list, std::size_t index) {
  return index < list.size() ? &list[index] : nullptr;
}

// These two handles are never defined: they point to the C++ objects, so a list of those needs no second one.
inline const ulna_tensor_info* handle_of(const TensorInfo* info) {
  return reinterpret_cast<const ulna_tensor_info*>(info);
}
inline const ulna_tensor* handle_of(const Tensor* tensor) { return reinterpret_cast<const ulna_tensor*>(tensor); }
inline const Tensor* tensor_of(const ulna_tensor* handle) { return reinterpret_cast<const Tensor*>(handle); }
inline ulna_tensor* new_handle(Tensor tensor) { return reinterpret_cast<ulna_tensor*>(new Tensor(std::move(tensor))); }

}  // namespace ulna::c
