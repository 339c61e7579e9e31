"""Forms of ONNX's operators that its own tests leave out, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx_cases import case, check, const, floats, int8s, integers, node_model, positive, text_model, uint8s

IMAGE = floats(2, 4, 7, 9)
CUBE = floats(3, 4, 5)

OLDER_OPSETS = [
    case("spans the trailing axes", "Softmax", CUBE, opset=11),
    case("spans every axis", "LogSoftmax", CUBE, opset=7, axis=0),
    case("spans the trailing axes", "Hardmax", CUBE, opset=11, axis=-2),
    case("dropped since", "ImageScaler", IMAGE, opset=8, scale=0.5, bias=[1.0, 2.0, 3.0, 4.0]),
    case("one bound", "Clip", CUBE, opset=9, min=-0.5),
    case("attributes", "Pad", CUBE, opset=9, pads=[0, 1, -1, 0, 2, 1], value=2.5),
    case("attributes", "Slice", CUBE, opset=9, starts=[1, -3], ends=[100, -1], axes=[0, 2]),
    case("attributes", "Split", CUBE, opset=11, outputs=2, axis=-1, split=[1, 4]),
    case("no axes", "Squeeze", floats(1, 3, 1), opset=11),
    case("attribute", "TopK", CUBE, opset=9, outputs=2, k=2, axis=1),
    case("attribute", "ReduceL2", CUBE, opset=13, axes=[0, -1], keepdims=0),
    case("each cell's own", "BatchNormalization", CUBE, *(const(positive(4, 5)) for _ in range(4)), opset=7, spatial=0),
    case("for each group", "GroupNormalization", IMAGE, const(floats(2)), const(floats(2)), opset=18, num_groups=2),
    case("attribute", "Upsample", IMAGE, opset=7, mode="linear", scales=[1.0, 1.0, 2.0, 1.5]),
    case("nearest", "Upsample", IMAGE, const([1, 1, 2.5, 3]), opset=9),
    case("one axis grows, one shrinks", "Resize", IMAGE, const([1, 1, 1.7, 0.6]), opset=10),
    case("shrinks by scales that are data", "Resize", IMAGE, np.float32([1, 1, 1.7, 0.6]), opset=10),
    case("empty operands", "Resize", IMAGE, const([]), const([]), const([2, 4, 5, 20]), opset=11, mode="linear"),
    case("no half pixel", "RoiAlign", IMAGE, np.float32([[1, 0.5, 6, 5], [3, 3, 3.2, 12]]), np.int64([1, 0]), opset=10),
    case("the default axis", "DFT", floats(2, 6, 3, 2), opset=17, tolerance=1e-4),
]

MOVEMENT = [
    case("crop and reflect", "Pad", CUBE, const([0, -1, 2, 0, 2, -1]), mode="reflect"),
    case("nothing kept", "Compress", CUBE, np.zeros(4, bool), axis=1),
    case("empty", "NonZero", np.zeros((2, 0), np.float32)),
    case("no axes, as data", "Squeeze", floats(1, 3, 1), np.int64([])),
    case("an empty batch", "Col2Im", floats(0, 8, 4), const([3, 3]), const([2, 2])),
    case("an empty batch", "RotaryEmbedding", floats(0, 2, 3, 8), floats(0, 3, 4), floats(0, 3, 4), opset=23),
    case("empty", "Size", np.zeros((2, 0), np.float32)),
    case("first seen first", "Unique", integers(0, 2, 9, 2), outputs=4, axis=0, sorted=0),
    case("ties", "TopK", integers(0, 3, 4, 9), const([5]), outputs=2, largest=0),
    case("past float64's integers", "TopK", np.int64([2**60, 2**60 + 1, 2**60 - 1]), const([2]), outputs=2),
    case("out of range", "OneHot", np.int64([[0, -1], [7, -9]]), const(3), const([2.0, 5.0]), axis=0),
    case(
        "repeated indices", "ScatterElements", CUBE, integers(-4, 4, 2, 6, 3), floats(2, 6, 3), axis=1, reduction="add"
    ),
    case("repeated indices", "ScatterND", CUBE, integers(0, 2, 7, 2), floats(7, 5), reduction="max"),
    case("batches", "GatherND", CUBE, integers(-4, 4, 3, 2, 1), batch_dims=1),
    case("backwards", "Range", np.int64(10), np.int64(-3), np.int64(-4)),
    case("rank 3", "ReverseSequence", CUBE, np.int64([3, 1, 2, 0])),
    case("odd margins", "CenterCropPad", CUBE, np.int64([6, 2]), axes=[0, -1]),
    case("positions", "MaxPool", IMAGE, outputs=2, kernel_shape=[2, 3], strides=[2, 2], pads=[1, 0, 0, 1]),
    case("column-major positions", "MaxPool", IMAGE, outputs=2, kernel_shape=[2, 3], storage_order=1),
    case(
        "a larger output",
        "MaxUnpool",
        floats(1, 1, 2, 2),
        np.int64([[[[0, 8], [15, 18]]]]),
        const([1, 1, 5, 5]),
        kernel_shape=[2, 2],
        strides=[2, 2],
    ),
    case(
        "all attributes",
        "Col2Im",
        floats(2, 12, 12),
        const([6, 7]),
        const([2, 3]),
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 1, 0],
    ),
]

ARITHMETIC = [
    case("integers", "Relu", integers(-5, 5, 9, dtype=np.int32)),
    case("bounds past float32's", "Clip", floats(9, dtype=np.float64), const(-0.1, np.float64), tolerance=0),
    case("a negative alpha", "Celu", CUBE, alpha=-2.0, opset=12),
    case("a column to add", "Gemm", floats(4, 3), const(floats(5, 4)), const(floats(3, 1)), transA=1, transB=1),
    case("factors", "Gemm", floats(3, 4), const(floats(4, 5)), const(floats(5)), alpha=0.5, beta=2.0),
    case(
        "weights follow the pool",
        "TfIdfVectorizer",
        np.int64([1, 2, 2]),
        mode="TFIDF",
        min_gram_length=1,
        max_gram_length=1,
        max_skip_count=0,
        ngram_counts=[0],
        ngram_indexes=[3, 0],
        pool_int64s=[1, 2],
        weights=[0.5, 3.0],
    ),
    case("p of 3", "GlobalLpPool", IMAGE, p=3),
    case("a wide window", "LRN", IMAGE, size=5, alpha=0.5, beta=0.6, bias=2.0),
    case("a zero vector", "LpNormalization", np.float32([[0, 0], [3, 4]])),
    case("rank 3", "InstanceNormalization", CUBE, const(floats(4)), const(floats(4))),
    case("rank 4", "InstanceNormalization", IMAGE, const(floats(4)), const(floats(4))),
    case("float16", "LayerNormalization", np.float16(CUBE), const(np.float16(floats(5))), tolerance=2e-3),
    case("float16", "Softsign", np.float16(CUBE), tolerance=1e-3),
    case("the older name", "SimplifiedLayerNormalization", CUBE, const(floats(5)), epsilon=0.1),
    case("groups", "ConvTranspose", IMAGE, const(floats(4, 3, 3, 2)), const(floats(6)), group=2, strides=[2, 3]),
    case("same", "ConvTranspose", IMAGE, floats(4, 3, 3, 3), strides=[2, 2], auto_pad="SAME_LOWER"),
    case("a prime length", "DFT", floats(2, 11, 1), const(13), onesided=1, tolerance=1e-4),
    case("cut and inverse", "DFT", floats(2, 20, 2), const(12), inverse=1, tolerance=1e-4),
    case("a window", "STFT", floats(2, 50, 1), const(7), const(positive(12)), tolerance=1e-4),
    case("narrow bands", "MelWeightMatrix", const(20), const(64), const(16000), const(30.0), const(7600.0)),
    case(
        "zero points",
        "MatMulInteger",
        uint8s(2, 3, 40),
        const(int8s(40, 5)),
        np.uint8(131),
        const(int8s(5)),
    ),
    case("padding", "ConvInteger", uint8s(1, 4, 5, 5), const(uint8s(6, 2, 3, 3)), np.uint8(99), group=2, pads=[1] * 4),
    case("all zeros", "DynamicQuantizeLinear", np.zeros(4, np.float32), outputs=3),
    case("for each row", "QuantizeLinear", CUBE, const(positive(4) / 50), const(int8s(4))),
    case("of a constant", "QuantizeLinear", const(CUBE), const(positive(3) / 50), const(int8s(3)), axis=0),
    case("16 bits", "QuantizeLinear", CUBE, const(5e-5), output_dtype=TensorProto.INT16),
    case("ragged blocks", "DequantizeLinear", const(int8s(3, 7)), const(positive(3, 3)), block_size=3),
]

RESIZE = [
    case(
        f"{mode} {coordinates} by {how}",
        "Resize",
        IMAGE,
        None,
        *([const([1, 1, 1 / 3, 1.7])] if how == "scales" else [None, np.int64([2, 4, 11, 4])]),
        mode=mode,
        coordinate_transformation_mode=coordinates,
        nearest_mode="floor",
    )
    for mode in ("nearest", "linear", "cubic")
    for coordinates in ("half_pixel", "asymmetric", "align_corners")
    for how in ("scales", "sizes")
]

SAMPLING = [
    *(
        case(
            f"{mode} {padding} {corners}",
            "GridSample",
            IMAGE,
            floats(2, 3, 5, 2) * 2,
            mode=mode,
            padding_mode=padding,
            align_corners=corners,
            opset=20,
            tolerance=1e-4,
        )
        for mode in ("nearest", "linear", "cubic")
        for padding in ("zeros", "border", "reflection")
        for corners in (0, 1)
    ),
    *(
        case(
            f"{mode} over the edge",
            "RoiAlign",
            IMAGE,
            np.float32([[-6, 1, 9, 20], [4, 4, 4.5, 5]]),
            np.int64([1, 0]),
            mode=mode,
            output_height=2,
            output_width=3,
            spatial_scale=0.5,
        )
        for mode in ("avg", "max")
    ),
    case("over the edge", "MaxRoiPool", IMAGE, np.float32([[1, 1, 2, 6.6, 5], [0, 6, -3, 15, 4]]), pooled_shape=[2, 3]),
    case(
        "many boxes",
        "NonMaxSuppression",
        floats(2, 40, 4),
        positive(2, 3, 40),
        np.int64([9]),
        const([0.2]),
        const([0.7]),
    ),
    case("a batch", "AffineGrid", floats(2, 2, 3), np.int64([2, 1, 3, 4]), opset=20),
    case(
        "groups, strides and a mask",
        "DeformConv",
        IMAGE,
        const(floats(6, 2, 2, 3)),
        floats(2, 24, 4, 5),
        const(floats(6)),
        positive(2, 12, 4, 5),
        group=2,
        offset_group=2,
        strides=[2, 1],
        dilations=[1, 2],
        pads=[1, 0, 1, 0],
    ),
]


def recurrent(why, op, gates, directions=1, extra=(), **attributes):
    weights = [const(floats(directions, gates * 4, size)) for size in (3, 4)]
    operands = [
        floats(5, 2, 3),
        *weights,
        const(floats(directions, gates * 8)),
        np.int32([5, 3]),
        floats(directions, 2, 4),
    ]
    return case(why, op, *operands, *extra, outputs=3 if op == "LSTM" else 2, hidden_size=4, **attributes)


RECURRENT = [
    recurrent("reverse", "RNN", 1, direction="reverse", activations=["Relu"]),
    recurrent("both ways", "GRU", 3, 2, direction="bidirectional"),
    recurrent("reset last, clipped", "GRU", 3, linear_before_reset=1, clip=0.8),
    recurrent("peepholes", "LSTM", 4, 2, [floats(2, 2, 4), const(floats(2, 12))], direction="bidirectional"),
    recurrent("coupled and clipped", "LSTM", 4, input_forget=1, clip=0.7),
    recurrent(
        "other activations",
        "LSTM",
        4,
        activations=["HardSigmoid", "Softsign", "ScaledTanh"],
        activation_alpha=[0.3, 1.5],
        activation_beta=[0.4, 0.7],
    ),
    case(
        "an empty sequence",
        "GRU",
        CUBE,
        floats(1, 6, 5),
        floats(1, 6, 2),
        None,
        np.int32([3, 0, 1, 2]),
        floats(1, 4, 2),
        outputs=2,
        hidden_size=2,
    ),
]


@pytest.mark.parametrize(
    "model, arrays, tolerance", OLDER_OPSETS + MOVEMENT + ARITHMETIC + RESIZE + SAMPLING + RECURRENT
)
def test_matches_onnx_runtime(ulna, model, arrays, tolerance):
    check(ulna, model, arrays, tolerance)


@pytest.mark.parametrize(
    "equation, shapes",
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("abcd,cde->abe", [(2, 3, 4, 5), (4, 5, 6)]),
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 5)]),
        ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
        ("i,j->ij", [(3,), (4,)]),
        ("iji,k->kj", [(3, 2, 3), (4,)]),
        ("iii", [(3, 3, 3)]),
        ("bA", [(2, 3)]),
        ("a...b,b->...", [(2, 3, 4, 5), (5,)]),
        ("bij,bj->i", [(1, 2, 3), (3, 1)]),
        (",i->i", [(), (3,)]),
    ],
)
def test_einsum_matches_numpy(ulna, equation, shapes):
    model, arrays = node_model("Einsum", [floats(*shape) for shape in shapes], equation=equation)
    check(ulna, model, arrays, wanted=[np.asarray(np.einsum(equation, *arrays))])


@pytest.mark.parametrize("op", ["LayerNormalization", "InstanceNormalization"])
def test_norms_are_right_far_from_zero(ulna, op):
    x = floats(1, 1, 8, 8) + np.float32(10000)
    options = {"axis": 2} if op == "LayerNormalization" else {}
    model, arrays = node_model(op, [x, const([1.0]), const([0.0])], **options)
    exact = np.float64(x)
    check(ulna, model, arrays, 1e-3, [np.float32((exact - exact.mean()) / np.sqrt(exact.var() + 1e-5))])


def test_an_empty_batch_keeps_its_other_sizes(ulna):
    model, arrays = node_model("Reshape", [floats(0, 4, 6), const([0, -1])])
    check(ulna, model, arrays, wanted=[floats(0, 24)])


@pytest.mark.parametrize("bounds", [(0, 0.3, 0.1), (0.1, 0.4, 0.1)])
def test_a_range_is_counted_in_float32(ulna, bounds):
    check(ulna, *node_model("Range", np.float32(bounds)), wanted=[np.float32(bounds[0] + np.arange(3) / 10)])


def test_an_integer_gemm_rounds_once(ulna):
    model, arrays = node_model("Gemm", [np.int64([[1, 2]]), np.int64([[3], [4]]), np.int64([1])], alpha=0.5, beta=0.5)
    check(ulna, model, arrays, wanted=[np.int64([[6]])])


def test_a_scale_may_be_an_integer(ulna):
    model, arrays = node_model("QuantizeLinear", [np.int32([5, 7, 900]), const(2, np.int32)])
    check(ulna, model, arrays, wanted=[np.uint8([2, 4, 255])])


def test_causal_queries_end_at_the_last_unpadded_key(ulna):
    """As an erratum to opset 24 has it. The last sample has fewer keys than queries."""
    q, k, v, lengths = floats(3, 2, 3, 4), floats(3, 2, 6, 4), floats(3, 2, 6, 4), np.int64([6, 4, 1])
    visible = np.arange(6) <= np.arange(3)[:, None] + lengths.reshape(3, 1, 1, 1) - 3
    weights = np.exp(q @ k.swapaxes(2, 3) / 2) * visible
    weights /= np.maximum(weights.sum(-1, keepdims=True), 1e-30)
    operands = [q, k, v, None, None, None, lengths]
    check(ulna, *node_model("Attention", operands, opset=24, is_causal=1), wanted=[weights @ v])
    model, arrays = node_model("Attention", operands, 24, ["y", "", "", "scores"], is_causal=1, qk_matmul_output_mode=3)
    check(ulna, model, arrays, wanted=[weights @ v, weights])


def test_a_real_signal_has_real_first_and_middle_bins(ulna):
    model, arrays = node_model("DFT", [floats(8, 20, 1)], onesided=1)
    (spectrum,) = ulna.run(model.SerializeToString(), arrays)
    assert not spectrum[:, [0, 10], 1].any() and spectrum[:, [0, 10], 0].all()


def test_a_query_that_sees_no_key_gives_zeros(ulna):
    v = floats(1, 1, 2, 3)
    model, arrays = node_model("Attention", [v, v, v, np.array([[True, False], [False, False]])], opset=23)
    check(ulna, model, arrays, wanted=[v * np.float32([[1], [0]])])


def test_random_numbers_follow_the_seed_and_their_distributions(ulna):
    model = text_model("""g () => (float a, float b, float normal, int32 classes, float coins) {
        a = RandomUniform <shape = [20000], low = 2.0, high = 4.0> ()
        b = RandomUniform <shape = [20000], low = 2.0, high = 4.0> ()
        normal = RandomNormalLike <mean = 1.0, scale = 3.0> (a)
        logits = Constant <value = float[1, 3] {0, -100, 1.0986123}> ()
        classes = Multinomial <sample_size = 20000> (logits)
        quarter = Constant <value = float {0.25}> ()
        shape = Shape (a)
        chances = Expand (quarter, shape)
        coins = Bernoulli (chances)
    }""").SerializeToString()
    a, b, normal, classes, coins = ulna.run(model, [], "--seed", 5)
    assert a.min() >= 2 and a.max() <= 4 and a.mean() == pytest.approx(3, abs=0.02)
    assert abs(np.corrcoef(a, b)[0, 1]) < 0.03
    assert (normal.mean(), normal.std()) == pytest.approx((1, 3), abs=0.1)
    assert np.bincount(classes[0]) / 20000 == pytest.approx([0.25, 0, 0.75], abs=0.015)
    assert coins.mean() == pytest.approx(0.25, abs=0.015)
    assert np.array_equal(ulna.run(model, [], "--seed", 5)[0], a)
    assert not np.array_equal(ulna.run(model, [], "--seed", 6)[0], a)


@pytest.mark.parametrize(
    "op, operands, options, words",
    [
        ("RoiAlign", [IMAGE, np.float32([[0, 0, 1e9, 1e9]]), np.int64([0])], {}, "cells long"),
        ("TopK", [CUBE, np.int64([6])], {"outputs": 2}, "k is 6"),
        ("Range", [np.int64(0), np.int64(2**62), np.int64(1)], {}, "too long"),
        ("Resize", [IMAGE, None, np.float32([1, 1, np.nan, 1])], {}, "a scale is nan"),
        ("Einsum", [CUBE], {"equation": "ij->j"}, "does not fit"),
        ("Einsum", [CUBE], {"equation": "ijk->ii"}, "twice"),
        ("Conv", [CUBE, const(floats(4, 4, 3))], {"kernel_shape": [2]}, "is [2], but its weights are [4, 4, 3]"),
        ("ConvTranspose", [CUBE, floats(4, 4, 3)], {"kernel_shape": [3, 3]}, "kernel_shape is [3, 3]"),
        ("RNN", [CUBE, const(floats(1, 2, 5)), const(floats(1, 2, 2))], {"hidden_size": 3}, "hidden_size is 3"),
        ("Relu", [CUBE], {"slope": 2.0}, 'attribute "slope" is not supported'),
        ("Pad", [CUBE, const([0] * 6)], {"mode": "melt"}, 'mode "melt" is not supported'),
        ("Concat", [CUBE], {"axis": "first"}, "wrong type"),
        ("Cast", [CUBE], {"to": TensorProto.STRING}, "string is not supported"),
        ("Add", [CUBE], {}, "missing"),
        ("Teleport", [CUBE], {}, "operator is not supported"),
    ],
)
def test_refusals_name_the_operator_and_the_cause(ulna, op, operands, options, words):
    model, arrays = node_model(op, operands, **options)
    message = ulna.refusal(model.SerializeToString(), arrays)
    assert f"node 0 ({op})" in message and words in message


@pytest.mark.parametrize("rank", [9, 16])
@pytest.mark.parametrize("given", [const, np.array])
def test_pad_takes_two_amounts_for_each_of_many_axes(ulna, rank, given):
    x, amounts = floats(2, *[1] * (rank - 2), 3), [1] + [0] * (2 * rank - 2) + [2]
    wanted = np.pad(x, list(zip(amounts[:rank], amounts[rank:], strict=True)))
    check(ulna, *node_model("Pad", [x, given(amounts)]), wanted=[wanted])


@pytest.mark.parametrize("dtype", [np.uint32, np.int64, np.uint64])
def test_nothing_is_quantised_to_a_type_whose_zero_point_passes_31_bits(ulna, dtype):
    model, arrays = node_model("QuantizeLinear", [floats(3), const(1.0), np.array(np.iinfo(dtype).max, dtype)])
    assert "nothing can be quantised to" in ulna.refusal(model.SerializeToString(), arrays)


def test_a_pool_with_a_wide_window(ulna):
    check(ulna, *node_model("AveragePool", [floats(1, 2, 1500)], kernel_shape=[300], strides=[2], pads=[9, 9]))
