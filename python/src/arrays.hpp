// Tensors as NumPy's arrays, and back. All of these need the GIL.
#pragma once

#include "interpreter.hpp"
#include "ulna/tensor.hpp"

namespace ulna::python {

/// Called once, as the module is imported.
void import_numpy();

/// NumPy's own object for the type.
nb::handle numpy_dtype(DType dtype);

/// A writable array that shares the tensor's elements, and keeps them alive.
nb::object to_array(Tensor tensor);

/// An array with elements of its own.
nb::object copy_to_array(const Tensor& tensor);

enum class Access : bool { Read, Write };

/// A tensor on the elements of `value`, if that is a plain, C-contiguous array with `numpy_dtype(dtype)`. Otherwise no
/// tensor. The caller keeps the array alive.
Tensor borrow_array(nb::handle value, DType dtype, Access access);

/// An array on the elements of a bfloat16 tensor with DLPack, which NumPy refuses. None for anything else.
nb::object bfloat16_from_dlpack(nb::handle value);

}  // namespace ulna::python
