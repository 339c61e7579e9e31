"""Fixtures for the tests that drive the command.

ULNA names the command (by default the release build's), and ULNA_SHARED the folder of shared models and cases.
"""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # For the tests that compare with ONNX Runtime.

ROOT = Path(__file__).resolve().parent.parent


class Command:
    def __init__(self, words):
        self.words = words

    def __call__(self, *args, status=0, env=None, timeout=300, **options):
        """Runs `ulna ARGS`, checks its exit status (unless that is None) and returns the CompletedProcess."""
        done = subprocess.run(
            [*self.words, *map(str, args)],
            capture_output=True,
            text=True,
            timeout=timeout,
            env={**os.environ, **(env or {})},
            **options,
        )
        assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
        return done

    def run(self, model, inputs=(), *flags, env=None):
        """Runs a model (a path, or the file's bytes) on arrays, and returns the list of its outputs."""
        with tempfile.TemporaryDirectory() as folder:
            self("run", *_arguments(Path(folder), model, inputs), "-o", folder, *flags, env=env)
            count = len(list(Path(folder).glob("output_*.npy")))
            return [np.load(f"{folder}/output_{index}.npy") for index in range(count)]

    def refusal(self, model, inputs=(), *flags):
        """Like `run`, for what must be refused with exit status 1 and no output. Returns the message."""
        with tempfile.TemporaryDirectory() as folder:
            done = self("run", *_arguments(Path(folder), model, inputs), "-o", f"{folder}/out", *flags, status=1)
            assert done.stdout == ""
            assert not Path(folder, "out").exists()
            return done.stderr


def _arguments(folder, model, inputs):
    if isinstance(model, bytes | bytearray):
        (folder / "model").write_bytes(model)
        model = folder / "model"
    arguments = [model]
    for index, array in enumerate(inputs):
        np.save(folder / f"input_{index}.npy", array)
        arguments += ["-i", folder / f"input_{index}.npy"]
    return arguments


@pytest.fixture(scope="session")
def ulna():
    command = os.environ.get("ULNA", str(ROOT / "build/release/bin/ulna"))
    return Command([command] if Path(command).exists() else shlex.split(command))  # It may start with an emulator.


@pytest.fixture(scope="session")
def opencl_devices(ulna):
    """What `ulna devices` says of each. Without one, the test is skipped."""
    lines = [line.split(maxsplit=1)[1] for line in ulna("devices").stdout.splitlines() if line.startswith("opencl")]
    if lines[0].startswith("not available"):
        pytest.skip(f"OpenCL is {lines[0]}")
    return lines


@pytest.fixture(scope="session")
def shared():
    folder = Path(os.environ.get("ULNA_SHARED", ROOT.parent / "shared"))
    if not (folder / "check-models").exists():
        pytest.skip(f"the shared models are not at {folder}")
    return folder


@pytest.fixture(scope="session")
def check_models(ulna, shared):
    """check_models(["models/mnist-opset8", "cases"], "--backend", "ref") asserts that those case folders pass."""

    def check(folders, *flags, env=None):
        paths = [shared / folder for folder in folders]
        assert all(path.is_dir() for path in paths)
        done = subprocess.run(
            [sys.executable, shared / "check-models", shlex.join(ulna.words), *paths, "--", *flags],
            capture_output=True,
            text=True,
            env={**os.environ, **(env or {})},
        )
        assert done.returncode == 0, done.stdout + done.stderr

    return check


@pytest.fixture
def save(tmp_path):
    """save(name, content) writes bytes, text or an array into the test's folder, and returns the path."""

    def write(name, content):
        with open(tmp_path / name, "wb") as file:
            if isinstance(content, np.ndarray):
                np.save(file, content)
            else:
                file.write(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write
