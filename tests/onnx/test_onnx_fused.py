"""The operators that ONNX Runtime's optimisers and quantisers write, against ONNX Runtime."""

from functools import partial

import numpy as np
import onnx_cases
import pytest
from onnx import TensorProto, helper
from onnx_cases import MS, check, const, floats, int8s, integers, peer_session, positive, uint8s

case = partial(onnx_cases.case, domain=MS)


def parameters(*shape):
    return const(floats(*shape) / 3)


def scaling(scale, zero_point, dtype=np.uint8):
    return const(scale), const(zero_point, dtype)


TOKENS = floats(2, 5, 16)
PROJECTION = parameters(16, 48), parameters(48)
PADDING = np.int32([[1, 1, 1, 1, 1], [0, 1, 1, 0, 0]])
ANGLES = floats(20, 8)
TABLES = const(np.cos(ANGLES)), const(np.sin(ANGLES))

FLOAT = [
    case("a bias", "FastGelu", TOKENS, parameters(16)),
    case("a bias", "BiasGelu", TOKENS, parameters(16)),
    case("plain", "Gelu", TOKENS),
    case("plain", "QuickGelu", TOKENS),
    case("transposed", "FusedMatMul", floats(2, 4, 3), floats(2, 5, 4), transA=1, transB=1, alpha=0.5),
    case(
        "batch in the middle", "FusedMatMul", floats(3, 2, 4), floats(5, 2, 4), transBatchA=1, transBatchB=1, transB=1
    ),
    case(
        "leaky",
        "FusedGemm",
        floats(3, 4),
        parameters(4, 5),
        parameters(5),
        activation="LeakyRelu",
        activation_alpha=0.2,
    ),
    *(
        case(name, "FusedGemm", floats(3, 4), parameters(4, 5), activation=name, **options)
        for name, options in {
            "Elu": {"activation_alpha": 0.7},
            "Selu": {"activation_alpha": 1.5, "activation_gamma": 2.0},
            "Softplus": {},
            "Softsign": {},
            "ThresholdedRelu": {"activation_alpha": 0.1},
        }.items()
    ),
    case(
        "two parameters",
        "FusedConv",
        floats(1, 3, 5, 5),
        parameters(4, 3, 3, 3),
        activation="HardSigmoid",
        activation_params=[0.3, 0.4],
    ),
    case(
        "a residual and a clip",
        "FusedConv",
        floats(1, 3, 5, 5),
        parameters(4, 3, 3, 3),
        parameters(4),
        floats(1, 4, 3, 3),
        activation="Clip",
        activation_params=[-0.5, 1.0],
    ),
    case(
        "the sum too",
        "SkipLayerNormalization",
        TOKENS,
        floats(2, 5, 16),
        *[parameters(16)] * 3,
        outputs=["y", "", "", "sum"],
    ),
    case("a shared skip", "SkipSimplifiedLayerNormalization", TOKENS, floats(5, 16), parameters(16), parameters(16)),
    case(
        "positions, no segments",
        "EmbedLayerNormalization",
        integers(0, 9, 2, 5, dtype=np.int32),
        None,
        parameters(9, 16),
        parameters(7, 16),
        None,
        parameters(16),
        parameters(16),
        np.int32([[1, 1, 1, 1, 1], [1, 1, 0, 0, 0]]),
        integers(0, 7, 2, 5, dtype=np.int32),
        outputs=3,
    ),
]


def grouped(why, length, past, *operands, ends=None, total=None, packed=False, **attributes):
    """4 heads on 2, of 16 features each, with a cache of `past` positions."""
    batch, total = len(ends or [0]), total or past + length
    widths = [128] if packed else [64, 32, 32]
    qkv = [floats(batch, length, width) for width in widths] + [None] * (3 - len(widths))
    cache = [floats(batch, 2, past, 16) for _ in range(2)]
    if ends:
        cache = [part * (np.arange(past)[:, None] <= np.reshape(ends, (-1, 1, 1, 1)) - length) for part in cache]
    lengths = np.int32(ends or [total - 1]), np.int32(total)
    options = {"num_heads": 4, "kv_num_heads": 2, "outputs": 3, **attributes}
    return case(why, "GroupQueryAttention", *qkv, *cache, *lengths, *operands, **options)


ATTENTION = [
    case("a raw mask", "Attention", TOKENS, *PROJECTION, PADDING, num_heads=2),
    case("ends", "Attention", TOKENS, *PROJECTION, np.int32([5, 2]), num_heads=2, scale=0.1),
    case("ends and starts", "Attention", TOKENS, *PROJECTION, np.int32([5, 4, 0, 2]), num_heads=2),
    case(
        "a mask for each query",
        "Attention",
        TOKENS,
        *PROJECTION,
        integers(0, 2, 2, 5, 5, dtype=np.int32),
        num_heads=2,
        mask_filter_value=-3.0,
    ),
    case(
        "ends, then offsets",
        "MultiHeadAttention",
        *[TOKENS] * 3,
        None,
        np.int32([5, 4, 0, 5, 10, 0, 5, 10]),
        num_heads=2,
    ),
    case("a bias", "Attention", TOKENS, *PROJECTION, None, None, floats(1, 2, 5, 5), num_heads=2),
    case("unequal sizes", "Attention", TOKENS, *PROJECTION, num_heads=2, qkv_hidden_sizes=[12, 12, 24]),
    case(
        "a past",
        "Attention",
        TOKENS,
        *PROJECTION,
        None,
        floats(2, 2, 2, 3, 8),
        outputs=2,
        num_heads=2,
        unidirectional=1,
    ),
    case(
        "scales for each column",
        "QAttention",
        uint8s(2, 5, 16),
        const(int8s(16, 48)),
        parameters(48),
        np.float32(0.01),
        const(positive(48) / 100),
        PADDING,
        np.uint8(120),
        const(int8s(48) // 8),
        num_heads=2,
    ),
    case(
        "cross", "MultiHeadAttention", floats(2, 3, 16), TOKENS, floats(2, 5, 24), parameters(56), PADDING, num_heads=2
    ),
    case(
        "cached keys", "MultiHeadAttention", TOKENS, floats(2, 2, 3, 8), floats(2, 2, 3, 8), parameters(48), num_heads=2
    ),
    case(
        "a past",
        "MultiHeadAttention",
        *(floats(2, 3, 16) for _ in range(3)),
        None,
        None,
        floats(2, 1, 3, 7),
        floats(2, 2, 4, 8),
        floats(2, 2, 4, 8),
        outputs=3,
        num_heads=2,
        unidirectional=1,
    ),
    case("one causal query", "MultiHeadAttention", floats(2, 1, 16), TOKENS, TOKENS, num_heads=2, unidirectional=1),
    grouped("a prompt", 5, 0),
    grouped("packed and rotated", 1, 4, *TABLES, packed=True, do_rotary=1),
    grouped("a second prompt", 3, 4, *TABLES, do_rotary=1, rotary_interleaved=1),
    grouped("a cache with room, and unequal lengths", 1, 9, *TABLES, ends=[5, 2], total=6, do_rotary=1),
    grouped("a window and a cap", 6, 0, local_window_size=2, softcap=1.5),
    grouped("smooth", 3, 0, smooth_softmax=1),
    grouped("a bias and sinks", 2, 3, None, None, None, floats(1, 4, 2, 5), floats(4)),
    case("a first position", "RotaryEmbedding", floats(2, 5, 32), np.int64([3]), *TABLES),
    case("heads first", "RotaryEmbedding", floats(2, 3, 5, 16), integers(0, 20, 2, 5), *TABLES, interleaved=1),
    case(
        "in part",
        "RotaryEmbedding",
        floats(2, 5, 48),
        integers(0, 20, 2, 5),
        *TABLES,
        num_heads=2,
        rotary_embedding_dim=16,
    ),
]

X = uint8s(2, 4, 5, 6), *scaling(0.05, 120)
OTHER = uint8s(2, 4, 5, 6), *scaling(0.03, 90)
Y = scaling(0.07, 110)
COLUMNS = const(int8s(16, 6)), const(positive(6) / 100), const(int8s(6) // 8)
ROWS = uint8s(3, 16), *scaling(0.05, 120)
rounded = partial(case, tolerance=1)  # ONNX Runtime's kernels round in other places.

QUANTIZED = [
    rounded("broadcast", "QLinearAdd", *X, const(uint8s(4, 1, 1)), *OTHER[1:], *Y),
    rounded("scales that are data", "QLinearAdd", X[0], np.float32(0.02), np.uint8(3), *OTHER, *Y),
    rounded("plain", "QLinearMul", *X, *OTHER, *Y),
    rounded("plain", "QLinearSigmoid", *X, *scaling(1 / 256, 0)),
    rounded("plain", "QLinearLeakyRelu", *X, *Y, alpha=0.3),
    rounded("one axis", "QLinearSoftmax", *X, *scaling(1 / 256, 0), axis=1, operator_set=13),
    rounded("trailing axes", "QLinearSoftmax", *X, *scaling(1 / 256, 0), axis=2, operator_set=11),
    rounded("padded", "QLinearAveragePool", *X, *Y, kernel_shape=[3, 3], pads=[1] * 4, count_include_pad=1),
    rounded("channels last", "QLinearGlobalAveragePool", *X, *scaling(0.01, 100), channels_last=1),
    rounded("one input rescaled", "QLinearConcat", *X[1:], *X, *OTHER, axis=1),
    rounded("plain", "QLinearWhere", floats(2, 4, 5, 6) > 0, *X, *OTHER, *Y),
    rounded("a bias", "QGemm", *ROWS, *COLUMNS, const(integers(-999, 999, 6, dtype=np.int32)), *Y),
    case("a float result", "QGemm", *ROWS, *COLUMNS, const(integers(-999, 999, 3, 1, dtype=np.int32)), alpha=0.5),
    rounded("for each column", "QLinearMatMul", *ROWS, *COLUMNS, *Y, domain=""),
    rounded(
        "scales that are data",
        "QLinearConv",
        *X,
        const(int8s(6, 2, 3, 3)),
        positive(6) / 100,
        const(np.zeros(6, np.int8)),
        *Y,
        const(integers(-999, 999, 6, dtype=np.int32)),
        group=2,
        pads=[1] * 4,
        domain="",
    ),
    case(
        "segments and a mask",
        "QEmbedLayerNormalization",
        integers(0, 9, 2, 5, dtype=np.int32),
        integers(0, 2, 2, 5, dtype=np.int32),
        *(const(uint8s(*shape)) for shape in [(9, 16), (7, 16), (2, 16), (16,), (16,)]),
        np.int32([[1] * 5, [1, 1, 0, 0, 0]]),
        *(const(0.01 * i) for i in range(1, 6)),
        *(const(100 + i, np.uint8) for i in range(5)),
        outputs=2,
    ),
    case("a bias", "DynamicQuantizeMatMul", TOKENS, *COLUMNS, parameters(6)),
    case(
        "a bias",
        "MatMulIntegerToFloat",
        ROWS[0],
        COLUMNS[0],
        np.float32(0.1),
        COLUMNS[1],
        np.uint8(7),
        COLUMNS[2],
        parameters(6),
    ),
    case(
        "both ways",  # ONNX Runtime quantises the activations too.
        "DynamicQuantizeLSTM",
        floats(4, 2, 3),
        const(int8s(2, 3, 16)),
        const(int8s(2, 4, 16)),
        *[None] * 5,
        const(positive(2, 16) / 100),
        const(np.zeros((2, 16), np.int8)),
        const(positive(2) / 100),
        const(np.zeros(2, np.int8)),
        hidden_size=4,
        direction="bidirectional",
        outputs=3,
        tolerance=0.02,
    ),
]


def n_bits(why, bits, zero_points=None, bias=None):
    """40 features, in three blocks of which the last is short."""
    operands = const(uint8s(6, 3, 2 * bits)), parameters(6, 3), zero_points, None, bias
    return case(why, "MatMulNBits", floats(2, 5, 40), *operands, K=40, N=6, bits=bits, block_size=16)


def int4s(*shape):
    return helper.make_tensor("", TensorProto.INT4, shape, integers(-8, 8, *shape).ravel())


INDICES = integers(-5, 5, 2, 3)

FEW_BITS = [
    n_bits("symmetric", 4),
    n_bits("packed zero points and a bias", 4, const(uint8s(6, 2)), parameters(6)),
    n_bits("float zero points", 4, const(positive(6, 3) * 7)),
    n_bits("2 bits", 2, const(uint8s(6, 1))),
    n_bits("8 bits", 8, const(uint8s(6, 3))),
    case("int4", "GatherBlockQuantized", int4s(5, 40), INDICES, parameters(5, 3), int4s(5, 3), block_size=16),
    case(
        "blocks of rows",
        "GatherBlockQuantized",
        int4s(20, 4),
        INDICES,
        parameters(2, 4),
        block_size=16,
        quantize_axis=0,
    ),
    case(
        "packed",
        "GatherBlockQuantized",
        const(uint8s(5, 24)),
        INDICES,
        parameters(5, 3),
        const(uint8s(5, 2)),
        block_size=16,
    ),
    case("bytes", "GatherBlockQuantized", const(uint8s(5, 32)), INDICES, parameters(5, 2), block_size=16, bits=8),
    case(
        "int4 in blocks",
        "DequantizeLinear",
        int4s(7, 3),
        parameters(2, 3),
        int4s(2, 3),
        axis=0,
        block_size=4,
        domain="",
    ),
]


@pytest.mark.parametrize("model, arrays, tolerance", FLOAT + ATTENTION + QUANTIZED + FEW_BITS)
def test_matches_onnx_runtime(ulna, tmp_path, model, arrays, tolerance):
    for attribute in model.graph.node[0].attribute:
        attribute.name = attribute.name.replace("operator_set", "opset")  # `case` has an argument of that name.
    check(ulna, model, arrays, tolerance)
    # A model that ONNX Runtime saves has every default attribute written out.
    peer_session(model, tmp_path / "saved.onnx")
    saved = ulna.run(tmp_path / "saved.onnx", arrays)
    for got, want in zip(saved, ulna.run(model.SerializeToString(), arrays), strict=True):
        np.testing.assert_array_equal(got, want)
