"""What a call from Python costs on a tiny model, in Ulna, ONNX Runtime and LiteRT. After scripts/test:

    PYTHONPATH=build/release/python build/venv/bin/python bench/call_overhead.py

The model adds a constant to four floats. A whole call takes an array and gives a new one. What the binding adds is that
less the engine's own time, which for Ulna is the C++ Runner's, from `ulna bench`. A peer's own time cannot be had from
Python, so its cheapest call stands in, with the tensors bound beforehand. That understates what a peer's binding adds.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from onnx import TensorProto, helper, numpy_helper

import ulna
from ulna_bench.peers import onnxruntime_session
from ulna_bench.results import cpu_name

X = np.array([[1, 2, 3, 4]], np.float32)
ADDEND = np.array([[10, 20, 30, 40]], np.float32)
CALLS = 10_000


def onnx_model() -> bytes:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, X.shape) for name in "xy")
    add = helper.make_node("Add", ["x", "addend"], ["y"])
    graph = helper.make_graph([add], "tiny", [x], [y], [numpy_helper.from_array(ADDEND, "addend")])
    return bytes(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()
    )


def tflite_model() -> bytes:
    tensors = [schema.TensorT(shape=X.shape, name=name, buffer=int(name == "addend")) for name in ("x", "addend", "y")]
    graph = schema.SubGraphT(tensors, [0], [2], [schema.OperatorT(inputs=[0, 1], outputs=[2])])
    buffers = [schema.BufferT(), schema.BufferT(ADDEND.view(np.uint8).ravel())]
    add = schema.OperatorCodeT(builtinCode=schema.BuiltinOperator.ADD)
    builder = flatbuffers.Builder()
    builder.Finish(schema.ModelT(3, [add], [graph], buffers=buffers).Pack(builder), b"TFL3")
    return bytes(builder.Output())


def time_statement(statement: str, names: dict[str, Any]) -> float:
    return timeit.timeit(statement, number=CALLS, globals=names) / CALLS * 1e6


def time_runner(command: Path, model: Path) -> float:
    printed = subprocess.check_output([command, "bench", model, "--threads", "1", "--seconds", "0.02", "--json"])
    return float(json.loads(printed)["median_ms"]) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--command", type=Path, default=Path(__file__).parents[1] / "build/release/bin/ulna")
    parser.add_argument("--rounds", type=int, default=21)
    arguments = parser.parse_args()

    program = ulna.compile(onnx_model(), threads=1)
    session = onnxruntime_session(onnx_model(), threads=1, optimize=True, exact=False)
    bound = session.io_binding()
    bound.bind_cpu_input("x", X)
    bound.bind_output("y")
    lite = Interpreter(model_content=tflite_model(), num_threads=1)
    lite.allocate_tensors()
    names = {"x": X, "y": np.empty_like(X), "program": program, "session": session, "bound": bound, "lite": lite}

    # For each, a whole call, and what stands for the engine's own time.
    calls = {
        "Ulna": ("result = program.run([x])[0]", "C++"),
        "Ulna, by name": ("result = program.run({'x': x})[0]", "C++"),
        "Ulna, with out": ("result = program.run([x], out=[y])[0]", "C++"),
        "ONNX Runtime": ("result = session.run(None, {'x': x})[0]", "session.run_with_iobinding(bound)"),
        "LiteRT": ("lite.set_tensor(0, x); lite.invoke(); result = lite.get_tensor(2)", "lite.invoke()"),
    }
    for whole, _ in calls.values():
        exec(whole, names)
        np.testing.assert_array_equal(names.pop("result"), X + ADDEND, strict=True)

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tiny.onnx").write_bytes(onnx_model())
        timers: dict[str, Callable[[], float]] = {
            statement: partial(time_statement, statement, names) for pair in calls.values() for statement in pair
        }
        timers["C++"] = partial(time_runner, arguments.command, Path(folder, "tiny.onnx"))
        rounds = [{key: timer() for key, timer in timers.items()} for _ in range(arguments.rounds)]
    medians = {key: statistics.median(times[key] for times in rounds) for key in timers}

    print(f"Microseconds on {cpu_name()}, one thread, the median of {arguments.rounds} interleaved rounds")
    print(f"{'':16}{'whole call':>12}{'engine':>12}{'binding':>12}")
    for name, (whole, engine) in calls.items():
        print(f"{name:16}{medians[whole]:12.2f}{medians[engine]:12.2f}{medians[whole] - medians[engine]:12.2f}")


if __name__ == "__main__":
    main()
