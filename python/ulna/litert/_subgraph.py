"""One graph of an Interpreter: its inputs' present shapes, its buffers and its Runner."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import ulna
from ulna._arguments import fits
from ulna.litert._file import Array, Shape, Tensors


@dataclass
class Shared:
    """What the graphs of one Interpreter have in common."""

    options: Mapping[str, Any]
    preserves_tensors: bool
    # For each resource variable that has been used, the Runner that has its value.
    holders: dict[int, ulna.Runner] = field(default_factory=dict)


class Subgraph:
    """`inputs` and `outputs` are indices of tensors, in the order of the model's `entry`."""

    def __init__(self, tensors: Tensors, shared: Shared, entry: str, inputs: list[int], outputs: list[int]) -> None:
        self.tensors = tensors
        self.inputs = inputs
        self.outputs = outputs
        self._shared = shared
        self._entry = entry
        self._input_infos = tensors.model.inputs_of(entry)
        self._variable_tensors, self._resources = tensors.file.variables(entry)
        self._input_shapes = {index: tensors.shape(index) for index in inputs}
        self._is_allocated = False
        self._buffers: dict[int, Array] = {}
        self._runner: ulna.Runner | None = None
        # The sizes that the Runner's Program was compiled for, where the file fixes others.
        self._forced_shapes: dict[str, Shape] = {}
        self._results = self._preserved() if shared.preserves_tensors else outputs
        self._input_buffers: list[Array] = []
        # The results' buffers, where a run can write into them, and the index and position of those to copy.
        self._targets: list[Array | None] = []
        self._copied: list[tuple[int, int]] = []

    def _names(self) -> dict[int, str]:
        """The tensors that can be asked for by name, since no other has the same."""
        names = [self.tensors.name(index) for index in range(self.tensors.count)]
        counts, known = Counter(names), self.tensors.file.named_tensors(self._entry)
        return {index: name for index, name in enumerate(names) if name in known and counts[name] == 1}

    def _preserved(self) -> list[int]:
        names = self._names()
        if not all(index in names for index in self.outputs):
            raise ValueError(
                "experimental_preserve_all_tensors needs tensors with names of their own. Convert the model again "
                "without stripping them"
            )
        inner = [index for index in names if index not in self.inputs and self.tensors.constant(index) is None]
        return list(dict.fromkeys(self.outputs + inner))

    def _infer(self, names: Sequence[str]) -> tuple[Shape | None, ...]:
        return self.tensors.file.infer_shapes(self._entry, [self._input_shapes[i] for i in self.inputs], names)

    def details(self, index: int) -> dict[str, Any]:
        buffer = self._buffers.get(index)
        return self.tensors.details(index, self._input_shapes.get(index, None if buffer is None else buffer.shape))

    def all_details(self) -> list[dict[str, Any]]:
        names = self._names() if self._is_allocated else {}
        inferred = dict(zip(names, self._infer(list(names.values())), strict=True)) if names else {}
        return [
            self.details(index) if inferred.get(index) is None else self.tensors.details(index, inferred[index])
            for index in range(self.tensors.count)
        ]

    def resize(self, index: int, shape: Shape) -> None:
        if self._input_shapes[index] != shape:
            self._input_shapes[index] = shape
            self._buffers.pop(index, None)
            self._is_allocated = False

    def allocate(self) -> None:
        """Buffers whose shapes stay are kept, so that views of them stay live."""
        if self._is_allocated:
            return
        for index, sizes in self._input_shapes.items():
            if min(sizes, default=0) < 0:
                raise RuntimeError(f"input {index} has the shape {list(sizes)}. Give it one with resize_tensor_input")
        names = [self.tensors.name(index) for index in self._results] if self._shared.preserves_tensors else []
        self._prepare_runner(names)
        shapes = self._infer(names)
        self._input_buffers = [self._buffer(index, self._input_shapes[index]) for index in self.inputs]
        self._targets, self._copied = [], []
        taken = set(self.inputs)
        for position, (index, shape) in enumerate(zip(self._results, shapes, strict=True)):
            # A shape that depends on data is the file's, until the first run.
            stored = tuple(max(size, 0) for size in self.tensors.shape(index))
            buffer = self._buffer(index, stored if shape is None else shape)
            if shape is None:
                self._copied.append((index, position))
            self._targets.append(None if shape is None or index in taken else buffer)
            taken.add(index)
        self._is_allocated = True

    def _buffer(self, index: int, shape: Shape) -> Array:
        buffer = self._buffers.get(index)
        if buffer is None or buffer.shape != shape:
            buffer = self._buffers[index] = np.zeros(shape, self.tensors.dtype(index))
        return buffer

    def _prepare_runner(self, output_names: list[str]) -> None:
        forced = {
            info.name: self._input_shapes[index]
            for index, info in zip(self.inputs, self._input_infos, strict=True)
            if not fits(self._input_shapes[index], info)
        }
        if self._runner is not None and forced == self._forced_shapes:
            self.reset_variable_tensors()  # As LiteRT does whenever it allocates anew.
            return
        program = ulna.compile(
            self.tensors.model, entry=self._entry, shapes=forced, outputs=output_names, **self._shared.options
        )
        self._runner, self._forced_shapes = ulna.Runner(program), forced

    def reset_variable_tensors(self) -> None:
        """As in LiteRT, resource variables keep their values."""
        if self._runner is not None:
            for variable in self._variable_tensors:
                self._runner._reset_variable(variable)

    def invoke(self) -> None:
        runner = self._runner
        if runner is None or not self._is_allocated:
            raise RuntimeError("Invoke called on model that is not ready. Call allocate_tensors() first")
        if self._resources:
            self._take_resources(runner)
        results = runner.run(self._input_buffers, self._targets)
        for index, position in self._copied:
            self._buffer(index, results[position].shape)[...] = results[position]

    def _take_resources(self, runner: ulna.Runner) -> None:
        """Brings the values that another signature, or this one before it was compiled again, wrote last."""
        holders = self._shared.holders
        for variable in self._resources:
            if holders.setdefault(variable, runner) is not runner:
                runner._copy_variable(variable, holders[variable])
                holders[variable] = runner

    def view(self, index: int) -> Array:
        """The tensor's own memory."""
        buffer = self._buffers.get(index)
        if buffer is None and index not in self._input_shapes:
            buffer = self.tensors.constant(index)
        if buffer is None:
            raise ValueError(f"Tensor data is null: {self._why_no_data(index)}")
        return buffer

    def _why_no_data(self, index: int) -> str:
        if index in self._input_shapes or index in self._results:
            return "the tensor is unallocated. Call allocate_tensors() first"
        if self.tensors.stored(index)["is_variable"]:
            return f"tensor {index} is a variable, which Ulna keeps inside. Make the state an input and an output"
        if self._shared.preserves_tensors:
            return f"tensor {index} is not computed as numbers, or has no name of its own"
        return f"tensor {index} is inside the model. To read it, pass experimental_preserve_all_tensors=True"

    def set(self, index: int, value: ArrayLike) -> None:
        array = np.asarray(value)
        buffer = self._buffers.get(index)
        if buffer is None:
            is_constant = index not in self._input_shapes and self.tensors.constant(index) is not None
            cause = f"tensor {index} is a constant" if is_constant else self._why_no_data(index)
            raise ValueError(f"Cannot set tensor: {cause}")
        if array.dtype is not buffer.dtype and array.dtype.newbyteorder("=") != buffer.dtype:
            raise ValueError(
                f"Cannot set tensor: Got value of type {array.dtype.name.upper()} but expected type "
                f"{buffer.dtype.name.upper()} for input {index}, name: {self.tensors.name(index)}"
            )
        if array.shape != buffer.shape:
            raise ValueError(
                f"Cannot set tensor: Dimension mismatch. Got {list(array.shape)} but expected {list(buffer.shape)} "
                f"for input {index}. To change its shape, call resize_tensor_input"
            )
        buffer[...] = array
