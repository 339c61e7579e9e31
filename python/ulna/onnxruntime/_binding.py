"""Values and bindings, on the CPU."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulna.onnxruntime._metadata import dtype_from, element_number, type_name
from ulna.onnxruntime.capi import onnxruntime_pybind11_state as errors


def _require_cpu(device_type: str) -> None:
    if device_type.lower() != "cpu":
        raise errors.InvalidArgument(f"a value cannot lie on the device {device_type!r}. Use 'cpu'")


def _at_address(address: int, element_type: Any, shape: Sequence[int]) -> "OrtValue":
    """The caller vouches for the memory, and keeps it alive."""
    dtype = dtype_from(element_type)
    size = math.prod(shape) * dtype.itemsize
    if size == 0:
        return OrtValue(np.empty(shape, dtype))
    if not address:
        raise errors.InvalidArgument("buffer_ptr is null")
    return OrtValue(np.frombuffer(memoryview((ctypes.c_byte * size).from_address(address)), dtype).reshape(shape))


class OrtValue:
    """A tensor. It shares the memory of the array that it was made from."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array

    @classmethod
    def ortvalue_from_numpy(cls, array: NDArray[Any], /, device_type: str = "cpu", device_id: int = 0) -> "OrtValue":
        _require_cpu(device_type)
        return cls(np.asarray(array, order="C"))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls, shape: Sequence[int], element_type: Any, device_type: str = "cpu", device_id: int = 0
    ) -> "OrtValue":
        _require_cpu(device_type)
        return cls(np.zeros(shape, dtype_from(element_type)))

    def numpy(self) -> NDArray[Any]:
        return self._array.view()

    def update_inplace(self, data: "NDArray[Any] | OrtValue") -> None:
        array = data._array if isinstance(data, OrtValue) else np.asarray(data)
        if array.dtype != self._array.dtype or array.size != self._array.size:
            raise errors.InvalidArgument(
                f"the value is {self._array.dtype} {self.shape()}, and cannot take {array.dtype} {list(array.shape)}"
            )
        self._array[...] = array.reshape(self._array.shape)

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def data_type(self) -> str:
        return type_name(self._array.dtype.name)

    def element_type(self) -> int:
        return element_number(self._array.dtype)

    def data_ptr(self) -> int:
        return self._array.ctypes.data

    def tensor_size_in_bytes(self) -> int:
        return self._array.nbytes

    def device_name(self) -> str:
        return "cpu"

    def has_value(self) -> bool:
        return True

    def is_tensor(self) -> bool:
        return True

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        return False


class IOBinding:
    """Inputs and outputs for `InferenceSession.run_with_iobinding`. Inputs are read at each run, where they lie."""

    def __init__(self, session: object) -> None:
        self._inputs: dict[str, OrtValue] = {}
        # None where each run is to allocate.
        self._targets: dict[str, OrtValue | None] = {}
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any]) -> None:
        self._inputs[name] = OrtValue(np.asarray(arr_on_cpu))

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        self._inputs[name] = ortvalue

    def bind_input(
        self, name: str, device_type: str, device_id: int, element_type: Any, shape: Sequence[int], buffer_ptr: int
    ) -> None:
        _require_cpu(device_type)
        self._inputs[name] = _at_address(buffer_ptr, element_type, shape)

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: Any = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        _require_cpu(device_type)
        if buffer_ptr is None:
            self._targets[name] = None
        elif element_type is None or shape is None:
            raise ValueError("a buffer_ptr needs an element_type and a shape")
        else:
            self._targets[name] = _at_address(buffer_ptr, element_type, shape)

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        self._targets[name] = ortvalue

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound."""
        values = [target or self._results.get(name) for name, target in self._targets.items()]
        if None in values:
            raise errors.Fail("the outputs have no values yet. Call run_with_iobinding first")
        return [value for value in values if value is not None]

    def copy_outputs_to_cpu(self) -> list[NDArray[Any]]:
        return [value._array.copy() for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        self._targets.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """Does nothing, as on any CPU."""

    def synchronize_outputs(self) -> None:
        """Does nothing, as on any CPU."""

    def _deliver(self, results: Sequence[NDArray[Any]]) -> None:
        for (name, target), result in zip(self._targets.items(), results, strict=True):
            if target is None:
                self._results[name] = OrtValue(result)
            elif (target._array.dtype, target._array.shape) == (result.dtype, result.shape):
                target._array[...] = result
            else:
                raise errors.Fail(
                    f"the output {name!r} is {result.dtype} {list(result.shape)}, but is bound to "
                    f"{target._array.dtype} {target.shape()}. Bind it without a buffer"
                )
