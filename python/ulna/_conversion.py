"""Turns any value into an array of the type that a model takes, without ever changing its meaning."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ulna import _core
from ulna._core import Error
from ulna._info import TensorInfo


def view_of(value: Any, what: str) -> NDArray[Any]:
    """An array that shares the memory of `value`, if that has any."""
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        try:
            return np.asarray(value)
        except (TypeError, ValueError) as error:
            raise Error(f"{what} cannot be made an array: {error}") from error
    if hasattr(value, "is_neg") and value.is_neg():
        raise Error(f"{what} is a lazily negated tensor, whose sign DLPack would lose. Call its resolve_neg()")
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        if (array := _core.bfloat16_from_dlpack(value)) is not None:
            return array
        raise Error(f"{what} cannot be read through DLPack. Pass a plain tensor on the CPU: {error}") from error


def to_array(value: Any, info: TensorInfo, what: str) -> NDArray[Any]:
    """An array that the library can read where it lies. It is a copy only where it must be."""
    array = view_of(value, what)
    if array.dtype.newbyteorder("=") != info.dtype:
        array = _convert(value, array, info, what)
    # Equal dtypes may be different objects, and the binding knows only NumPy's own.
    return np.asarray(array, dtype=info.dtype, order="C").view(info.dtype)


def _is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind == "f" or dtype.name == "bfloat16"


def _convert(value: Any, array: NDArray[Any], info: TensorInfo, what: str) -> NDArray[Any]:
    source, target = array.dtype, info.dtype

    def refuse(reason: str = "") -> NoReturn:
        remedy = f"Convert it to {target}" + (", quantised by its `scales` and `zero_points`" if info.scales else "")
        held = f"is of the type {type(value).__name__}" if source.kind == "O" and array.ndim == 0 else f"holds {source}"
        raise Error(f"{what} {held}, but the model takes {target}{reason}. {remedy}")

    if source.kind not in "biu" and not _is_float(source):
        refuse()
    # Python's own numbers have no type to go by.
    is_literal = isinstance(value, int | float | list | tuple | range) and source.name in ("bool", "int64", "float64")
    # Bytes for a float input, or uint8 for a quantised int8, most likely lack their normalisation.
    is_alike = _is_float(source) == _is_float(target) or source.itemsize == target.itemsize
    if not (is_literal or source.itemsize > target.itemsize or (is_alike and not info.scales)):
        refuse()

    with np.errstate(all="ignore"):
        converted = array.astype(target, order="C")
        if _is_float(target) and (is_literal or _is_float(source)):
            is_wrong = np.isinf(converted) != np.isinf(array)
        elif is_literal:
            # A list with one float in it has had its large integers rounded already.
            array = np.array(value, dtype=object)
            is_wrong = converted.astype(object) != array
        else:
            # A long double holds every int64 and uint64 exactly.
            is_wrong = converted.astype(np.longdouble) != array.astype(np.longdouble)
    if np.any(is_wrong):
        refuse(f", and the value {array[is_wrong][0]} does not fit")
    return converted
