"""The arguments of a run that the binding cannot use as they are: converted, or refused with the reason."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from ulna._conversion import to_array, view_of
from ulna._core import Error
from ulna._info import TensorInfo


class Fitter:
    def __init__(self, inputs: Sequence[TensorInfo], outputs: Sequence[TensorInfo]) -> None:
        self._inputs = inputs
        self._outputs = outputs

    def fit_inputs(self, given: Any) -> list[NDArray[Any]]:
        arrays = []
        for value, info in zip(in_order(given, self._inputs, "input"), self._inputs, strict=True):
            what = f'input "{_printable(info.name)}"'
            if value is None:
                raise Error(f"{what} is missing. The model takes {_names(self._inputs)}")
            array = to_array(value, info, what)
            if not fits(array.shape, info):
                remedy = _shape_remedy(array.shape, info)
                raise Error(f"{what} has the shape {array.shape}, but the model takes {info.shape}. {remedy}")
            arrays.append(array)
        return arrays

    def stage_outputs(self, given: Any) -> "StagedOutputs":
        values = in_order(given, self._outputs, "output")
        targets = [None if value is None else self._target(index, value) for index, value in enumerate(values)]
        present = [(index, target) for index, target in enumerate(targets) if target is not None]
        for (_, first), (index, second) in combinations(present, 2):
            if np.shares_memory(first, second):
                self.refuse_replaced(index, second, second.shape)
        return StagedOutputs(values, targets)

    def refuse_replaced(self, index: int, array: NDArray[Any], shape: tuple[int, ...]) -> NoReturn:
        """The run has put this output, which has `shape`, somewhere else than in the caller's array."""
        if array.shape == shape:
            raise Error(f"{self._describe(index)} shares memory with another output's. Give each its own")
        raise Error(f"{self._describe(index)} has the shape {array.shape}, but the result has {shape}")

    def _describe(self, index: int) -> str:
        return f'the array for output "{_printable(self._outputs[index].name)}"'

    def _target(self, index: int, value: Any) -> NDArray[Any]:
        info, what = self._outputs[index], self._describe(index)
        if not hasattr(value, "__dlpack__"):
            raise Error(f"{what} is of the type {type(value).__name__}. Pass an array that has __dlpack__")
        array = view_of(value, what)
        if array.dtype.newbyteorder("=") != info.dtype:
            raise Error(f"{what} holds {array.dtype}, but the result is {info.dtype}")
        if not fits(array.shape, info):
            raise Error(f"{what} has the shape {array.shape}, but the result has {info.shape}")
        if not array.flags.writeable:
            raise Error(f"{what} is read-only. Pass a writable NumPy array")
        return array.view(info.dtype) if array.dtype.isnative else array


class StagedOutputs:
    """`arrays` are for the run to write into: the caller's own where they are dense and native, or else stand-ins."""

    def __init__(self, values: list[Any], targets: list[NDArray[Any] | None]) -> None:
        self._values = values
        self._targets = targets
        self.arrays = [None if target is None else _dense(target) for target in targets]

    def deliver(self, results: list[NDArray[Any]]) -> list[Any]:
        for target, result in zip(self._targets, results, strict=True):
            if target is not None and target is not result:
                np.copyto(target, result)
        return [result if value is None else value for value, result in zip(self._values, results, strict=True)]


def _dense(target: NDArray[Any]) -> NDArray[Any]:
    if target.flags.c_contiguous and target.dtype.isnative:
        return target
    return np.empty(target.shape, target.dtype.name)


def in_order(given: Any, infos: Sequence[TensorInfo], kind: str) -> list[Any]:
    """One value for each, with None where a dict has none."""
    if isinstance(given, Mapping):
        names = [info.name for info in infos]
        for name in given:
            if name not in names:
                raise Error(f'no {kind} is named "{_printable(str(name))}". The model has {_names(infos)}')
        return [given.get(name) for name in names]
    values = list(given) if isinstance(given, list | tuple) else [given]
    if len(values) != len(infos):
        raise Error(
            f"the model has {len(infos)} {kind}(s) ({_names(infos)}), but got {len(values)}. "
            f"Pass a list with one item for each {kind}, or a dict by name"
        )
    return values


def fits(shape: tuple[int, ...], info: TensorInfo) -> bool:
    if info.shape is None:
        return True
    if len(shape) != len(info.shape):
        return False
    return all(size == wanted or not isinstance(wanted, int) for size, wanted in zip(shape, info.shape, strict=True))


def _shape_remedy(shape: tuple[int, ...], info: TensorInfo) -> str:
    if fits((1, *shape), info):
        return "Add a batch dimension: x[None]"
    if len(shape) == 4 and fits((shape[0], shape[3], shape[1], shape[2]), info):
        return "The input is channels-first: use numpy.moveaxis(x, -1, 1)"
    if len(shape) == 4 and fits((shape[0], shape[2], shape[3], shape[1]), info):
        return "The input is channels-last: use numpy.moveaxis(x, 1, -1)"
    if len(shape) == len(info.shape or ()):
        return f"If the model works at that size too, compile it with shapes={{{info.name!r}: {shape}}}"
    return "Reshape it"


def _printable(name: str) -> str:
    return repr(name)[1:-1]


def _names(infos: Sequence[TensorInfo]) -> str:
    return ", ".join(f'"{_printable(info.name)}"' for info in infos) or "none"
