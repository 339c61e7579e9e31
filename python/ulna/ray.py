"""Runs a model over a Ray dataset. It needs the extra `ulna[ray]`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

from ulna._core import Error
from ulna._model import Model, Source
from ulna._program import compile

__all__ = ["Predictor"]


class Predictor:
    """For `Dataset.map_batches`. It compiles the model once in each actor, and adds a column for each output.

    The first dimension of every input and output must be the batch. A model that has a size for it, as TFLite's do,
    gets that many rows at a time.

    Args:
        model: A path that every worker can read, a file's bytes, or the result of `ulna.load`.
        columns: The column for each input, in the model's order. By default they are named as the inputs are.
        options: For `ulna.compile`. `threads` is by default the number of CPUs that Ray gave the actor.
    """

    def __init__(self, model: Model | Source, *, columns: str | Sequence[str] | None = None, **options: Any) -> None:
        if options.get("threads") is None and options.get("cpus") is None:
            options["threads"] = _threads_of_worker()
        self.program = compile(model, **options)
        inputs = self.program.inputs
        self._columns = [columns] if isinstance(columns, str) else list(columns or (info.name for info in inputs))
        if not inputs or len(self._columns) != len(inputs):
            raise Error(f"there are {len(self._columns)} column(s) for {len(inputs)} input(s). Give each input one")
        self._fixed_rows = max((info.default_shape or (-1,))[0] for info in inputs)

    def __call__(self, batch: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        if missing := [name for name in self._columns if name not in batch]:
            raise Error(f"the batch has no column {missing[0]!r}, only {list(batch)}. Name the inputs' with `columns`")
        columns = [np.asarray(batch[name]) for name in self._columns]
        # Ray keeps rows of different shapes as objects.
        is_ragged = any(column.dtype == object for column in columns)
        rows = len(columns[0])
        step = self._fixed_rows if self._fixed_rows > 0 else 1 if is_ragged else max(rows, 1)
        parts = [self._run([column[at : at + step] for column in columns], step) for at in range(0, rows, step)]
        results = dict(batch)
        for index, info in enumerate(self.program.outputs):
            results[info.name] = _join([part[index] for part in parts]) if parts else np.empty(0, info.dtype)
        return results

    def _run(self, columns: list[NDArray[Any]], size: int) -> list[NDArray[Any]]:
        rows = len(columns[0])
        inputs = [np.stack(list(column)) if column.dtype == object else column for column in columns]
        if rows < size:
            inputs = [column.take(range(size), axis=0, mode="clip") for column in inputs]
        outputs = self.program.run(inputs)
        for output, info in zip(outputs, self.program.outputs, strict=True):
            if output.shape[:1] != (size,):
                raise Error(
                    f"output {info.name!r} has the shape {output.shape}, which is no batch of {size}. "
                    "Choose others with `outputs`, or call ulna.compile in a class of your own"
                )
        return [output[:rows] for output in outputs]


def _threads_of_worker() -> int | None:
    """None outside Ray's workers."""
    if not ray.is_initialized() or ray.get_runtime_context().worker.mode != ray.WORKER_MODE:
        return None
    return max(1, int(ray.get_runtime_context().get_assigned_resources().get("CPU", 0)))


def _join(parts: list[NDArray[Any]]) -> NDArray[Any]:
    if all(part.shape[1:] == parts[0].shape[1:] for part in parts):
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
    return np.fromiter((row for part in parts for row in part), object)
