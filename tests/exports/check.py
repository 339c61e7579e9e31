"""Exports models as people do, runs each with `ulna run` on cpu, and compares with ONNX Runtime or LiteRT.

The expected outputs are those of the peer's plainest kernels, and the spread is how far its faster kernels are from
them (for dynamic quantisation, also how far a change in the weights' last bit moves them). A float output may be off
by four times the spread, and at least by 1e-4 of its largest magnitude. An integer output may be off by twice the
spread, and at least by one step if it has 8 or 16 bits.

Each line shows the error that came nearest to its allowance. Exports are kept: delete one's folder to make it again.
"""

import argparse
import contextlib
import fnmatch
import json
import os
import shutil
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import keras_applications
import numpy as np
import packaged
import processed
import published
import small_transformers
import torch_vision
from expected import write_expected

from ulna_bench.oracle import load_all, mismatch
from ulna_bench.suite import numbered

ROOT = Path(__file__).resolve().parents[2]
MODULES = (published, packaged, torch_vision, processed, small_transformers, keras_applications)
EXPORTS = {name: export for module in MODULES for name, export in module.EXPORTS.items()}
SECONDS_PER_COMMAND = 120


class CheckError(Exception):
    pass


@contextlib.contextmanager
def output_to(path):
    """Redirects the descriptors, since the converters print from native code."""
    saved = {stream: os.dup(stream.fileno()) for stream in (sys.stdout, sys.stderr)}
    with path.open("w") as log:
        for stream in saved:
            stream.flush()
            os.dup2(log.fileno(), stream.fileno())
        try:
            yield
        finally:
            for stream, descriptor in saved.items():
                stream.flush()
                os.dup2(descriptor, stream.fileno())
                os.close(descriptor)


def prepare(name, folder):
    """Makes whichever of the export and its expected outputs is missing."""
    if (folder / "ready").exists():
        return
    if not (folder / "exported").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    with output_to(folder / "export.log"):
        try:
            if not (folder / "exported").exists():
                EXPORTS[name](folder)
                (folder / "exported").touch()
            write_expected(model_in(folder), calls_in(folder))
        except Exception as error:
            traceback.print_exc()
            raise CheckError(f"the exporter or the peer failed: see {folder / 'export.log'}") from error
    (folder / "ready").touch()


def model_in(folder):
    return next(path for path in (folder / "model.onnx", folder / "model.tflite") if path.exists())


def calls_in(folder):
    return sorted(folder.glob("call_*"))


def run_ulna(*command):
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS_PER_COMMAND, check=False)
    except subprocess.TimeoutExpired as error:
        raise CheckError(f"no result in {SECONDS_PER_COMMAND} s") from error
    if done.returncode != 0:
        raise CheckError(f"status {done.returncode}: {' '.join(done.stderr.split())}")
    return done.stdout


def errors(results, call):
    """(error, allowance) for each output."""
    tolerances = json.loads((call / "case.json").read_text())["tolerance"]
    for got, want, allowed in zip(load_all(results, "output"), load_all(call, "output"), tolerances, strict=True):
        yield np.abs(got.astype(np.float64) - want).max(initial=0, where=np.isfinite(want)), allowed["atol"]


def check(ulna, folder, scratch):
    model, calls = model_in(folder), calls_in(folder)
    input_count = len(numbered(calls[0], "input"))
    found, previous = [], ()
    for call in calls:
        inputs = numbered(call, "input")
        inputs += previous[len(previous) - (input_count - len(inputs)) :]
        results = scratch / call.name
        run_ulna(ulna, "run", model, "--backend", "cpu", "-o", results, *(x for path in inputs for x in ("-i", path)))
        if difference := mismatch(results, call):
            raise CheckError(f"{call.name}: {difference}")
        found += errors(results, call)
        previous = numbered(results, "output")
    error, allowed = max(found, key=lambda pair: pair[0] / pair[1] if pair[1] else 0)
    report = json.loads(run_ulna(ulna, "inspect", model, "--json"))
    operators = " ".join(sorted({node["op"] for node in report["fallbacks"]}))
    on_ref = f"{report['placement'].get('ref', 0)} of {sum(report['placement'].values())} nodes on ref"
    return f"error {error:.2g} of {allowed:.2g} allowed, {on_ref}{': ' if operators else ''}{operators}"


def main():
    parser = argparse.ArgumentParser(
        "tests/exports/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", nargs="+", default=["*"], metavar="NAME", help="names, or patterns such as 'keras-*'")
    parser.add_argument("--list", action="store_true", help="print the names and stop")
    parser.add_argument("--cache", type=Path, default=ROOT / "build/exports", help="where the exports are kept")
    parser.add_argument("--ulna", type=Path, default=ROOT / "build/release/bin/ulna", help="the command to check")
    arguments = parser.parse_args()
    for pattern in arguments.only:
        if not fnmatch.filter(EXPORTS, pattern):
            parser.error(f"no export is named {pattern}; --list shows the names")
    names = list(dict.fromkeys(name for pattern in arguments.only for name in fnmatch.filter(EXPORTS, pattern)))
    if arguments.list:
        print("\n".join(names))
        return 0
    if not arguments.ulna.is_file():
        parser.error(f"{arguments.ulna} is not built")

    passed = 0
    for name in names:
        folder = arguments.cache.resolve() / name
        try:
            prepare(name, folder)
            with tempfile.TemporaryDirectory() as scratch:
                print(f"pass {name:40} {check(arguments.ulna.resolve(), folder, Path(scratch))}", flush=True)
            passed += 1
        except CheckError as error:
            print(f"FAIL {name:40} {error}", flush=True)
    print(f"{passed} of {len(names)} pass")
    return int(passed < len(names))


if __name__ == "__main__":
    sys.exit(main())
