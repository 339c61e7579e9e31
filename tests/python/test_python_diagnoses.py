"""ulna.inspect, ulna.profile and ulna.compare."""

import json

import numpy as np
import pytest
from python_support import ulna

import tiny_models as tiny

X = np.float32([[1, 2, 3, 4], [4, 3, 2, 1]])
Y = np.maximum(X @ tiny.WEIGHTS, 0)


def test_inspect():
    found = ulna.inspect(tiny.dense(), shapes={"x": (10, 4)}, threads=1)
    assert (found["parameters"], found["flops"], found["obstacles"]) == (12, 240, [])
    assert found["memory"]["host"]["tensors"] == 10 * (4 + 3) * 4
    (obstacle,) = ulna.inspect(tiny.unknown_operator())["obstacles"]
    assert "Frobnicate" in obstacle
    assert ulna.inspect(tiny.unknown_operator(), operators={"test.Frobnicate": lambda node, x: [x]})["obstacles"] == []


def test_profile(tmp_path):
    program = ulna.compile(tiny.dense(), threads=1)
    found = ulna.profile(program, {"x": X.astype(">f4")}, seconds=0, trace=tmp_path / "trace", html=tmp_path / "page")
    assert [(node["name"], node["flops"]) for node in found["nodes"]] == [("dense", 48)]
    assert json.loads((tmp_path / "trace").read_text())["traceEvents"][-1]["name"] == "dense"
    assert '"name": "dense"' in (tmp_path / "page").read_text()
    with pytest.raises(ulna.Error, match="0 or more seconds"):
        ulna.profile(program, X, seconds=-1)


def test_compare():
    program = ulna.compile(tiny.dense())
    found = ulna.compare(program, X, expected={"y": (Y + 0.5).T.copy().T})
    assert [node["tensor"] for node in found["nodes"]] == ["product", "y"] and found["first_divergent"] is None
    expected = found["outputs"][0]["expected"]
    assert (expected["max_abs_error"], expected["within_tolerance"]) == (0.5, False)
    assert ulna.compare(program, X, original=tiny.dense())["nodes"][0]["original_tensor"] == "product"
    with pytest.raises(TypeError, match="needs a Program"):
        ulna.compare(tiny.dense(), X)
