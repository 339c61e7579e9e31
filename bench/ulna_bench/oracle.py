"""Decides whether outputs are right.

The expected outputs are those of LiteRT's reference kernels, or of ONNX Runtime without optimisation. The spread is
the largest difference between these and the same peer's faster kernels, which round differently and never saturate.
An integer output may be off by twice the spread, and at least by one step if it has 8 or 16 bits. A float output may
be off by four times the spread, and at least by 1e-4 of its largest magnitude.

They are kept as a case folder: input_N.npy, output_N.npy, and case.json with a "tolerance" for each output.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulna_bench.peers import Arrays, Settings, open_litert, open_onnxruntime
from ulna_bench.suite import Case, numbered


def load_all(folder: Path, stem: str) -> Arrays:
    return [np.load(path) for path in numbered(folder, stem)]


def declared_inputs(model: Path) -> list[tuple[np.dtype[Any], list[int]]]:
    """A dynamic dimension becomes 1."""
    if model.suffix == ".tflite":
        from ai_edge_litert.interpreter import Interpreter

        return [(np.dtype(slot["dtype"]), list(slot["shape"])) for slot in Interpreter(str(model)).get_input_details()]
    import onnx

    graph = onnx.load(model, load_external_data=False).graph
    constants = {tensor.name for tensor in graph.initializer}
    types = [value.type.tensor_type for value in graph.input if value.name not in constants]
    return [
        (onnx.helper.tensor_dtype_to_np_dtype(t.elem_type), [max(d.dim_value, 1) for d in t.shape.dim]) for t in types
    ]


def with_made_up_inputs(case: Case, folder: Path) -> Case:
    rng = np.random.default_rng(0)
    for index, (dtype, shape) in enumerate(declared_inputs(case.model)):
        array: NDArray[Any] = np.ones(shape)  # Valid as a token, a mask and a length.
        if dtype.kind == "f":
            array = rng.random(shape)
        elif dtype.kind in "iu" and dtype.itemsize <= 2:
            array = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape)
        np.save(folder / f"input_{index}.npy", array.astype(dtype))
    return replace(case, inputs=numbered(folder, "input"))


def tolerance(want: NDArray[Any], others: Arrays) -> dict[str, float]:
    def largest(values: NDArray[Any]) -> float:
        return float(np.max(np.abs(values), initial=0, where=np.isfinite(values)))

    spread = max(largest(other.astype(np.float64) - want) for other in others)
    if want.dtype.kind == "f":
        return {"atol": max(4 * spread, 1e-4 * largest(want)), "rtol": 0}
    return {"atol": max(2 * spread, float(want.dtype.kind != "b" and want.dtype.itemsize <= 2)), "rtol": 0}


def nudged(model: Path, copies: int) -> Iterator[bytes]:
    """Copies of the model with the last bit of its float weights changed at random, if it quantises as it runs.

    There a rounding error now and then moves a value by a whole step, and each later layer amplifies that. The peer's
    plain and fast kernels may round alike and show none of this, and one copy may be lucky.
    """
    if b"DynamicQuantizeLinear" not in model.read_bytes():
        return
    import onnx

    proto = onnx.load(model)
    floats = [tensor for tensor in proto.graph.initializer if tensor.data_type == tensor.FLOAT and tensor.dims]
    originals = [onnx.numpy_helper.to_array(tensor) for tensor in floats]
    rng = np.random.default_rng(0)
    for _ in range(copies):
        for tensor, values in zip(floats, originals, strict=True):
            towards = rng.choice(np.array([-np.inf, np.inf], np.float32), values.shape)
            tensor.CopyFrom(onnx.numpy_helper.from_array(np.nextafter(values, towards), tensor.name))
        yield proto.SerializeToString()


def write_expected(case: Case, folder: Path) -> None:
    inputs = [np.load(path) for path in case.inputs]
    settings = Settings(tokens=case.tokens)
    if case.model.suffix == ".tflite":
        kernel_sets = ("BUILTIN_REF", "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "AUTO")
        results = [open_litert(case.model, inputs, settings, kernels).results() for kernels in kernel_sets]
    else:
        results = [open_onnxruntime(case.model, inputs, settings, fast, exact=True).results() for fast in (False, True)]
        # A short input may meet no rounding boundary in a few copies. A long one meets many in each.
        for copy in nudged(case.model, 8 if inputs and inputs[0].size < 1000 else 1):
            results.append(open_onnxruntime(copy, inputs, settings, exact=True).results())
    for index, output in enumerate(results[0]):
        np.save(folder / f"output_{index}.npy", output)
    tolerances = [tolerance(want, others) for want, *others in zip(*results, strict=True)]
    (folder / "case.json").write_text(json.dumps({"tolerance": tolerances}) + "\n")


def relative_error(folder: Path, expected: Path) -> float | None:
    """The largest difference in any output, as a share of that output's largest magnitude."""
    outputs, wanted = load_all(folder, "output"), load_all(expected, "output")
    if [output.shape for output in outputs] != [output.shape for output in wanted]:
        return None
    errors = [
        np.abs(got.astype(np.float64) - want).max() / np.abs(want.astype(np.float64)).max()
        for got, want in zip(outputs, wanted, strict=True)
        if want.any()
    ]
    return float(np.max(errors)) if errors and np.isfinite(errors).all() else None


def mismatch(folder: Path, expected: Path) -> str | None:
    """Says how the outputs in `folder` differ from those of the case folder `expected`."""
    outputs, wanted = load_all(folder, "output"), load_all(expected, "output")
    if len(outputs) != len(wanted):
        return f"{len(outputs)} outputs, not {len(wanted)}"
    tolerances = json.loads((expected / "case.json").read_text())["tolerance"]
    for index, (got, want, allowed) in enumerate(zip(outputs, wanted, tolerances, strict=True)):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            return f"output {index} is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
        if allowed is None:
            continue
        got, want = got.astype(np.float64), want.astype(np.float64)
        wrong = ~np.isclose(got, want, rtol=allowed["rtol"], atol=np.array(allowed["atol"]), equal_nan=True)
        if wrong.sum() > allowed.get("outliers", 0) * want.size:
            return (
                f"output {index} has {wrong.sum()} of {want.size} values off, by up to"
                f" {np.abs(got - want)[wrong].max():.3g} where {np.max(allowed['atol']):.3g} is allowed"
            )
    return None
