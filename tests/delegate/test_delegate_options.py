"""The option keys: each is honoured, reported or refused."""

import json
import re

import numpy as np
import pytest
from delegated import delegate, interpreter_for
from tflite_files import Graph, Op, Tensor, assemble, const, feed, pack, run_interpreter

X = np.array([1, -2, 3], np.float32)
MODEL = pack(assemble(Graph([Op("NEG", [feed(X)], [Tensor("float32", X.shape)])])))


@pytest.fixture
def printed(capfd):
    """printed(options) runs the model, checks its output and returns all that was printed."""

    def run(options, **settings):
        np.testing.assert_array_equal(run_interpreter(interpreter_for(MODEL, options, **settings), [X])[0], -X)
        return "".join(capfd.readouterr())

    yield run
    delegate({"logging-severity": "warning"})


@pytest.mark.parametrize(
    ("options", "threads", "wanted"),
    [
        ({}, None, "cpu with 1 thread"),
        ({}, 3, "cpu with 3 thread"),
        ({"number-of-threads": 2, "backends": "CpuAcc,CpuRef"}, 3, "cpu with 2 thread"),
        ({"backends": "CpuRef,CpuAcc"}, 1, "ref with"),
        ({"backends": "EthosNAcc,CpuRef"}, 1, '(?s)no backend "EthosNAcc".*for ref with'),
    ],
)
def test_backends_and_threads(printed, options, threads, wanted):
    assert re.search(wanted, printed({**options, "logging-severity": "INFO"}, num_threads=threads))


def test_the_gpu_runs_it_and_keeps_its_kernels(opencl_devices, tmp_path):
    content = pack(assemble(Graph([Op("FULLY_CONNECTED", [feed([X]), const([X, -X])], [Tensor("float32")])])))
    options = {"save-cached-network": True, "cached-network-filepath": tmp_path / "net", "backends": "GpuAcc"}
    assert run_interpreter(interpreter_for(content, options), [X[None]])[0].tolist() == [[14, -14]]
    assert any("opencl" in str(path.relative_to(tmp_path)) for path in (tmp_path / "net.ulna").rglob("*"))


def test_what_is_honoured_is_quiet(printed):
    flags = ["enable-fast-math", "infer-output-shape", "allow-expanded-dims", "memory-import"]
    off = ["debug-data", "reduce-fp32-to-fp16", "reduce-fp32-to-bf16", "enable-internal-profiling"]
    options = {**dict.fromkeys(flags, True), **dict.fromkeys(off, "0"), "profiling-file-format": "binary"}
    assert "Warning" not in printed(options)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("dynamic-backends-path", "plugins"),
        ("serialize-to-dot", "graph.dot"),
        ("gpu-tuning-level", 2),
        ("gpu-tuning-file", "tuning"),
        ("gpu-mlgo-tuning-file", "tuning"),
        ("gpu-kernel-profiling-enabled", 1),
        ("gpu-enable-profiling", 1),
        ("save-cached-network", 1),
        ("cached-network-filepath", "net"),
        ("enable-external-profiling", 1),
        ("timeline-profiling", 1),
        ("file-only-external-profiling", 1),
        ("outgoing-capture-file", "out"),
        ("incoming-capture-file", "in"),
        ("counter-capture-period", 20000),
    ],
)
def test_what_has_no_effect_is_reported(printed, key, value):
    assert re.search("Warning: .* no effect", printed({key: value}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threads": 2}, 'no option "threads". It has backends, .*number-of-threads'),
        ({"\x1b[2J": 1}, r'no option "\\x1b'),
        ({"number-of-threads": 65}, "from 0 to 64"),
        ({"number-of-threads": -1}, "from 0 to 64"),
        ({"number-of-threads": "2x"}, "from 0 to 64"),
        ({"gpu-tuning-level": 4}, "from 0 to 3"),
        ({"enable-fast-math": "yes"}, 'enable-fast-math is "yes", but must be true or false'),
        ({"logging-severity": "loud"}, "no level of the log"),
        ({"profiling-file-format": "text"}, "must be binary"),
        ({"backends": "EthosNAcc"}, "none of the backends"),
        ({"backends": ""}, "none of the backends"),
        ({"reduce-fp32-to-fp16": 1, "reduce-fp32-to-bf16": 1}, "Choose one"),
    ],
)
def test_bad_options_fail_creation(options, message):
    with pytest.raises(ValueError, match=message):
        delegate(options)


def test_debug_data_prints_each_tensor(printed):
    lines = [json.loads(line) for line in printed({"debug-data": True}).splitlines() if line.startswith("{")]
    assert {line["layerName"]: line["data"] for line in lines} == {"t0": X.tolist(), "t1": (-X).tolist()}


def test_the_profile_is_printed_when_the_interpreter_ends(printed):
    text = printed({"enable-internal-profiling": True})
    profile = json.JSONDecoder().raw_decode(text[text.index("{") :])[0]["ArmNN"]
    (runs,) = (event for key, event in profile.items() if key.startswith("inference_measurements"))
    assert "Workload_Execute" in json.dumps(runs)
