"""Draws each file's ratio as a bar, with a column for each machine."""

import math
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from ulna_bench.report import geometric_mean, printable, speed_groups, times
from ulna_bench.results import ULNA, Measurement, Results

NAMES_WIDTH, PLOT_WIDTH, GAP, ROW = 250, 300, 50, 16
TICKS = (0.5, 0.7, 1, 1.5, 2, 3)
FASTER, SLOWER, GRID = "#1f77b4", "#d95f02", "#d0d0d0"


def label(result: Measurement) -> str:
    return result.name + " (outputs off)" * bool(result.engines[ULNA].problem)


def draw(machines: Sequence[Results], path: Path) -> None:
    svg = ElementTree.Element(
        "svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif", "font-size": "11"}
    )

    def add(tag: str, text: str = "", **attributes: float | str) -> None:
        named = {k.replace("_", "-"): v if isinstance(v, str) else f"{v:.1f}" for k, v in attributes.items()}
        ElementTree.SubElement(svg, tag, named).text = printable(text)

    def x_of(column: int, ratio: float) -> float:
        """The scale is logarithmic, and a ratio beyond it stops at its end."""
        along = math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
        return NAMES_WIDTH + column * (PLOT_WIDTH + GAP) + PLOT_WIDTH * min(max(along, 0), 1)

    def add_bar(column: int, y: float, ratio: float | None) -> None:
        one, end = x_of(column, 1), x_of(column, ratio or 1)
        add("rect", x=min(one, end), y=y - 10, width=abs(end - one), height=12, fill=FASTER if end >= one else SLOWER)
        add("text", times(ratio), x=max(one, end) + 4, y=y)

    add("rect", width="100%", height="100%", fill="white")
    add("text", "The time of the fastest peer whose outputs are right, over Ulna's", x=10, y=20, font_size=14)
    for column, machine in enumerate(machines):
        isas = {r.engines[ULNA].facts.get("isa", "") for r in machine.files}
        add("text", f"{machine.cpu.split(' (family')[0]}, {max(isas, default='')}", x=x_of(column, TICKS[0]), y=42)
        for tick in TICKS:
            add("text", f"{tick}x", x=x_of(column, tick), y=60, text_anchor="middle")

    groups = [speed_groups(machine) for machine in machines]
    y = 60
    for title in dict.fromkeys(title for by_title in groups for title in by_title):
        ratios = [{label(r): r.ratio(r.bar, True) for r in by_title.get(title, []) if r.bar} for by_title in groups]
        names = list(dict.fromkeys(name for by_name in ratios for name in by_name))
        y += ROW + 8
        add("text", title, x=10, y=y, font_weight="bold")
        for column, by_name in enumerate(ratios):
            for tick in TICKS:
                x, colour = x_of(column, tick), "black" if tick == 1 else GRID
                add("line", x1=x, x2=x, y1=y + 4, y2=y + 4 + ROW * (len(names) + 1), stroke=colour)
            for row, name in enumerate(names, 1):
                if name in by_name:
                    add_bar(column, y + ROW * row, by_name[name])
            if by_name:
                add_bar(column, y + ROW * (len(names) + 1), geometric_mean(list(by_name.values())))
        for name in (*names, "Geometric mean"):
            y += ROW
            add("text", name, x=NAMES_WIDTH - 10, y=y, text_anchor="end")
    width, height = NAMES_WIDTH + len(machines) * (PLOT_WIDTH + GAP), y + ROW
    svg.attrib |= {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
    ElementTree.indent(svg)
    ElementTree.ElementTree(svg).write(path, encoding="unicode")
