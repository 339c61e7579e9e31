"""What a run of the benchmark finds, and its form as JSON."""

import json
import platform
import re
import statistics
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from ulna_bench.peers import PEERS

ULNA = "Ulna"
CONTROL = "Ulna again"  # A second process of the same engine: its ratio shows the noise.
VARIANT = "Ulna, variant"  # On a changed model or input.
CACHED = "Ulna, warm cache"


@dataclass
class Timing:
    rounds_ms: list[float] = field(default_factory=list)  # Empty if the engine failed.
    problem: str | None = None  # Why it failed, or how its outputs are off.
    error: float | None = None  # See oracle.relative_error.
    is_uncapped: bool = False  # It uses instructions that ULNA_ISA keeps from Ulna.
    facts: dict[str, Any] = field(default_factory=dict)  # What its worker said, and what else is known of it.

    @property
    def ms(self) -> float:
        return statistics.median(self.rounds_ms)


@dataclass
class Measurement:
    name: str
    threads: int
    engines: dict[str, Timing]
    part: str = "suite"

    @property
    def bar(self) -> str | None:
        """The fastest peer whose outputs are right."""
        right = [name for name, t in self.engines.items() if name in PEERS and not t.problem and not t.is_uncapped]
        return min(right, key=lambda name: self.engines[name].ms, default=None)

    @property
    def fastest_peer(self) -> str | None:
        """Right or not, and capped or not."""
        timed = [name for name, timing in self.engines.items() if name in PEERS and timing.rounds_ms]
        return min(timed, key=lambda name: self.engines[name].ms, default=None)

    def ratio(self, other: str | None, even_if_off: bool = False) -> float | None:
        """The median over the rounds of the other's time divided by ours. Wrong outputs earn no ratio."""
        if other not in self.engines or not self.engines[other].rounds_ms or not self.engines[ULNA].rounds_ms:
            return None
        if self.engines[ULNA].problem and not even_if_off:
            return None
        pairs = zip(self.engines[other].rounds_ms, self.engines[ULNA].rounds_ms, strict=True)
        return statistics.median(theirs / ours for theirs, ours in pairs)

    @property
    def ratio_without_call(self) -> float | None:
        """As if a call cost the peers nothing: the time of an empty model is taken from theirs, and not from ours."""
        ratios = [
            ratio * max(0.01, 1 - timing.facts.get("call_ms", 0) / timing.ms)
            for name, timing in self.engines.items()
            if name in PEERS
            and not timing.problem
            and not timing.is_uncapped
            and (ratio := self.ratio(name, even_if_off=True))
        ]
        return min(ratios, default=None)


def cpu_name() -> str:
    text = Path("/proc/cpuinfo").read_text()
    found = dict(re.findall(r"^(.*?)\s*: (.*)$", text, re.MULTILINE))
    name: str = found.get("model name") or found.get("Model") or platform.machine()
    return f"{name} (family {found['cpu family']}, model {found['model']})" if "cpu family" in found else name


@dataclass
class Results:
    cpu: str = field(default_factory=cpu_name)
    isa_cap: str = ""
    files: list[Measurement] = field(default_factory=list)
    peak: dict[str, float] = field(default_factory=dict)  # Billions of operations a second, "float" and "integer".
    library_bytes: int | None = None
    notes: list[str] = field(default_factory=list)  # What was left out, and why.

    def of_part(self, *parts: str) -> list[Measurement]:
        return [result for result in self.files if result.part in parts]

    def save(self, path: Path) -> None:
        files = [{**asdict(r), "bar": r.bar, "ratio": r.ratio(r.bar), "control": r.ratio(CONTROL)} for r in self.files]
        path.write_text(json.dumps({**asdict(self), "files": files}, indent=1) + "\n")


def load(paths: list[Path]) -> list[Results]:
    """One for each machine and cap. Of two measurements of the same thing, the later file's stays."""
    machines: dict[tuple[str, str], Results] = {}
    for path in paths:
        saved = json.loads(path.read_text())
        results = machines.setdefault((saved["cpu"], saved["isa_cap"]), Results(saved["cpu"], saved["isa_cap"]))
        for entry in saved["files"]:
            entry["engines"] = {name: Timing(**timing) for name, timing in entry["engines"].items()}
            results.files.append(Measurement(**{key.name: entry[key.name] for key in fields(Measurement)}))
        results.files = list({(r.part, r.name, r.threads): r for r in results.files}.values())
        results.peak = saved["peak"] or results.peak
        results.library_bytes = saved["library_bytes"] or results.library_bytes
        results.notes += saved["notes"]
    return list(machines.values())
