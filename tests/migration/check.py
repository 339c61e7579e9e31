"""The slow checks of the look-alike modules. tests/migration/run makes their environment."""

import json
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from onnx.backend.test import BackendTest
from PIL import Image, ImageDraw, ImageFont

import ulna.onnx_backend

LINES = ["Invoice number 20481", "Total due: 317.50", "Thank you for your order"]

# The tests of ONNX's suite that Ulna runs and fails. Those that it refuses count as skipped.
FAILURES = {
    "They expect NumPy's own random numbers.": [
        *(f"bernoulli{kind}{form}" for kind in ("", "_double", "_seed") for form in ("", "_expanded")),
        *(f"training_dropout{kind}{mask}" for kind in ("", "_default") for mask in ("", "_mask")),
    ],
    "Rounding near zero is over the runner's atol of 1e-7.": ["dft_inverse", "dft_inverse_opset19"],
    "The command fails them too: see tests/onnx/test_onnx_suite.py.": [
        "maxunpool_export_with_output_shape",
        "resize_downsample_scales_cubic_align_corners",
        "resize_downsample_scales_linear_align_corners",
    ],
}


def on_both(package, path):
    def run(engine):
        command = [sys.executable, Path(__file__).with_name("packages.py"), engine, package, path]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=600).stdout)

    return run("ulna"), run("onnxruntime")


def test_rapidocr(tmp_path):
    page = Image.new("RGB", (640, 260), "white")
    for row, line in enumerate(LINES):
        ImageDraw.Draw(page).text((30, 30 + 70 * row), line, "black", ImageFont.load_default(30 + 6 * row))
    page.save(tmp_path / "page.png")
    got, want = on_both("rapidocr", tmp_path / "page.png")
    assert [text.replace(" ", "") for _, text, _ in got] == [line.replace(" ", "") for line in LINES]
    assert [line[:2] for line in got] == [line[:2] for line in want]
    np.testing.assert_allclose([line[2] for line in got], [line[2] for line in want], atol=1e-4)


def test_fastembed(tmp_path):
    source = Path(snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=["*.json", "onnx/model.onnx"]))
    for file in [*source.glob("*.json"), source / "onnx/model.onnx"]:
        (tmp_path / file.name).symlink_to(file)
    got, want = map(np.array, on_both("fastembed", tmp_path))
    assert got.shape == (10, 384) and got[0] @ got[1] > got[0] @ got[2] + 0.2
    np.testing.assert_allclose(got, want, atol=1e-5)


def test_onnxs_suite():
    result = unittest.TestResult()
    for kind, cases in BackendTest(ulna.onnx_backend, __name__).test_cases.items():
        if kind != "OnnxBackendRealModelTest":  # Those may download, and write into the home folder.
            unittest.TestSuite(cases(name) for name in dir(cases) if name.endswith("_cpu")).run(result)
    failed = {case._testMethodName.removesuffix("_cpu") for case, _ in result.failures + result.errors}
    assert failed == {f"test_{name}" for names in FAILURES.values() for name in names}
    assert result.testsRun - len(result.skipped) - len(failed) >= 1645
