"""The benchmark's checks and arithmetic, on a tiny model."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from tiny_models import dense, float64_product
from ulna_bench import chart, results
from ulna_bench.oracle import tolerance
from ulna_bench.report import speed_rows
from ulna_bench.results import CACHED, CONTROL, ULNA, Measurement, Results, Timing
from ulna_bench.synthetic import onnx_chain


@pytest.fixture
def bench(ulna, tmp_path):
    def run(path, *more):
        worker = Path(ulna.words[-1]).with_name("ulna-bench-worker")
        flags = ["--worker", worker, "--threads", "1", "--seconds", "0", "--json", tmp_path / "results.json"]
        done = subprocess.run(
            [Path(__file__).parents[2] / "bench/run", path, *flags, *more],
            env={**os.environ, "ULNA_BENCH_PYTHON": sys.executable},
            capture_output=True,
            text=True,
        )
        assert "Geometric mean" in done.stdout, done.stderr
        return done, json.loads((tmp_path / "results.json").read_text())["files"][-1]

    return run


def test_a_model_file_is_checked_and_timed(bench, save):
    done, result = bench(save("tiny.onnx", float64_product()))
    assert done.returncode == 0
    assert result["bar"] and result["ratio"] > 0 and result["control"] > 0
    assert result["engines"][ULNA]["facts"]["nodes_on_ref"] == 1
    assert all(timing["facts"]["call_ms"] > 0 for name, timing in result["engines"].items() if name != CONTROL)


def test_start_up_is_measured_for_every_engine(bench, save):
    weights = np.ones((1024, 1024), np.float32)
    done, result = bench(save("wide.onnx", onnx_chain([1, 1024], [("MatMul", weights)])), "--startup")
    assert done.returncode == 0 and result["part"] == "startup"
    for name in (ULNA, CACHED, "ONNX Runtime"):
        facts = result["engines"][name]["facts"]
        assert facts["first_ms"] > 0 and 0.8 < facts["peak_bytes"] / weights.nbytes < 8, name


def test_saved_results_are_merged_and_drawn_with_names_as_text(tmp_path):
    name = "<script>&|\x1b"
    for index, peer_ms in enumerate((2, 3)):
        engines = {ULNA: Timing([1]), "LiteRT": Timing([peer_ms])}
        Results(files=[Measurement(name, 1, engines), Measurement(str(index), 1, engines)]).save(tmp_path / str(index))
    (merged,) = results.load([tmp_path / "0", tmp_path / "1"])
    assert {r.name: r.ratio(r.bar) for r in merged.files} == {name: 3, "0": 2, "1": 3}
    chart.draw([merged], tmp_path / "chart.svg")
    assert {"<script>&|?", "3.00x"} <= {element.text for element in ElementTree.parse(tmp_path / "chart.svg").iter()}


def test_wrong_outputs_earn_no_ratio(bench, save, tmp_path):
    save("model.onnx", dense())
    save("input_0.npy", np.zeros((1, 4), np.float32))
    save("output_0.npy", np.array([[0, 0, 1e-3]], np.float32))
    save("case.json", '{"tolerance": [{"atol": 1e-4, "rtol": 0}]}')
    done, result = bench(tmp_path)
    assert done.returncode == 1 and "(off)" in done.stdout and "1 of 3 values off" in done.stdout
    assert result["bar"] is None and result["ratio"] is None


def test_the_bar_is_the_fastest_right_peer_round_by_round():
    engines = {
        ULNA: Timing(rounds_ms=[1, 2, 10]),
        CONTROL: Timing(rounds_ms=[1, 1, 1]),
        "LiteRT": Timing(rounds_ms=[9, 9, 9]),
        "ONNX Runtime": Timing(rounds_ms=[3, 8, 5], facts={"call_ms": 1}),
        "OpenVINO": Timing(rounds_ms=[2, 4, 20], problem="off"),
        "ncnn": Timing(rounds_ms=[1, 1, 1]),
    }
    result = Measurement("file", 1, engines)
    assert result.bar == "ONNX Runtime" and result.ratio_without_call == pytest.approx(2.4)
    assert list(speed_rows([result], {})[-1].values())[1:] == ["3.00x", "2.00x"]
    engines["ONNX Runtime"].is_uncapped = True
    engines["OpenVINO"] = Timing(problem="failed")
    assert result.bar == "LiteRT"


@pytest.mark.parametrize(
    "want, other, dtype, atol",
    [
        ([-128, 127], [-128, 127], "int8", 1),
        ([0, 255], [3, 255], "uint8", 6),
        ([5], [5], "int64", 0),
        ([-100, np.nan], [-100, np.nan], "float32", 0.01),
        ([1, 2], [1.25, 2], "float32", 1),
    ],
)
def test_tolerance(want, other, dtype, atol):
    assert tolerance(np.array(want, dtype), [np.array(other, dtype)])["atol"] == pytest.approx(atol)
