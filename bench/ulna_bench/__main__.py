import argparse
import subprocess
import sys
from pathlib import Path

from ulna_bench.suite import SUITE, cases_at, suite_case

ROOT = Path(__file__).resolve().parents[2]

DESCRIPTION = """\
Checks and times Ulna, LiteRT, ONNX Runtime and OpenVINO in interleaved rounds, and prints a Markdown table.
The exit status is 1 if Ulna fails on a file or its outputs are off."""

EPILOG = f"""\
the suite:
  {(chr(10) + "  ").join(SUITE)}

examples:
  bench/run                                      the whole suite, in about 4 minutes once it is built
  bench/run --only resnet50,int8 --threads 1     the files whose names hold either word
  bench/run my.onnx ../shared/models --seconds 2

The first run installs the peers, PyTorch and TensorFlow (about 8 GB) into build/bench-venv.
Set ULNA_BENCH_PYTHON to use an interpreter that has them already."""


def counts(text: str) -> list[int]:
    numbers = sorted({int(word) for word in text.split(",")})
    if numbers[0] < 1:
        raise ValueError
    return numbers


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench/run", description=DESCRIPTION, epilog=EPILOG, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="a model file or a folder of cases, in place of the suite")
    add("--only", default="", metavar="WORD,...", help="only the files whose names hold one of these words")
    add("--threads", type=counts, default=[1, 2], metavar="N,...", help="default: 1,2")
    add("--seconds", type=float, default=10, metavar="S", help="for each file and number of threads; default: 10")
    add("--json", type=Path, metavar="FILE", help="also write the results, with every round's times")
    add("--models", type=Path, default=ROOT / "build/bench-models", metavar="DIR", help="where the suite is kept")
    add("--worker", type=Path, metavar="FILE", help="a built ulna-bench-worker; by default it is built now")
    add("--build-only", action="store_true", help="build the suite's files, and time nothing")
    return parser.parse_args()


def build_worker() -> Path:
    for command in (["--preset", "release"], ["--build", "--preset", "release", "--target", "ulna-bench-worker"]):
        if subprocess.run(["cmake", *command], cwd=ROOT, stdout=sys.stderr, check=False).returncode != 0:
            sys.exit("could not build Ulna; scripts/setup installs what it needs")
    return ROOT / "build/release/bin/ulna-bench-worker"


def main() -> int:
    arguments = parse_arguments()

    def wanted(name: str) -> bool:
        return any(word in name for word in arguments.only.split(","))

    if arguments.worker and not arguments.worker.is_file():
        sys.exit(f"{arguments.worker} is not a file")
    if arguments.paths:
        cases = [case for path in arguments.paths for case in cases_at(path) if wanted(case.name)]
    else:
        cases = [suite_case(name, arguments.models) for name in SUITE if wanted(name)]
    if not cases:
        sys.exit(f"no file's name holds {arguments.only}")
    if arguments.build_only:
        return 0

    from ulna_bench.compare import compare  # Late, so that --help needs nothing installed.

    worker = arguments.worker.resolve() if arguments.worker else build_worker()
    return 0 if compare(cases, worker, arguments.threads, arguments.seconds, arguments.json) else 1


if __name__ == "__main__":
    sys.exit(main())
