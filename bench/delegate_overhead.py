"""What a run costs through libarmnnDelegate.so in LiteRT, as a ratio to `ulna bench`. After scripts/test:

    build/venv/bin/python bench/delegate_overhead.py ../shared/models

It times each TFLite model that has a convolution and no state. Both sides get the case's inputs, the same CPUs and the
same number of threads, and take turns. The delegate's time includes the call from Python. The exit status is 1 if an
output is off, a model is not delegated whole, or a ratio is above 1.1.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, load_delegate

from ulna_bench.oracle import mismatch
from ulna_bench.process import pick_cpus
from ulna_bench.results import cpu_name
from ulna_bench.suite import Case, cases_at

MOST_RATIO = 1.1


def is_convolutional(case: Case) -> bool:
    names = {node["op_name"] for node in Interpreter(str(case.model))._get_ops_details()}
    return "CONV_2D" in names and not any("LSTM" in name or "VARIABLE" in name for name in names)


def ulna(arguments: argparse.Namespace, verb: str, case: Case, *flags: object) -> bytes:
    inputs = [word for path in case.inputs for word in ("-i", path)]
    words = [arguments.build / "bin/ulna", verb, case.model, *inputs, "--threads", arguments.threads, *flags]
    return subprocess.check_output([str(word) for word in words])


def time_delegate(interpreter: Any, arrays: list[Any], seconds: float) -> float:
    """The median, in milliseconds."""
    slots = [detail["index"] for detail in interpreter.get_input_details()]
    times: list[float] = []
    while sum(times) < seconds:
        for slot, array in zip(slots, arrays, strict=True):
            interpreter.set_tensor(slot, array)
        start = time.perf_counter()
        interpreter.invoke()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def compare(arguments: argparse.Namespace, case: Case, delegate: Any) -> list[tuple[float, float]]:
    """The delegate's time and the command's, for each round."""
    interpreter = Interpreter(str(case.model), experimental_delegates=[delegate], num_threads=arguments.threads)
    interpreter.allocate_tensors()
    arrays = [np.load(path) for path in case.inputs]
    time_delegate(interpreter, arrays, 1e-9)
    rounds = []
    for _ in range(arguments.rounds):
        report = json.loads(ulna(arguments, "bench", case, "--seconds", arguments.seconds, "--json"))
        rounds.append((time_delegate(interpreter, arrays, arguments.seconds), report["median_ms"]))
    with tempfile.TemporaryDirectory() as delegated, tempfile.TemporaryDirectory() as direct:
        for index, detail in enumerate(interpreter.get_output_details()):
            np.save(f"{delegated}/output_{index}.npy", interpreter.get_tensor(detail["index"]))
        ulna(arguments, "run", case, "-o", direct)
        for side, folder in (("the delegate", delegated), ("the command", direct)):
            if problem := mismatch(Path(folder), case.model.parent):
                sys.exit(f"{case.name}, through {side}: {problem}")
    return rounds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, help="a folder of case folders")
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build/release")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.3, help="for each side, in each round")
    arguments = parser.parse_args()
    cases = [case for case in cases_at(arguments.models) if case.model.suffix == ".tflite" and is_convolutional(case)]
    if not cases:
        sys.exit(f"{arguments.models} holds no convolutional TFLite model")
    os.sched_setaffinity(0, pick_cpus(arguments.threads))
    options = {"backends": "CpuAcc", "disable-tflite-runtime-fallback": "true"}
    delegate = load_delegate(str(arguments.build / "lib/libarmnnDelegate.so"), options)

    print(f"Milliseconds on {cpu_name()}, {arguments.threads} thread(s), the medians of {arguments.rounds} rounds")
    print(f"{'':28}{'delegate':>10}{'ulna bench':>12}{'ratio':>8}  range")
    worst = 0.0
    for case in cases:
        rounds = compare(arguments, case, delegate)
        delegated, direct = (statistics.median(times) for times in zip(*rounds, strict=True))
        ratios = [ours / alone for ours, alone in rounds]
        ratio = statistics.median(ratios)
        worst = max(worst, ratio)
        print(f"{case.name:28}{delegated:10.3f}{direct:12.3f}{ratio:8.2f}  {min(ratios):.2f} to {max(ratios):.2f}")
    return int(worst > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
