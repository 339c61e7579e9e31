#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ulna/error.hpp"

namespace ulna {

/// Element types. A Bool is one byte, 0 or 1.
enum class DType : std::uint8_t {
  Float32,
  Float64,
  Float16,
  BFloat16,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Bool,
};

/// NumPy's name for the type, such as "float32".
ULNA_API std::string_view name_of(DType dtype);

/// Bytes per element.
ULNA_API std::size_t size_of(DType dtype);

/// The DType that stores a T.
template <class T>
consteval DType dtype_of() {
  using U = std::remove_cv_t<T>;
  if constexpr (std::is_same_v<U, float>) {
    return DType::Float32;
  } else if constexpr (std::is_same_v<U, double>) {
    return DType::Float64;
  } else if constexpr (std::is_same_v<U, bool>) {
    return DType::Bool;
  } else {
    static_assert(std::is_integral_v<U> && sizeof(U) <= 8, "no DType stores this type");
    constexpr int kWidth = sizeof(U) == 8 ? 3 : sizeof(U) / 2;
    return static_cast<DType>(static_cast<int>(std::is_signed_v<U> ? DType::Int8 : DType::UInt8) + kWidth);
  }
}

/// A dense row-major array. Copies share their elements; `clone` does not.
class ULNA_API Tensor {
 public:
  /// No tensor at all: converts to false.
  Tensor() = default;

  /// Allocates zeros.
  Tensor(DType dtype, std::vector<std::int64_t> shape);

  /// Uses the caller's memory where it lies. It must outlive every copy, unless `owner` keeps it alive.
  static Tensor view(DType dtype, std::vector<std::int64_t> shape, void* data, std::shared_ptr<const void> owner = {});

  explicit operator bool() const { return size_ >= 0; }
  DType dtype() const { return dtype_; }
  const std::vector<std::int64_t>& shape() const { return shape_; }
  /// The number of elements.
  std::int64_t size() const { return size_ < 0 ? 0 : size_; }
  std::size_t byte_size() const { return static_cast<std::size_t>(size()) * size_of(dtype_); }
  void* data() { return data_; }
  const void* data() const { return data_; }

  /// The elements. Throws unless T is this tensor's type.
  template <class T>
  std::span<T> values() {
    require_dtype(dtype_of<T>());
    return {static_cast<T*>(data_), static_cast<std::size_t>(size())};
  }
  template <class T>
  std::span<const T> values() const {
    require_dtype(dtype_of<T>());
    return {static_cast<const T*>(data_), static_cast<std::size_t>(size())};
  }

  Tensor clone() const;

  /// The same elements under another shape of the same size.
  Tensor reshaped(std::vector<std::int64_t> shape) const;

 private:
  void require_dtype(DType wanted) const;

  DType dtype_ = DType::Float32;
  std::vector<std::int64_t> shape_;
  std::int64_t size_ = -1;
  void* data_ = nullptr;
  std::shared_ptr<const void> owner_;
};

}  // namespace ulna
