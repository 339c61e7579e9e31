"""The time to the first result and the peak of resident memory, each time in a fresh process.

Both count from the moment when the engine's libraries are loaded and the inputs read. The model is in the operating
system's page cache. Pages of code are left out of the memory, and pages of the mapped model are not.
"""

import re
import tempfile
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from ulna_bench.oracle import mismatch
from ulna_bench.process import Engine, EngineError, Entrant
from ulna_bench.results import Timing

STARTS = 3


def status_bytes(pid: int, name: str) -> int:
    found = re.search(rf"^{name}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    if not found:
        raise OSError(f"this system does not report {name}")
    return 1024 * int(found[1])


def code_bytes(pid: int) -> int:
    """The resident pages of every file that has a part mapped to be executed."""
    pattern = r"^\S+-\S+ (\S+) \S+ \S+ \d+ +(/.*)\n(?:.*\n)*?Rss: +(\d+)"
    mappings = re.findall(pattern, Path(f"/proc/{pid}/smaps").read_text(), re.MULTILINE)
    code = {path for rights, path, _ in mappings if "x" in rights}
    return 1024 * sum(int(kilobytes) for _, path, kilobytes in mappings if path in code)


def start_once(entrant: Entrant, threads: int) -> Timing:
    with tempfile.TemporaryDirectory() as scratch, closing(Engine(entrant, threads, Path(scratch, "out"))) as engine:
        engine.wait_until_ready()
        before = None
        with suppress(OSError):
            Path(f"/proc/{engine.pid}/clear_refs").write_text("5")  # Starts the peak afresh.
        with suppress(OSError):
            before = status_bytes(engine.pid, "VmRSS") - code_bytes(engine.pid)
        facts = engine.open_and_run()
        rounds_ms = [engine.time_round(0)]  # Some engines take more memory for their second run.
        with suppress(OSError):
            if before is not None:
                facts["peak_bytes"] = max(0, status_bytes(engine.pid, "VmHWM") - code_bytes(engine.pid) - before)
        return Timing(rounds_ms, mismatch(Path(scratch, "out"), entrant.expected), facts=facts)


def measure_starts(entrants: Mapping[str, Entrant], threads: int) -> dict[str, Timing]:
    """The least of each figure over a few interleaved starts, since noise only adds."""
    timings: dict[str, Timing] = {}
    for _ in range(STARTS):
        for name, entrant in entrants.items():
            try:
                timing = start_once(entrant, threads)
            except EngineError as error:
                timing = Timing(problem=str(error))
            best = timings.setdefault(name, timing)
            best.problem = best.problem or timing.problem
            best.rounds_ms = min(best.rounds_ms, timing.rounds_ms)
            for figure in {"first_ms", "peak_bytes"} & best.facts.keys() & timing.facts.keys():
                best.facts[figure] = min(best.facts[figure], timing.facts[figure])
    return timings
