"""How a file wires, names and declares things, and what is refused."""

import json

import numpy as np
import pytest
from armnn_cases import Draw, check, ints, moved
from armnn_cases_windows import POOL, convolved, dense, depthwise_layer, pooled
from armnn_files import NEW, OLD, OLDEST, Layer, Tensor, assemble, pack, quantized
from onnx import TensorProto, helper
from tflite_cases import Case, f32
from tflite_files import Op, feed

X = np.arange(-3, 3, dtype=np.float32).reshape(2, 3)


def chain(versions=NEW):
    """y = |a| - b. In the file: Input a, Abs, Input b, Subtraction, Output."""
    a, b, size, y = (Tensor("Float32", data) for data in (X, X * 2, abs(X), abs(X) - X * 2))
    return assemble(Layer("Abs", [a], [size], name="size"), Layer("Subtraction", [size, b], [y]), versions=versions)


def base(network, place):
    found = network["layers"][place]["layer"]["base"]
    return found.get("base", found)


def declared(network, place):
    return base(network, place)["outputSlots"][0]["tensorInfo"]


def inspect(ulna, save, network, *flags):
    return json.loads(ulna("inspect", save("model", pack(network)), "--json", *flags).stdout)


def assert_gives(ulna, network, feeds, wanted, *flags):
    for got, want in zip(ulna.run(pack(network), feeds, *flags), wanted, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("versions", [OLDEST, OLD, NEW])
def test_layers_and_slots_may_come_in_any_order(ulna, versions):
    network, feeds = chain(versions)
    base(network, 3)["inputSlots"].reverse()
    network["layers"].reverse()
    network["inputIds"].reverse()
    assert_gives(ulna, network, feeds[::-1], [abs(X) - X * 2])


def test_a_long_chain_needs_no_deep_stack(ulna):
    tensors = [Tensor("Float32", X, declared=i == 0) for i in range(20_001)]
    layers = [
        Layer("ElementwiseUnary", [x], [y], {"operation": "Neg"}) for x, y in zip(tensors, tensors[1:], strict=False)
    ]
    network, feeds = assemble(*layers)
    network["layers"].reverse()
    assert_gives(ulna, network, feeds, [X], "--backend", "ref", "--no-optimize")


@pytest.mark.parametrize(
    ("given", "names"), [(["", "", ""], ["input_100", "input_98", "output_96"]), (["x", "x", "x"], ["x", "x_5", "x_9"])]
)
def test_names_of_inputs_and_outputs(ulna, save, given, names):
    network, _ = chain()
    for place, name in zip((0, 2, 4), given, strict=True):
        base(network, place)["layerName"] = name
    report = inspect(ulna, save, network)
    assert report["format"] == "armnn"
    assert [port["name"] for port in report["inputs"] + report["outputs"]] == names


def test_an_inner_tensor_goes_by_its_slot_or_its_layers_name(ulna):
    assert_gives(ulna, *chain(), [abs(X), abs(X), X * 2], "--output", "#3:0", "--output", "size", "--output", "#5:0")


@pytest.mark.parametrize("open_shape", [{"dimensionality": 0}, {"dimensionSpecificity": [False, True]}])
def test_open_shapes_are_inferred(ulna, open_shape):
    network, _ = chain()
    for place in range(4):
        declared(network, place).update(open_shape)
    x = np.tile(X, (2, 1))
    assert_gives(ulna, network, [x, x], [abs(x) - x])


def test_a_slot_that_declares_nothing_has_its_natural_type(ulna):
    x = quantized("QAsymmU8", X, 0.5, 10)
    size, is_same = Tensor("QAsymmU8", X, declared=False), Tensor("Boolean", X, declared=False)
    network, feeds = assemble(Layer("Abs", [x], [size]), Layer("Equal", [size, x], [is_same]))
    assert_gives(
        ulna, network, feeds, [(abs(X) * 2 + 10).astype(np.uint8), X >= 0], "--output", "#3:0", "--output", "#5:0"
    )


def test_a_declared_shape_may_differ_by_axes_of_size_1(ulna):
    network, feeds = chain()
    declared(network, 3)["dimensions"] = [1, 2, 1, 3]
    assert_gives(ulna, network, feeds, [(abs(X) - X * 2).reshape(1, 2, 1, 3)])
    declared(network, 3)["dimensions"] = [3, 2]
    assert "node 7 (Subtraction): output 0 has the declared shape [3, 2]" in ulna.refusal(pack(network), feeds)


@pytest.mark.parametrize("constant", [False, True])
def test_an_output_may_read_an_input_or_a_constant(ulna, constant):
    x = Tensor("Float32", X, constant=constant)
    network, _ = assemble(Layer("Constant" if constant else "Input", [], [x], fields={"input": x} if constant else {}))
    assert_gives(ulna, network, [] if constant else [X], [X])


def test_a_constant_whose_table_has_no_name(ulna):
    """20.08 writes QAsymmS8 constants so."""

    def packed(type, table):
        x = Tensor(type, [7, 0])
        network, _ = assemble(Layer("Constant", [], [x], fields={"input": x.stored() | {"data_type": table}}))
        return np.frombuffer(pack(network), np.uint8).copy()

    def unnamed(type):
        content = packed(type, "ByteData")
        (tag,) = np.flatnonzero(content != packed(type, "ShortData"))
        content[tag] = 0
        return content

    content = unnamed("QAsymmS8")
    np.testing.assert_array_equal(ulna.run(content.tobytes(), [])[0], np.int8([7, 0]), strict=True)
    assert "0 bytes of data" in ulna.refusal(unnamed("QAsymmU8").tobytes(), [])
    # The file's verifier has not seen the length.
    too_long = content.tobytes().replace(bytes([2, 0, 0, 0, 7, 0]), bytes([0, 0, 1, 0, 7, 0]))
    assert "0 bytes of data" in ulna.refusal(too_long, [])


def test_an_input_slot_may_override_shape_and_scale(ulna):
    x = quantized("QAsymmS8", X, 0.5)
    network, feeds = assemble(Layer("Dequantize", [x], [Tensor("Float32", X.T)]))
    info = Tensor("QAsymmS8", X.T, 2.0, 1).info()
    base(network, 1)["inputSlots"][0] |= {"isOverridden": True, "overriddenTensorInfo": info}
    assert_gives(ulna, network, feeds, [(X.reshape(3, 2) * 2 - 1) * 2])


def test_quantize_rounds_a_tie_away_from_zero(ulna):
    y = quantized("QAsymmS8", X + 0.5, 1.0)
    assert_gives(ulna, *assemble(Layer("Quantize", [Tensor("Float32", X + 0.5)], [y])), [y.data], "--backend", "ref")


def added(d):
    a, b = d.input(1, 4, 4, 8), d.input(1, 4, 4, 8)
    return d.layer("Addition", [a, b], a.real + b.real)


@pytest.mark.parametrize("type", ["QAsymmU8", "QAsymmS8"])
@pytest.mark.parametrize(
    "make",
    [
        lambda d: convolved(d, "NHWC", "constants", axis=0),
        lambda d: convolved(d, "NCHW", "inside"),
        lambda d: depthwise_layer(d, "NHWC", "constants", 1, 3),
        lambda d: depthwise_layer(d, "NCHW", "inside", 2, None),
        lambda d: dense(d, "constants", False),
        lambda d: pooled(d, "Pooling2d", "NHWC", (1, 6, 6, 8), POOL, "Max"),
        lambda d: pooled(d, "Pooling2d", "NCHW", (1, 6, 6, 8), POOL, "Average", "IgnoreValue"),
        added,
    ],
)
def test_quantized_layers_stay_on_integer_kernels(ulna, save, type, make):
    d = Draw("integers", type)
    layer = make(d)
    network, feeds = assemble(layer, versions=d.versions)
    check(*ulna.run(pack(network), feeds, "--backend", "cpu", "--no-fallback"), *layer.outputs)
    # On floats it would have a conversion on either side. A maximum has one, to its output's scale.
    descriptor = layer.descriptor or {}
    others = 2 * (descriptor.get("dataLayout") == "NCHW") + (descriptor.get("poolType") == "Max")
    assert inspect(ulna, save, network, "--backend", "cpu")["placement"] == {"cpu": 1 + others}


def test_a_quantized_network_changes_its_layout_only_at_its_ends(ulna, save):
    d = Draw("chain", "QAsymmU8")
    conv = convolved(d, "NCHW", "constants")
    (x,) = conv.outputs
    relu = moved("Activation", [x], lambda stored: np.maximum(stored, x.offset), {"activationFunction": "ReLu"})
    total = d.layer("Addition", [x, *relu.outputs], x.real + relu.outputs[0].real)
    whole = {"poolType": "Average", "poolHeight": 3, "poolWidth": 8, "strideX": 1, "strideY": 1, "dataLayout": "NCHW"}
    pool = d.layer("Pooling2d", total.outputs, total.outputs[0].real.mean((2, 3), keepdims=True), whole)
    network, _ = assemble(conv, relu, total, pool)
    assert inspect(ulna, save, network, "--backend", "cpu")["placement"] == {"cpu": 4 + 2}
    # Where nothing else reads the convolution, it takes the activation in.
    network, _ = assemble(conv, relu)
    assert inspect(ulna, save, network, "--backend", "cpu")["placement"] == {"cpu": 1 + 2}


def wrapper(content, x, y):
    holder = Tensor("QAsymmU8", np.frombuffer(content, np.uint8), constant=True)
    layer = Layer("StandIn", [Tensor("Float32", x), holder], [Tensor("Float32", y)], name="ulna.model")
    network, feeds = assemble(layer)
    return pack(network), feeds


def onnx_abs():
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, X.shape) for name in "xy")
    return helper.make_model(
        helper.make_graph([helper.make_node("Abs", ["x"], ["y"])], "", [x], [y])
    ).SerializeToString()


@pytest.mark.parametrize(
    "content", [onnx_abs(), Case("", Op("ABS", [feed(X)], [f32()])).content()], ids=["onnx", "tflite"]
)
def test_a_wrapped_model_runs_at_either_alignment(ulna, content):
    first, feeds = wrapper(content, X, X)
    # Offsets are relative, so all but the first can move along.
    second = (int.from_bytes(first[:4], "little") + 4).to_bytes(4, "little") + b"ARMN" + first[4:]
    for file in (first, second):
        np.testing.assert_array_equal(ulna.run(file, feeds), [abs(X)])


def test_a_wrapper_inside_a_wrapper_is_refused(ulna):
    assert "another .armnn file" in ulna.refusal(*wrapper(wrapper(onnx_abs(), X, X)[0], X, X))


def test_every_layer_that_cannot_run_is_named(ulna):
    x, a, b, c, y = (Tensor("Float32", X) for _ in range(5))
    layers = [Layer("Switch", [x, x], [a, b]), Layer("StandIn", [a], [c], name="mine"), Layer("Merge", [c, b], [y])]
    network, feeds = assemble(*layers)
    message = ulna.refusal(pack(network), feeds)
    for words in (
        "node 3 (Switch)",
        'node 5 "mine" (StandIn)',
        "node 7 (Merge)",
        "Build a network",
        "supply an operator",
    ):
        assert words in message


@pytest.mark.parametrize(
    ("kind", "descriptor", "words"),
    [
        ("Activation", {"activationFunction": 99}, "function is number 99"),
        ("Normalization", {"normMethodType": "LocalContrast"}, "LocalBrightness"),
        ("ScatterNd", {"m_AxisEnabled": True}, "has an axis"),
        ("Addition", None, "input 1 is not connected"),
        ("Convolution2d", None, "lacks its weights"),
        ("Lstm", None, "lacks its input weights"),
        ("Permute", {"dimMappings": [0, 7]}, "axis 7"),
        ("Slice", {"begin": [1, 1], "size": [2, 2]}, "lies outside"),
        ("StridedSlice", {"begin": [0, 0], "end": [1], "stride": [1, 1]}, "needs 2 entries"),
        ("ChannelShuffle", {"axis": 1}, "0 groups"),
        ("SpaceToBatchNd", {"blockShape": [0], "padList": [0, 0]}, "blocks [0]"),
        ("Tile", {"m_Multiples": [2**31, 2**31]}, "limit"),
    ],
)
def test_a_layer_that_makes_no_sense_is_named(ulna, kind, descriptor, words):
    network, feeds = assemble(moved(kind, [Tensor("Float32", X)], abs, descriptor))
    message = ulna.refusal(pack(network), feeds)
    assert f"node 3 ({kind})" in message and words in message


def connection(network):
    return base(network, 1)["inputSlots"][0]["connection"]


@pytest.mark.parametrize(
    ("part", "changes", "words"),
    [
        (connection, {"sourceLayerIndex": 4}, "layer 4, which does not exist"),
        (connection, {"outputSlotIndex": 1}, "output 1 of layer 1"),
        (connection, {"sourceLayerIndex": 3}, "cycle"),
        (connection, {"sourceLayerIndex": 7}, "cycle"),
        (lambda n: base(n, 3)["inputSlots"][1], {"index": 0}, "slot numbered 0"),
        (lambda n: base(n, 1)["outputSlots"][0], {"index": 2**32 - 1}, "slot numbered 4294967295"),
        (lambda n: base(n, 1), {"index": 1}, "index of another layer"),
        (lambda n: base(n, 4), {"inputSlots": []}, "one connected input"),
        (lambda n: n["layers"][1], {"layer": {}}, "layer 1 is empty"),
        (lambda n: n["layers"][2]["layer"]["base"], {"layerBindingId": 100}, "binding id 100"),
        (lambda n: declared(n, 0), {"dimensions": [2**31] * 3}, "limit"),
        (lambda n: declared(n, 0), {"dataType": "QAsymmU8", "quantizationOffset": 300}, "zero point 300"),
        (lambda n: declared(n, 1), {"dataType": 77}, "type number 77"),
        (lambda n: n, {"inputIds": [100, 100]}, "Input 100 twice"),
        (lambda n: n, {"inputIds": [100]}, "not among"),
        (lambda n: n, {"outputIds": [5]}, "no such layer"),
        (lambda n: n, {"featureVersions": {"weightsLayoutScheme": 2}}, "newer than Ulna"),
        (lambda n: n, {"layers": [], "inputIds": [], "outputIds": []}, "no Output layer"),
    ],
)
def test_damaged_wiring_is_named(ulna, part, changes, words):
    network, feeds = chain()
    part(network).update(changes)
    message = ulna.refusal(pack(network), feeds)
    assert words in message and message.count("\n") == 1, message


def test_a_constant_with_too_few_bytes_is_refused(ulna):
    short = ints([1, 2], constant=True, fields={"dimensions": [3]})
    network, feeds = assemble(Layer("Addition", [ints([1, 2, 3]), short], [ints([0, 0, 0])]))
    assert "8 bytes of data" in ulna.refusal(pack(network), feeds)


def test_a_file_needs_no_identifier(ulna):
    network, feeds = chain()
    content = pack(network).replace(b"ARMN", bytes(4))
    np.testing.assert_array_equal(ulna.run(content, feeds), [abs(X) - X * 2])
    assert "cut short or damaged" in ulna.refusal(content[:100], feeds)
    assert "not a TFLite, ONNX or Arm NN model" in ulna.refusal(pack(network).replace(b"ARMN", b"ET12"), feeds)


def test_a_cut_file_is_refused(ulna):
    network, feeds = chain()
    content = pack(network)
    for size in range(8, len(content) - 8, 23):
        assert "cut short or damaged" in ulna.refusal(content[:size], feeds)
