"""The shared TFLite models and cases through the delegate, against their stored outputs."""

import numpy as np
from delegated import delegate_nodes, interpreter_for
from tflite_files import run_interpreter

from ulna_bench.oracle import load_all, mismatch

# Their state, or their control flow, stays with LiteRT.
DIVIDED = {
    "dtln-lstm-int8",
    "lyra-decoder-stateful",
    "mnist-lstm-float32",
    "gru-as-while-tflite",
    "if-both-branches-tflite",
    "lstm-fused-tflite",
}


def test_outputs_are_within_tolerance_and_the_others_are_delegated_whole(shared, tmp_path, capfd):
    models = sorted([*shared.glob("models/*/model.tflite"), *shared.glob("cases/*/model.tflite")])
    assert {model.parent.name for model in models} > DIVIDED
    problems, divided = {}, set()
    for model in models:
        name = model.parent.name
        interpreter = interpreter_for(model.read_bytes(), {"backends": "CpuAcc"})
        if "LiteRT keeps" in "".join(capfd.readouterr()):
            divided.add(name)
        elif (count := len(delegate_nodes(interpreter))) != 1:
            problems[name] = f"{count} delegate nodes"
        (tmp_path / name).mkdir()
        for index, output in enumerate(run_interpreter(interpreter, load_all(model.parent, "input"))):
            np.save(tmp_path / name / f"output_{index}.npy", output)
        if problem := mismatch(tmp_path / name, model.parent):
            problems[name] = problem
    assert (problems, divided) == ({}, DIVIDED)
