"""How tensors are stored, and files that are damaged."""

import json
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx_cases import check, const, floats, node_model, peer_outputs, text_model


def widened(tensor):
    return node_model("Cast", [tensor], opset=25, to=TensorProto.DOUBLE)[0]


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "dtype",
    [
        bool,
        np.int8,
        np.uint16,
        np.int32,
        np.uint32,
        np.int64,
        np.uint64,
        np.float16,
        np.float32,
        np.float64,
        ml_dtypes.bfloat16,
    ],
)
def test_typed_fields_and_raw_data(ulna, dtype, raw):
    values = np.array([0, 1, -3, 100]).astype(dtype)
    kind = helper.np_dtype_to_tensor_dtype(values.dtype)
    tensor = helper.make_tensor("", kind, [4], values.tobytes() if raw else values, raw)
    check(ulna, widened(tensor), [], 0, [values.astype(np.float64)])


@pytest.mark.parametrize(
    "name",
    [
        "INT2",
        "UINT2",
        "INT4",
        "UINT4",
        "FLOAT4E2M1",
        "FLOAT8E4M3FN",
        "FLOAT8E4M3FNUZ",
        "FLOAT8E5M2",
        "FLOAT8E5M2FNUZ",
        "FLOAT8E8M0",
    ],
)
def test_every_code_of_a_narrow_type(ulna, name):
    count = 256 if "8" in name else 511 if "4" in name else 1023
    tensor = TensorProto(data_type=getattr(TensorProto, name), dims=[count], raw_data=bytes(range(256)))
    wanted = numpy_helper.to_array(tensor).astype(np.float64)
    (got,) = ulna.run(widened(tensor).SerializeToString(), [], "--backend", "ref")
    np.testing.assert_array_equal(got, wanted)


def test_activations_saturate_at_4_bits(ulna):
    model = text_model(
        "g (float[N] x) => (float[N] y) <float s = {0.1}>"
        "{ q = QuantizeLinear (x, s, z) y = DequantizeLinear (q, s, z) }"
    )
    model.graph.initializer.append(helper.make_tensor("z", TensorProto.INT4, [], [2]))
    check(ulna, model, [floats(50)])


def test_a_zero_point_keeps_its_4_bits_when_it_is_moved(ulna):
    model = text_model(
        "g (float[N] x) => (float[N] y) <float s = {1}>"
        "{ moved = Squeeze (z) q = QuantizeLinear (x, s, moved) y = DequantizeLinear (q, s, moved) }"
    )
    model.graph.initializer.append(helper.make_tensor("z", TensorProto.INT4, [1], [2]))
    check(ulna, model, [np.float32([-50, 1, 50])], wanted=[np.float32([-10, 1, 5])])


def sparse_model(indices):
    model = text_model("g (float[2, 3] x) => (float[2, 3] y) { y = Add (x, w) }")
    values = numpy_helper.from_array(np.float32([5, 7]), "w")
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, const(indices), [2, 3]))
    return model


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_initializers(ulna, indices):
    check(ulna, sparse_model(indices), [np.ones((2, 3), np.float32)], wanted=[np.float32([[1, 6, 1], [1, 1, 8]])])


@pytest.mark.parametrize("indices", [[1, 6], [-1, 2], [[0, 3], [1, 2]], [1]])
def test_sparse_indices_are_checked(ulna, indices):
    assert "sparse ind" in ulna.refusal(sparse_model(indices).SerializeToString(), [floats(2, 3)])


def test_a_sparse_tensor_of_no_values_needs_no_indices(ulna):
    model = sparse_model([1, 5])
    model.graph.sparse_initializer[0].values.CopyFrom(numpy_helper.from_array(np.float32([]), "w"))
    model.graph.sparse_initializer[0].ClearField("indices")
    x = floats(2, 3)
    check(ulna, model, [x], wanted=[x])


@pytest.mark.parametrize("kind, data", [("INT32", "float_data"), ("FLOAT", "int32_data"), ("INT64", "double_data")])
def test_numbers_in_the_field_of_another_type_do_not_count(ulna, kind, data):
    tensor = TensorProto(data_type=getattr(TensorProto, kind), dims=[2], **{data: [1, 2]})
    assert "it has 0 bytes" in ulna.refusal(widened(tensor).SerializeToString())


def test_only_the_field_of_an_attributes_kind_counts(ulna):
    model, arrays = node_model("ReduceSum", [floats(2, 3)], opset=11, axes=[1])
    wanted = peer_outputs(model, arrays)
    model.graph.node[0].attribute[0].i = 0
    check(ulna, model, arrays, wanted=wanted)


def test_the_highest_version_of_a_domain_counts(ulna):
    model, arrays = node_model("Softmax", [floats(2, 3, 4)], opset=11)
    model.opset_import.add(domain="ai.onnx", version=13)
    check(ulna, model, arrays, wanted=peer_outputs(node_model("Softmax", arrays, opset=13)[0], arrays))


@pytest.mark.parametrize("dims", [[5], [-4], [2**40, 2**40], [1] * 40])
def test_a_tensor_must_fill_its_shape(ulna, dims):
    tensor = TensorProto(data_type=TensorProto.FLOAT, dims=dims, raw_data=bytes(16))
    assert 'the tensor "x0" cannot be read' in ulna.refusal(widened(tensor).SerializeToString())


def test_metadata_is_kept(ulna, save):
    model = widened(const([1.0]))
    model.producer_name, model.producer_version = "exporter", "1.2"
    helper.set_model_props(model, {"stride": "32"})
    report = json.loads(ulna("inspect", save("m.onnx", model.SerializeToString()), "--json").stdout)
    assert report["metadata_bytes"] == {"producer": len("exporter 1.2"), "stride": 2}


def field(number, payload):
    """A length-delimited field, built by hand since protobuf refuses deep nesting too."""
    size, length = len(payload), bytearray()
    while size >= 128:
        length.append(size % 128 + 128)
        size //= 128
    return bytes([number * 8 + 2, *length, size]) + payload


KIND_TENSOR, KIND_GRAPH = (onnx.AttributeProto(type=kind).SerializeToString() for kind in ("TENSOR", "GRAPH"))


def test_a_message_in_parts_is_merged(ulna):
    """The graph stands twice, and so does its constant: with a packed run of floats, then with a lone one."""
    first = TensorProto(data_type=TensorProto.FLOAT, dims=[3], float_data=[1, 2]).SerializeToString()
    value = field(1, b"value") + KIND_TENSOR + field(5, first) + field(5, b"\x25" + np.float32(3).tobytes())
    node = helper.make_node("Constant", [], ["w"]).SerializeToString() + field(5, value)
    content = text_model("g () => (float[3] y) { y = Neg (w) }").SerializeToString() + field(7, field(1, node))
    assert onnx.load_from_string(content).graph.node[1].attribute[0].t.float_data == [1, 2, 3]
    np.testing.assert_array_equal(ulna.run(content)[0], [-1, -2, -3])


@pytest.mark.parametrize(
    "tail, words",
    [
        (b"\x32\x81\x80\x80\x80\x10x", "runs past the end"),  # A length of 2^32 + 1.
        (b"\x32\x80\x80\x80\x80\x08x", "runs past the end"),  # A length of 2^31.
        (b"\x38\x01", "wrong encoding"),  # The graph as a number.
        (b"\x08" + b"\x80" * 11, "cannot be decoded"),
    ],
)
def test_the_encoding_is_checked(ulna, tail, words):
    assert words in ulna.refusal(widened(const([1.0])).SerializeToString() + tail)


def test_deep_nesting_is_refused(ulna):
    graph = b""
    for _ in range(2000):
        graph = field(1, field(5, KIND_GRAPH + field(6, graph)))
    assert "nested more than 64 deep" in ulna.refusal(b"\x08\x0a" + field(7, graph))


VARIED = """g (float[1, 2, 4, 4] x) => (float[] y, int64[] places)
    <float[2, 2, 1, 2] w = {1, 2, 3, 4, 5, 6, 7, 8}, int64[3] shape = {1, 2, -1}, int64[1] k = {2}, int64 trips = {2}> {
    c = Conv <pads = [0, 1, 0, 0], strides = [1, 2]> (x, w)
    p = MaxPool <kernel_shape = [2, 2]> (c)
    r = Reshape (p, shape)
    e = Einsum <equation = "bij,bkj->bik"> (r, r)
    t, places = TopK <axis = -1> (e, k)
    y = Loop (trips, , t) <body = b (int64 i, bool go, float[] v) => (bool on, float[] u) {
        on = Identity (go)
        row = Gather <axis = 1> (e, i)
        u = Add (v, row)
    }>
}"""
SOUND = text_model(VARIED).SerializeToString()
IMAGE = floats(1, 2, 4, 4)


def test_a_cut_file_gives_one_message(ulna):
    assert len(ulna.run(SOUND, [IMAGE])) == 2
    for size in range(2, len(SOUND) - 12, 7):
        message = ulna.refusal(SOUND[:size], [IMAGE])
        assert "cut or damaged" in message and message.count("\n") == 1


def test_a_damaged_file_never_crashes(ulna, save):
    image = save("x.npy", IMAGE)

    def status(seed):
        random, damaged = np.random.default_rng(seed), bytearray(SOUND)
        for place in random.integers(2, len(SOUND), random.integers(1, 3)):
            damaged[place] = random.choice([0, 1, 2, 3, 127, 255, random.integers(256)])
        done = ulna("run", save(f"{seed}.onnx", damaged), "-i", image, status=None, timeout=60, errors="replace")
        assert done.returncode == 0 or (done.returncode == 1 and done.stderr), f"seed {seed}: {done.stderr}"
        return done.returncode

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(status, range(600))) == {0, 1}
