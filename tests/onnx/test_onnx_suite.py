"""ONNX's own backend tests. Each one that fails is listed here with its reason."""

import shlex
import sys
from subprocess import run

import pytest

PICTURES = [
    "bmp_rgb",
    "jpeg2k_rgb",
    "jpeg_bgr",
    "jpeg_grayscale",
    "jpeg_rgb",
    "png_rgb",
    "pnm_rgb",
    "tiff_rgb",
    "webp_rgb",
]

FAILURES = {
    "The library links no picture decoder.": [f"test_image_decoder_decode_{kind}" for kind in PICTURES],
    "Decision trees are not neural networks.": [
        "test_ai_onnx_ml_tree_ensemble_set_membership",
        "test_ai_onnx_ml_tree_ensemble_single_tree",
    ],
    "The test aligns the corners of a fractional size. The specification and ONNX Runtime use the output's.": [
        "test_resize_downsample_scales_cubic_align_corners",
        "test_resize_downsample_scales_linear_align_corners",
    ],
    "The test counts positions in a smaller tensor than the output. MaxPool and ONNX Runtime do not.": [
        "test_maxunpool_export_with_output_shape"
    ],
}


@pytest.mark.parametrize("flags", ["--backend cpu", "--backend ref --no-optimize"])
def test_only_the_listed_ones_fail(ulna, shared, save, flags):
    command = save("ulna", f'#!/bin/sh\nexec {shlex.join(ulna.words)} "$@" {flags}\n')
    command.chmod(0o755)
    done = run([sys.executable, shared / "check-onnx-suite", command], capture_output=True, text=True, check=True)
    failed, score = done.stdout.splitlines()
    assert set(failed.split()) == {name for names in FAILURES.values() for name in names}
    assert " of 1647 " in score
