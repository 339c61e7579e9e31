"""A peer's process in the benchmark: worker PEER, then the arguments and protocol that process.py describes."""

import importlib.metadata
import os
import statistics
import sys
from pathlib import Path
from time import perf_counter

import numpy as np

from ulna_bench.peers import PEERS


def main(name: str, model: str, threads: str, folder: str, *input_paths: str) -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # What a peer prints must not pass for an answer.
    peer = PEERS[name]
    inputs = [np.load(path) for path in input_paths]
    session = peer.open(Path(model), int(threads), inputs)
    for index, output in enumerate(session.results()):
        np.save(f"{folder}/output_{index}.npy", output)
    print(0, importlib.metadata.version(peer.package), file=answers)

    for line in sys.stdin:
        session.run()
        deadline = perf_counter() + float(line)
        times: list[float] = []
        while not times or perf_counter() < deadline:
            start = perf_counter()
            session.run()
            times.append(perf_counter() - start)
        print(1000 * statistics.median(times), file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
