"""Throughput and p99 of several Python threads that share one MiniLM, in Ulna and ONNX Runtime. After scripts/test:

    PYTHONPATH=build/release/python build/venv/bin/python bench/concurrent_callers.py MODEL

MODEL is a text encoder in ONNX, such as onnx/model.onnx of Xenova/all-MiniLM-L6-v2. Each caller sends its next sentence
as soon as it has an answer. Both engines get the same cores and the same number of threads, and take turns in short
rounds. A ratio is the median of the rounds' ratios; above 1, Ulna is better.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import ulna
from ulna_bench.peers import onnxruntime_session
from ulna_bench.results import cpu_name

Call = Callable[[], Sequence[NDArray[Any]]]
# Long enough for the last engine's spinning workers to go to sleep.
PAUSE_SECONDS = 0.1


class Round(NamedTuple):
    per_second: float
    latencies: list[float]


def run_round(call: Call, callers: int, seconds: float, expected: NDArray[Any]) -> Round:
    def keep_calling(_: int) -> tuple[list[float], NDArray[Any]]:
        times = [time.perf_counter()]
        while True:
            output = call()[0]
            times.append(time.perf_counter())
            if times[-1] > start + seconds:
                return times, output

    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    with ThreadPoolExecutor(callers) as pool:
        results = list(pool.map(keep_calling, range(callers)))
    for _, output in results:
        np.testing.assert_allclose(output, expected, atol=1e-4 * np.abs(expected).max())
    latencies = [float(latency) for times, _ in results for latency in np.diff(times)]
    return Round(len(latencies) / (max(times[-1] for times, _ in results) - start), latencies)


def p99_ms(rounds: Sequence[Round]) -> float:
    return float(np.percentile([latency for one in rounds for latency in one.latencies], 99)) * 1e3


def compare(arguments: argparse.Namespace, threads: int, tokens: int) -> str:
    program = ulna.compile(arguments.model, threads=threads)
    session = onnxruntime_session(arguments.model, threads=threads, optimize=True, exact=False)
    ids = np.random.default_rng(0).integers(1000, 20000, (1, tokens))
    known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    feeds = {info.name: known[info.name] for info in program.inputs}
    calls: list[Call] = [partial(program.run, feeds), partial(session.run, None, feeds)]
    expected = calls[1]()[0]

    turns = [
        [run_round(call, arguments.callers, arguments.seconds, expected) for call in calls]
        for _ in range(1 + arguments.rounds)
    ][1:]
    ours, theirs = zip(*turns, strict=True)
    rates = [statistics.median(one.per_second for one in rounds) for rounds in (ours, theirs)]
    ratio = statistics.median(a.per_second / b.per_second for a, b in turns)
    return (
        f"{threads:8}{tokens:8}{rates[0]:10.0f}{rates[1]:10.0f}{ratio:7.2f}x"
        f"{p99_ms(ours):12.1f}{p99_ms(theirs):10.1f}{p99_ms(theirs) / p99_ms(ours):7.2f}x"
    )


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("--callers", type=int, default=4)
    parser.add_argument("--threads", type=int, nargs="+", default=[cores, 1], help="of each engine's pool")
    parser.add_argument("--tokens", type=int, nargs="+", default=[16, 128])
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=0.7, help="of a round")
    arguments = parser.parse_args()

    print(f"{arguments.callers} callers on {cores} cores of {cpu_name()}, {arguments.rounds} rounds")
    print(f"{'':16}{'calls a second':^28}{'p99 of all rounds, ms':^30}")
    print(f"{'threads':>8}{'tokens':>8}{'Ulna':>10}{'ORT':>10}{'':8}{'Ulna':>12}{'ORT':>10}")
    for threads in arguments.threads:
        for tokens in arguments.tokens:
            print(compare(arguments, threads, tokens), flush=True)


if __name__ == "__main__":
    main()
