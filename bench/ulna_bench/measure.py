"""Times the engines on one file in short interleaved rounds."""

import random
import statistics
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from ulna_bench.oracle import mismatch
from ulna_bench.process import Engine, EngineError
from ulna_bench.suite import Case

ULNA = "Ulna"
CONTROL = "Ulna again"  # A second process of the same engine: its ratio shows the noise.
ROUND_SECONDS = 0.04
MIN_ROUNDS = 5


@dataclass
class Timing:
    version: str = ""
    rounds_ms: list[float] = field(default_factory=list)  # Empty if the engine failed.
    problem: str | None = None  # Why it failed, or how its outputs are off.

    @property
    def ms(self) -> float:
        return statistics.median(self.rounds_ms)


@dataclass
class Measurement:
    name: str
    threads: int
    engines: dict[str, Timing]
    nodes_on_ref: int | None = None

    @property
    def bar(self) -> str | None:
        """The fastest peer whose outputs are right."""
        right = [name for name, timing in self.engines.items() if name not in (ULNA, CONTROL) and not timing.problem]
        return min(right, key=lambda name: self.engines[name].ms, default=None)

    @property
    def fastest_peer(self) -> str | None:
        """Right or not."""
        timed = [name for name, timing in self.engines.items() if name not in (ULNA, CONTROL) and timing.rounds_ms]
        return min(timed, key=lambda name: self.engines[name].ms, default=None)

    def ratio(self, other: str | None) -> float | None:
        """The median over the rounds of the other's time divided by ours. Wrong outputs earn no ratio."""
        if other is None or self.engines[ULNA].problem or not self.engines[other].rounds_ms:
            return None
        pairs = zip(self.engines[other].rounds_ms, self.engines[ULNA].rounds_ms, strict=True)
        return statistics.median(theirs / ours for theirs, ours in pairs)


def measure(
    case: Case, expected: Path, commands: Mapping[str, Sequence[str]], threads: int, seconds: float
) -> Measurement:
    result = Measurement(case.name, threads, {name: Timing() for name in commands})
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        running = {}
        for name, command in commands.items():
            engine, timing = Engine(command, case, threads, scratch / name), result.engines[name]
            cleanup.callback(engine.close)
            try:
                on_ref, timing.version = engine.wait_until_ready()
            except EngineError as error:
                timing.problem = str(error)
                continue
            if name == ULNA:
                result.nodes_on_ref = on_ref
            timing.problem = mismatch(scratch / name, expected)
            running[name] = engine

        order = random.Random(0)
        deadline = time.monotonic() + seconds
        rounds = 0
        while running and (rounds < MIN_ROUNDS or time.monotonic() < deadline):
            rounds += 1
            for name in order.sample(list(running), len(running)):
                try:
                    result.engines[name].rounds_ms.append(running[name].time_round(ROUND_SECONDS))
                except EngineError as error:
                    result.engines[name] = Timing(problem=str(error))
                    del running[name]
    return result
