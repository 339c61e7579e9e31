"""ulna.onnx_backend. The whole of ONNX's suite is in tests/migration."""

import unittest

import numpy as np
import onnx
import pytest
from onnx.backend.test import BackendTest
from onnx.helper import make_node
from python_support import refused, ulna

import tiny_models as tiny

backend = ulna.onnx_backend
X = np.arange(8, dtype=np.float32).reshape(2, 4) - 3


def test_a_sample_of_onnxs_suite():
    names = ["abs", "basic_conv_with_padding", "if", "loop11", "lstm_defaults", "nonzero_example", "top_k", "Linear"]
    cases = BackendTest(backend, __name__).tests
    result = unittest.TestResult()
    unittest.TestSuite(cases(f"test_{name}_cpu") for name in names).run(result)
    assert (result.testsRun, result.errors, result.failures, result.skipped) == (len(names), [], [], [])


def test_a_model_takes_a_list_a_dict_or_an_array():
    model = onnx.load_from_string(tiny.dense())
    want = np.maximum(X @ tiny.WEIGHTS, 0)
    prepared = backend.prepare(model, "CPU", threads=1)
    for outputs in (prepared.run([X]), prepared.run({"x": X}), backend.run_model(model, X)):
        np.testing.assert_array_equal(outputs, [want])
        assert outputs["y"] is outputs[0]


def test_a_node():
    np.testing.assert_array_equal(backend.run_node(make_node("Mul", ["x", "x"], ["y"]), [X, X]).y, X * X)
    clip = make_node("Clip", ["x", "", "high"], ["y"])
    np.testing.assert_array_equal(backend.run_node(clip, [X, np.float32(1)])[0], np.minimum(X, 1))
    old_clip = make_node("Clip", ["x"], ["y"], max=1.0)
    np.testing.assert_array_equal(backend.run_node(old_clip, {"x": X}, opset_version=6)[0], np.minimum(X, 1))
    with refused("has 2 input(s), but got 1"):
        backend.run_node(clip, [X])


def test_what_is_not_supported():
    assert backend.supports_device("CPU") and not backend.supports_device("CUDA:1")
    assert backend.is_compatible(onnx.load_from_string(tiny.dense()))
    assert not backend.is_compatible(onnx.load_from_string(tiny.unknown_operator()))
    with pytest.raises(ulna.Error, match="CUDA"):
        backend.prepare(tiny.dense(), "CUDA")
