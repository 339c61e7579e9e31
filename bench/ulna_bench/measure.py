"""Times the engines on one file in short interleaved rounds."""

import random
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from ulna_bench.oracle import mismatch, relative_error
from ulna_bench.process import Engine, EngineError, Entrant
from ulna_bench.results import Timing

ROUND_SECONDS = 0.04
MIN_ROUNDS = 3


def measure(entrants: Mapping[str, Entrant], threads: int, seconds: float) -> dict[str, Timing]:
    timings = {name: Timing() for name in entrants}
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        running = {}
        for name, entrant in entrants.items():
            engine, timing = Engine(entrant, threads, scratch / name), timings[name]
            cleanup.callback(engine.close)
            try:
                engine.wait_until_ready()
                timing.facts = engine.open_and_run()
            except EngineError as error:
                timing.problem = str(error)
                continue
            timing.problem = mismatch(scratch / name, entrant.expected)
            timing.error = relative_error(scratch / name, entrant.expected)
            running[name] = engine

        order = random.Random(0)
        deadline = time.monotonic() + seconds
        rounds = 0
        while running and (rounds < MIN_ROUNDS or time.monotonic() < deadline):
            rounds += 1
            for name in order.sample(list(running), len(running)):
                try:
                    timings[name].rounds_ms.append(running[name].time_round(ROUND_SECONDS))
                except EngineError as error:
                    timings[name] = Timing(problem=str(error))
                    del running[name]
    return timings
