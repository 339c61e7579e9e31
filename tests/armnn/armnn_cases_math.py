"""Layers that work element by element, normalise or reduce."""

import math

import numpy as np
from armnn_cases import ALL, COMMON, FLOATS, LAYOUTS, case, channels_last, image, ints, laid_out
from armnn_files import Layer, Tensor, quantized

A, B = 1.5, -0.5
ACTIVATIONS = {
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "TanH": lambda x: A * np.tanh(B * x),
    "Linear": lambda x: A * x + B,
    "ReLu": lambda x: np.maximum(x, 0),
    "BoundedReLu": lambda x: np.clip(x, B, A),
    "SoftReLu": lambda x: np.log1p(np.exp(x)),
    "LeakyReLu": lambda x: np.where(x > 0, x, A * x),
    "Abs": np.abs,
    "Sqrt": np.sqrt,
    "Square": np.square,
    "Elu": lambda x: np.where(x >= 0, x, A * np.expm1(x)),
    "HardSwish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "Gelu": lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
}
UNARY = {
    "Abs": np.abs,
    "Rsqrt": lambda x: x**-0.5,
    "Sqrt": np.sqrt,
    "Exp": np.exp,
    "Neg": np.negative,
    "Log": np.log,
    "Sin": np.sin,
    "Ceil": np.ceil,
    "Floor": np.floor,
}
BINARY = {
    "Add": np.add,
    "Div": np.divide,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "Mul": np.multiply,
    "Sub": np.subtract,
    "SqDiff": lambda a, b: (a - b) ** 2,
    "Power": np.power,
    "FloorDiv": np.floor_divide,
}
OLDER_BINARY = {"Addition": "Add", "Division": "Div", "Multiplication": "Mul", "Subtraction": "Sub"}
COMPARISONS = {
    "Equal": np.equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "NotEqual": np.not_equal,
}


def operand(d, function):
    return d.input(2, 3, 5, low=0.2 if function in ("Sqrt", "Rsqrt", "Log", "Power") else -4)


@case(function=list(ACTIVATIONS))
def activation(d, function):
    x = operand(d, function)
    return d.layer("Activation", [x], ACTIVATIONS[function](x.real), {"activationFunction": function, "a": A, "b": B})


@case(operation=list(UNARY))
def unary(d, operation):
    x = operand(d, operation)
    return d.layer("ElementwiseUnary", [x], UNARY[operation](x.real), {"operation": operation})


@case(FLOATS, kind=["Abs", "Rsqrt", "Floor"])
def plain_unary(d, kind):
    x = operand(d, kind)
    return d.layer(kind, [x], UNARY[kind](x.real))


@case((*COMMON, "Signed32"), operation=list(BINARY))
def binary(d, operation):
    a, b = operand(d, operation), d.input(1, 3, 1, low=0.2, high=0.5 if d.type == "Signed32" else 2)
    return d.layer("ElementwiseBinary", [a, b], BINARY[operation](a.real, b.real), {"operation": operation})


@case(ALL, kind=[*OLDER_BINARY, "Maximum", "Minimum"])
def plain_binary(d, kind):
    a, b = d.input(2, 3, 5), d.input(1, 1, 5, low=0.5)
    return d.layer(kind, [a, b], BINARY[OLDER_BINARY.get(kind, kind)](a.real, b.real))


@case()
def prelu(d):
    x, slope = d.input(1, 2, 3, 4), d.const(1, 1, 1, 4)
    return d.layer("Prelu", [x, slope], np.where(x.real < 0, x.real * slope.real, x.real))


def compared(d, kind, operation, descriptor):
    scales = (0.5, 0.25) if d.is_quantized else (None, None)
    a, b = (Tensor(d.type, d.random.integers(0, 3, (4, 6)), scale) for scale in scales)
    return Layer(kind, [a, b], [Tensor("Boolean", COMPARISONS[operation](a.real, b.real))], descriptor)


@case(operation=list(COMPARISONS))
def comparison(d, operation):
    return compared(d, "Comparison", operation, {"operation": operation})


@case(["Signed32"], kind=["Equal", "Greater"])
def plain_comparison(d, kind):
    return compared(d, kind, kind, None)


@case(["Boolean"], operation=["LogicalAnd", "LogicalOr", "LogicalNot"])
def logical(d, operation):
    a, b = Tensor(d.type, [0, 0, 1, 1]), Tensor(d.type, [0, 1, 0, 1])
    if operation == "LogicalNot":
        return d.layer("ElementwiseUnary", [a], ~a.data, {"operation": operation})
    result = a.data & b.data if operation == "LogicalAnd" else a.data | b.data
    return d.layer("LogicalBinary", [a, b], result, {"operation": operation})


@case(["Float32", "QAsymmS8", "Signed64"], to=["Float16", "Signed32", "QAsymmU8"])
def cast(d, to):
    """Scales play no part."""
    x = d.input(3, 4, low=-90, high=300)
    y = quantized(to, x.data.astype(float), 1.0) if to == "QAsymmU8" else Tensor(to, x.data)
    y.fields = {"quantizationScale": 0.5, "quantizationOffset": 3}
    return Layer("Cast", [x], [y])


@case(ALL, to=["QAsymmS8", "QSymmS16"])
def quantize(d, to):
    x = d.input(4, 5)
    return Layer("Quantize", [x], [d.holding(x.real, to)])


@case(["Float32"])
def quantize_per_axis(d):
    x = d.input(4, 3)
    return Layer("Quantize", [x], [quantized("QSymmS8", x.real, [0.1, 0.03, 0.5], axis=1)])


@case(FLOATS, source=["QuantisedAsymm8", "QSymmS16", "per_axis", "constant_per_axis"])
def dequantize(d, source):
    if source.endswith("per_axis"):
        x = quantized("QSymmS8", d.input(2, 3, 2).real, [0.1, 0.03, 0.5], axis=1, constant=source != "per_axis")
    else:
        x = d.input(4, 5, type=source)
    return d.layer("Dequantize", [x], x.real)


@case(ALL, layout=LAYOUTS)
def batch_normalization(d, layout):
    x, variance = image(d, layout, 2, 3, 4, 5), d.const(5, low=0.1)
    mean, beta, gamma = d.const(5), d.const(5), d.const(5)
    y = (channels_last(x.real, layout) - mean.real) / np.sqrt(variance.real + 0.1) * gamma.real + beta.real
    tensors = {"mean": mean, "variance": variance, "beta": beta, "gamma": gamma}
    return d.layer("BatchNormalization", [x], laid_out(y, layout), {"eps": 0.1, "dataLayout": layout}, **tensors)


@case(FLOATS, layout=LAYOUTS)
def instance_normalization(d, layout):
    x = image(d, layout, 2, 3, 4, 5)
    last = channels_last(x.real, layout)
    y = (last - last.mean((1, 2), keepdims=True)) / np.sqrt(last.var((1, 2), keepdims=True) + 0.1) * A + B
    descriptor = {"gamma": A, "beta": B, "eps": 0.1, "dataLayout": layout}
    return d.layer("InstanceNormalization", [x], laid_out(y, layout), descriptor)


@case(layout=LAYOUTS, rank=[2, 3, 4])
def l2_normalization(d, layout, rank):
    x = d.input(*(2, 3, 4, 5)[-rank:])
    full = x.real.reshape((1,) * (4 - rank) + x.data.shape)
    y = full / np.sqrt(np.maximum((full**2).sum(layout.index("C"), keepdims=True), 3))
    return d.layer("L2Normalization", [x], y.reshape(x.data.shape), {"dataLayout": layout, "eps": 3})


@case(FLOATS, layout=LAYOUTS, channels=["Across", "Within"])
def normalization(d, layout, channels):
    x = image(d, layout, 2, 4, 5, 6)
    last = channels_last(x.real, layout)
    axes = (3,) if channels == "Across" else (1, 2)
    squares = np.pad(last**2, [(1, 1) if axis in axes else (0, 0) for axis in range(4)])
    sums = np.lib.stride_tricks.sliding_window_view(squares, (3,) * len(axes), axes).reshape(*last.shape, -1).sum(-1)
    descriptor = {"normChannelType": channels, "normSize": 3, "alpha": 0.3, "beta": 0.75, "k": 2, "dataLayout": layout}
    return d.layer("Normalization", [x], laid_out(last * (2 + 0.3 * sums) ** -0.75, layout), descriptor)


@case(ALL, kind=["Softmax", "LogSoftmax"], axis=[-1, 1])
def softmax(d, kind, axis):
    x = d.input(2, 3, 5)
    y = np.exp(A * x.real) / np.exp(A * x.real).sum(axis, keepdims=True)
    layer = d.layer(kind, [x], y if kind == "Softmax" else np.log(y), {"beta": A, "axis": axis})
    if (kind, d.type) == ("Softmax", "QAsymmU8"):
        layer.outputs[0].data = quantized(d.type, y, 1 / 256).data  # Whatever scale it declares.
    return layer


@case(axes={"all": [], "inner": [1, 2]}, keep=[False, True])
def mean(d, axes, keep):
    x = d.input(2, 3, 4, 5)
    return d.layer("Mean", [x], x.real.mean(tuple(axes) or None, keepdims=keep), {"axis": axes, "keepDims": keep})


@case((*COMMON, "Signed32"), operation=["Sum", "Max", "Mean", "Min", "Prod"])
def reduce(d, operation):
    x = d.input(2, 3, 2)
    y = getattr(np, operation.lower())(x.real, (0, 2))
    return d.layer("Reduce", [x], y, {"axis": [2, 0], "reduceOperation": operation})


@case(function=["Min", "Max"], output=["Signed32", "Signed64"])
def arg_min_max(d, function, output):
    """The first of equal values wins."""
    x = d.holding(d.random.integers(0, 3, (3, 6, 4)))
    y = Tensor(output, getattr(np, "arg" + function.lower())(x.data, -2))
    return Layer("ArgMinMax", [x], [y], {"argMinMaxFunction": function, "axis": -2})


@case(["Float32"], kind=["Rank", "Shape"])
def measure(d, kind):
    return Layer(kind, [d.input(2, 3, 4)], [ints(3 if kind == "Rank" else [2, 3, 4])])
