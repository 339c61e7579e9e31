"""What a graph of 100,000 nodes takes to load, compile and run once, beside one of 10,000. After scripts/test:

    build/venv/bin/python bench/large_graphs.py

The stack is held to 256 KiB, and the output is checked. The exit status is 1 if ten times the nodes take over 15 times
as long: they no longer fit the caches.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

X = np.array([[1, 2], [3, 4]], np.float32)
MOST_RATIO = 15


class Graph(NamedTuple):
    """From "t0", which is X, to "y"."""

    nodes: list[onnx.NodeProto]
    wanted: np.ndarray
    constants: dict[str, np.ndarray]


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def node(op: str, output: str, *inputs: str) -> onnx.NodeProto:
    return helper.make_node(op, inputs, [output])


def ended(nodes: list[onnx.NodeProto], wanted: np.ndarray, constants: dict[str, np.ndarray] | None = None) -> Graph:
    return Graph([*nodes, node("Identity", "y", nodes[-1].output[0])], wanted, constants or {})


def chain(count: int) -> Graph:
    """Of nodes that all fuse."""
    return ended([node(("Neg", "Abs")[i % 2], f"t{i + 1}", f"t{i}") for i in range(count)], X)


def layers(count: int) -> Graph:
    """With weights of their own, and a way round each."""
    nodes = []
    for i in range(count // 4):
        nodes += [node("MatMul", f"a{i}", f"t{i}", f"w{i}"), node("Relu", f"b{i}", f"a{i}")]
        nodes += [node("Transpose", f"c{i}", f"b{i}"), node("Add", f"t{i + 1}", f"c{i}", f"t{i}")]
    return ended(nodes, X, {f"w{i}": np.full((2, 2), -1 - i, np.float32) for i in range(count // 4)})


def fan(count: int) -> Graph:
    """All read the input, and all their results live at once."""
    nodes = [node("Add", f"a{i}", "t0", f"w{i}") for i in range(count)]
    constants = {f"w{i}": np.full((), i, np.float32) for i in range(count)}
    return ended([*nodes, node("Max", "most", *(f"a{i}" for i in range(count)))], X + (count - 1), constants)


def stages(count: int) -> Graph:
    """Sizes that depend on data cut it up."""
    nodes = []
    for i in range(count // 5):
        nodes += [node("ReduceMin", f"a{i}", f"t{i}"), helper.make_node("Cast", [f"a{i}"], [f"b{i}"], to=7)]
        nodes += [node("Reshape", f"c{i}", f"b{i}", "one"), node("Concat", f"d{i}", f"c{i}", f"c{i}")]
        nodes[-1].attribute.append(helper.make_attribute("axis", 0))
        nodes += [node("Tile", f"t{i + 1}", f"t{i}", f"d{i}")]
    return ended(nodes, X, {"one": np.array([1], np.int64)})


GRAPHS: dict[str, Callable[[int], Graph]] = {"chain": chain, "layers": layers, "fan": fan, "stages": stages}


def measure(command: list[str], graph: Graph, folder: Path) -> Cost:
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, X.shape) for name in ("t0", "y"))
    constants = [numpy_helper.from_array(array, name) for name, array in graph.constants.items()]
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(
        helper.make_model(helper.make_graph(graph.nodes, "g", [x], [y], constants), opset_imports=opsets),
        folder / "m.onnx",
    )
    np.save(folder / "x.npy", X)
    words = ["run", f"{folder}/m.onnx", "-i", f"{folder}/x.npy", "-o", str(folder), "--threads", "1"]
    # GNU time, since a child of this process would start out with its peak.
    timed = ["time", "-o", f"{folder}/cost", "-f", "%U %S %M", "prlimit", f"--stack={256 << 10}"]
    subprocess.run([*timed, *command, *words], check=True, stdout=subprocess.DEVNULL)
    np.testing.assert_array_equal(np.load(folder / "output_0.npy"), graph.wanted)
    user, system, kib = map(float, (folder / "cost").read_text().split())
    return Cost(user + system, int(kib) << 10)


def main() -> int:
    command = [os.environ.get("ULNA", str(Path(__file__).resolve().parent.parent / "build/release/bin/ulna"))]
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        for name, build in GRAPHS.items():
            graphs = [build(10_000), build(100_000)]
            rounds = [[measure(command, graph, Path(folder)) for graph in graphs] for _ in range(3)]
            small, large = (min(costs) for costs in zip(*rounds, strict=True))
            worst = max(worst, large.seconds / small.seconds)
            print(
                f"{name}: {large.seconds:.2f} s, {large.seconds / small.seconds:.1f} times; "
                f"{large.peak_bytes >> 20} MiB, {large.peak_bytes / small.peak_bytes:.1f} times"
            )
    return int(worst > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
