"""Why a model is slow, wrong or refused. Each answer is what the command of that name prints with --json."""

import json
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from ulna import _core
from ulna._arguments import in_order
from ulna._model import Model, Source, require_text
from ulna._program import Program, as_model, checked_options, compile

_Path: TypeAlias = str | os.PathLike[str]


def inspect(model: Model | Source, **options: Any) -> dict[str, Any]:
    """Will it run here? Its contents, placement, FLOPs and memory, or else its "obstacles".

    Args:
        model: A path, a file's bytes, or the result of `load`.
        options: As for `compile`.
    """
    options = (compile.__kwdefaults__ or {}) | options
    loaded = as_model(model, options.pop("operators"))
    return dict(json.loads(_core.inspect(loaded._native, checked_options(**options))))


def profile(
    program: Program, inputs: Any, *, seconds: float = 1, trace: _Path | None = None, html: _Path | None = None
) -> dict[str, Any]:
    """Why is it slow? Each node's time and work, beside this machine's limits.

    Args:
        inputs: As for `Program.run`.
        seconds: How long to run.
        trace: A file to write a trace to, for Perfetto.
        html: A file to write a report to, which opens offline.
    """
    arrays = _fitted(program, inputs)
    report, events, page, problem = _core.profile(program._native, arrays, float(seconds), html is not None)
    for path, text in ((trace, events), (html, page)):
        if path is not None:
            Path(path).write_text(text, encoding="utf-8")
    if problem:
        warnings.warn(problem, stacklevel=2)
    return dict(json.loads(report))


def compare(
    program: Program,
    inputs: Any,
    *,
    against: str | Sequence[str] = "ref",
    tolerance: float | None = None,
    original: Model | Source | None = None,
    expected: Any = None,
) -> dict[str, Any]:
    """Where does it go wrong? Each layer's error beside a reference, and the "first_divergent" one.

    Args:
        inputs: As for `Program.run`.
        against: The backends of the reference, which runs in float32 and without rewrites.
        tolerance: The error that a layer may add, as a share of its largest value. By default it follows the precision.
        original: The float model that this one was quantised from. It is then the reference.
        expected: What the outputs should be, as a list, or as a dict with some of them by name.
    """
    arrays = _fitted(program, inputs)
    wanted = [] if expected is None else in_order(expected, program.outputs, "output")
    names = against.split(",") if isinstance(against, str) else against
    reference = None if original is None else as_model(original, None)
    how = {
        "against": [require_text("a backend", name).strip() for name in names],
        "tolerance": float(tolerance or 0),
        "original": None if reference is None else reference._native,
        "expected": [None if item is None else _native_copy(item) for item in wanted],
    }
    return dict(json.loads(_core.compare(program._model._native, program._native, arrays, how)))


def _fitted(program: Program, inputs: Any) -> list[Any]:
    if not isinstance(program, Program):
        raise TypeError(f"this needs a Program, from ulna.compile, not {type(program).__name__}")
    return program._fitter.fit_inputs(inputs)


def _native_copy(value: Any) -> Any:
    array = np.asarray(value)
    return np.array(array, array.dtype.name, order="C")
