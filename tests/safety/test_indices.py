"""An index, a position or a length that is out of range is an error that names the node."""

import numpy as np
import pytest
from onnx_cases import CONFIGURATIONS, MS, check, const, floats, node_model, text_model, uint8s

CUBE = floats(3, 4, 5)
IMAGE = floats(2, 1, 4, 4)
HEADS = floats(1, 2, 3, 16)
ROW = floats(1, 1, 16)
ANGLES = floats(3, 8)


def operator(name, operands, valid, dtype=np.int64, why="", **options):
    """`operands` makes them from one index, for which `valid` is the range."""
    return pytest.param(name, operands, valid, dtype, options, id=f"{name} {why}".strip())


def embedding(table):
    def operands(i):
        ids = [i.reshape(1, 1) * np.int32(which == table) for which in ("words", "segments", "positions")]
        return [*ids[:2], *[const(floats(3, 4))] * 3, floats(4), floats(4), None, ids[2]]

    return operator("EmbedLayerNormalization", operands, range(3), np.int32, table, domain=MS, outputs=2)


def recurrent(name, gates):
    weights = const(floats(1, 2 * gates, 5)), const(floats(1, 2 * gates, 2))
    return operator(name, lambda i: [CUBE, *weights, None, i.repeat(4)], range(4), np.int32, hidden_size=2)


def grouped(why, cache, valid):
    def operands(i):
        return [ROW, ROW, ROW, cache, cache, i, np.int32(len(valid))]

    return operator("GroupQueryAttention", operands, valid, np.int32, why, domain=MS, num_heads=1, kv_num_heads=1)


OPERATORS = [
    operator("Gather", lambda i: [CUBE, i], range(-3, 3)),
    operator("Gather", lambda i: [const(CUBE), i], range(-5, 5), np.int32, "of a table", axis=2),
    operator("GatherElements", lambda i: [floats(3), i], range(-3, 3)),
    operator("GatherND", lambda i: [CUBE, np.append(0, i)], range(-4, 4)),
    operator("Scatter", lambda i: [floats(3), i, floats(1)], range(-3, 3), opset=10),
    operator("ScatterElements", lambda i: [floats(3), i, floats(1)], range(-3, 3), reduction="add"),
    operator("ScatterND", lambda i: [CUBE, i, floats(4, 5)], range(-3, 3)),
    operator("TensorScatter", lambda i: [floats(1, 4, 2), floats(1, 2, 2), i], range(3), opset=24),
    operator("ArrayFeatureExtractor", lambda i: [CUBE, i], range(5), domain="ai.onnx.ml"),
    operator("MaxUnpool", lambda i: [floats(1, 1, 1), i.reshape(1, 1, 1)], range(2), kernel_shape=[2]),
    operator("RoiAlign", lambda i: [IMAGE, floats(1, 4), i], range(2)),
    operator("MaxRoiPool", lambda i: [IMAGE, np.float32([[*i, 0, 0, 2, 2]])], range(2), pooled_shape=[1, 1]),
    operator("NegativeLogLikelihoodLoss", lambda i: [floats(1, 3), i], range(3), ignore_index=-100),
    operator("SoftmaxCrossEntropyLoss", lambda i: [floats(1, 3), i, floats(3)], range(3)),
    operator("ReverseSequence", lambda i: [CUBE, i.repeat(4)], range(4)),
    recurrent("RNN", 1),
    recurrent("GRU", 3),
    recurrent("LSTM", 4),
    operator("Attention", lambda i: [HEADS, HEADS, HEADS, None, None, None, i], range(4), opset=24),
    operator("RotaryEmbedding", lambda i: [ROW, ANGLES, ANGLES, i[None]], range(3), opset=23, num_heads=1),
    operator("RotaryEmbedding", lambda i: [ROW, i, ANGLES, ANGLES], range(3), why="fused", domain=MS),
    grouped("with a cache", floats(1, 1, 3, 16), range(3)),
    grouped("without a cache", None, range(1)),
    embedding("words"),
    embedding("segments"),
    embedding("positions"),
    operator(
        "GatherBlockQuantized",
        lambda i: [const(uint8s(3, 8)), i, const(floats(3, 1))],
        range(-3, 3),
        domain=MS,
        block_size=16,
    ),
]


@pytest.mark.parametrize("flags", CONFIGURATIONS, ids=["ref", "cpu"])
@pytest.mark.parametrize("name, operands, valid, dtype, options", OPERATORS)
def test_the_range_is_exact(ulna, flags, name, operands, valid, dtype, options):
    def arguments(index):
        model, arrays = node_model(name, operands(np.array([index], dtype)), **options)
        return model.SerializeToString(), arrays, *flags

    for index in (valid[0], valid[-1]):
        assert ulna.run(*arguments(index))
    for index in (valid[0] - 1, valid[-1] + 1, np.iinfo(dtype).min, np.iinfo(dtype).max):
        message = ulna.refusal(*arguments(index))
        assert "node 0 (" in message and f"{name})" in message, index
        assert "out of range" in message or "has the length" in message, index


@pytest.mark.parametrize("flags", CONFIGURATIONS, ids=["ref", "cpu"])
@pytest.mark.parametrize("table", [CUBE, const(CUBE), const([1, 2, 3])], ids=["input", "constant", "shape"])
def test_constant_indices(ulna, flags, table):
    model, arrays = node_model("Gather", [table, const([3])])
    assert "node 0 (Gather): the index 3 is out of range" in ulna.refusal(model.SerializeToString(), arrays, *flags)


@pytest.mark.parametrize("flags", CONFIGURATIONS, ids=["ref", "cpu"])
@pytest.mark.parametrize(
    "name, nodes, past_the_end",
    [
        ("SequenceAt", "y = SequenceAt (s, i)", 2),
        ("SequenceErase", "t = SequenceErase (s, i) y = ConcatFromSequence <axis = 0> (t)", 2),
        ("SequenceInsert", "t = SequenceInsert (s, x, i) y = ConcatFromSequence <axis = 0> (t)", 3),
    ],
)
def test_positions_in_sequences(ulna, flags, name, nodes, past_the_end):
    model = text_model(f"g (float[3] x, int64 i) => (float[] y) {{ s = SequenceConstruct (x, x) {nodes} }}")
    for position in (-3, past_the_end, -(2**63), 2**63 - 1):
        message = ulna.refusal(model.SerializeToString(), [floats(3), np.array(position)], *flags)
        assert f"node 1 ({name}): the position {position} is out of range" in message


def test_one_hot_has_no_hot_element_for_them(ulna):
    """Its specification asks for that, in place of an error."""
    model, arrays = node_model("OneHot", [np.int64([-4, 3, -(2**63), 2**63 - 1]), const(3), const([0.0, 1.0])])
    check(ulna, model, arrays, wanted=[np.zeros((4, 3), np.float32)])
