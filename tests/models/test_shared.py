"""Published models against their stored outputs."""

import json
import platform
import re

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

MAGIKA = "magika-opset15"
ISAS = {"x86_64": ["avx2", "avx512", "avx512vnni"], "aarch64": ["neon", "neondot", "neoni8mm"]}


@pytest.fixture(scope="module")
def cases(shared):
    """All but Magika, which has a test of its own."""
    return [path.parent for path in sorted(shared.glob("[amc]*/*/case.json")) if path.parent.name != MAGIKA]


@pytest.mark.parametrize("flags", ["--backend ref", "--backend ref --no-optimize"])
def test_on_ref(check_models, cases, flags):
    check_models(cases, *flags.split())


@pytest.mark.parametrize("isa", ["portable", *ISAS.get(platform.machine(), [])])
def test_on_cpu(ulna, check_models, cases, isa):
    env = {"ULNA_ISA": isa}
    in_use = re.search(r"^cpu .*instruction set (\S+)$", ulna("devices", env=env).stdout, re.MULTILINE)[1]
    if in_use != isa:
        assert isa != "portable"
        pytest.skip(f"this processor lacks {isa}")
    check_models(cases, "--backend", "cpu", env=env)


def in_float64(model):
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            values = onnx.numpy_helper.to_array(tensor).astype(np.float64)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    for node in model.graph.node:
        if node.op_type == "Cast" and node.attribute[0].i == onnx.TensorProto.FLOAT:
            node.attribute[0].i = onnx.TensorProto.DOUBLE
    return model


class GlobalMaxPool(OpRun):
    """The evaluator's own is wrong at rank 3."""

    op_domain = ""

    def _run(self, x):
        return (x.max(axis=tuple(range(2, x.ndim)), keepdims=True),)


@pytest.mark.parametrize("backend", ["ref", "cpu", "opencl"])
def test_magika_against_exact_arithmetic(ulna, shared, backend, request):
    """Its variance is E[x^2] - E[x]^2, which magnifies float32 rounding. The stored output is further from the exact
    answer than its own tolerance, so only ONNX Runtime's very order of sums meets it. Ulna is held to the exact answer.
    """
    if backend == "opencl":
        request.getfixturevalue("opencl_devices")
    case = shared / "models" / MAGIKA
    x, stored = np.load(case / "input_0.npy"), np.load(case / "output_0.npy")
    tolerance = json.loads((case / "case.json").read_text())["tolerance"][0]["atol"]
    evaluator = ReferenceEvaluator(in_float64(onnx.load(case / "model.onnx")), new_ops=[GlobalMaxPool])
    (exact,) = evaluator.run(None, {evaluator.input_names[0]: x})
    stored_error = np.abs(stored - exact).max()
    assert stored_error > tolerance
    # ref sums in double. The others sum in float32, and must do no worse than the stored output.
    (got,) = ulna.run(case / "model.onnx", [x], "--backend", backend)
    assert np.abs(got - exact).max() <= (tolerance if backend == "ref" else stored_error)


@pytest.mark.parametrize(
    "photo, label", [("coffee.jpg", "espresso"), ("chelsea.jpg", "Egyptian cat"), ("camera.jpg", "tripod")]
)
def test_mobilenet_names_a_photo(ulna, shared, photo, label):
    case, photos = shared / "models/mobilenet-v2-uint8", shared / "photos"
    done = ulna(
        "run", case / "model.tflite", "-i", photos / photo, "--labels", photos / "imagenet-labels.txt", "--top", 1
    )
    score, name = done.stdout.split(maxsplit=1)
    assert name == label + "\n"
    # The stored score is in steps of 1/256, from a picture that another JPEG decoder read.
    top1 = json.loads((case / "case.json").read_text())["top1"]
    assert float(score) == pytest.approx(top1["photos"][photo]["score"] / 256, abs=0.1)
