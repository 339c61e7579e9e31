"""Published models against their stored outputs."""

import json
import re

import pytest

MODELS = [
    f"models/{name}"
    for name in (
        "mobilenet-v2-uint8",
        "visual-wake-words-int8",
        "resnet8-cifar10-float32",
        "blazeface-short-fp16",
        "deeplab-v3-uint8",
        "mnist-opset8",
        "squeezenet-qdq",
        "ultraface-rfb320-opset9",
    )
]


def test_on_ref(check_models):
    check_models(MODELS, "--backend", "ref")


@pytest.mark.parametrize("isa", ["portable", "avx2", "avx512", "avx512vnni"])
def test_on_cpu(ulna, check_models, isa):
    env = {"ULNA_ISA": isa}
    in_use = re.search(r"^cpu .*instruction set (\S+)$", ulna("devices", env=env).stdout, re.MULTILINE)[1]
    if in_use != isa:
        assert isa != "portable"
        pytest.skip(f"this processor lacks {isa}")
    check_models(MODELS, "--backend", "cpu", env=env)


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
