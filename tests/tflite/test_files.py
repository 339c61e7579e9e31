"""How a file stores things: weights, signatures and open sizes."""

import json

import numpy as np
import pytest
from tflite_cases import Case, Draw, f32, i32, ints, moved
from tflite_files import SAME, Graph, Op, Tensor, assemble, const, feed, options, pack, run_litert, schema, table

BACKENDS = ("ref", "cpu")


def dense(x, weights):
    return Op("FULLY_CONNECTED", [x, weights], [f32()], options("FullyConnected"))


def check(ulna, content, inputs, wanted, *flags):
    for backend in BACKENDS:
        for got, want in zip(ulna.run(content, inputs, "--backend", backend, *flags), wanted, strict=True):
            np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-5, strict=True)


def packed(values, bits, name, *quantization, **fields):
    """A constant of a type that is narrower than a byte."""
    per_byte = 8 // bits
    fields_of_bytes = np.pad(values.ravel() & (2**bits - 1), (0, -values.size % per_byte)).reshape(-1, per_byte)
    data = (fields_of_bytes.astype(np.uint8) << np.arange(0, 8, bits)).sum(1).astype(np.uint8)
    return Tensor(name, values.shape, *quantization, data=data, fields=fields)


@pytest.mark.parametrize(("name", "bits", "low"), [("int4", 4, -8), ("uint4", 4, 0), ("int2", 2, -2)])
def test_narrow_weights_are_widened(ulna, name, bits, low):
    d = Draw(name)
    x, stored = d.input("float32", 2, 7), d.values("int8", (5, 7), low, low + 2**bits - 1)
    scales = d.values("float32", 5, 0.1, 0.3)
    content = Case("", dense(x, packed(stored, bits, name, scales, 1))).content()
    check(ulna, content, [x.feed], [x.feed @ ((stored - 1) * scales[:, None]).T])


def test_signatures_share_their_widened_weights(ulna):
    """A language model has one for each length of prompt. A copy for each would count as a file that expands."""
    d = Draw("shared")
    x, stored = d.input("float32", 1, 1024), d.values("int8", (1024, 1024), -8, 7)
    model = assemble(Graph([dense(x, packed(stored, 4, "int4", 2**-10))]))
    model.subgraphs *= 40
    ports = {"inputs": [table("TensorMap", name="x")], "outputs": [table("TensorMap", name="y", tensorIndex=2)]}
    model.signatureDefs = [table("SignatureDef", signatureKey=f"s{i}", subgraphIndex=i, **ports) for i in range(40)]
    check(ulna, pack(model), [x.feed], [x.feed @ stored.T / 1024], "--entry", "s39")


def test_a_convolution_with_4_bit_weights_matches_litert(ulna):
    d = Draw("int4")
    x, scales = d.input("int8", 1, 6, 6, 3), d.values("float32", 5, 0.02, 0.05)
    inputs = [
        x,
        packed(d.values("int8", (5, 3, 3, 3), -7, 7), 4, "int4", scales),
        const(np.arange(5, dtype=np.int32), scales * x.scale),
    ]
    case = Case("", Op("CONV_2D", inputs, [d.output("int8")], options("Conv2D", strideH=1, strideW=1)))
    np.testing.assert_array_equal(ulna.run(case.content(), [x.feed], "--backend", "ref"), case.expected())


@pytest.mark.parametrize("place_of_zero_points", [-1, 0, 1])
def test_weights_in_blocks(ulna, place_of_zero_points):
    """A file that leaves the field out seems to name tensor 0."""
    d, has_zero_points = Draw("blocks"), place_of_zero_points == 1
    x, stored = d.input("float32", 2, 64), d.values("int8", (5, 64), -8, 7)
    scales, zero_points = d.const("float16", 5, 2, low=0.01, high=0.1), const(d.values("int32", (5, 2), -2, 2))
    blocks = table("BlockwiseQuantization", scales=0, zeroPoints=place_of_zero_points, blockSize=32)
    kind = schema.QuantizationDetails.BlockwiseQuantization
    weights = packed(stored, 4, "int4", quantization=table("QuantizationParameters", detailsType=kind, details=blocks))
    steps = stored - has_zero_points * zero_points.data.repeat(32, 1)
    real = (steps * scales.data.repeat(32, 1).astype(float)).astype(np.float32)
    ops = [
        dense(x, weights),
        Op("EMBEDDING_LOOKUP", [ints([4, 1]), weights], [f32()]),
        Op("DEQUANTIZE", [weights], [f32()]),
    ]
    graph = Graph(ops, outputs=[op.outputs[0] for op in ops], spare=[scales, zero_points])
    check(ulna, pack(assemble(graph)), graph.feeds, [x.feed @ real.T, real[[4, 1]], real])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_16_bit_float_weights(ulna, dtype):
    d = Draw(dtype)
    x, real = d.input("float32", 2, 7), (d.values("int8", (5, 7)) / 64).astype(np.float32)
    data = real.astype(np.float16) if dtype == "float16" else (real.view(np.uint32) >> 16).astype(np.uint16)
    widen = Op("DEQUANTIZE", [Tensor(dtype, real.shape, data=data)], [f32()])
    check(ulna, Case("", Graph([widen, dense(x, *widen.outputs)])).content(), [x.feed], [x.feed @ real.T])


def sparse(matrix, block, index_kind, **quantization):
    """Compressed rows of blocks."""
    rows, columns = (size // side for size, side in zip(matrix.shape, block, strict=True))
    blocks = matrix.reshape(rows, block[0], columns, block[1]).transpose(0, 2, 1, 3)
    kept = blocks.any((2, 3))
    kind = getattr(schema.SparseIndexVector, index_kind)
    compressed = table(
        "DimensionMetadata",
        format=schema.DimensionType.SPARSE_CSR,
        arraySegmentsType=kind,
        arraySegments=table(index_kind, values=[0, *kept.sum(1).cumsum().tolist()]),
        arrayIndicesType=kind,
        arrayIndices=table(index_kind, values=kept.nonzero()[1].tolist()),
    )
    blocked = [axis for axis in (0, 1) if block[axis] > 1]
    levels = [table("DimensionMetadata", denseSize=size) for size in (rows, *(block[axis] for axis in blocked))]
    levels.insert(1, compressed)
    sparsity = table(
        "SparsityParameters", traversalOrder=list(range(len(levels))), blockMap=blocked, dimMetadata=levels
    )
    return Tensor(matrix.dtype.name, matrix.shape, data=blocks[kept], fields={"sparsity": sparsity}, **quantization)


@pytest.mark.parametrize(
    ("block", "index_kind"), [((1, 1), "Int32Vector"), ((1, 4), "Uint8Vector"), ((2, 4), "Uint16Vector")]
)
def test_sparse_weights(ulna, block, index_kind):
    d = Draw("sparse")
    x = d.input("float32", 2, 16)
    matrix = d.values("float32", (6, 16)) * d.values("bool", (6 // block[0], 16 // block[1])).repeat(
        block[0], 0
    ).repeat(block[1], 1)
    case = Case("", moved("DENSIFY", sparse(matrix, block, index_kind)))
    np.testing.assert_array_equal(case.expected()[0], matrix)
    check(ulna, case.content(), [], [matrix])
    check(ulna, Case("", dense(x, sparse(matrix, block, index_kind))).content(), [x.feed], [x.feed @ matrix.T])
    stored, scales = (matrix * 50).astype(np.int8), d.values("float32", 6, 0.01, 0.02)
    densify = Op("DENSIFY", [sparse(stored, block, index_kind, scale=scales)], [Tensor("int8", (6, 16), scales)])
    content = Case("", Graph([densify, dense(x, *densify.outputs)])).content()
    check(ulna, content, [x.feed], [x.feed @ (stored * scales[:, None]).T])


def test_sparse_weights_by_column(ulna):
    matrix = np.float32([[0, 1, 0], [2, 3, 0]])
    weights = sparse(matrix.T, (1, 1), "Int32Vector")
    weights.shape, weights.fields["sparsity"].traversalOrder = matrix.shape, [1, 0]
    case = Case("", moved("DENSIFY", weights))
    check(ulna, case.content(), [], case.expected())
    weights.fields["sparsity"].dimMetadata[1].format = 2
    assert "sparse format is number 2" in ulna.refusal(case.content())


def test_rows_of_a_table_with_a_scale_for_each_column(ulna):
    d = Draw("table")
    stored, scales, ids = d.values("int8", (9, 4)), d.values("float32", 4, 0.01, 0.1), ints([[8, 0, 3]])
    rows = Tensor("int8", (1, 3, 4), scales, axis=2)
    graph = Graph([Op("GATHER", [const(stored, scales, axis=1), ids], [rows]), Op("DEQUANTIZE", [rows], [f32()])])
    check(ulna, Case("", graph).content(), [ids.feed], [stored[ids.feed] * scales])


@pytest.mark.parametrize("offset", [4096, 4099])
def test_weights_past_the_flatbuffer_at_any_alignment(ulna, offset):
    d = Draw("past")
    x, weights = d.input("float32", 2, 7), d.const("float32", 5, 7)
    model = assemble(Graph([dense(x, weights)]))
    model.buffers[1] = table("Buffer", offset=offset, size=weights.data.nbytes)
    content = pack(model).ljust(offset, b"\0") + weights.data.tobytes()
    check(ulna, content, [x.feed], [x.feed @ weights.data.T])
    assert "cut short" in ulna.refusal(content[:-1], [x.feed])


def test_weights_past_4_gib(ulna, tmp_path):
    """A FlatBuffer itself ends at 2 GiB. The file is a hole in between."""
    x, weights, offset = ints([[1, 2]], "float32"), const(np.float32([[3, 4]])), 2**32 + 16
    model = assemble(Graph([dense(x, weights)]))
    model.buffers[1] = table("Buffer", offset=offset, size=weights.data.nbytes)
    with open(tmp_path / "large", "wb") as file:
        file.write(pack(model))
        file.seek(offset)
        file.write(weights.data.tobytes())
    check(ulna, tmp_path / "large", [x.feed], [np.float32([[11]])])
    (tmp_path / "large").unlink()


def test_signatures_are_entries_with_their_own_names_and_order(ulna):
    a, b = ints([7, 8]), ints([1, 3])
    ops = [moved("SUB", a, b, options=options("Sub")), moved("NEG", a)]
    model = assemble(Graph(ops, outputs=[op.outputs[0] for op in ops]), Graph([moved("ABS", a)]))

    def signature(key, subgraph, inputs, outputs):
        maps = [
            [table("TensorMap", name=name, tensorIndex=i) for name, i in names.items()] for names in (inputs, outputs)
        ]
        return table("SignatureDef", signatureKey=key, subgraphIndex=subgraph, inputs=maps[0], outputs=maps[1])

    model.signatureDefs = [
        signature("main", 1, {"x": 0}, {"y": 1}),
        signature("swapped", 0, {"b": 1, "a": 0}, {"minus": 3, "less": 2}),
    ]
    content = pack(model)
    check(ulna, content, [a.feed, b.feed], [a.feed - b.feed, -a.feed])
    check(ulna, content, [b.feed, a.feed], [-a.feed, a.feed - b.feed], "--entry", "swapped")
    check(ulna, content, [-a.feed], [a.feed], "--entry", "main")


def test_any_tensor_can_be_asked_for_after_its_activation(ulna):
    x = ints([-3, 1, 9], "float32")
    add = moved("ADD", x, x, options=options("Add", fusedActivationFunction=3))
    content = Case("", Graph([add, moved("NEG", *add.outputs)])).content()
    check(ulna, content, [x.feed], [np.array([0, 2, 6], np.float32)], "--output", "t1")


def test_the_batch_and_the_signatures_open_sizes_may_change(ulna):
    d = Draw("open")
    x = feed(d.values("float32", (1, 4, 4, 2)), shapeSignature=[1, -1, 4, 2])
    attributes = options("Conv2D", strideH=2, strideW=2, padding=SAME)
    conv = Op("CONV_2D", [x, d.const("float32", 3, 3, 3, 2), d.const("float32", 3)], [f32((1, 2, 2, 3))], attributes)
    blocks = moved("SPACE_TO_BATCH_ND", *conv.outputs, [2, 1], [[0, 0], [0, 0]])
    content = Case("", Graph([conv, blocks, dense(*blocks.outputs, d.const("float32", 2, 6))])).content()
    taller, wider = d.values("float32", (3, 11, 4, 2)), d.values("float32", (1, 4, 8, 2))
    check(ulna, content, [taller], run_litert(content, [taller]))
    assert "--shape" in ulna.refusal(content, [wider])
    check(ulna, content, [wider], run_litert(content, [wider]), "--shape", "t0=1x4x8x2")


def test_a_vector_may_change_its_length(ulna):
    longer = np.float32([1, 2, 3, 4, 5])
    check(ulna, Case("", moved("NEG", feed(longer[:3]))).content(), [longer], [-longer])


def test_stray_scales_on_floats_and_indices_mean_nothing(ulna):
    x, index = feed(np.array([1.5, -2, 7], np.float32), 0.5, 3), feed(np.array([1], np.int32), 0.25, 9)
    later = Op("ADD", [index, 1], [Tensor("int32", (), 2.0)], options("Add"))
    content = Case("", Graph([later, moved("GATHER", x, *later.outputs)])).content()
    check(ulna, content, [index.feed, x.feed], [x.feed[2:]])


def test_the_declared_shapes_of_activations_mean_nothing(ulna):
    x, stored = ints([[1, -2, 3]], "float32"), Tensor("int8", (-1, 7, 7), 0.5)
    content = Case("", Graph([Op("QUANTIZE", [x], [stored]), Op("DEQUANTIZE", [stored], [f32((9,))])])).content()
    check(ulna, content, [x.feed], [x.feed])


def test_old_files_have_only_the_short_operator_code(ulna):
    x = ints([-3, 4])
    model = assemble(Graph([Op("NEG", [x], [i32()])]))
    model.operatorCodes[0].builtinCode = 0
    check(ulna, pack(model), [x.feed], [-x.feed])


def test_compare_judges_complex_numbers_by_what_is_made_of_them(ulna, save):
    x, spectrum, flat = feed(np.zeros((2, 5, 60), np.float32)), Tensor("complex64"), Tensor("complex64")
    ops = [
        Op("RFFT2D", [x, [4, 64]], [spectrum]),
        Op("RESHAPE", [spectrum, [2, -1]], [flat]),
        Op("COMPLEX_ABS", [flat], [f32()]),
    ]
    found = json.loads(ulna("compare", save("m", Case("", Graph(ops)).content()), "--json").stdout)
    assert [node["op"] for node in found["nodes"]] == ["COMPLEX_ABS"] and found["first_divergent"] is None
