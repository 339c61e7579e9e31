"""Loading, describing and compiling."""

import dataclasses
import json
import logging
import os
import pickle
import re

import numpy as np
import pytest
import tflite_files as lite
from onnx import helper
from python_support import ROOT, counting_loop, refused, script, ulna

import tiny_models as tiny

X = np.float32([[1, 2, 3, 4], [4, 3, 2, 1]])
Y = np.maximum(X @ tiny.WEIGHTS, 0)


def test_every_kind_of_source(save):
    content = tiny.dense()
    path = save(os.fsdecode(b"caf\xe9.onnx"), content)
    for source in (path, str(path), content, memoryview(b"x" + content)[1:], np.frombuffer(content, np.uint8)):
        assert ulna.load(source).format == "onnx"
        np.testing.assert_array_equal(ulna.compile(source).run([X])[0], Y)


def test_mutable_bytes_are_copied():
    content = bytearray(tiny.dense())
    model = ulna.load(content)
    content[:] = bytes(len(content))
    np.testing.assert_array_equal(ulna.compile(model).run([X])[0], Y)


def test_bad_sources(tmp_path):
    with refused("missing"):
        ulna.load(tmp_path / os.fsdecode(b"missing\xff.onnx"))
    for content in (b"", b"no model at all", tiny.dense()[:40]):
        with pytest.raises(ulna.Error):
            ulna.load(content)
    with pytest.raises(TypeError, match="path or bytes"):
        ulna.load(3)
    with pytest.raises(ValueError, match="null"):
        ulna.load("model\0.onnx")
    with refused("Frobnicate"):
        ulna.compile(tiny.unknown_operator())


def test_descriptions():
    model = ulna.load(tiny.dense())
    [x], [y] = model.inputs, model.outputs_of(model.entries[0])
    assert (x.name, x.dtype, x.shape, x.default_shape, x.scales) == ("x", np.float32, ("batch", 4), (-1, 4), ())
    assert repr(y) == "TensorInfo(name='y', dtype=float32, shape=('batch', 3))"
    assert model.metadata["author"] == "nobody"
    assert ulna.load(tiny.echo([None, 2])).inputs[0].shape == (None, 2)
    assert repr(ulna.load(tiny.echo(None)).inputs[0]) == "TensorInfo(name='x', dtype=float32, shape=None)"
    with refused('no entry "other"'):
        model.inputs_of("other")


def test_entries():
    ops = {name: lite.Op(name, [lite.feed(X)], [lite.Tensor("float32", X.shape)]) for name in ("ABS", "NEG")}
    file = lite.assemble(*(lite.Graph([op]) for op in ops.values()))
    file.signatureDefs = []
    for index, name in enumerate(ops):
        inputs, outputs = ([lite.table("TensorMap", name=f"{name}{end}", tensorIndex=end)] for end in (0, 1))
        fields = {"signatureKey": name, "subgraphIndex": index, "inputs": inputs, "outputs": outputs}
        file.signatureDefs.append(lite.table("SignatureDef", **fields))
    model = ulna.load(lite.pack(file))
    assert (model.format, model.entries) == ("tflite", ("main", "ABS", "NEG"))
    infos = model.inputs + model.inputs_of("NEG") + model.outputs_of("NEG")
    assert [info.name for info in infos] == ["t0", "NEG0", "NEG1"]
    np.testing.assert_array_equal(ulna.compile(model, entry="NEG").run({"NEG0": X})[0], -X)


def test_a_quantised_tflite_input(shared):
    [image] = ulna.load(shared / "models/mobilenet-v2-uint8/model.tflite").inputs
    assert (image.dtype, image.shape, image.default_shape) == (np.uint8, (None, 224, 224, 3), (1, 224, 224, 3))
    assert (image.scales, image.zero_points) == ((1 / 128,), (128,))
    assert "default_shape=(1, 224, 224, 3), scales=(0.0078125,)" in repr(image)


def test_text_that_is_not_utf8():
    content = tiny.echo([1], names=["inQQ"]).replace(b"inQQ", b"in\xff\xfe")
    program = ulna.compile(content)
    name = program.inputs[0].name
    assert name.encode(errors="surrogateescape") == b"in\xff\xfe"
    assert program.run({name: [3]})[0] == 3
    assert ulna.compile(content, shapes={name: (2,)}).inputs[0].shape == (2,)
    with pytest.raises(ulna.Error) as caught:
        program.run([[1, 2]])
    assert str(caught.value).isascii()
    stored = ulna.load(tiny.dense().replace(b"nobody", b"\0\xff\x80abc")).metadata["author"]
    assert stored.encode(errors="surrogateescape") == b"\0\xff\x80abc"


def test_options_reach_the_library(tmp_path):
    program = ulna.compile(tiny.dense(), threads=np.int64(3), shapes={"x": (2, 4)}, outputs=["product", "y"])
    assert (program.threads, program.inputs[0].shape, program.precision, program.device) == (3, (2, 4), "fp32", "")
    np.testing.assert_array_equal(program.run([X]), [X @ tiny.WEIGHTS, Y])
    assert [info.name for info in ulna.compile(tiny.dense(), outputs="product").outputs] == ["product"]
    assert ulna.compile(tiny.dense(), cpus=[min(os.sched_getaffinity(0))]).threads == 1
    assert {node.backend for node in ulna.compile(tiny.dense(), backends="ref, cpu").nodes} == {"ref"}

    wide = tiny.model(
        [helper.make_node("MatMul", ["x", "w"], ["y"])],
        [tiny.value("x", [8, 128])],
        [tiny.value("y", [8, 128])],
        {"w": np.eye(128, dtype=np.float32)},
    )
    ulna.compile(wide, cache=tmp_path).run([np.ones((8, 128))])
    assert any(path.is_file() for path in tmp_path.rglob("*"))

    noise = tiny.model([helper.make_node("RandomUniform", [], ["y"], shape=[8])], [], [tiny.value("y", [8])])
    first, again, other = (ulna.compile(noise, seed=seed).run([])[0].tolist() for seed in (1, 1, 2**64 - 1))
    assert first == again != other


@pytest.mark.parametrize(
    ("options", "kind", "text"),
    [
        ({"backends": "tpu"}, ulna.Error, "tpu"),
        ({"backends": []}, ulna.Error, "backend"),
        ({"threads": -1}, ulna.Error, "negative"),
        ({"threads": 2**40}, ulna.Error, "too large"),
        ({"threads": 1.5}, TypeError, "threads must be an int"),
        ({"precision": "fp8"}, ulna.Error, "fp32, fp16, bf16"),
        ({"shapes": {"z": (1, 4)}}, ulna.Error, "no input has that name"),
        ({"shapes": [(1, 4)]}, TypeError, "dict"),
        ({"outputs": [0]}, TypeError, "must be a str"),
        ({"entry": "other"}, ulna.Error, "no entry"),
    ],
)
def test_bad_options(options, kind, text):
    with pytest.raises(kind, match=text):
        ulna.compile(tiny.dense(), **options)


def test_a_fallback_is_visible(caplog):
    with caplog.at_level(logging.WARNING, "ulna"):
        [node] = ulna.compile(tiny.float64_product()).nodes
    assert (node.name, node.backend) == ("square", "ref")
    assert "float64" in node.fallback_reason
    [record] = caplog.records
    assert (record.name, record.levelname) == ("ulna", "WARNING")
    assert "ref" in record.getMessage()
    with refused("square"):
        ulna.compile(tiny.float64_product(), fallback=False)


def test_each_new_shape_is_logged(caplog):
    program = ulna.compile(tiny.dense())
    with caplog.at_level(logging.DEBUG, "ulna"):
        for rows in (1, 2, 1):
            program.run([X[:rows]])
    assert [record.levelname for record in caplog.records] == ["DEBUG", "DEBUG"]


def test_pickling(save, tmp_path, monkeypatch):
    save("dense.onnx", tiny.dense())
    monkeypatch.chdir(tmp_path)
    pickles = [pickle.dumps(ulna.compile(source, threads=3)) for source in ("dense.onnx", tiny.dense())]
    monkeypatch.chdir("/")
    for program in map(pickle.loads, pickles):
        assert program.threads == 3
        np.testing.assert_array_equal(program.run([X])[0], Y)
    with pytest.raises(TypeError, match="Send the Program"):
        pickle.dumps(ulna.Runner(program))
    assert isinstance(pickle.loads(pickle.dumps(ulna.Cancelled("stop"))), ulna.Error)


def test_devices_and_version():
    # In a process of its own, since this one may fork later.
    code = "import ulna; [cpu] = [d for d in ulna.devices() if d.backend == 'cpu']; print(cpu.available, bool(cpu.isa))"
    assert script(code) == "True True\n"
    assert len([int(part) for part in ulna.__version__.split(".")]) == 3


@pytest.mark.parametrize("name", ["mnist-opset8", "silero-vad-opset15", "ssd-mobilenet-v1-uint8", "dtln-lstm-int8"])
def test_shared_models(shared, name):
    folder = shared / "models" / name
    case = json.loads((folder / "case.json").read_text())
    inputs = {name: np.load(folder / f"input_{i}.npy") for i, name in enumerate(case["inputs"])}
    outputs = ulna.compile(next(folder.glob("model.*")), threads=2).run(inputs)
    for index, (output, tolerance) in enumerate(zip(outputs, case["tolerance"], strict=True)):
        np.testing.assert_allclose(output, np.load(folder / f"output_{index}.npy"), **tolerance, strict=True)


def test_limits_hold_for_all_that_is_made_from_a_model_and_survive_a_pickle():
    model = pickle.loads(pickle.dumps(ulna.load(counting_loop(), limits=ulna.Limits(loop_trips=5))))
    runner = ulna.Runner(ulna.compile(model))
    with refused("--max-trips (Limits::loop_trips)"):
        runner.run([np.int64(6), np.float32([0])])
    assert runner.run([np.int64(5), np.float32([0])])[0] == 5


def test_limits_are_checked_and_have_the_defaults_of_the_library():
    with refused("rank is 17, but must be at most 16"):
        ulna.load(tiny.dense(), limits=ulna.Limits(rank=17))
    with pytest.raises(TypeError):
        ulna.Limits(nodes=1.5)
    with pytest.raises(TypeError, match="must be a ulna.Limits"):
        ulna.load(tiny.dense(), limits={"nodes": 1})
    header = (ROOT / "include/ulna/limits.hpp").read_text().replace("'", "").replace("std::int64_t{32}", "32")
    defaults = {name: eval(value) for name, value in re.findall(r"(\w+) = (.*);", header)}
    assert dataclasses.asdict(ulna.Limits()) == defaults
