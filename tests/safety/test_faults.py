"""A kill in the middle of a write, and a bare environment. tests/cli has the full disk and the damaged cache."""

import subprocess

import numpy as np
import pytest
from onnx import helper

from tiny_models import WEIGHTS, dense, model, value

WIDTH = 2048


def kill_while_writing(ulna, folder, *arguments):
    """Returns whether it left a part of a file."""
    with subprocess.Popen([*ulna.words, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            if any(folder.rglob("*.part")):
                process.kill()
    return any(folder.rglob("*.part"))


@pytest.mark.parametrize("flag", ["-o", "--cache"])
def test_a_kill_leaves_whole_files_or_none(ulna, save, tmp_path, flag):
    w = np.random.default_rng(0).integers(-3, 4, (WIDTH, WIDTH)).astype(np.float32)
    nodes = [helper.make_node("MatMul", ["x", "w"], ["y"]), helper.make_node("Expand", ["y", "shape"], ["z"])]
    constants = {"w": w, "shape": np.int64([WIDTH, WIDTH])}
    path = save("model.onnx", model(nodes, [value("x", [1, WIDTH])], [value("z", [WIDTH, WIDTH])], constants))
    x = w[:1]
    arguments = ["run", path, "-i", save("x.npy", x), "--threads", 1]
    wanted = np.broadcast_to(x @ w, w.shape)
    for attempt in range(50):
        folder = tmp_path / str(attempt)
        folder.mkdir()
        if kill_while_writing(ulna, folder, *arguments, flag, folder):
            break
    else:
        pytest.fail("it was never caught in a write")
    assert [file for file in folder.rglob("*") if file.is_file() and file.suffix != ".part"] == []

    ulna(*arguments, "-o", folder, "--cache", folder)
    np.testing.assert_array_equal(np.load(folder / "output_0.npy"), wanted)


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_without_a_home(ulna, save, tmp_path, request, backend):
    if backend == "opencl":
        request.getfixturevalue("opencl_devices")
    x = np.float32([[1, 2, 3, 4]])
    bare = type(ulna)(["env", "-u", "HOME", "-u", "XDG_CACHE_HOME", *ulna.words])
    (y,) = bare.run(dense(), [x], "--backend", backend, "--no-fallback", "--cache", tmp_path)
    np.testing.assert_allclose(y, np.maximum(x @ WEIGHTS, 0))
