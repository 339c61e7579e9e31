"""Each limit lets a model at it run, and refuses one past it with its flag."""

import io

import numpy as np
import pytest
import tflite_files as lite
from onnx import helper
from onnx_cases import const, node_model, text_model
from PIL import Image

from tiny_models import echo, wav

X = np.float32([1, 2])


def text(graph):
    return text_model(graph).SerializeToString()


def filled(count, copies=1):
    """Tensors of `count` floats, which all live at once."""
    names = [f"y{i}" for i in range(copies)]
    nodes = " ".join(f"{name} = Expand (x, shape)" for name in names)
    outputs = ", ".join(f"float[] {name}" for name in names)
    return text(f"g (float[2] x) => ({outputs}) <int64[2] shape = {{{count // 2}, 2}}> {{ {nodes} }}")


def chain(length):
    nodes = " ".join(f"t{i + 1} = Neg (t{i})" for i in range(length))
    return text(f"g (float[2] t0) => (float[2] t{length}) {{ {nodes} }}")


def calls(depth):
    """TFLite sub-graphs, each of which calls the next."""

    def graph(index):
        x, y = lite.feed(X), lite.Tensor("float32", [2])
        if index == depth:
            return lite.Graph([lite.Op("NEG", [x], [y])])
        branches = lite.options("If", thenSubgraphIndex=index + 1, elseSubgraphIndex=depth)
        return lite.Graph([lite.Op("IF", [lite.const([True]), x], [y], branches)])

    return lite.pack(lite.assemble(*map(graph, range(depth + 1))))


def loops(outer, inner):
    return text(f"""g (float[2] x) => (float[2] y) <int64 outer = {{{outer}}}, int64 inner = {{{inner}}}> {{
        y = Loop (outer, , x) <body = b (int64 i, bool c, float[2] v) => (bool d, float[2] w) {{
            d = Identity (c)
            w = Loop (inner, , v) <body = e (int64 j, bool f, float[2] p) => (bool h, float[2] q) {{
                h = Identity (f)  q = Neg (p) }}> }}> }}""")


CASES = {
    "tensor": (filled(1024), "--max-tensor", "4K", 4095),
    "memory": (filled(1 << 18, 4), "--max-memory", "6MiB", "3.5M"),
    "nodes": (chain(10), "--max-nodes", 10, 9),
    "nodes in sub-graphs": (loops(1, 1), "--max-nodes", 5, 4),
    "rank": (filled(4), "--max-rank", 2, 1),
    "nesting in ONNX": (loops(1, 1), "--max-nesting", 2, 1),
    "nesting in TFLite": (calls(3), "--max-nesting", 3, 2),
    "the deepest nesting": (calls(256), "--max-nesting", 256, 255),
    "trips": (loops(3, 4), "--max-trips", 15, 14),
}


@pytest.mark.parametrize("case", CASES)
def test_at_and_past_a_limit(ulna, case):
    content, flag, enough, too_little = CASES[case]
    ulna.run(content, [X], flag, enough)
    assert flag in ulna.refusal(content, [X], flag, too_little)


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        (filled(1 << 34), "--max-tensor"),
        (filled(1 << 32, 1024), "not enough memory"),
        (calls(65), "--max-nesting"),
    ],
    ids=["tensor", "memory", "nesting"],
)
def test_the_defaults(ulna, content, flag):
    assert flag in ulna.refusal(content, [X])


def test_a_lack_of_memory_is_not_kept_for_a_branch_that_may_run_later(ulna):
    model = text_model("""g (float[2] x) => (float[] y) { sum = ReduceSum (x)  c = Cast <to = 9> (sum)
        y = If (c) <then_branch = a () => (float[] p) { p = Neg (x) },
                    else_branch = b () => (float[] q) { q = Constant <value_float = 0.0> () }> }""")
    sparse = helper.make_sparse_tensor(const([1.0]), const([0]), [1 << 18])
    model.graph.node[2].attribute[1].g.node[0].attribute[0].CopyFrom(helper.make_attribute("sparse_value", sparse))
    ulna.run(model.SerializeToString(), [X])
    assert "--max-memory" in ulna.refusal(model.SerializeToString(), [X], "--max-memory", "512K")


def test_made_up_inputs_count_too(ulna, save):
    assert "--max-tensor" in ulna("bench", save("m", echo([1 << 35])), status=1).stderr


def test_pictures_recordings_and_archives(ulna, save):
    picture, archive = io.BytesIO(), io.BytesIO()
    Image.new("RGB", (10, 10)).save(picture, "PNG")
    np.savez_compressed(archive, np.zeros(1000, np.float32))
    for content, shape, flag, enough in [
        (picture.getvalue(), [4, 4, 3], "--max-pixels", 100),
        (wav(np.zeros(1000)), [1000], "--max-input", 4000),
        (archive.getvalue(), [1000], "--max-input", 4128),
    ]:
        ulna.run(echo(shape), [], "-i", save("input", content), flag, enough)
        assert flag in ulna.refusal(echo(shape), [], "-i", save("input", content), flag, enough - 1)


def slow(op, *shapes, more=(), **attributes):
    """One node on operands that are made in the run, so that the file is small. Each would take seconds or hours."""
    model, _ = node_model(op, [*(np.zeros((1,) * len(shape), np.float32) for shape in shapes), *more], **attributes)
    del model.graph.input[:]
    model.graph.input.append(helper.make_tensor_value_info("x", 1, []))
    for index, shape in enumerate(shapes):
        model.graph.initializer.append(const(shape, np.int64))
        model.graph.initializer[-1].name = f"shape{index}"
        model.graph.node.insert(0, helper.make_node("Expand", ["x", f"shape{index}"], [f"x{index}"]))
    return model.SerializeToString()


SLOW = {
    "convolution": slow("Conv", [1, 4, 1000, 1000], [16, 4, 100, 100]),
    "product": slow("MatMul", [6000, 6000], [6000, 6000]),
    "pool": slow("MaxPool", [1, 32, 800, 800], kernel_shape=[400, 400]),
    "pool of one line": slow("AveragePool", [1, 1, 1 << 21], kernel_shape=[1 << 20], pads=[1 << 19] * 2),
    "convolution of one line": slow("Conv", [1, 2, 1 << 21], [2, 2, 1 << 20]),
    "depthwise": slow("Conv", [1, 16, 1000, 1000], more=[const(np.ones((16, 1, 300, 300), np.float32))], group=16),
    "transposed line": slow("ConvTranspose", [1, 1, 1 << 20], [1, 1, 1 << 20]),
    "scattered line": slow("ConvTranspose", [1, 1, 1 << 21], more=[const(np.ones((1, 1, 1 << 18), np.float32))]),
    "attention": slow("Attention", *[[1, 1, 1 << 20, 2]] * 3, opset=23),
    "boxes": slow("NonMaxSuppression", [1, 1 << 19, 4], [1, 1, 1 << 19], more=[const([1 << 19])]),
    "recurrence": slow("RNN", [1 << 15, 1, 1], [1, 1024, 1], [1, 1024, 1024], hidden_size=1024, outputs=["", "h"]),
}


@pytest.mark.parametrize("way", ["--threads 1", "--threads 2", "--backend ref"])
@pytest.mark.parametrize("case", SLOW)
def test_time_runs_out_inside_one_node(ulna, case, way):
    message = ulna.refusal(SLOW[case], [np.float32(1)], "--max-seconds", 0.5, *way.split())
    assert "--max-seconds" in message


@pytest.mark.parametrize("backend", ["cpu", "ref"])
@pytest.mark.parametrize(
    ("shape", "sizes", "attributes"),
    [([2], [1 << 22], {}), ([1 << 22], [1], {"antialias": 1}), ([1, 1 << 16, 1], [512, 1, 512], {})],
    ids=["enlarged", "antialiased", "between axes"],
)
def test_what_a_resize_works_with_counts(ulna, backend, shape, sizes, attributes):
    content = slow("Resize", shape, more=[None, None, const(sizes)], mode="cubic", opset=19, **attributes)
    assert "--max-memory" in ulna.refusal(content, [np.float32(1)], "--max-memory", "128M", "--backend", backend)


def test_a_transform_of_a_prime_length_is_quick_or_stopped(ulna):
    content, x = slow("DFT", [1, 1000003, 1], opset=17), np.float32(1)
    (y,) = ulna.run(content, [x], "--max-seconds", 100)
    np.testing.assert_allclose(y[0, :, 0] / 1000003, np.arange(1000003) == 0, atol=1e-5)
    assert "--max-seconds" in ulna.refusal(content, [x], "--max-seconds", 0.5, "--backend", "ref")


def test_time_runs_out_in_a_loop(ulna):
    assert "--max-seconds" in ulna.refusal(loops(1 << 40, 1 << 20), [X], "--max-seconds", 0.1, "--max-trips", 1 << 62)


@pytest.mark.parametrize("words", ["--max-memory 0", "--max-memory 2GX", "--max-tensor 9e9T", "--max-rank 17"])
def test_wrong_usage(ulna, words):
    assert words.split()[0] in ulna("run", "model", *words.split(), status=2).stderr
