"""The command's side of the OpenCL backend, with a device and without."""

import json
import os
import pty
import re
import subprocess

import numpy as np
import pytest
from onnx import helper

from tiny_models import dense, model, value

OPENCL = ("--backend", "opencl", "--no-fallback")
X = np.linspace(-1, 1, 64, dtype=np.float32)


def double():
    return model([helper.make_node("Add", ["x", "x"], ["y"], "twice")], [value("x", [64])], [value("y", [64])])


def opencl_lines(text):
    return [line.split(maxsplit=1)[1] for line in text.splitlines() if line.startswith("opencl")]


@pytest.fixture
def no_platform(ulna, tmp_path):
    (tmp_path / "vendors").mkdir()
    env = {"OCL_ICD_VENDORS": str(tmp_path / "vendors"), "OCL_ICD_FILENAMES": ""}
    if not opencl_lines(ulna("devices", env=env).stdout)[0].startswith("not available"):
        pytest.skip("this machine has a driver that needs no loader")
    return env


def test_devices_have_ids_and_the_first_is_the_default(opencl_devices):
    assert all(re.match(r"\d+\.\d+  \S", line) for line in opencl_devices)
    assert [line.endswith(" (default)") for line in opencl_devices] == [True] + [False] * (len(opencl_devices) - 1)


@pytest.mark.parametrize("flags", [[], ["--on-device"], ["--opencl-profile", "mobile", "--tune"]])
def test_bench_names_the_device(ulna, save, opencl_devices, flags):
    report = json.loads(ulna("bench", save("m", double()), "--seconds", 0.01, "--json", *OPENCL, *flags).stdout)
    assert report["placement"] == {"opencl": 1} and report["device"] in opencl_devices[0]
    assert 0 < report["driver_ms"] < report["first_result_ms"]
    assert report["on_device"] == ("--on-device" in flags)


def test_a_device_is_chosen_by_id_or_name(ulna, save, opencl_devices):
    text = ulna("bench", save("m", double()), "--seconds", 0, *OPENCL).stdout
    name = re.search(r"^device +(.+)$", text, re.MULTILINE)[1]
    for choice in (opencl_devices[0].split()[0], name):
        np.testing.assert_array_equal(ulna.run(double(), [X], *OPENCL, "--device", choice)[0], 2 * X)
    assert '"abacus"' in ulna.refusal(double(), [X], "--backend", "opencl,cpu", "--device", "abacus")


def test_a_lone_cheap_node_stays_on_the_cpu(ulna, save, opencl_devices):
    text = ulna("inspect", save("m", double()), "--backend", "opencl").stdout
    assert '"twice" (Binary) fell back to cpu: opencl: it is not worth a trip to the device' in text


def test_progress_shows_only_on_a_terminal(ulna, save, opencl_devices):
    words = ["run", save("m", double()), "-i", save("x.npy", X), *OPENCL]
    assert ulna(*words).stderr == ""
    reader, terminal = pty.openpty()
    subprocess.run([*ulna.words, *words], stdout=subprocess.DEVNULL, stderr=terminal, check=True, timeout=300)
    os.write(terminal, b"$")
    shown = ""
    while not shown.endswith("$"):
        shown += os.read(reader, 4096).decode()
    os.close(reader)
    os.close(terminal)
    line = "ulna: building kernels: 0 of 1"
    assert shown == f"{line}\r{' ' * len(line)}\r$"


def test_without_opencl_another_listed_backend_takes_over(ulna, save, no_platform):
    (line,) = opencl_lines(ulna("devices", env=no_platform).stdout)
    reason = "opencl: " + line.removeprefix("not available: ")
    path = save("m", dense())
    done = ulna("bench", path, "--seconds", 0, "--json", "--backend", "opencl,cpu", env=no_platform)
    assert f"a listed backend is not available: {reason}" in done.stderr
    report = json.loads(done.stdout)
    assert report["placement"] == {"cpu": 1} and report["device"] is None and report["driver_ms"] == 0
    for backends, reasons in (("opencl,cpu", [reason]), ("cpu,opencl", [])):
        report = json.loads(ulna("inspect", path, "--json", "--backend", backends, env=no_platform).stdout)
        assert [fallback["reason"] for fallback in report["fallbacks"]] == reasons
    assert reason in ulna("bench", path, "--backend", "opencl,cpu", "--on-device", env=no_platform, status=1).stderr


def test_without_opencl_it_cannot_be_the_only_backend(ulna, save, no_platform):
    done = ulna("bench", save("m", dense()), "--backend", "opencl", env=no_platform, status=1)
    assert "the backend opencl is not available: " in done.stderr


def test_a_missing_library_is_named(ulna, tmp_path):
    library = tmp_path / "libnothing.so"
    assert str(library) in ulna.refusal(double(), [X], "--backend", "opencl,cpu", "--opencl-library", library)
    (line,) = opencl_lines(ulna("devices", "--opencl-library", library).stdout)
    assert line.startswith("not available: ") and str(library) in line


def test_the_cpu_never_opens_opencl(ulna, save):
    def libraries(*words):
        return ulna(*words, env={"LD_DEBUG": "libs"}).stderr

    assert "libOpenCL" in libraries("devices")
    assert "libOpenCL" not in libraries("bench", save("m", dense()), "--seconds", 0)


def test_options_for_opencl_need_it(ulna, save):
    path = save("m", double())
    assert "no effect without --backend opencl" in ulna("bench", path, "--seconds", 0, "--tune").stderr
    assert "Add --backend opencl" in ulna("bench", path, "--on-device", status=1).stderr
    assert "takes desktop or mobile" in ulna("bench", path, "--opencl-profile", "laptop", status=2).stderr
