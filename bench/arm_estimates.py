#!/usr/bin/env python3
"""Estimates the speed of the GEMM tiles' inner loops on three Arm cores, with llvm-mca 19.

    scripts/setup --all && cmake --preset aarch64 && cmake --build --preset aarch64 --target ulna-cli
    bench/arm_estimates.py

Each figure is multiply-adds a cycle, and its share of what the loop's multiplications would reach by themselves.
The model takes every load to hit the first-level cache, and leaves out a tile's start and finish. So these are
estimates, good for ranking loops. On a board, measure with `ulna bench` or bench/run.
"""

import argparse
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

CORES = ("cortex-a55", "neoverse-n1", "neoverse-v2")
ITERATIONS = 200


@dataclass(frozen=True)
class Family:
    name: str
    isa: str
    product: str
    instruction: str
    multiply_adds: int
    cores: tuple[str, ...] = CORES


FAMILIES = (
    Family("float32", "neon", "FloatProduct", "fmla", 4),
    Family("fp16", "neonfp16", "HalfProduct", "fmla", 8),
    Family("bf16", "neonbf16", "BFloatProduct", "bfmmla", 16, CORES[2:]),
    Family("int8", "neon", "IntProduct", "smlal", 4),
    Family("int8, dotprod", "neondot", "IntProduct", "sdot", 16),
    Family("int8, i8mm", "neoni8mm", "IntProduct", "smmla", 32, CORES[2:]),
)


def output_of(*command: str | Path, text: str | None = None) -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def inner_loops(function: str) -> Iterator[list[str]]:
    """The stretches that end in a branch back to their start and hold no other branch, less that one."""
    code = [(int(at, 16), line.split("//")[0]) for at, line in re.findall(r"^ *(\w+):\t(.*)$", function, re.MULTILINE)]
    first = 0
    for last, (at, line) in enumerate(code):
        if branch := re.match(r"(?:b|b\.\w+|[ct]bn?z)\t(?:.*, )?(\w+) <", line):
            if code[first][0] <= (target := int(branch[1], 16)) < at:
                yield [line for at, line in code[first:last] if at >= target]
            first = last + 1


def tiles_of(family: Family, objects: list[Path]) -> dict[tuple[int, int], str]:
    """The code of each tile, by its vectors and rows."""
    listing = output_of("aarch64-linux-gnu-objdump", "--disassemble", "--demangle", "--no-show-raw-insn", *objects)
    name = rf"^\w+ <void .*gemm_tiles<ulna::cpu::{family.isa}::\(anonymous namespace\)::{family.product}, (\d+), (\d+)"
    return {(int(tile[2]), int(tile[1])): code for code in listing.split("\n\n") if (tile := re.match(name, code))}


def cycles(loop: list[str], core: str) -> float:
    flags = ["-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}", "-all-views=false", "-summary-view"]
    report = output_of("llvm-mca-19", *flags, text="\n".join(loop))
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / ITERATIONS


def estimates(family: Family, code: str) -> list[str]:
    def products(loop: list[str]) -> list[str]:
        return [line for line in loop if line.startswith(family.instruction)]

    loop = max(inner_loops(code), key=lambda loop: len(products(loop)))
    cells = [f"{len(products(loop))} of {len(loop) + 1}"]
    for core in CORES:
        if core not in family.cores:
            cells.append("-")
            continue
        taken = cycles(loop, core)
        rate = len(products(loop)) * family.multiply_adds / taken
        cells.append(f"{rate:.1f} ({cycles(products(loop), core) / taken:.0%})")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", nargs="?", type=Path, default=Path(__file__).resolve().parent.parent / "build/aarch64")
    parser.add_argument("--all-widths", action="store_true", help="also the tiles of narrow panels")
    arguments = parser.parse_args()
    objects = sorted(arguments.build.rglob("*gemm_*.o"))
    if not any("neon" in str(path) for path in objects):
        parser.error(f"{arguments.build} holds no Arm kernels. Build the aarch64 preset")
    print(f"| Factors | Tile | Multiplying instructions | {' | '.join(CORES)} |\n|---|---|--:|{'--:|' * len(CORES)}")
    for family in FAMILIES:
        tiles = tiles_of(family, [path for path in objects if family.isa in str(path)])
        tallest = dict(sorted(tiles.keys()))
        for vectors in tallest if arguments.all_widths else [max(tallest)]:
            cells = estimates(family, tiles[vectors, tallest[vectors]])
            print(f"| {family.name} | {tallest[vectors]} x {4 * vectors} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
