import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ulna_bench.suite import GPT2, MINILM, OTHERS, SUITE, BuildError, Case, cases_at, language_case, suite_case

if TYPE_CHECKING:
    from ulna_bench.parts import Bench

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared/models"

PARTS = {
    "suite": "the nine files, with their share of the measured peak; the default",
    "others": "six other architectures, which nobody tunes on",
    "shared": "the published models in --shared-models",
    "minilm": "MiniLM in float32 and dynamic int8, over padded batches and lengths",
    "gpt2": "GPT-2 generating with its key-value cache",
    "startup": "the time to the first result and peak memory, of the suite or of PATH",
    "pairs": "subnormal weights against ordinary ones, and batch 10 against batch 1",
    "size": "the stripped library",
    "converted": "ncnn and MNN on the suite's float convolutional files",
}
SECONDS = {"suite": 5, "others": 3, "shared": 1.5, "files": 5}
OTHER_SECONDS = 2

DESCRIPTION = """\
Checks and times Ulna, LiteRT, ONNX Runtime and OpenVINO in interleaved rounds, and prints Markdown tables.
Peers that are not installed are skipped. The exit status is 1 if Ulna fails on a file or its outputs are off."""

EPILOG = f"""\
the suite:
  {(chr(10) + "  ").join(SUITE)}

examples:
  bench/run                                      the suite, in about 3 minutes once it is built
  bench/run --all --json here.json               everything, in about 12 minutes
  bench/run --only resnet50,int8 --threads 1     the files whose names hold either word
  bench/run my.onnx --startup --seconds 2
  bench/run --from here.json there.json --chart chart.svg

The first run installs the peers, PyTorch and TensorFlow (about 8 GB) into build/bench-venv. Set ULNA_BENCH_PYTHON to
use an interpreter of your own. That needs only NumPy and any of the peers, if the models come from another machine's
--build-only. With ULNA_ISA set, OpenVINO is capped alike; the other peers cannot be, and then set no bar."""


def counts(text: str) -> list[int]:
    numbers = sorted({int(word) for word in text.split(",")})
    if numbers[0] < 1:
        raise ValueError
    return numbers


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench/run", description=DESCRIPTION, epilog=EPILOG, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parts = parser.add_argument_group("parts")
    for name, text in {"all": "every part, with --precision bf16", **PARTS}.items():
        parts.add_argument(f"--{name}", action="store_true", help=text)
    parts.add_argument("--precision", choices=["bf16", "fp16"], help="the suite's float files, against OpenVINO's")
    add = parser.add_argument
    add("paths", nargs="*", type=Path, metavar="PATH", help="a model file or a folder of cases, in place of the suite")
    add("--only", default="", metavar="WORD,...", help="only the files whose names hold one of these words")
    add(
        "--threads",
        type=counts,
        default=[1, 2],
        metavar="N,...",
        help="default: 1,2; parts beyond the suite, the others and PATH take the fewest",
    )
    add("--seconds", type=float, metavar="S", help="for each file and number of threads; default: 1.5 to 5, by part")
    add("--json", type=Path, metavar="FILE", help="also write the results as they come, with every round's times")
    add("--chart", type=Path, metavar="FILE", help="also draw the ratios, as SVG")
    add("--from", dest="saved", nargs="+", type=Path, metavar="FILE", help="report on --json files, and time nothing")
    add("--models", type=Path, default=ROOT / "build/bench-models", metavar="DIR", help="where built models are kept")
    add("--other-models", type=Path, metavar="DIR", help="another place for those of --others")
    add("--shared-models", type=Path, default=SHARED, metavar="DIR", help="default: ../shared/models")
    add("--worker", type=Path, metavar="FILE", help="a built ulna-bench-worker; by default it is built now")
    add("--build-only", action="store_true", help="build the parts' models and expected outputs, and time nothing")
    arguments = parser.parse_args()
    if arguments.all:
        vars(arguments).update(dict.fromkeys(PARTS, True), precision=arguments.precision or "bf16")
    if not (arguments.paths or arguments.precision or any(vars(arguments)[name] for name in PARTS)):
        arguments.suite = True
    if arguments.worker and not arguments.worker.is_file():
        parser.error(f"{arguments.worker} is not a file")
    return arguments


def build_worker() -> Path:
    targets = ["--target", "ulna-bench-worker", "ulna"]
    for command in (["--preset", "release"], ["--build", "--preset", "release", *targets]):
        if subprocess.run(["cmake", *command], cwd=ROOT, stdout=sys.stderr, check=False).returncode != 0:
            sys.exit("could not build Ulna; scripts/setup installs what it needs")
    return ROOT / "build/release/bin/ulna-bench-worker"


def choose_cases(arguments: argparse.Namespace, bench: "Bench") -> dict[str, list[Case]]:
    """By part. Whatever is missing is built."""

    def wanted(name: str) -> bool:
        return any(word in name for word in arguments.only.split(","))

    def built(
        names: Sequence[str], case: Callable[[str, Path], Case] = suite_case, folder: Path | None = None
    ) -> list[Case]:
        cases = []
        for name in filter(wanted, names):
            try:
                cases.append(case(name, folder or arguments.models))
            except BuildError as error:
                bench.note(str(error), is_failure=True)
        return cases

    def found(paths: Sequence[Path]) -> list[Case]:
        if missing := [path for path in paths if not path.exists()]:
            bench.note(f"{missing[0]} is missing, and skipped", is_failure=missing[0] != SHARED)
        return [case for path in paths if path.exists() for case in cases_at(path) if wanted(case.name)]

    floats = [name for name in SUITE if "-float32-" in name]
    choices: dict[str, Callable[[], list[Case]]] = {
        "paths": lambda: found(arguments.paths),
        "suite": lambda: built(SUITE),
        "others": lambda: built(OTHERS, folder=arguments.other_models),
        "shared": lambda: found([arguments.shared_models]),
        "minilm": lambda: built(MINILM, language_case),
        "gpt2": lambda: built(GPT2, language_case),
        "startup": lambda: found(arguments.paths) if arguments.paths else built(SUITE),
        "precision": lambda: built(floats),
        "converted": lambda: built([name for name in floats if name.startswith(("mobilenet", "resnet"))]),
        "pairs": lambda: built([name for name in SUITE if name.startswith("mobilenet_v2") and name.endswith("tflite")]),
    }
    return {"files" if part == "paths" else part: choose() for part, choose in choices.items() if vars(arguments)[part]}


def run_parts(arguments: argparse.Namespace, bench: "Bench", cases: dict[str, list[Case]]) -> None:
    fewest = arguments.threads[0]
    for part, chosen in cases.items():
        seconds = SECONDS.get(part, OTHER_SECONDS) if arguments.seconds is None else arguments.seconds
        if part == "startup":
            bench.startup(chosen, fewest)
        elif part == "precision":
            bench.narrow(chosen, arguments.precision, fewest, seconds)
        elif part == "converted":
            bench.converted(chosen, fewest, seconds)
        elif part == "pairs":
            bench.subnormals(fewest, seconds)
            bench.batches(chosen, fewest, seconds)
        else:
            bench.speed(part, chosen, arguments.threads if part in ("files", "suite", "others") else [fewest], seconds)
        if part in ("suite", "others") and fewest == 1:
            bench.share_of_peak(chosen)
    if arguments.size:
        bench.library_size()


def main() -> int:
    arguments = parse_arguments()
    # Late, so that --help needs nothing installed.
    from ulna_bench import chart, report, results
    from ulna_bench.parts import Bench

    def save(found: results.Results) -> None:
        if arguments.json:
            found.save(arguments.json)

    is_complete = True
    if arguments.saved:
        try:
            machines = results.load(arguments.saved)
        except (OSError, ValueError, KeyError, TypeError) as error:
            sys.exit(f"--from takes files that --json wrote: {error!r}")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            worker = arguments.worker or (Path() if arguments.build_only else build_worker())
            bench = Bench(worker.resolve(), Path(scratch), save)
            cases = choose_cases(arguments, bench)
            if cases and not any(cases.values()) and not arguments.pairs:
                sys.exit("no file is left to time")
            if arguments.build_only:
                list(bench.prepared(case for chosen in cases.values() for case in chosen if case.is_built_here))
                return 0 if bench.is_complete else 1
            run_parts(arguments, bench, cases)
        save(bench.results)
        machines, is_complete = [bench.results], bench.is_complete
    print("\n\n".join(report.markdown(machine) for machine in machines))
    if arguments.chart:
        chart.draw(machines, arguments.chart)
    return 0 if is_complete else 1


if __name__ == "__main__":
    sys.exit(main())
