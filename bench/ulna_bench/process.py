"""An engine in a process of its own, pinned to cores and suspended outside its rounds.

A worker's arguments are NAME=VALUE: `model`, `threads`, `tokens`, `folder`, and an `input` for each. Some take
`precision`, `cache`, or `warm_up`, a model of one float to run first so that the engine's libraries are loaded.
Ulna's also takes `backend`, and for OpenCL `tune` and `on_device`.

It prints "ready" and waits for a line. Then it opens the model, runs it once, writes FOLDER/output_N.npy, and prints a
line of JSON with its `version`, `first_ms` and whatever else it knows. Each further line that it reads is a round's
length in seconds. It runs once untimed, to wake its threads and refill the caches (unless runs are too long for that
to matter), then for that long, and prints the median time of a run in milliseconds.

If `tokens` is not 0, the inputs are a token, a mask, a position and a key-value cache, and a run is so many calls.
Each adds 1 to the token, the position and the mask's length, and takes its cache from the outputs after the first.
"""

import json
import os
import select
import signal
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ulna_bench.suite import Case

MOST_SECONDS_TO_ANSWER = 600


class EngineError(Exception):
    pass


def pick_cpus(count: int) -> set[int]:
    """One CPU of each physical core comes before any second one, and CPU 0, which takes the interrupts, last."""

    def sibling_rank(cpu: int) -> int:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings")
        mask = int(siblings.read_text().replace(",", ""), 16) if siblings.exists() else 0
        return (mask & ((1 << cpu) - 1)).bit_count()

    cpus = sorted(os.sched_getaffinity(0), key=lambda cpu: (sibling_rank(cpu), cpu == 0, cpu))
    if count > len(cpus):
        sys.exit(f"cannot time {count} threads on {len(cpus)} CPUs; choose others with --threads")
    return set(cpus[:count])


@dataclass(frozen=True)
class Entrant:
    command: Sequence[str]
    case: Case
    expected: Path  # A case folder.
    options: Sequence[str] = ()


class Engine:
    def __init__(self, entrant: Entrant, threads: int, folder: Path) -> None:
        cpus, case = pick_cpus(threads), entrant.case
        folder.mkdir()
        self._log = folder / "stderr"
        words = [f"model={case.model}", f"threads={threads}", f"tokens={case.tokens}", f"folder={folder}"]
        with self._log.open("w") as log:
            # In a process group of its own, a suspended worker is hung up on even if this process is killed.
            self._process = subprocess.Popen(
                [*entrant.command, *words, *entrant.options, *(f"input={path}" for path in case.inputs)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                process_group=0,
                preexec_fn=lambda: os.sched_setaffinity(0, cpus),
            )
        self.pid = self._process.pid

    def wait_until_ready(self) -> None:
        self._answer()

    def open_and_run(self) -> dict[str, Any]:
        return dict(json.loads(self._ask("")))

    def time_round(self, seconds: float) -> float:
        return float(self._ask(str(seconds)))

    def close(self) -> None:
        with self._process:
            self._process.kill()

    def _ask(self, line: str) -> str:
        assert self._process.stdin
        self._process.stdin.write(f"{line}\n".encode())
        self._process.send_signal(signal.SIGCONT)
        return self._answer()

    def _answer(self) -> str:
        assert self._process.stdout
        if not select.select([self._process.stdout], [], [], MOST_SECONDS_TO_ANSWER)[0]:
            self._process.kill()
            raise EngineError(f"no answer in {MOST_SECONDS_TO_ANSWER} s")
        line = self._process.stdout.readline()
        if not line:
            status = self._process.wait()
            last_words = self._log.read_text(errors="replace").strip().splitlines()[-1:]
            raise EngineError(last_words[0] if last_words and status > 0 else f"ended with status {status}")
        os.kill(self._process.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return line.decode().strip()
