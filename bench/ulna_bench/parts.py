"""The parts of the benchmark, from the cases to their results."""

import importlib.util
import json
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ulna_bench import oracle, synthetic
from ulna_bench.convert import convert
from ulna_bench.measure import measure
from ulna_bench.peers import CONVERTING, PEERS
from ulna_bench.process import EngineError, Entrant, pick_cpus
from ulna_bench.results import CACHED, CONTROL, ULNA, VARIANT, Measurement, Results, Timing
from ulna_bench.startup import measure_starts, start_once
from ulna_bench.suite import Case, numbered

# What OpenVINO is capped at for each ULNA_ISA. LiteRT, ONNX Runtime, ncnn and MNN have no such setting.
ONEDNN_CAPS = {
    "portable": "SSE41",
    "avx2": "AVX2",
    "avxvnni": "AVX2_VNNI",
    "avx512": "AVX512_CORE",
    "avx512vnni": "AVX512_CORE_VNNI",
    "avx512bf16": "AVX512_CORE_BF16",
}
# Of the largest output. A narrow type's error is stated, and only beyond this is it a fault.
MOST_NARROW_ERROR = 0.1
BATCH = 10


class Bench:
    def __init__(self, worker: Path, scratch: Path, on_result: Callable[[Results], None]) -> None:
        self.worker, self.scratch, self.on_result = worker, scratch, on_result
        self.results = Results(isa_cap=os.environ.get("ULNA_ISA", ""))
        self.is_complete = True
        self.peers = self._installed(PEERS)
        self._calls: dict[tuple[str, int], dict[str, Timing]] = {}
        self._folders = 0
        self._capped = set(PEERS | CONVERTING)
        if self.results.isa_cap and self._ask("isa") != self._ask("isa", env={**os.environ, "ULNA_ISA": ""}):
            has_cap = self.results.isa_cap in ONEDNN_CAPS and platform.machine() == "x86_64"
            self._capped = {"OpenVINO"} if has_cap else set()
            os.environ["ONEDNN_MAX_CPU_ISA"] = ONEDNN_CAPS.get(self.results.isa_cap, "ALL")
            uncapped = ", ".join(name for name in self.peers if name not in self._capped)
            self.note(f"ULNA_ISA is {self.results.isa_cap}. Cannot be capped, and so set no bar: {uncapped or 'none'}")

    def note(self, text: str, is_failure: bool = False) -> None:
        print(text, file=sys.stderr)
        self.results.notes.append(text)
        self.is_complete &= not is_failure

    def speed(self, part: str, cases: Iterable[Case], threads: Sequence[int], seconds: float) -> None:
        for case, expected in self.prepared(cases):
            entrants = self._entrants(case, expected)
            if part not in ("minilm", "gpt2"):  # Their runs are too long to spend on a control.
                entrants[CONTROL] = entrants[ULNA]
            for count in threads:
                timings = measure(entrants, count, seconds)
                timings[ULNA].facts["tokens"] = case.tokens
                if part in ("shared", "files"):
                    for name, call in self._calls_of(case.model.suffix, count).items():
                        timings[name].facts["call_ms"] = call.ms if call.rounds_ms else 0
                self._add(Measurement(case.name, count, timings, part))

    def share_of_peak(self, cases: Iterable[Case]) -> None:
        """Adds the operations of the cases to their results."""
        for case in cases:
            counts = self._ask("count", f"model={case.model}")
            for result in self.results.files:
                if result.name == case.name:
                    result.engines[ULNA].facts |= counts
        for kind, rate in self._ask("peak").items():
            self.results.peak[kind] = max(rate, self.results.peak.get(kind, 0))

    def startup(self, cases: Iterable[Case], threads: int) -> None:
        for case, expected in self.prepared(cases):
            entrants = self._entrants(case, expected)
            if empty := synthetic.empty_case(case.model.suffix, self.scratch):
                for name in entrants.keys() & PEERS.keys():
                    entrants[name] = replace(entrants[name], options=[f"warm_up={empty.model}"])
            cache = self._new_folder()
            entrants[CACHED] = replace(entrants[ULNA], options=[f"cache={cache}"])
            try:
                start_once(entrants[CACHED], threads)
            except EngineError:
                del entrants[CACHED]  # Ulna's own entry shows the failure.
            self._add(Measurement(case.name, threads, measure_starts(entrants, threads), "startup"))
            shutil.rmtree(cache)

    def narrow(self, cases: Iterable[Case], precision: str, threads: int, seconds: float) -> None:
        for case, expected in self.prepared(cases):
            entrants = {
                name: replace(entrant, options=[f"precision={precision}"])
                for name, entrant in self._entrants(case, expected).items()
                if name in (ULNA, "OpenVINO")
            }
            timings = measure({**entrants, VARIANT: replace(entrants[ULNA], options=[])}, threads, seconds)
            if timings[ULNA].facts.get("precision", precision) != precision:
                self.note(f"Ulna has no {precision} on this CPU, so that is not timed")
                return
            for name in entrants:
                if (error := timings[name].error) is not None and error <= MOST_NARROW_ERROR:
                    timings[name].problem = None
            self._add(Measurement(f"{case.name}, {precision}", threads, timings, "precision"))

    def converted(self, cases: Iterable[Case], threads: int, seconds: float) -> None:
        engines = self._installed(CONVERTING)
        for case, expected in self.prepared(cases if engines else ()):
            entrants, failed = {ULNA: Entrant([str(self.worker)], case, expected)}, {}
            folder = self._new_folder()
            for name in engines:
                try:
                    if case.model.suffix in CONVERTING[name].suffixes:
                        model = convert(name, case.model, folder / name)
                        entrants[name] = Entrant(peer_command(name), replace(case, model=model), expected)
                except EngineError as error:
                    failed[name] = Timing(problem=str(error))
            self._add(Measurement(case.name, threads, measure(entrants, threads, seconds) | failed, "converted"))
            shutil.rmtree(folder)

    def subnormals(self, threads: int, seconds: float) -> None:
        cases = [synthetic.layers_case(self.scratch, subnormal) for subnormal in (False, True)]
        entrants = [Entrant([str(self.worker)], *pair) for pair in self.prepared(cases)]
        if len(entrants) == 2:
            timings = measure({ULNA: entrants[0], VARIANT: entrants[1]}, threads, seconds)
            self._add(Measurement("Subnormal weights against ordinary ones", threads, timings, "pairs"))

    def batches(self, cases: Iterable[Case], threads: int, seconds: float) -> None:
        for case, expected in self.prepared(cases):
            folder = self._new_folder()
            shutil.copyfile(expected / "case.json", folder / "case.json")
            for path in (*case.inputs, *numbered(expected, "output")):
                np.save(folder / path.name, np.load(path).repeat(BATCH, axis=0))
            one = Entrant([str(self.worker)], case, expected)
            many = Entrant(one.command, replace(case, inputs=numbered(folder, "input")), folder)
            timings = measure({ULNA: one, VARIANT: many}, threads, seconds)
            self._add(Measurement(f"Batch {BATCH} against batch 1, {case.name}", threads, timings, "pairs"))

    def library_size(self) -> None:
        library, stripped = self.worker.parents[1] / "lib/libulna.so", self._new_folder() / "libulna.so"
        try:
            subprocess.run(["strip", "-o", stripped, library], check=True, capture_output=True)
            self.results.library_bytes = stripped.stat().st_size
        except (OSError, subprocess.CalledProcessError):
            self.note("The library's size needs `strip`, and lib/libulna.so in the worker's build folder")

    def prepared(self, cases: Iterable[Case]) -> Iterator[tuple[Case, Path]]:
        """Each case with its inputs, and the folder of its expected outputs."""
        for case in cases:
            if case.inputs and (case.inputs[0].parent / "case.json").exists():
                yield case, case.inputs[0].parent
                continue
            folder = case.inputs[0].parent if case.is_built_here else self._new_folder()
            try:
                with_inputs = case if case.inputs else oracle.with_made_up_inputs(case, folder)
                oracle.write_expected(with_inputs, folder)
            except Exception as error:  # Each peer has exceptions of its own.
                self.note(f"{case.name} is skipped, with nothing to check its outputs against: {error}", True)
                continue
            yield with_inputs, folder

    def _installed(self, engines: dict[str, Any]) -> list[str]:
        names = [name for name, engine in engines.items() if importlib.util.find_spec(engine.package)]
        if len(names) < len(engines):
            self.note(f"Not installed, and skipped: {', '.join(name for name in engines if name not in names)}")
        return names

    def _new_folder(self) -> Path:
        self._folders += 1
        (self.scratch / str(self._folders)).mkdir()
        return self.scratch / str(self._folders)

    def _entrants(self, case: Case, expected: Path) -> dict[str, Entrant]:
        commands = {name: peer_command(name) for name in self.peers if case.model.suffix in PEERS[name].suffixes}
        return {name: Entrant(words, case, expected) for name, words in {ULNA: [str(self.worker)], **commands}.items()}

    def _calls_of(self, suffix: str, threads: int) -> dict[str, Timing]:
        """Each engine's time on an empty model."""
        if (suffix, threads) not in self._calls:
            self._calls[suffix, threads] = {}
            if suffix in (".onnx", ".tflite") and (empty := synthetic.empty_case(suffix, self.scratch)):
                folder = empty.model.parent
                shutil.copyfile(empty.inputs[0], folder / "output_0.npy")
                (folder / "case.json").write_text('{"tolerance": [{"atol": 0, "rtol": 0}]}')
                self._calls[suffix, threads] = measure(self._entrants(empty, folder), threads, 0)
        return self._calls[suffix, threads]

    def _ask(self, *words: str, env: dict[str, str] | None = None) -> dict[str, Any]:
        """One of the worker's commands that print JSON and end."""
        cpus = pick_cpus(1)
        done = subprocess.run(
            [self.worker, *words],
            capture_output=True,
            text=True,
            check=False,
            env=env,
            preexec_fn=lambda: os.sched_setaffinity(0, cpus),
        )
        if done.returncode != 0:
            self.note(f"the worker's `{words[0]}` failed: {done.stderr.strip()}", True)
            return {}
        return dict(json.loads(done.stdout))

    def _add(self, result: Measurement) -> None:
        for name, timing in result.engines.items():
            timing.is_uncapped = name in PEERS | CONVERTING and name not in self._capped
            self.is_complete &= not (name.startswith(ULNA) and timing.problem)
        print(f"{result.part}: {result.name}, threads: {result.threads}", file=sys.stderr)
        self.results.files.append(result)
        self.on_result(self.results)


def peer_command(name: str) -> list[str]:
    return [sys.executable, "-m", "ulna_bench.worker", name]
