"""The results as Markdown and as JSON."""

import platform
import re
import statistics
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ulna_bench.measure import CONTROL, ULNA, Measurement, Timing
from ulna_bench.suite import CORE


def cpu_name() -> str:
    text = Path("/proc/cpuinfo").read_text()
    fields = dict(re.findall(r"^(.*?)\s*: (.*)$", text, re.MULTILINE))
    name: str = fields.get("model name", platform.machine())
    return f"{name} (family {fields['cpu family']}, model {fields['model']})" if "cpu family" in fields else name


def versions(results: Sequence[Measurement]) -> dict[str, str]:
    return {name: t.version for r in results for name, t in r.engines.items() if t.version and name != CONTROL}


def geometric_mean(ratios: Sequence[float | None]) -> float | None:
    """A file that Ulna gets wrong leaves its group without a mean."""
    known = [ratio for ratio in ratios if ratio]
    return statistics.geometric_mean(known) if known and len(known) == len(ratios) else None


def geometric_means(results: Sequence[Measurement]) -> dict[str, float | None]:
    groups = {"all files": results}
    if set(CORE) <= {r.name for r in results}:
        groups["MobileNet v2 and ResNet-50"] = [r for r in results if r.name in CORE]
    means = {}
    for title, group in groups.items():
        means[title] = geometric_mean([r.ratio(r.bar) for r in group if r.bar])
        if any(r.bar != r.fastest_peer for r in group):
            ratios = [r.ratio(r.fastest_peer) for r in group if r.fastest_peer]
            means[f"{title}, were peers that are off a bar too"] = geometric_mean(ratios)
    return means


def by_threads(results: Sequence[Measurement]) -> dict[int, list[Measurement]]:
    return {threads: [r for r in results if r.threads == threads] for threads in sorted({r.threads for r in results})}


def plain(text: str) -> str:
    """A file's name or an engine's message, as one line that neither Markdown nor a terminal interprets."""
    return re.sub(r"([|*`<\[\\])", r"\\\1", "".join(c if c.isprintable() else "?" for c in text))


def time_cell(timing: Timing | None) -> str:
    if timing is None:
        return "-"
    if not timing.rounds_ms:
        return "failed"
    return f"{timing.ms:.{2 if timing.ms >= 1 else 4}f}" + (" (off)" if timing.problem else "")


def ratio_cell(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}x"


def markdown(results: Sequence[Measurement], peers: Sequence[str], missing: Sequence[str]) -> str:
    lines = [f"{cpu_name()}. " + ", ".join(f"{name} {version}" for name, version in versions(results).items()) + "."]
    if missing:
        lines.append(f"Not installed, and skipped: {', '.join(missing)}.")
    lines.append("Times are medians in ms. Ratio: the bar's time / Ulna's. Control: a second Ulna's time / Ulna's.")
    for threads, group in by_threads(results).items():
        rows = [["File", ULNA, *peers, "Bar", "Ratio", "Control", "Rounds", "On `ref`"]]
        rows.append(["---", *["---:"] * (len(rows[0]) - 1)])
        for r in group:
            times = [time_cell(r.engines.get(name)) for name in (ULNA, *peers)]
            ratios = [ratio_cell(r.ratio(r.bar)), ratio_cell(r.ratio(CONTROL))]
            rounds = max(len(timing.rounds_ms) for timing in r.engines.values())
            on_ref = "-" if r.nodes_on_ref is None else str(r.nodes_on_ref)
            rows.append([plain(r.name), *times, r.bar or "none", *ratios, str(rounds), on_ref])
        for title, mean in geometric_means(group).items():
            rows.append([f"**Geometric mean, {title}**", *[""] * (len(peers) + 2), ratio_cell(mean), "", "", ""])
        lines += ["", f"### {threads} thread{'s' * (threads > 1)}", "", *(f"| {' | '.join(row)} |" for row in rows)]
    problems = dict.fromkeys(
        f"- {plain(r.name)}, {name}: {plain(timing.problem[:300])}"
        for r in results
        for name, timing in r.engines.items()
        if timing.problem and name != CONTROL
    )
    return "\n".join([*lines, "", *problems]).rstrip()


def as_json(results: Sequence[Measurement], missing: Sequence[str]) -> dict[str, Any]:
    return {
        "cpu": cpu_name(),
        "versions": versions(results),
        "not_installed": missing,
        "geometric_means": {threads: geometric_means(group) for threads, group in by_threads(results).items()},
        "files": [{**asdict(r), "bar": r.bar, "ratio": r.ratio(r.bar), "control": r.ratio(CONTROL)} for r in results],
    }
