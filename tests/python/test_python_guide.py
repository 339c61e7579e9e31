"""The guide's code, the examples and the type stubs. The parts that need Ray or a download have slow checks."""

import ast
import re
import subprocess
import sys
import wave

import numpy as np
from PIL import Image
from python_support import ROOT, python, run_guide, ulna

import tiny_models as tiny

EXAMPLES = ROOT / "examples/python"


def test_the_guide(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    made = run_guide(with_ray=False)
    expected = np.maximum(made["x"] @ tiny.WEIGHTS, 0)
    np.testing.assert_array_equal(
        [made["y"], made["scores"], made["output"] / 2, made["results"][2][0] / 3], [expected] * 4
    )
    np.testing.assert_allclose(made["activated"], np.full((1, 4), 1 / (1 + np.exp(-2))), rtol=1e-6)
    assert (made["needs"]["tensors"], made["nodes"][0]["op"], made["culprit"]) == (64 * 7 * 4, "MatMul", None)
    assert made["model"].outputs[0].shape == (1, 4)
    assert "x float32 ('batch', 4)\n" in capsys.readouterr().out


def callers_view(function):
    named = [parameter.arg for parameter in function.args.args if parameter.arg != "self"]
    return len(function.args.posonlyargs) + len(function.args.args), named, len(function.args.defaults)


def test_the_stubs_match_the_module():
    command = [sys.executable, "-m", "mypy.stubtest", "--concise", "--mypy-config-file=pyproject.toml", "ulna._core"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    # It says these of all that nanobind makes.
    expected = re.compile(r"ulna\._core\.\w+( is not a function| is inconsistent, metaclass|\.__init__ .* \*args)")
    assert done.stdout and not done.stderr
    assert [line for line in done.stdout.splitlines() if not expected.match(line)] == []

    # Nor can it see their parameters.
    stubs = ast.parse((ROOT / "python/ulna/_core.pyi").read_text())
    scopes = [(ulna._core, stubs)]
    scopes += [(getattr(ulna._core, node.name), node) for node in stubs.body if isinstance(node, ast.ClassDef)]
    for scope, tree in scopes:
        for stub in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
            [(signature, *_)] = getattr(scope, stub.name).__nb_signature__
            parameters = re.sub(r"\\=?\d+", "None", signature)
            real = ast.parse(f"{parameters}: ...".replace("::", ".")).body[0]
            assert callers_view(real) == callers_view(stub), signature


def test_classify(shared):
    model, labels = shared / "models/mobilenet-v2-uint8/model.tflite", shared / "photos/imagenet-labels.txt"
    lines = python(EXAMPLES / "classify.py", model, labels, shared / "photos/coffee.jpg").stdout.splitlines()
    score, label = lines[0].split()
    assert (len(lines), label) == (3, "espresso")
    assert 0.9 < float(score) <= 1


def test_detect(shared, tmp_path):
    def faces(photo):
        done = python(EXAMPLES / "detect.py", shared / "models/ultraface-rfb320-opset9/model.onnx", photo, drawing)
        return sorted([int(word) for word in line.split()[1:]] for line in done.stdout.splitlines())

    drawing = tmp_path / "faces.png"
    assert faces(shared / "photos/coffee.jpg") == []
    astronaut = np.asarray(Image.open(shared / "photos/astronaut.jpg"))
    Image.fromarray(np.hstack([astronaut[:, :340]] * 2)).save(tmp_path / "twins.png")
    boxes = faces(tmp_path / "twins.png")
    np.testing.assert_allclose(boxes, [[180, 65, 272, 178], [520, 65, 612, 178]], atol=15)
    assert Image.open(drawing).getpixel(tuple(boxes[1][:2])) == (0, 255, 0)


def test_stream_audio(shared, tmp_path):
    # Two seconds at 22050 Hz, with speech from 0.6 s on. A second of silence goes on each side.
    speech = np.load(shared / "models/basic-pitch-float32/input_0.npy").ravel()
    speech = np.interp(np.arange(0, len(speech), 22050 / 16000), np.arange(len(speech)), speech)
    with wave.open(str(tmp_path / "speech.wav"), "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes((np.pad(speech, 16000) * 32767).astype(np.int16).tobytes())
    done = python(
        EXAMPLES / "stream_audio.py", shared / "models/silero-vad-opset15/model.onnx", tmp_path / "speech.wav"
    )
    first, *_, last = [line.split(" s: ") for line in done.stdout.splitlines()]
    assert (first[1], last[1]) == ("speech", "silence")
    assert 1.5 < float(first[0]) < 1.7
    assert 2.5 < float(last[0]) < 3.3
