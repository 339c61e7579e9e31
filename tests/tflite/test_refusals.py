"""What is not run gets one message, and a damaged file never crashes."""

import numpy as np
import pytest
from test_files import dense, sparse
from test_operators import CASES
from tflite_cases import Case, Draw, f32, i32, ints, moved
from tflite_files import Graph, Op, Tensor, assemble, const, feed, options, pack, table

X = ints([[1, 2], [3, 4]], "float32")


def calls(subgraph, times=1):
    x = feed(X.feed)
    attributes = options("StableHLOComposite", decompositionSubgraphIndex=subgraph)
    return Graph([moved("STABLEHLO_COMPOSITE", x, options=attributes) for _ in range(times)])


LEAF = Graph([moved("NEG", X)])
REFUSED = [
    (moved("FlexErf", X), ["(FlexErf)", "SELECT_TF_OPS"]),
    (moved("MyOp", X), ["(MyOp)", "custom operator"]),
    (moved("edgetpu-custom-op", X), ["compiled for an accelerator"]),
    (Graph([Op("CAST", [X], [text := Tensor("string")]), Op("CAST", [text], [f32()])]), ["STRING"]),
    (Op("CAST", [X], [Tensor("complex64")]), ["COMPLEX64"]),
    (Graph([Op("CAST", [X], [z := Tensor("complex64")]), Op("ABS", [z], [f32()])]), ["(ABS)", "complex"]),
    (moved("TRANSPOSE", X, ints([1, 0])), ["(TRANSPOSE)", "permutation is computed"]),
    (moved("ADD", X, X, options=options("Add", fusedActivationFunction=5)), ["fused activation"]),
    (moved("FULLY_CONNECTED", X, X, options=options("FullyConnected", weightsFormat=1)), ["shuffled"]),
    (moved("ADD", X, const(X.feed, externalBuffer=1)), ["another file"]),
    (moved("TransformLandmarks", X, X), ["version 1"]),
    (Op("NEG", [X], [i32()]), ["(NEG)", "int32"]),
    (moved("ADD", X), ["input 1 is missing"]),
    (moved("ADD", X, f32((2,))), ["tensor 1", "no data"]),
    (moved("MIRROR_PAD", X, [[0, 0]] * 2, options=options("MirrorPad", mode=2)), ["mode is number 2"]),
    (moved("LSTM", X, options=options("LSTM", kernelType=-1)), ["kernel type is number -1"]),
    (moved("MAX_POOL_2D", X, options=options("Pool2D", padding=2)), ["padding is number 2"]),
    (Op("DEQUANTIZE", [Tensor("float8_e5m2", (1,), data=np.uint8([1]))], [f32()]), ["FLOAT8_E5M2. Quantise"]),
    (Op("TFLite_Detection_PostProcess", [X, X, X], [f32() for _ in range(4)], b"\xff\x24\x01"), ["options"]),
    (Graph([h := Op("VAR_HANDLE", [], [Tensor("resource")]), Op("READ_VARIABLE", h.outputs, [f32()])]), ["variable"]),
    ([calls(1), calls(2), calls(1)], ["calls itself"]),
    ([calls(7)], ["sub-graph 7"]),
    ([*(calls(i + 1) for i in range(70)), LEAF], ["nested"]),
    ([*(calls(i + 1, times=2) for i in range(40)), LEAF], ["expand"]),
]


@pytest.mark.parametrize(("graphs", "words"), REFUSED, ids=[words[-1] for _, words in REFUSED])
def test_is_refused_with_its_cause(ulna, graphs, words):
    case = Case("", graphs)
    message = ulna.refusal(case.content(), case.graphs[0].feeds)
    assert all(word in message for word in words), message


def test_every_obstacle_is_listed(ulna):
    first = moved("FlexA", X)
    second = moved("NEG", *first.outputs)
    message = ulna.refusal(Case("", Graph([first, second, moved("FlexB", *second.outputs)])).content(), [X.feed])
    assert "FlexA" in message and "FlexB" in message and "NEG" not in message


def quantization(**fields):
    return {"type": 9, "quantization": table("QuantizationParameters", **fields)}


@pytest.mark.parametrize(
    ("where", "changes", "word"),
    [
        ("model", {"version": 2}, "version 2"),
        ("model", {"subgraphs": []}, "sub-graph 0"),
        ("graph", {"outputs": [9]}, "tensor 9"),
        ("graph", {"inputs": [-1]}, "tensor -1"),
        ("op", {"opcodeIndex": 1}, "operator code 1"),
        ("op", {"inputs": [0, -2]}, "tensor -2"),
        ("op", {"inputs": [0, 2]}, "no earlier node"),
        ("weights", {"buffer": 2}, "buffer 2"),
        ("weights", {"shape": [3, 2]}, "16 bytes"),
        ("weights", {"shape": [-2, -2]}, "negative"),
        ("weights", {"shape": [2**31 - 1] * 3}, "limit"),
        ("weights", quantization(scale=[1, 2, 3]), "3 scales"),
        ("weights", quantization(scale=[1, 2], quantizedDimension=2), "axis 2"),
        ("weights", quantization(scale=[float("nan")]), "nan"),
        ("weights", quantization(scale=[1], zeroPoint=[2**32]), "zero point"),
    ],
)
def test_a_number_that_does_not_fit_is_named(ulna, where, changes, word):
    model = assemble(Graph([dense(X, const(X.feed))]))
    graph = model.subgraphs[0]
    vars({"model": model, "graph": graph, "op": graph.operators[0], "weights": graph.tensors[1]}[where]).update(changes)
    message = ulna.refusal(pack(model), [X.feed])
    assert word in message and message.count("\n") == 1, message


def test_a_cut_file_is_refused(ulna):
    content = Case("", dense(X, const(X.feed))).content()
    for size in range(8, len(content) - 8, 7):
        assert ulna.refusal(content[:size], [X.feed]).count("\n") == 1


def test_changed_bytes_give_a_result_or_a_message(ulna, tmp_path):
    """Small numbers pass the verifier more often than random ones, and so reach the importers."""
    rng = np.random.default_rng(0)
    one_of_each = {case.graphs[0].ops[-1].name: case for case in CASES}
    weights = sparse(Draw("").values("float32", (4, 2)), (2, 1), "Int32Vector")
    for case in [*one_of_each.values(), Case("sparse", dense(X, weights))]:
        inputs = []
        for index, array in enumerate(case.graphs[0].feeds):
            np.save(tmp_path / f"{index}.npy", array)
            inputs += ["-i", tmp_path / f"{index}.npy"]
        intact = np.frombuffer(case.content(), np.uint8)
        for _ in range(4):
            content = intact.copy()
            content[rng.integers(2, intact.size // 4, 2) * 4] = rng.choice([0, 1, 2, 3, 5, 255], 2)
            (tmp_path / "model").write_bytes(content)
            done = ulna("run", tmp_path / "model", *inputs, status=None, timeout=60)
            assert done.returncode == 0 or (done.returncode == 1 and done.stderr), (case.name, done)
