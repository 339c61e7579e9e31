"""Small ONNX and WAV files for the command's tests."""

import struct

import numpy as np
from onnx import helper, numpy_helper


def value(name, shape, dtype="float32"):
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def model(nodes, inputs, outputs, constants=None, metadata=None):
    initializers = [numpy_helper.from_array(np.asarray(array), name) for name, array in (constants or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, initializers)
    result = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("test", 1)])
    helper.set_model_props(result, metadata or {})
    return result.SerializeToString()


def echo(shape, dtype="float32", names=("x",)):
    """Returns its inputs, to show what the command made of a file."""
    nodes = [helper.make_node("Identity", [name], [f"out{i}"]) for i, name in enumerate(names)]
    outputs = [value(f"out{i}", shape, dtype) for i in range(len(names))]
    return model(nodes, [value(name, shape, dtype) for name in names], outputs)


def dense(name="dense"):
    """y = relu(x w) for x of [batch, 4], by way of the tensor "product"."""
    nodes = [helper.make_node("MatMul", ["x", "w"], ["product"], name), helper.make_node("Relu", ["product"], ["y"])]
    return model(nodes, [value("x", ["batch", 4])], [value("y", ["batch", 3])], {"w": WEIGHTS}, {"author": "nobody"})


def unknown_operator():
    node = helper.make_node("Frobnicate", ["x"], ["y"], "odd one", domain="test")
    return model([node], [value("x", [2])], [value("y", [2])])


def float64_product():
    """Only `ref` multiplies matrices of float64."""
    node = helper.make_node("MatMul", ["x", "x"], ["y"], "square")
    return model([node], [value("x", [2, 2], "float64")], [value("y", [2, 2], "float64")])


def wav(samples, rate=16000, encoding="i16"):
    """`samples` run from -1 to 1, with a column for each channel."""
    width, channels = int(encoding[1:]) // 8, samples.shape[1] if samples.ndim == 2 else 1
    if encoding[0] == "f":
        data = samples.astype(f"<f{width}").tobytes()
    else:
        steps = np.round((samples.ravel() + (encoding == "u8")) * 2.0 ** (8 * width - 1)).astype("<i8")
        data = steps.view(np.uint8).reshape(-1, 8)[:, :width].tobytes()
    block = channels * width
    form = struct.pack("<IHHIIHH", 16, 3 if encoding[0] == "f" else 1, channels, rate, rate * block, block, 8 * width)
    body = b"WAVEfmt " + form + b"data" + struct.pack("<I", len(data)) + data
    return b"RIFF" + struct.pack("<I", len(body)) + body


def hostile_names():
    """Its node and its input are named HOSTILE, where the last two characters stand for bytes that are not UTF-8."""
    name = HOSTILE[:-2] + "@@"
    node = helper.make_node("Softmax", [name], ["y"], name)
    return model([node], [value(name, [2])], [value("y", [2])]).replace(b"@@", b"\xff\xc3")


HOSTILE = '\x1b[2J</script><img src=x onerror=alert(1)><!--"\\\n\ufffd\ufffd'
WEIGHTS = np.arange(12, dtype=np.float32).reshape(4, 3) - 6
