"""One run of the benchmark, from the cases to the report."""

import importlib.util
import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ulna_bench import oracle, report
from ulna_bench.measure import CONTROL, ULNA, Measurement, measure
from ulna_bench.peers import PEERS
from ulna_bench.suite import SUITE, Case


def prepare(case: Case, scratch: Path) -> tuple[Case, Path]:
    """The case with its inputs, and the folder of its expected outputs. Only the suite's folders are written to."""
    folder = case.model.parent
    if case.inputs and (folder / "case.json").exists():
        return case, folder
    if not case.inputs:
        case = oracle.with_made_up_inputs(case, scratch)
    expected = folder if case.name in SUITE else scratch
    oracle.write_expected(case, expected)
    return case, expected


def measure_case(
    case: Case, worker: Path, peers: Sequence[str], threads: Sequence[int], seconds: float
) -> Iterator[Measurement]:
    commands = {ULNA: [str(worker)], CONTROL: [str(worker)]}
    for name in peers:
        if case.model.suffix in PEERS[name].suffixes:
            commands[name] = [sys.executable, "-m", "ulna_bench.worker", name]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            case, expected = prepare(case, Path(scratch))
        except Exception as error:  # Each peer has exceptions of its own.
            print(f"skipping {case.name}: there is nothing to check its outputs against: {error}", file=sys.stderr)
            return
        for count in threads:
            print(f"timing {case.name}, threads: {count}", file=sys.stderr)
            yield measure(case, expected, commands, count, seconds)


def compare(
    cases: Sequence[Case], worker: Path, threads: Sequence[int], seconds: float, json_path: Path | None
) -> bool:
    """Prints the report, and says whether every file was timed and Ulna got it right."""
    peers = [name for name, peer in PEERS.items() if importlib.util.find_spec(peer.package)]
    missing = [name for name in PEERS if name not in peers]
    results = [result for case in cases for result in measure_case(case, worker, peers, threads, seconds)]
    print(report.markdown(results, peers, missing))
    if json_path:
        json_path.write_text(json.dumps(report.as_json(results, missing), indent=1) + "\n")
    return len(results) == len(cases) * len(threads) and not any(r.engines[ULNA].problem for r in results)
