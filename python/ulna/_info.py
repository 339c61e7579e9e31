"""What Ulna says about tensors, nodes and devices."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ulna import _core


@dataclass(frozen=True, repr=False)
class TensorInfo:
    """An input or output of a model, or of one of its nodes."""

    name: str
    _dtype_name: str
    shape: tuple[int | str | None, ...] | None
    """A dynamic dimension is its name in the file, or None. The whole is None if even the rank is unknown."""
    default_shape: tuple[int, ...] | None
    """The sizes in the file, with -1 where it gives none. A TFLite input's batch has a size, and is dynamic too."""
    scales: tuple[float, ...]
    """real = scale * (stored - zero_point). Empty unless quantised; several run along `quantized_axis`."""
    zero_points: tuple[int, ...]
    quantized_axis: int

    @property
    def dtype(self) -> np.dtype[Any]:
        """For bfloat16 it is that of the package ml_dtypes, which must then be installed."""
        return _core.numpy_dtype(self._dtype_name)

    def __repr__(self) -> str:
        text = f"name={self.name!r}, dtype={self._dtype_name}, shape={self.shape}"
        if self.default_shape != tuple(size if isinstance(size, int) else -1 for size in self.shape or ()):
            text += f", default_shape={self.default_shape}" if self.shape else ""
        if len(self.scales) == 1:
            text += f", scales=({self.scales[0]:g},), zero_points={self.zero_points}"
        elif self.scales:
            text += f", {len(self.scales)} scales along axis {self.quantized_axis}"
        return f"TensorInfo({text})"


@dataclass(frozen=True)
class NodeInfo:
    """A node of a compiled graph, and where it runs."""

    name: str
    op: str
    backend: str
    fallback_reason: str
    """Why the preferred backend did not take it. Empty unless it is a fallback."""


@dataclass(frozen=True)
class Device:
    """A backend, and what it would run on."""

    backend: str
    available: bool
    description: str
    """The hardware's name, or why the backend is not available."""
    isa: str
    """For "cpu", the instruction set in use."""
    id: str
    """For "opencl", what selects it as compile's `device`."""


def devices() -> list[Device]:
    """The backends. "opencl" has an entry for each of its devices, the default first."""
    return [Device(*fields) for fields in _core.devices()]


def tensor_infos(all_fields: Iterable[tuple[Any, ...]]) -> tuple[TensorInfo, ...]:
    return tuple(TensorInfo(*fields) for fields in all_fields)
