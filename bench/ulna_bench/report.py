"""The results as Markdown."""

import re
import statistics
from collections.abc import Callable, Sequence

from ulna_bench.peers import CONVERTING, PEERS
from ulna_bench.results import CACHED, CONTROL, ULNA, VARIANT, Measurement, Results, Timing
from ulna_bench.suite import CORE

SPEED_PARTS = {
    "suite": "The suite",
    "others": "Other architectures",
    "shared": "Published models",
    "minilm": "MiniLM, batch x length",
    "gpt2": "GPT-2, in tokens a second",
    "files": "Files",
}

Row = dict[str, str]


def geometric_mean(ratios: Sequence[float | None]) -> float | None:
    """A file without a ratio leaves its group without a mean."""
    known = [ratio for ratio in ratios if ratio]
    return statistics.geometric_mean(known) if known and len(known) == len(ratios) else None


def speed_groups(results: Results) -> dict[str, list[Measurement]]:
    """By title."""
    groups: dict[str, list[Measurement]] = {}
    for part, title in SPEED_PARTS.items():
        for r in sorted(results.of_part(part), key=lambda r: r.threads):
            groups.setdefault(f"{title}, {r.threads} thread{'s' * (r.threads > 1)}", []).append(r)
    return groups


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else "?" for c in text)


def plain(text: str) -> str:
    """A file's name or an engine's message, as one line that neither Markdown nor a terminal interprets."""
    return re.sub(r"([|*`<\[\\])", r"\\\1", printable(text))


def table(title: str, rows: Sequence[Row], caption: str = "") -> list[str]:
    """Columns that no row fills are left out."""
    if not rows:
        return []
    columns = [name for name in rows[0] if any(row.get(name, "-") != "-" for row in rows)]
    cells = [columns, ["---", *["--:"] * (len(columns) - 1)], *([row.get(c, "") for c in columns] for row in rows)]
    return ["", f"### {title}", "", *([caption, ""] if caption else []), *(f"| {' | '.join(row)} |" for row in cells)]


def cell(timing: Timing | None, text: Callable[[Timing], str]) -> str:
    if timing is None:
        return "-"
    if not timing.rounds_ms:
        return "failed"
    return text(timing) + " (off)" * bool(timing.problem) + " (uncapped)" * timing.is_uncapped


def milliseconds(timing: Timing) -> str:
    return f"{timing.ms:.{2 if timing.ms >= 1 else 4}f}"


def times(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}x"


def share_of_peak(result: Measurement, peak: dict[str, float]) -> str:
    ours = result.engines[ULNA]
    least_ms = sum(ours.facts.get(f"{kind}_operations", 0) / rate / 1e6 for kind, rate in peak.items() if rate)
    return f"{100 * least_ms / ours.ms:.0f} %" if least_ms and ours.rounds_ms else "-"


def speed_rows(group: Sequence[Measurement], peak: dict[str, float]) -> list[Row]:
    """Ratios that would repeat the first are left out."""
    ratios: dict[str, Callable[[Measurement], float | None]] = {"Ratio": lambda r: r.ratio(r.bar, True)}
    if any(r.bar != r.fastest_peer for r in group):
        ratios["To any peer"] = lambda r: r.ratio(r.fastest_peer, True)
    if any("call_ms" in r.engines[ULNA].facts for r in group):
        ratios["Without the call"] = lambda r: r.ratio_without_call
    rows = []
    for r in group:
        facts = r.engines[ULNA].facts
        tokens = facts.get("tokens")
        text = (lambda t, n=tokens: f"{1000 * n / t.ms:.1f}") if tokens else milliseconds
        row = {"File": plain(r.name)} | {name: cell(r.engines.get(name), text) for name in (ULNA, *PEERS)}
        brackets = "({})" if r.engines[ULNA].problem else "{}"
        row |= {title: brackets.format(times(ratio(r))) for title, ratio in ratios.items()}
        row["Control"] = times(r.ratio(CONTROL))
        row["Of the peak"] = share_of_peak(r, peak) if r.threads == 1 else "-"
        row["On `ref`"] = str(facts.get("nodes_on_ref") or "-")
        rows.append(row)
    means = {"**Geometric mean**": group}
    if set(CORE) < {r.name for r in group}:
        means["MobileNet v2 and ResNet-50"] = [r for r in group if r.name in CORE]
    for title, members in means.items():
        row = {"File": title}
        for column, ratio in ratios.items():
            counted = [r for r in members if (r.fastest_peer if column == "To any peer" else r.bar)]
            brackets = "({})" if any(r.engines[ULNA].problem for r in counted) else "{}"
            row[column] = brackets.format(times(geometric_mean([ratio(r) for r in counted])))
        rows.append(row)
    return rows


def call_caption(group: Sequence[Measurement]) -> str:
    calls = {name: t.facts["call_ms"] for r in group for name, t in r.engines.items() if "call_ms" in t.facts}
    costs = ", ".join(f"{name} {1000 * ms:.1f} us" for name, ms in calls.items())
    return costs and f'An empty model takes: {costs}. "Without the call" takes that from the peers\' times alone.'


def startup_tables(results: Results) -> list[str]:
    timed = {(r.name, r.threads): r for r in results.of_part(*SPEED_PARTS)}
    figures = {
        "first_ms": ("From opening the file to the first result, in ms", 1),
        "peak_bytes": ("Peak resident memory in MB, the interpreter and the libraries aside", 1e6),
    }
    lines = []
    for figure, (title, unit) in figures.items():
        rows = []
        for r in results.of_part("startup"):
            values = {name: t.facts[figure] / unit for name, t in r.engines.items() if t.facts.get(figure)}
            row = {"File": plain(r.name)}
            for name in (ULNA, CACHED, *PEERS):
                row[name] = f"{values[name]:.1f}" if name in values else "failed" if name in r.engines else "-"
            fastest = timed.get((r.name, r.threads), r).fastest_peer
            row["Fastest-running peer"] = fastest or "-"
            row["Ratio to it"] = times(
                values[fastest] / values[ULNA] if {fastest, ULNA} <= values.keys() and fastest else None
            )
            if figure == "first_ms":
                best = min((value for name, value in values.items() if name in PEERS), default=None)
                row["Warm, to the quickest"] = times(best / values[CACHED] if best and CACHED in values else None)
            else:
                row["Packed weights"] = f"{r.engines[ULNA].facts.get('packed_bytes', 0) / unit:.1f}"
            rows.append(row)
        lines += table(title, rows)
    return lines


def arena_table(results: Results) -> list[str]:
    first = {r.name: r.engines[ULNA].facts for r in sorted(results.of_part(*SPEED_PARTS), key=lambda r: -r.threads)}
    sizes = {name: (f["arena_bytes"], f["live_bytes"]) for name, f in first.items() if f.get("live_bytes")}
    worst = sorted(sizes, key=lambda name: sizes[name][1] / sizes[name][0])
    within = sum(arena <= 1.1 * live for arena, live in sizes.values())
    rows = [
        {"File": plain(name), "Arena": f"{arena:,}", "Live": f"{live:,}", "Excess": f"{100 * (arena / live - 1):.1f} %"}
        for name in worst[: len(sizes) - within + 3]
        for arena, live in [sizes[name]]
    ]
    return table(
        "Arena against the most bytes live at once", rows, f"{within} of {len(sizes)} are within 10 %. The worst:"
    )


def other_tables(results: Results) -> list[str]:
    narrow, converted, pairs = [], [], []
    for r in results.of_part("precision"):
        row = {"File": plain(r.name), "Ulna, fp32": cell(r.engines[VARIANT], milliseconds)}
        for name in (ULNA, "OpenVINO"):
            timing = r.engines.get(name)
            row[name] = cell(timing, milliseconds)
            row[f"{name}'s error"] = f"{100 * timing.error:.2g} %" if timing and timing.error is not None else "-"
        narrow.append(row | {"Ratio": times(r.ratio(r.bar))})
    for r in results.of_part("converted"):
        row = {"File": plain(r.name)} | {name: cell(r.engines.get(name), milliseconds) for name in (ULNA, *CONVERTING)}
        converted.append(row | {f"Ratio to {name}": times(r.ratio(name)) for name in CONVERTING})
    for r in results.of_part("pairs"):
        first, second = (cell(r.engines[name], milliseconds) for name in (VARIANT, ULNA))
        pairs.append(
            {"Pair": plain(r.name), "First": first, "Second": second, "First / second": times(r.ratio(VARIANT))}
        )
    return [
        *table("Narrow precision", narrow, "An error is the largest difference from float32, over the largest output."),
        *table("Engines that run converted files", converted),
        *table("Ulna against itself", pairs),
    ]


def heading(results: Results) -> str:
    engines = (ULNA, *PEERS, *CONVERTING)
    versions = {n: t.facts["version"] for r in results.files for n, t in r.engines.items() if "version" in t.facts}
    return f"{results.cpu}. " + ", ".join(f"{name} {versions[name]}" for name in engines if name in versions) + "."


def markdown(results: Results) -> str:
    lines = [
        plain(heading(results)),
        "Times are medians in ms. Ratio: the time of the fastest peer whose outputs are right / Ulna's.",
        "Control: a second Ulna's time / Ulna's. A ratio in brackets rests on outputs of Ulna's that are off.",
    ]
    if any(results.peak.values()):
        lines.append(
            "One core's measured peak is {float:.0f} GFLOP/s, and {integer:.0f} GOP/s in int8.".format(**results.peak)
        )
    if results.library_bytes:
        lines.append(f"Stripped, libulna.so has {results.library_bytes / 1e6:.2f} MB.")
    for title, group in speed_groups(results).items():
        lines += table(title, speed_rows(group, results.peak), call_caption(group))
    lines += [*startup_tables(results), *arena_table(results), *other_tables(results), ""]
    problems = [
        f"{r.name}, {name}: {timing.problem[:200]}"
        for r in results.files
        for name, timing in r.engines.items()
        if timing.problem and name != CONTROL
    ]
    return "\n".join([*lines, *(f"- {plain(text)}" for text in dict.fromkeys(results.notes + problems))]).rstrip()
