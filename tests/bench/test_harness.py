"""The benchmark's checks and arithmetic, on a tiny model."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tiny_models import dense, float64_product
from ulna_bench.measure import CONTROL, ULNA, Measurement, Timing
from ulna_bench.oracle import tolerance
from ulna_bench.report import geometric_means


@pytest.fixture
def bench(ulna, tmp_path):
    def run(path):
        worker = Path(ulna.words[-1]).with_name("ulna-bench-worker")
        flags = ["--worker", worker, "--threads", "1", "--seconds", "0", "--json", tmp_path / "results.json"]
        done = subprocess.run(
            [Path(__file__).parents[2] / "bench/run", path, *flags],
            env={**os.environ, "ULNA_BENCH_PYTHON": sys.executable},
            capture_output=True,
            text=True,
        )
        assert "Geometric mean" in done.stdout, done.stderr
        return done, json.loads((tmp_path / "results.json").read_text())["files"][0]

    return run


def test_a_model_file_is_checked_and_timed(bench, save):
    done, result = bench(save("tiny.onnx", float64_product()))
    assert done.returncode == 0
    assert result["bar"] and result["ratio"] > 0 and result["control"] > 0 and result["nodes_on_ref"] == 1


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
        "slow": Timing(rounds_ms=[9, 9, 9]),
        "right": Timing(rounds_ms=[3, 8, 5]),
        "saturating": Timing(rounds_ms=[2, 4, 20], problem="off"),
        "broken": Timing(problem="failed"),
    }
    result = Measurement("file", 1, engines)
    assert result.bar == "right"
    assert list(geometric_means([result]).values()) == pytest.approx([3, 2])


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
