"""What a session says about its model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import ulna
from ulna import _core
from ulna.onnxruntime.capi import onnxruntime_pybind11_state as errors

Size = int | str | None

# ONNX's number for each of NumPy's types.
_NUMBERS = {
    "float32": 1,
    "uint8": 2,
    "int8": 3,
    "uint16": 4,
    "int16": 5,
    "int32": 6,
    "int64": 7,
    "bool": 9,
    "float16": 10,
    "float64": 11,
    "uint32": 12,
    "uint64": 13,
    "bfloat16": 16,
}
_REAL_NAMES = {"float32": "float", "float64": "double"}


def type_name(element: str) -> str:
    """Such as "tensor(float)" for "float32"."""
    return f"tensor({_REAL_NAMES.get(element, element)})"


def element_name(ort_type: str) -> str:
    """The reverse of `type_name`."""
    for element in _NUMBERS:
        if type_name(element) == ort_type:
            return element
    raise ValueError(f"{ort_type} is not a tensor of plain numbers")


def element_number(dtype: np.dtype[Any]) -> int:
    return _NUMBERS[dtype.name]


def dtype_from(element_type: Any) -> np.dtype[Any]:
    """From ONNX's number for it, or from anything that NumPy knows."""
    if not isinstance(element_type, int):
        return np.dtype(str(np.dtype(element_type).name))
    for name, number in _NUMBERS.items():
        if number == element_type:
            return _core.numpy_dtype(name)
    raise errors.NotImplemented(f"ONNX's element type {element_type} is not supported. Use plain numbers")


@dataclass(frozen=True, eq=False)
class NodeArg:
    """An input or an output. In `shape`, an open dimension is its name or None."""

    name: str
    type: str
    _shape: tuple[Size, ...]

    @property
    def shape(self) -> list[Size]:
        """A new list each time, since scripts fill in its open sizes."""
        return list(self._shape)

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self.shape})"


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def _merged(declared: Size, inferred: Size) -> Size:
    if isinstance(declared, int) and isinstance(inferred, int):
        return declared if declared == inferred else None
    if isinstance(inferred, int):
        return inferred
    return inferred if declared is None else declared


def output_arg(declared: Sequence[Size] | None, info: ulna.TensorInfo, sizes: Mapping[str, int]) -> NodeArg:
    """What the file declares, completed by inference. Where the two conflict, the answer is open.

    `sizes` has the dimensions that the options fix.
    """
    shape = info.shape or ()
    if declared is not None:
        declared = [sizes.get(size, size) if isinstance(size, str) else size for size in declared]
        if info.shape is None:
            shape = tuple(declared)
        else:
            shape = tuple(map(_merged, declared, shape)) if len(declared) == len(shape) else ()
    return NodeArg(info.name, type_name(info._dtype_name), shape)
