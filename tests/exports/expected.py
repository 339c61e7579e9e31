"""Asks the peer for each call's outputs, and writes them with their tolerances beside the call's inputs."""

import json

import numpy as np

from ulna_bench.oracle import load_all, nudged, tolerance
from ulna_bench.peers import Settings, onnxruntime_session, open_litert

NUDGED_COPIES = 8


def peers(model):
    """Functions from inputs to outputs. The first is the one to believe."""
    if model.suffix == ".tflite":
        kernel_sets = ("BUILTIN_REF", "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "AUTO")
        return [
            lambda inputs, k=kernels: open_litert(model, inputs, Settings(), k).results() for kernels in kernel_sets
        ]

    def run(session, inputs):
        return session.run(None, {slot.name: x for slot, x in zip(session.get_inputs(), inputs, strict=True)})

    sessions = [onnxruntime_session(model, 1, optimize, exact=True) for optimize in (False, True)]
    sessions += [onnxruntime_session(copy, 1, False, exact=True) for copy in nudged(model, NUDGED_COPIES)]
    return [lambda inputs, s=session: run(s, inputs) for session in sessions]


def write_expected(model, calls):
    functions = peers(model)
    input_count = len(load_all(calls[0], "input"))
    results = [[] for _ in functions]
    for call in calls:
        given = list(load_all(call, "input"))
        carried = input_count - len(given)
        results = [run(given + last[len(last) - carried :]) for run, last in zip(functions, results, strict=True)]
        if not any(output.size and output.max() > output.min() for output in results[0]):
            raise ValueError("the outputs are constant or not numbers, so they would check nothing")
        for index, output in enumerate(results[0]):
            np.save(call / f"output_{index}.npy", output)
        tolerances = [tolerance(want, others) for want, *others in zip(*results, strict=True)]
        (call / "case.json").write_text(json.dumps({"tolerance": tolerances}) + "\n")
