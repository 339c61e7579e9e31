"""The shared cases and models on OpenCL. Their kernels take minutes to build, so this needs ULNA_SLOW_TESTS=1."""

import os

import pytest

OPENCL = ("--backend", "opencl")
# Magika's stored output is too far from the exact one: test_shared.py holds it to that.
MAGIKA = "magika-opset15"

pytestmark = pytest.mark.skipif(not os.environ.get("ULNA_SLOW_TESTS"), reason="ULNA_SLOW_TESTS is not set")


@pytest.mark.parametrize("folder, least", [("cases", 100), ("models", 20)])
def test_on_opencl(ulna, opencl_devices, shared, check_models, folder, least):
    """All pass. Those that can also run with no fallback, which sends even lone cheap nodes to the device."""
    cases = [path.parent for path in sorted(shared.glob(f"{folder}/*/case.json")) if path.parent.name != MAGIKA]

    def is_taken_whole(case):
        model = next(path for path in sorted(case.glob("model.*")) if path.suffix in (".tflite", ".onnx"))
        return ulna("inspect", model, *OPENCL, "--no-fallback", status=None).returncode == 0

    whole = [case for case in cases if is_taken_whole(case)]
    assert len(whole) >= least
    check_models(whole, *OPENCL, "--no-fallback")
    check_models(cases, *OPENCL)
