"""Damaged copies of the shared models must run or be refused. ULNA_SLOW_TESTS=1 tries 3,000, in place of 100."""

import os
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

COPIES = 3000 if os.environ.get("ULNA_SLOW_TESTS") else 100
MEMORY_CAP = 4 << 30
CPU_SECONDS = 30
# Most of a file is weights, which may hold anything. Its structure lies towards the two ends.
END_BYTES = 40_000


def damaged(content, seed):
    chance = random.Random(seed)
    copy = bytearray(content)

    def place():
        reach = min(len(copy), END_BYTES)
        return chance.choice(
            [chance.randrange(len(copy)), chance.randrange(reach), len(copy) - 1 - chance.randrange(reach)]
        )

    kind = chance.choice(["cut", "zeroed", "flipped", "flipped", "flipped"])
    if kind == "cut":
        return copy[: place()]
    if kind == "zeroed":
        start = place()
        end = min(len(copy), start + chance.choice([1, 4, 64, 4096]))
        copy[start:end] = bytes(end - start)
    for _ in range(chance.choice([1, 2, 8, 32]) if kind == "flipped" else 0):
        copy[place()] ^= chance.choice([1 << chance.randrange(8), chance.randrange(1, 256)])
    return copy


def test_no_crash_and_no_hang(ulna, shared, tmp_path):
    cases = sorted(path.parent for folder in ("models", "armnn") for path in shared.glob(f"{folder}/*/case.json"))
    # A sanitizer reserves far more addresses than the cap allows.
    is_sanitized = b"__asan_init" in Path(ulna.words[-1]).read_bytes()
    limits = [f"--cpu={CPU_SECONDS * (10 if is_sanitized else 1)}", *([] if is_sanitized else [f"--as={MEMORY_CAP}"])]

    def outcome(seed):
        case = cases[seed % len(cases)]
        path = tmp_path / f"{case.name}-{seed}"
        path.write_bytes(damaged(next(case.glob("model.*")).read_bytes(), seed))
        inputs = [f"--input={case}/input_{index}.npy" for index in range(len(list(case.glob("input_*.npy"))))]
        command = ["prlimit", *limits, *ulna.words, "run", path, *inputs, "--threads=1"]
        done = subprocess.run(command, capture_output=True, timeout=900)
        if done.returncode not in (0, 1) or (done.returncode == 1 and not done.stderr.startswith(b"ulna: ")):
            return f"{path} ends with {done.returncode}: {done.stderr[-300:]}"
        path.unlink()
        return done.returncode

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(outcome, range(COPIES)))
    assert [each for each in outcomes if each not in (0, 1)] == []
    assert min(outcomes.count(0), outcomes.count(1)) > COPIES / 10
