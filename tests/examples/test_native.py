"""The C++ and C examples, and the code in those languages' guides."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

import tiny_models

ROOT = Path(__file__).parents[2]
X = np.array([[-3, 0, 0, 1]], np.float32)


@pytest.fixture(scope="module")
def build(ulna):
    return Path(ulna.words[-1]).parents[1]


@pytest.fixture
def run_code(build, save, tmp_path):
    """Builds a program against the shared library, and runs it beside the files that the guides name."""
    settings = dict(re.findall(r"^(CMAKE_\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.MULTILINE))
    sanitizers = [flag for flag in shlex.split(settings["CMAKE_CXX_FLAGS_RELEASE"]) if "sanitize" in flag]
    save("model.onnx", tiny_models.dense())
    save("x.npy", X)
    node = onnx.helper.make_node("Scale", ["x"], ["y"], domain="com.example", factor=2.5)
    save("custom.onnx", tiny_models.model([node], [tiny_models.value("x", [1, 4])], [tiny_models.value("y", [1, 4])]))

    def run(language, standard, code):
        source = save("program." + standard[:-2].replace("+", "p"), code)
        flags = [f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror", *sanitizers, f"-I{ROOT}/include"]
        library = [f"-L{build}/lib", f"-Wl,-rpath,{build}/lib", "-lulna"]
        compiler = settings[f"CMAKE_{language}_COMPILER"]
        subprocess.run([compiler, *flags, source, *library, "-o", tmp_path / "program"], check=True)
        done = subprocess.run([tmp_path / "program"], cwd=tmp_path, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr
        return done

    return run


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def in_main(statements):
    lines = "".join(statements).splitlines(keepends=True)
    includes = [line for line in lines if line.startswith("#include")]
    return "".join([*includes, "int main() {\n", *(line for line in lines if line not in includes), "}\n"])


def test_the_cpp_guide(run_code):
    done = run_code("CXX", "c++20", in_main(blocks("docs/cpp.md", "cpp")))
    assert re.sub(r"takes \S+ ms", "takes some ms", done.stdout).splitlines() == [
        "author: nobody",
        f"first score: {(X @ tiny_models.WEIGHTS)[0, 0]:g}",
        f"last score: {([1, 2, 3, 4] @ tiny_models.WEIGHTS)[2]:g}",
        "model.onnx: the run was cancelled",
        "scaled: -7.5",
        "rows: 16",
        "Conv on cpu",
        "Relu on cpu",
        "parameters: 216",
        "Transpose takes some ms",
        "Conv takes some ms",
        "Transpose takes some ms",
        "first divergent layer: -1",
    ]
    assert done.stderr.startswith("custom.onnx: loaded as onnx\n")


def test_the_c_guide(run_code, tmp_path):
    first, second = blocks("docs/c.md", "c")
    assert run_code("C", "c99", first).stdout == f"y[2] = {([1, 2, 3, 4] @ tiny_models.WEIGHTS)[2]:g}\nauthor: nobody\n"
    run_code("C", "c99", second)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), X * 2.5)


@pytest.mark.parametrize("example", ["classify-cpp", "classify-c"])
def test_an_example_classifies_photos(example, build, shared):
    def classify(model, photo):
        command = [build / "bin" / example, model, shared / "photos" / photo, shared / "photos/imagenet-labels.txt"]
        return subprocess.run(command, capture_output=True, text=True)

    model = shared / "models/mobilenet-v2-uint8/model.tflite"
    assert classify(model, "coffee.jpg").stdout == "espresso\n"
    assert classify(model, "camera.jpg").stdout == "tripod\n"
    refused = classify(shared / "photos/coffee.jpg", "coffee.jpg")
    assert refused.returncode == 1
    assert "a JPEG picture, not a model" in refused.stderr
