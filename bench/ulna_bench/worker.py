"""A peer's process in the benchmark: worker PEER, then the arguments and protocol that process.py describes."""

import importlib.metadata
import json
import os
import statistics
import sys
from pathlib import Path
from time import perf_counter

import numpy as np

from ulna_bench.peers import CONVERTING, PEERS, Settings

LONG_RUN_SECONDS = 0.2


def main(name: str, *words: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # What a peer prints must not pass for an answer.
    peer = (PEERS | CONVERTING)[name]
    pairs = [word.partition("=")[::2] for word in words]
    options = dict(pairs)
    settings = Settings(int(options["threads"]), options.get("precision", "fp32"), int(options["tokens"]))
    inputs = [np.load(value) for key, value in pairs if key == "input"]
    if "warm_up" in options:
        peer.open(Path(options["warm_up"]), [np.ones(1, np.float32)], settings).run()
    print("ready", file=answers)
    sys.stdin.readline()

    start = perf_counter()
    session = peer.open(Path(options["model"]), inputs, settings)
    session.run()
    last = perf_counter() - start
    for index, output in enumerate(session.outputs()):
        np.save(f"{options['folder']}/output_{index}.npy", output)
    print(json.dumps({"version": importlib.metadata.version(peer.package), "first_ms": 1000 * last}), file=answers)

    run, last = session.run, 0
    for line in sys.stdin:
        if last < LONG_RUN_SECONDS:
            run()
        deadline = perf_counter() + float(line)
        times: list[float] = []
        while not times or perf_counter() < deadline:
            start = perf_counter()
            run()
            times.append(perf_counter() - start)
        last = statistics.median(times)
        print(1000 * last, file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
