"""A .tflite file's own table of tensors, in LiteRT's terms."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ulna
from ulna import _core

Array = NDArray[Any]
Shape = tuple[int, ...]

# The other types have NumPy's names, in capitals.
_TYPES = {"STRING": "bytes", "INT2": "int8", "INT4": "int8", "UINT4": "uint8"}


def _ints(values: object) -> Array:
    return np.array(values, np.int32)


def _with_arrays(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: _ints(value) if isinstance(value, list) else value for key, value in fields.items()}


def _sparsity(stored: Mapping[str, Any]) -> dict[str, Any]:
    if not stored:
        return {}
    dimensions = [_with_arrays(dimension) for dimension in stored["dim_metadata"]]
    return _with_arrays({**stored, "dim_metadata": None}) | {"dim_metadata": dimensions}


class Tensors:
    """The tensors of one sub-graph, by the file's indices."""

    def __init__(self, model: ulna.Model, file: _core.TfliteFile, subgraph: int) -> None:
        if not 0 <= subgraph < file.subgraph_count():
            raise ValueError(f"subgraph_index is {subgraph}, but the model has {file.subgraph_count()} sub-graphs")
        self.model = model
        self.file = file
        self.subgraph = subgraph
        self.count = file.tensor_count(subgraph)

    def stored(self, index: int) -> dict[str, Any]:
        if not 0 <= index < self.count:
            raise ValueError(f"Invalid tensor index {index}: there are {self.count} tensors")
        return self.file.tensor(self.subgraph, index)

    def name(self, index: int) -> str:
        return str(self.stored(index)["name"])

    def shape(self, index: int) -> Shape:
        return tuple(self.stored(index)["shape"])

    def dtype(self, index: int) -> np.dtype[Any]:
        name = self.stored(index)["type"]
        if name == "BFLOAT16":
            return _core.numpy_dtype("bfloat16")
        try:
            return np.dtype(_TYPES.get(name, name.lower()))
        except TypeError:  # Such as a resource's handle.
            return np.dtype(object)

    def constant(self, index: int) -> Array | None:
        """Read-only, and dense even if the file has it sparse."""
        dtype = self.dtype(index)
        data = None if dtype.kind in "OS" else self.file.constant(self.subgraph, index)
        return None if data is None else np.frombuffer(data, dtype).reshape(self.shape(index))

    def details(self, index: int, shape: Shape | None = None) -> dict[str, Any]:
        """`shape` is the tensor's present one, where that is known."""
        stored = self.stored(index)
        shape = stored["shape"] if shape is None else shape
        scales, zero_points = stored["scales"], stored["zero_points"]
        return {
            "name": stored["name"],
            "index": index,
            "shape": _ints(shape),
            "shape_signature": _ints(stored["shape_signature"] or shape),
            "dtype": self.dtype(index).type,
            "quantization": (scales[0], zero_points[0]) if len(scales) == len(zero_points) == 1 else (0.0, 0),
            "quantization_parameters": {
                "scales": np.array(scales, np.float32),
                "zero_points": np.array(zero_points, np.int64).astype(np.int32),
                "quantized_dimension": stored["quantized_dimension"],
                "block_size": stored["block_size"],
            },
            "sparsity_parameters": _sparsity(stored["sparsity"]),
        }
