// Going through the buffer protocol would nearly double what a call costs, so this uses NumPy's binary interface. The
// few parts that it needs are the same in NumPy 1 and 2, and are stated here, so that a cross build needs no NumPy.
#include "arrays.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <tuple>

namespace ulna::python {
namespace {

/// How a PyArrayObject starts.
struct ArrayFields {
  PyObject object;
  void* data;
  int rank;
  const Py_ssize_t* sizes;
  const Py_ssize_t* strides;
  PyObject* base;
  PyObject* dtype;
  int flags;
};

constexpr int kContiguous = 0x1;
constexpr int kWritable = 0x400;
constexpr std::size_t kMostDimensions = 64;
constexpr unsigned kNewestAbi = 2;

/// Its references are never given up.
struct NumPy {
  PyTypeObject* ndarray;
  /// PyArray_NewFromDescr, which takes over the reference to `dtype`.
  PyObject* (*new_array)(PyTypeObject* type, PyObject* dtype, int rank, const Py_ssize_t* sizes,
                         const Py_ssize_t* strides, void* data, int flags, PyObject* parent);
  /// PyArray_SetBaseObject, which takes over the reference to `base`.
  int (*set_base)(PyObject* array, PyObject* base);
  std::array<nb::handle, static_cast<int>(DType::Bool) + 1> dtypes = {};
} numpy;

/// Importing it teaches NumPy the name "bfloat16".
void import_ml_dtypes() {
  try {
    import_module("ml_dtypes");
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ModuleNotFoundError)) throw;
    throw Error("a tensor is bfloat16, which NumPy lacks. Install the package ml_dtypes");
  }
}

/// `strides` are in bytes, or null for a dense one. Without `data`, NumPy allocates.
nb::object new_array(DType dtype, std::span<const std::int64_t> shape, const Py_ssize_t* strides = nullptr,
                     const void* data = nullptr, int flags = 0) {
  std::array<Py_ssize_t, kMostDimensions> sizes;
  if (shape.size() > sizes.size()) throw Error("a tensor has more dimensions than NumPy allows");
  std::ranges::copy(shape, sizes.begin());
  return checked(numpy.new_array(numpy.ndarray, numpy_dtype(dtype).inc_ref().ptr(), static_cast<int>(shape.size()),
                                 sizes.data(), strides, const_cast<void*>(data), flags, nullptr));
}

const ArrayFields& fields_of(nb::handle array) { return *reinterpret_cast<const ArrayFields*>(array.ptr()); }

template <class Owner>
void keep_alive_with(nb::handle array, Owner value) {
  auto owner = std::make_unique<Owner>(std::move(value));
  const auto destroy = [](PyObject* capsule) { delete static_cast<Owner*>(PyCapsule_GetPointer(capsule, nullptr)); };
  nb::object base = checked(PyCapsule_New(owner.get(), nullptr, destroy));
  std::ignore = owner.release();
  if (numpy.set_base(array.ptr(), base.release().ptr()) != 0) throw nb::python_error();
}

}  // namespace

void import_numpy() {
  const nb::str version(import_module("numpy").attr("__version__"));
  const bool is_first = std::string_view(version.c_str()).starts_with("1.");
  const nb::object module = import_module(is_first ? "numpy.core._multiarray_umath" : "numpy._core._multiarray_umath");
  auto* const* table =
      static_cast<void* const*>(PyCapsule_GetPointer(nb::getattr(module, "_ARRAY_API").ptr(), nullptr));
  if (table == nullptr) throw nb::python_error();
  if (reinterpret_cast<unsigned (*)()>(table[0])() >> 24 > kNewestAbi) {
    throw Error("this NumPy has a newer binary interface than Ulna knows. Upgrade Ulna, or install NumPy 2");
  }
  numpy.ndarray = static_cast<PyTypeObject*>(table[2]);
  numpy.new_array = reinterpret_cast<decltype(numpy.new_array)>(table[94]);
  numpy.set_base = reinterpret_cast<decltype(numpy.set_base)>(table[282]);
}

nb::handle numpy_dtype(DType dtype) {
  nb::handle& known = numpy.dtypes[static_cast<int>(dtype)];
  if (!known.is_valid()) [[unlikely]] {
    if (dtype == DType::BFloat16) import_ml_dtypes();
    known = call(import_module("numpy").attr("dtype"), to_message(name_of(dtype))).release();
  }
  return known;
}

nb::object to_array(Tensor tensor) {
  nb::object array = new_array(tensor.dtype(), tensor.shape(), nullptr, tensor.data(), kWritable);
  keep_alive_with(array, std::move(tensor));
  return array;
}

nb::object copy_to_array(const Tensor& tensor) {
  nb::object array = new_array(tensor.dtype(), tensor.shape());
  std::memcpy(fields_of(array).data, tensor.data(), tensor.byte_size());
  return array;
}

Tensor borrow_array(nb::handle value, DType dtype, Access access) {
  if (Py_TYPE(value.ptr()) != numpy.ndarray) return {};
  const ArrayFields& array = fields_of(value);
  const int needed = kContiguous | (access == Access::Write ? kWritable : 0);
  if (!numpy_dtype(dtype).is(array.dtype) || (array.flags & needed) != needed) return {};
  return Tensor::view(dtype, {array.sizes, array.sizes + array.rank}, array.data);
}

nb::object bfloat16_from_dlpack(nb::handle value) {
  constexpr nb::dlpack::dtype kBFloat16{static_cast<std::uint8_t>(nb::dlpack::dtype_code::Bfloat), 16, 1};
  nb::ndarray<nb::ro, nb::device::cpu> source;
  if (!nb::try_cast(value, source, false) || source.dtype() != kBFloat16) return nb::none();
  std::vector<Py_ssize_t> strides(source.stride_ptr(), source.stride_ptr() + source.ndim());
  for (Py_ssize_t& stride : strides) stride *= 2;
  nb::ndarray<nb::device::cpu> writable;
  const int flags = nb::try_cast(value, writable, false) && writable.data() == source.data() ? kWritable : 0;
  nb::object array =
      new_array(DType::BFloat16, {source.shape_ptr(), source.ndim()}, strides.data(), source.data(), flags);
  keep_alive_with(array, std::move(source));
  return array;
}

}  // namespace ulna::python
