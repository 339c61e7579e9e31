"""An engine in a process of its own, pinned to cores and suspended outside its rounds.

A worker takes the arguments MODEL THREADS FOLDER INPUT... It runs the model once, writes FOLDER/output_N.npy, and
prints a line with the number of its nodes on `ref`, then its version. Each line that it reads is a round's length in
seconds. It runs once untimed, to wake its threads and refill the caches, then for that long, and prints the median
time of a run in milliseconds.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from ulna_bench.suite import Case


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


class Engine:
    def __init__(self, command: Sequence[str], case: Case, threads: int, folder: Path) -> None:
        cpus = pick_cpus(threads)
        folder.mkdir()
        self._log = folder / "stderr"
        with self._log.open("w") as log:
            # In a process group of its own, a suspended worker is hung up on even if this process is killed.
            self._process = subprocess.Popen(
                [*command, case.model, str(threads), folder, *case.inputs],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                bufsize=0,
                process_group=0,
                preexec_fn=lambda: os.sched_setaffinity(0, cpus),
            )

    def wait_until_ready(self) -> tuple[int, str]:
        """The number of nodes on `ref`, and the version."""
        on_ref, version = self._answer().split(maxsplit=1)
        return int(on_ref), version

    def time_round(self, seconds: float) -> float:
        assert self._process.stdin
        self._process.stdin.write(f"{seconds}\n".encode())
        self._process.send_signal(signal.SIGCONT)
        return float(self._answer())

    def close(self) -> None:
        with self._process:
            self._process.kill()

    def _answer(self) -> str:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            status = self._process.wait()
            last_words = self._log.read_text(errors="replace").strip().splitlines()[-1:]
            raise EngineError(last_words[0] if last_words and status > 0 else f"ended with status {status}")
        os.kill(self._process.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self._process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return line.decode().strip()
