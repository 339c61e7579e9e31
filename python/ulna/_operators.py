"""Operators that the caller supplies."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ulna._conversion import to_array
from ulna._core import Error
from ulna._info import TensorInfo, tensor_infos


@dataclass(frozen=True)
class CustomNode:
    """One use of a custom operator in a model."""

    name: str
    attributes: dict[str, Any]
    """ONNX's attributes, or the entries of TFLite's options. A TFLite node also has its bytes as "custom_options"."""
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]


@dataclass(frozen=True)
class CustomOperator:
    """An operator's function, together with one that tells the types of its outputs."""

    run: Callable[..., Any]
    """run(node, *inputs) returns an array, or a list or tuple with one for each output."""
    infer: Callable[[CustomNode], Sequence[tuple[DTypeLike, Sequence[int | str | None] | None]]] | None = None
    """infer(node) returns a dtype and a shape for each output. A size that is not an int is dynamic."""


Operators: TypeAlias = Mapping[str, CustomOperator | Callable[..., Any]]


def adapt(operators: Operators) -> dict[str, tuple[Callable[..., Any], Callable[..., Any] | None]]:
    """The functions that the binding calls. It only borrows them, so the result must outlive the model."""
    adapted = {}
    for name, given in operators.items():
        custom = given if isinstance(given, CustomOperator) else CustomOperator(given)
        if not (isinstance(name, str) and callable(custom.run) and (custom.infer is None or callable(custom.infer))):
            raise TypeError(f"operators must map names to functions or CustomOperators, not {name!r} to {given!r}")
        infer: Callable[..., Any] | None = None if custom.infer is None else partial(_infer, name, custom.infer)
        run: Callable[..., Any] = partial(_run, name, custom.run)
        adapted[name] = (run, infer)
    return adapted


def _node(name: str, attributes: dict[str, Any], inputs: Any, outputs: Any) -> CustomNode:
    if isinstance(options := attributes.get("custom_options"), str):
        attributes["custom_options"] = options.encode(errors="surrogateescape")
    return CustomNode(name, attributes, tensor_infos(inputs), tensor_infos(outputs))


def _run(name: str, function: Callable[..., Any], fields: Any, inputs: Any) -> list[NDArray[Any]]:
    node = _node(*fields)
    returned = function(node, *inputs)
    values = returned if isinstance(returned, list | tuple) else [] if returned is None else [returned]
    what = f"{name} (node {node.name!r})"
    if len(values) != len(node.outputs):
        raise Error(f"{what} returned {len(values)} array(s), but has {len(node.outputs)} output(s)")
    return [to_array(value, node.outputs[i], f"output {i} of {what}") for i, value in enumerate(values)]


def _infer(name: str, function: Callable[..., Any], fields: Any) -> list[tuple[str, list[int] | None]]:
    node = _node(*fields)
    returned = function(node)
    try:
        return [(np.dtype(dtype).name, _sizes(shape)) for (dtype, shape), _ in zip(returned, node.outputs, strict=True)]
    except (TypeError, ValueError, OverflowError) as error:
        raise Error(
            f"infer of {name} (node {node.name!r}) returned {returned!r}. "
            f"Return a list with a (dtype, shape) for each of its {len(node.outputs)} output(s)"
        ) from error


def _sizes(shape: Any) -> list[int] | None:
    if shape is None:
        return None
    return [-1 if size is None or isinstance(size, str) else int(np.int64(operator.index(size))) for size in shape]
