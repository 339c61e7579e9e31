"""`ulna profile` and `compare`, and what `inspect` says of a run before there is one."""

import json
import re
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tiny_models import HOSTILE, WEIGHTS, dense, float64_product, hostile_names, model, value

X = np.array([[1, -2, 3, 0.5]], np.float32)


def report(ulna, *args):
    return json.loads(ulna(*args, "--json").stdout)


def test_every_shared_model(ulna, shared):
    for case in sorted(shared.glob("models/*/case.json")):
        (path,) = case.parent.glob("model.*")
        count = len(list(case.parent.glob("input_*.npy")))
        inputs = [word for i in range(count) for word in ("-i", case.parent / f"input_{i}.npy")]
        nodes = report(ulna, "profile", path, *inputs, "--seconds", 0, "--threads", 1)["nodes"]
        for position, node in enumerate(nodes):
            assert all(node[key] and isinstance(node[key], str) for key in ("name", "op", "backend", "kernel")), path
            assert min(node["ms"], node["flops"], node["bytes"]) >= 0 and max(node["feeders"], default=-1) < position
        assert sum(node["share"] for node in nodes) == pytest.approx(1) and sum(node["flops"] for node in nodes) > 0
        comparison = report(ulna, "compare", path, *inputs)
        assert comparison["first_divergent"] is None and comparison["first_nan"] is None, path
        assert len(comparison["nodes"]) > 5 and all(n["name"] and n["max_abs_error"] >= 0 for n in comparison["nodes"])


def test_mobilenet_has_its_published_size(ulna, shared):
    """Sandler et al. give 3.4 million parameters for 1000 classes, and 300 million multiply-adds."""
    path = shared / "models/mobilenet-v2-uint8/model.tflite"
    found = report(ulna, "inspect", path)
    assert found["parameters"] == pytest.approx(3.45e6, rel=0.02) and found["flops"] == pytest.approx(6e8, rel=0.01)
    assert found["memory"]["host"]["arena"] == report(ulna, "bench", path, "--seconds", 0)["arena_bytes"]


def test_inspect_follows_state_that_the_model_sets_itself(ulna, shared):
    path = shared / "models/lyra-decoder-stateful/model.tflite"
    found, nodes = report(ulna, "inspect", path), report(ulna, "profile", path, "--seconds", 0)["nodes"]
    assert found["caveats"] == [] and found["flops"] == sum(node["flops"] for node in nodes)


def test_profile_table_and_trace(ulna, save, tmp_path):
    flags = ["--shape", "x=5x4", "--seconds", 0, "--trace", tmp_path / "trace.json"]
    text = ulna("profile", save("m", dense()), *flags).stdout
    assert re.search(r"100\.0% +120 +188 B +\d+% \w+ +cpu +.*: MatMul\n", text)
    assert '"dense" (MatMul), "node 1" (Relu)' in text
    assert "float32 [5, 4], float32 [4, 3] -> float32 [5, 3]; m 5, k 4, n 3, clamp 0 to inf" in text
    events = [event for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"] if event["ph"] == "X"]
    assert (events[0]["name"], events[-1]["name"], events[-1]["args"]["flops"]) == ("read and import", "dense", 120)
    assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-3 for a, b in zip(events, events[1:], strict=False))


def test_profile_shows_a_fallback(ulna, save):
    (node,) = report(ulna, "profile", save("m", float64_product()), "--seconds", 0)["nodes"]
    assert node["backend"] == "ref" and "cpu" in node["fallback_reason"]


def loop(trips):
    inputs = [value("i", [], "int64"), value("go", [], "bool"), value("a", [3])]
    nodes = [helper.make_node("Identity", ["go"], ["again"]), helper.make_node("Exp", ["a"], ["b"], "inner")]
    body = helper.make_graph(nodes, "body", inputs, [value("again", [], "bool"), value("b", [3])])
    node = helper.make_node("Loop", ["trips", "", "x"], ["y"], "outer", body=body)
    return model([node], [value("x", [3])], [value("y", [3])], {"trips": np.int64(trips)})


def test_a_loop_counts_its_trips(ulna, save):
    path = save("m", loop(7))
    nodes = report(ulna, "profile", path, "--seconds", 0)["nodes"]
    assert [(n["name"], n["calls"], n["flops"]) for n in nodes] == [("inner", 7, 21), ("outer", 1, 0)]
    found = report(ulna, "inspect", path)
    assert found["flops"] == 3 and found["caveats"] == ["a loop counts as one trip"]


def test_on_opencl(ulna, save, opencl_devices):
    path, flags = save("m", dense()), ["--backend", "opencl", "--shape", "x=2x4"]
    found = report(ulna, "profile", path, *flags, "--seconds", 0)
    steps = [(node["name"], node["kernel"] if node["op"] == "Transfer" else node["backend"]) for node in found["nodes"]]
    assert steps == [("x", "to device"), ("dense", "opencl"), ("y", "to host")]
    assert all(node["ms"] > 0 for node in found["nodes"]) and found["limits"][0]["backend"] == "opencl"
    assert report(ulna, "compare", path, *flags)["first_divergent"] is None
    device = report(ulna, "inspect", path, *flags)["memory"]["device"]
    assert device["weights"] >= WEIGHTS.nbytes and device["tensors"] == 4 * (8 + 6)


def test_compare_names_a_nan_that_the_model_makes(ulna, save):
    ops = [("Neg", "x", "a"), ("Sqrt", "a", "b"), ("Abs", "b", "y")]
    nodes = [helper.make_node(op, [source], [target], op.lower()) for op, source, target in ops]
    path = save("m", model(nodes, [value("x", [1, 4])], [value("y", [1, 4])]))
    text = ulna("compare", path, "-i", save("x.npy", X)).stdout
    assert 'first NaN: "sqrt" (Sqrt), tensor "b"\n  It has 3; the reference has some too' in text
    assert "no layer diverges" in text


@pytest.mark.parametrize(("dtype", "tolerance"), [("FLOAT", 1e-4), ("FLOAT16", 1e-2), ("BFLOAT16", 4e-2)])
def test_compare_allows_for_the_floats_of_the_file(ulna, save, dtype, tolerance):
    nodes = [
        helper.make_node("Cast", ["x"], ["narrow"], to=getattr(onnx.TensorProto, dtype)),
        helper.make_node("Softmax", ["narrow"], ["shares"]),
        helper.make_node("Cast", ["shares"], ["y"], to=onnx.TensorProto.FLOAT),
    ]
    path = save("m", model(nodes, [value("x", [8000, 8])], [value("y", [8000, 8])]))
    found = report(ulna, "compare", path)
    assert (found["tolerance"], found["first_divergent"]) == (tolerance, None)


def test_compare_with_expected_files(ulna, save, tmp_path):
    arguments = ["compare", save("m", dense()), "-i", save("x.npy", X), "--expect"]
    right = np.maximum(X @ WEIGHTS, 0)
    ulna("run", *arguments[1:-1], "-o", tmp_path / "out")
    for word in (save("y.npy", right), f"y={save('wide.npy', right.astype(np.float64))}", tmp_path / "out"):
        assert "agrees with the expected file: it is exact" in ulna(*arguments, word).stdout
    done = ulna(*arguments, save("off.npy", right + [0, 0.5, 0]), "--json", status=1)
    assert json.loads(done.stdout)["outputs"][0]["expected"]["max_abs_error"] == 0.5
    assert 'output "y" is not as expected' in done.stderr
    assert "another shape" in ulna(*arguments, save("flat.npy", right[0]), status=1).stderr
    assert "more files than" in ulna(*arguments, tmp_path / "y.npy", "--expect", tmp_path / "y.npy", status=1).stderr


def test_an_expected_file_wins_over_an_outputs_name(ulna, save, tmp_path):
    save("y=1.npy", np.maximum(X @ WEIGHTS, 0))
    arguments = ["compare", save("m", dense()), "-i", save("x.npy", X), "--expect"]
    assert "agrees with" in ulna(*arguments, "y=1.npy", cwd=tmp_path).stdout
    assert 'The outputs are "y"' in ulna(*arguments, "z=1.npy", status=1).stderr


def test_compare_a_quantized_model_with_its_original(ulna, save):
    def pair(name, scale):
        return [
            helper.make_node("QuantizeLinear", [name, scale, "zero"], [name + "_q"]),
            helper.make_node("DequantizeLinear", [name + "_q", scale, "zero"], [name + "_dq"]),
        ]

    ends = [value("x", [1000])], [value("y", [1000])]
    original = [helper.make_node("Add", ["x", "x"], ["sum"]), helper.make_node("Neg", ["sum"], ["y"])]
    quantized = [*pair("x", "scale"), helper.make_node("Add", ["x_dq", "x_dq"], ["sum"], "double")]
    quantized += [*pair("sum", "scale"), helper.make_node("Neg", ["sum_dq"], ["y"], "negate")]
    path = save("q", model(quantized, *ends, {"scale": np.float32(1 / 127), "zero": np.int8(0)}))
    x = np.random.default_rng(0).uniform(-1, 1, 1000).astype(np.float32)
    arguments = ["compare", path, "-i", save("x.npy", x), "--original", save("f", model(original, *ends))]
    found = report(ulna, *arguments)

    noise = np.clip(2 * np.rint(x * 127), -128, 127) / 127 - 2 * x
    layer = found["nodes"][found["first_divergent"]["index"]]
    assert (layer["name"], layer["original_tensor"], found["cause"]) == ("double", "sum", "quantization")
    assert layer["snr_db"] == pytest.approx(10 * np.log10(np.sum((2 * x) ** 2) / np.sum(noise**2)), abs=0.01)
    assert layer["clipped_share"] == np.mean((2 * x * 127 > 127.5) | (2 * x * 127 < -128.5))
    assert "of the original's values are clipped" in ulna(*arguments).stdout


def test_compare_squeezenet_with_its_float_form(ulna, shared, save):
    """The original is made by taking out each pair of QuantizeLinear and DequantizeLinear."""
    case = shared / "models/squeezenet-qdq"
    original = onnx.load(case / "model.onnx")
    computed = {node.output[0] for node in original.graph.node if node.op_type == "QuantizeLinear"}
    points = {tensor.name: numpy_helper.to_array(tensor) for tensor in original.graph.initializer}
    for node in original.graph.node:
        if node.op_type == "QuantizeLinear" or (node.op_type == "DequantizeLinear" and node.input[0] in computed):
            # The quantiser left out each Relu where the range starts at 0.
            zero = points[node.input[2]]
            op = "Relu" if node.op_type == "QuantizeLinear" and zero == np.iinfo(zero.dtype).min else "Identity"
            node.CopyFrom(helper.make_node(op, node.input[:1], node.output))
    flags = ["-i", case / "input_0.npy", "--original", save("f", original.SerializeToString()), "--against", "cpu"]
    nodes = report(ulna, "compare", case / "model.onnx", *flags)["nodes"]
    convolutions = [node for node in nodes if node["op"] == "Conv"]
    assert len(convolutions) == 26 and min(node["snr_db"] for node in convolutions) > 10
    assert max(node["clipped_share"] for node in convolutions) < 0.01


def test_inspect_lists_every_obstacle_at_once(ulna, save):
    nodes = [helper.make_node(f"Odd{i}", [f"t{i}"], [f"t{i + 1}"], f"odd {i}", domain="test") for i in range(30)]
    nodes.append(helper.make_node("MatMul", ["t0", "t0"], ["y"], "square"))
    ends = [value(name, [2, 2], "float64") for name in ("t0", "t30", "y")]
    path = save("m", model(nodes, ends[:1], ends[1:]))
    done = ulna("inspect", path, "--no-fallback", "--json", status=1)
    obstacles = json.loads(done.stdout)["obstacles"]
    assert [re.search('"(.*?)"', line)[1] for line in obstacles] == [node.name for node in nodes]
    assert all(line in done.stderr for line in obstacles) and "Allow fallback" in obstacles[-1]
    assert "and 10 more, which `ulna inspect` lists" in ulna("bench", path, status=1).stderr


def test_inspect_plans_a_run_that_would_not_fit_the_machine(ulna, save):
    nodes = [helper.make_node("Softmax", ["x"], ["a"]), helper.make_node("Softmax", ["a"], ["y"], axis=0)]
    path = save("m", model(nodes, [value("x", ["n", 1024])], [value("y", ["n", 1024])]))
    arguments = ["inspect", path, "--shape", f"x={2**24}x1024"]
    assert "--max-tensor" in ulna(*arguments, status=1).stderr
    memory = report(ulna, *arguments, "--max-tensor", "64G")["memory"]["host"]
    assert (memory["arena"], memory["tensors"]) == (2**36, 2**37)
    assert 'caveat: input "x" is taken as [1, 1024]' in ulna("inspect", path).stdout


def test_the_optimized_graph_shows_fusions_and_placement(ulna, save):
    dot = ulna("inspect", save("m", dense()), "--dot-optimized", "/dev/stdout").stdout
    assert r'[label="MatMul\nfrom MatMul, Relu\ndense\non cpu"]' in dot and dot.count("->") == 2


def test_names_stay_text(ulna, save, tmp_path):
    path = save("m", hostile_names())
    files = ["--trace", tmp_path / "trace", "--html", tmp_path / "page"]
    drawings = ["--dot", tmp_path / "imported", "--dot-optimized", tmp_path / "optimized"]
    for arguments in (["profile", "--seconds", 0, *files], ["compare"], ["inspect", *drawings]):
        done = ulna(arguments[0], path, *arguments[1:])
        assert (done.stdout + done.stderr).replace("\n", "").isprintable() and r"\x1b[2J" in done.stdout
    for text in (ulna("profile", path, "--seconds", 0, "--json").stdout, ulna("compare", path, "--json").stdout):
        assert text.isascii() and json.loads(text)["nodes"][0]["name"] == HOSTILE
    assert json.loads((tmp_path / "trace").read_text())["traceEvents"][-1]["name"] == HOSTILE
    page = (tmp_path / "page").read_text()
    assert page.count("</script>") == 3 and "<img" not in page and "<!--" not in page
    for name in ("imported", "optimized"):
        svg = subprocess.run(["dot", "-Tsvg", tmp_path / name], capture_output=True, text=True, check=True)
        assert svg.stderr == "" and "&lt;/script&gt;&lt;img" in svg.stdout and "<img" not in svg.stdout


def test_without_graphviz_the_page_says_what_it_lacks(ulna, save, tmp_path):
    done = ulna("profile", save("m", dense()), "--seconds", 0, "--html", tmp_path / "page", env={"PATH": "/nowhere"})
    assert "no picture of the graph, which takes Graphviz" in done.stderr and (tmp_path / "page").exists()
