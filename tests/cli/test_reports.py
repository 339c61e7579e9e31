"""`ulna bench`, `inspect` and `devices`."""

import json
import os
import re

import numpy as np
from onnx import helper

from tiny_models import dense, echo, float64_product, model, unknown_operator, value


def test_bench_json(ulna, save):
    done = ulna("bench", save("m", dense()), "--seconds", 0.05, "--threads", 1, "--backend", "ref", "--json")
    report = json.loads(done.stdout)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["p99_ms"]
    assert report["first_result_ms"] > 0 and report["runs"] > 1 and report["threads"] == 1
    assert isinstance(report["arena_bytes"], int) and report["placement"] == {"ref": 1}
    assert report["isa"] in ulna("devices").stdout
    assert "[batch, 4] was made up as [1, 4]" in done.stderr


def test_a_cpu_list_sets_the_number_of_threads(ulna, save):
    done = ulna("bench", save("m", dense()), "--seconds", 0.01, "--cpus", max(os.sched_getaffinity(0)), "--json")
    assert json.loads(done.stdout)["threads"] == 1
    assert "CPU 1023 is missing" in ulna("bench", save("m", dense()), "--cpus", 1023, status=1).stderr


def test_bench_takes_sizes_from_the_shape_flag(ulna, save):
    done = ulna("bench", save("m", echo(["n", 4])), "--seconds", 0, "--shape", "x=8x4")
    assert done.stderr == "" and re.match(r"median +[\d.e-]+ ms", done.stdout)


def test_bench_makes_up_valid_indices_of_a_shared_length(ulna, save):
    nodes = [
        helper.make_node("Gather", ["two_rows", "input_ids"], ["words"]),
        helper.make_node("Gather", ["one_row", "token_type_ids"], ["types"]),
        helper.make_node("Concat", ["words", "types"], ["y"], axis=2),
    ]
    inputs = [value(name, [1, "length"], "int64") for name in ("input_ids", "token_type_ids")]
    tables = {"two_rows": np.ones((2, 4), np.float32), "one_row": np.ones((1, 4), np.float32)}
    path = save("m", model(nodes, inputs, [value("y", [1, "length", 8])], tables))
    ulna("bench", path, "--seconds", 0)
    for flags in (["-i", save("ids.npy", np.ones((1, 7), np.int64))], ["--shape", "input_ids=1x7"]):
        assert "made up" not in ulna("bench", path, "--seconds", 0, *flags).stderr


def test_inspect(ulna, save):
    path = save("m", dense())
    text = ulna("inspect", path, "--backend", "ref").stdout
    for part in ("format: onnx", '"x"  float32 [batch, 4]', '"author"  6 bytes', "1  MatMul", "1 node on ref"):
        assert part in text
    report = json.loads(ulna("inspect", path, "--backend", "ref", "--json").stdout)
    assert report["inputs"] == [
        {"name": "x", "dtype": "float32", "shape": ["batch", 4], "dynamic_axes": [0], "quantization": None}
    ]
    assert report["operators"] == {"MatMul": 1, "Relu": 1}
    assert report["placement"] == {"ref": 1} and report["fallbacks"] == []


def test_inspect_shows_quantization(ulna, shared):
    path = shared / "models/mobilenet-v2-uint8/model.tflite"
    assert "uint8 [1, 1001], scale 0.00390625, zero point 0" in ulna("inspect", path).stdout
    report = json.loads(ulna("inspect", path, "--json").stdout)
    assert report["inputs"][0]["quantization"] == {"scales": [1 / 128], "zero_points": [128], "axis": 0}
    assert report["operators"] == json.loads(path.with_name("case.json").read_text())["operators"]


def test_inspect_gives_each_fallbacks_reason(ulna, save):
    path = save("m", float64_product())
    (fallback,) = json.loads(ulna("inspect", path, "--json").stdout)["fallbacks"]
    assert fallback["reason"]
    assert f'"square" (MatMul) fell back to ref: {fallback["reason"]}' in ulna("inspect", path).stdout


def test_inspect_shows_what_it_can_of_a_refused_model(ulna, save):
    path = save("m", unknown_operator())
    done = ulna("inspect", path, status=1)
    assert '"x"  float32 [2]' in done.stdout and '"y"  float32' in done.stdout and "Frobnicate" in done.stderr
    report = json.loads(ulna("inspect", path, "--json", status=1).stdout)
    assert "Frobnicate" in report["error"] and report["outputs"][0]["name"] == "y"


def test_dot_connects_the_nodes_and_keeps_names_as_text(ulna, save, tmp_path):
    ulna("inspect", save("m", dense('a"b\\N&lt;\n')), "--dot", tmp_path / "graph.dot")
    dot = (tmp_path / "graph.dot").read_text()
    assert r'[label="MatMul\na\"b\\N&amp;lt;\\n"]' in dot
    labels = dict(re.findall(r'^  (\w+) \[.*?label="(\w+)', dot, re.MULTILINE))
    edges = [(labels[a], labels[b]) for a, b in re.findall(r"(\w+) -> (\w+)", dot)]
    assert edges[0] == ("x", "MatMul") and edges[1][0] == "MatMul" and edges[2] == (edges[1][1], "y")


def test_names_cannot_control_the_terminal(ulna, save):
    path = save("m", echo(["\x1b[1m"], names=["\x1b]0;\u009b\n@@"]).replace(b"@@", b"\xff\xc3"))
    runs = [ulna("inspect", path), ulna("bench", path, "--seconds", 0), ulna("run", path, status=1)]
    for done in runs:
        text = done.stdout + done.stderr
        assert text.replace("\n", "").isprintable() and r'"\x1b]0;\x9b\n\xff\xc3"' in text
    text = ulna("inspect", path, "--json").stdout
    assert text.isascii() and json.loads(text)["inputs"][0]["name"] == "\x1b]0;\u009b\n\ufffd\ufffd"


def test_devices(ulna):
    lines = ulna("devices", env={"ULNA_ISA": "portable"}).stdout.splitlines()
    by_backend = dict(line.split(maxsplit=1) for line in lines)
    assert by_backend["cpu"].endswith("instruction set portable") and "not available" not in by_backend["ref"]
