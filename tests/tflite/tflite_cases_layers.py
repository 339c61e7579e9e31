"""Convolutions, dense layers, pooling, resizing, reductions and normalisations."""

import itertools

import numpy as np
from tflite_cases import QUANTIZED, Case, Draw, f32, ints, moved
from tflite_files import (
    NONE,
    RELU,
    RELU6,
    RELU_N1_TO_1,
    SAME,
    VALID,
    Graph,
    Op,
    OpResolverType,
    Tensor,
    const,
    feed,
    options,
)

DTYPES = ("float32", *QUANTIZED)


def product_operands(d, dtype, x_shape, w_shape, axis, per_channel=True, bias_dtype=None):
    """x, weights, bias and an output whose range most sums fall into."""
    channels = w_shape[axis]
    x = d.input(dtype, *x_shape)
    if dtype == "float32":
        return x, d.const(dtype, *w_shape, low=-0.5, high=0.5), d.const(dtype, channels), f32()
    if dtype == "uint8":
        w = d.const(dtype, *w_shape, reach=0.5)
    else:
        scales = d.rng.uniform(0.001, 0.006, channels if per_channel else 1)
        w = const(d.values("int8", w_shape, -127), scales, 0, axis if per_channel else 0)
    bias_dtype = bias_dtype or ("int64" if dtype == "int16" else "int32")
    bias = const(d.values(bias_dtype, channels, -5000, 5000), np.float32(x.scale) * np.float32(w.scale))
    return x, w, bias, d.output(dtype, 0.8 * np.sqrt(np.prod(w_shape) / channels))


# Kernel, strides, dilations, padding, activation.
WINDOWS = [
    ((3, 3), (1, 1), (1, 1), SAME, NONE),
    ((2, 4), (2, 3), (1, 1), SAME, RELU6),
    ((3, 2), (1, 1), (2, 3), VALID, RELU_N1_TO_1),
    ((1, 1), (2, 1), (1, 1), VALID, RELU),
]


def window(kind, strides, padding, activation, **more):
    return options(
        kind, strideH=strides[0], strideW=strides[1], padding=padding, fusedActivationFunction=activation, **more
    )


def convolutions(d):
    for dtype, (kernel, strides, dilations, padding, activation) in itertools.product(DTYPES, WINDOWS):
        dilated = {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
        for groups in (1, 2):
            *inputs, y = product_operands(d, dtype, (2, 9, 10, 6), (10, *kernel, 6 // groups), 0, activation != RELU)
            attributes = window("Conv2D", strides, padding, activation, **dilated)
            yield Case(f"CONV_2D {dtype} in {groups} group(s)", Op("CONV_2D", inputs, [y], attributes))
        for multiplier in (1, 3):
            *inputs, y = product_operands(d, dtype, (2, 9, 10, 5), (1, *kernel, 5 * multiplier), 3)
            attributes = window("DepthwiseConv2D", strides, padding, activation, depthMultiplier=multiplier, **dilated)
            yield Case(f"DEPTHWISE_CONV_2D {dtype}", Op("DEPTHWISE_CONV_2D", inputs, [y], attributes))
        for slack in (0, 1):
            x, w, bias, y = product_operands(d, dtype, (2, 4, 5, 3), (6, *kernel, 3), 0)
            sizes = [
                size * stride - min(slack, stride - 1)
                if padding == SAME
                else (size - 1) * stride + k + min(slack, stride - 1)
                for size, stride, k in zip((4, 5), strides, kernel, strict=True)
            ]
            shape = [2, *sizes, 6]
            inputs = [ints(shape), w, x] if slack else [shape, w, x, bias]
            attributes = window("TransposeConv", strides, padding, activation)
            yield Case(f"TRANSPOSE_CONV {dtype}", Op("TRANSPOSE_CONV", inputs, [y], attributes, version=4))
    *inputs, y = product_operands(d, "int16", (1, 9, 9, 6), (8, 3, 3, 6), 0, bias_dtype="int32")
    attributes = window("Conv2D", (1, 1), SAME, NONE, quantizedBiasType=2)
    yield Case("CONV_2D int16 with 32-bit sums", Op("CONV_2D", inputs, [y], attributes))
    attributes = window("TransposeConv", (1, 1), SAME, NONE, quantizedBiasType=2)
    op = Op("TRANSPOSE_CONV", [[1, 9, 9, 8], inputs[1], inputs[0]], [y], attributes, version=4)
    yield Case("TRANSPOSE_CONV int16 with 32-bit sums and no bias", op)
    for padding in (SAME, VALID):
        x, w, bias = d.input("float32", 2, 5, 6, 7, 3), d.const("float32", 2, 3, 2, 3, 4), d.const("float32", 4)
        attributes = window("Conv3D", (1, 3), padding, RELU, strideD=2, dilationHFactor=2)
        yield Case("CONV_3D", Op("CONV_3D", [x, w, bias], [f32()], attributes))
        shape = [2, 10, 6, 21, 4] if padding == SAME else [2, 10, 10, 20, 4]
        inputs = [shape, d.const("float32", 2, 3, 2, 4, 3), x, bias]
        yield Case("CONV_3D_TRANSPOSE", Op("CONV_3D_TRANSPOSE", inputs, [f32()], attributes))


def as_convolution(op):
    """LiteRT's dense layer now scales its sums in floats. Its convolution still rounds as both did in TFLite 2.19."""
    (x, w, bias), (y,) = op.inputs, op.outputs
    units, features = w.shape
    bias = bias or const(np.zeros(units, np.int64 if x.dtype == "int16" else np.int32), np.float32(x.scale) * w.scale)
    rows = moved("RESHAPE", x, [1, 1, -1, features])
    weights = const(w.data.reshape(units, 1, 1, features), w.scale, w.zero_point)
    attributes = window("Conv2D", (1, 1), VALID, op.options.fusedActivationFunction)
    product = Op("CONV_2D", [*rows.outputs, weights, bias], [y.like()], attributes)
    shape = [*x.shape[:-1], units] if op.options.keepNumDims else [-1, units]
    return Graph([rows, product, moved("RESHAPE", *product.outputs, shape)])


def dense(d):
    for dtype in DTYPES:
        for x_shape, keep, per_channel, has_bias in (
            ((30, 24), False, False, True),
            ((2, 3, 8, 6), False, True, True),
            ((2, 9, 24), True, False, False),
            ((5, 48), False, True, False),
        ):
            x, w, bias, y = product_operands(d, dtype, x_shape, (17, 24), 0, per_channel)
            attributes = options("FullyConnected", keepNumDims=keep, fusedActivationFunction=RELU if keep else NONE)
            op = Op("FULLY_CONNECTED", [x, w, bias if has_bias else None], [y], attributes)
            yield Case(f"FULLY_CONNECTED {dtype}", op, oracle=None if dtype == "float32" else as_convolution(op))
    op = moved("FULLY_CONNECTED", d.input("float32", 3, 7), d.input("float32", 5, 7), options=options("FullyConnected"))
    yield Case("FULLY_CONNECTED with computed weights", op)
    for dtype, adjoint_a, adjoint_b in itertools.product(("float32", "int8", "int16"), (False, True), (False, True)):
        a = d.input(dtype, 2, 1, *((9, 7) if adjoint_a else (7, 9)))
        b = d.input(dtype, 3, *((11, 9) if adjoint_b else (9, 11)))
        attributes = options("BatchMatMul", adjX=adjoint_a, adjY=adjoint_b)
        yield Case(f"BATCH_MATMUL {dtype}", Op("BATCH_MATMUL", [a, b], [d.output(dtype, 12)], attributes))
    a, b = d.input("int8", 2, 3, 9), d.input("int8", 9, 4)
    yield Case("BATCH_MATMUL to int32", Op("BATCH_MATMUL", [a, b], [Tensor("int32")], options("BatchMatMul")))


def dynamic_range(d):
    """Activations stay floats, so the oracle is the same model with its weights dequantised."""
    for name, attributes, x_shape, w_shape, axis in (
        ("FULLY_CONNECTED", options("FullyConnected"), (3, 20), (7, 20), 0),
        ("CONV_2D", window("Conv2D", (1, 2), SAME, RELU), (1, 6, 6, 4), (5, 3, 3, 4), 0),
        ("DEPTHWISE_CONV_2D", window("DepthwiseConv2D", (1, 1), SAME, NONE), (1, 6, 6, 4), (1, 3, 3, 4), 3),
    ):
        x, bias = d.input("float32", *x_shape), d.const("float32", w_shape[axis])
        stored, scales = d.values("int8", w_shape), d.values("float32", w_shape[axis], 0.001, 0.01)
        spread = scales.reshape([-1 if i == axis else 1 for i in range(len(w_shape))])
        half = d.values("float16", w_shape)
        for why, w, real in (
            ("int8 weights by channel", const(stored, scales, 0, axis), stored * spread),
            ("int8 weights labelled uint8", const(stored.view(np.uint8), scales[0]), stored * scales[0]),
            ("float16 weights", const(half), half.astype(np.float32)),
        ):
            oracle = Op(name, [x, const(real), bias], [f32()], attributes)
            yield Case(f"{name} with {why}", Op(name, [x, w, bias], [f32()], attributes), oracle=oracle)


def pools(d):
    for name, dtypes in (("AVERAGE_POOL_2D", DTYPES), ("MAX_POOL_2D", DTYPES), ("L2_POOL_2D", ["float32"])):
        for dtype, (kernel, strides, _, padding, activation) in itertools.product(dtypes, WINDOWS):
            attributes = window("Pool2D", strides, padding, activation, filterHeight=kernel[0], filterWidth=kernel[1])
            yield Case(f"{name} {dtype}", moved(name, d.input(dtype, 2, 7, 8, 5), options=attributes))
    modes = ({}, {"alignCorners": True}, {"halfPixelCenters": True})
    for dtype, mode, size in itertools.product(DTYPES, modes, ([10, 14], [3, 4], [1, 23], [5, 100])):
        x = d.input(dtype, 2, 5, 7, 3)
        operand = ints(size) if size[0] == 3 else size
        yield Case(
            f"RESIZE_BILINEAR {dtype}", moved("RESIZE_BILINEAR", x, operand, options=options("ResizeBilinear", **mode))
        )
        attributes = options("ResizeNearestNeighbor", **mode)
        yield Case(f"RESIZE_NEAREST_NEIGHBOR {dtype}", moved("RESIZE_NEAREST_NEIGHBOR", x, operand, options=attributes))


def reductions(d):
    axes = [([1, 2], True), ([1, 2], False), ([-1, 3, 0], False), (2, False), ([], False), ([0, 1, 2, 3], False)]
    for name, dtypes in (
        ("MEAN", (*DTYPES, "int32", "int64")),
        ("SUM", (*DTYPES, "int32", "int64")),
        ("REDUCE_MAX", (*DTYPES, "int32", "int64")),
        ("REDUCE_MIN", (*DTYPES, "int32", "int64")),
        ("REDUCE_ANY", ["bool"]),
        ("REDUCE_ALL", ["bool"]),
    ):
        for dtype, (listed, keep) in itertools.product(dtypes, axes):
            x = d.input(dtype, 3, 2, 3, 11)
            y = d.output(dtype, 1 if name == "MEAN" else 9) if name in ("MEAN", "SUM") else x.like()
            operand = ints(listed) if listed == 2 else listed
            yield Case(f"{name} {dtype}", Op(name, [x, operand], [y], options("Reducer", keepDims=keep)))
    for dtype in ("float32", "int32", "int8", "int16"):
        x = d.input(dtype, 40, 3, **({"low": -9, "high": 9} if dtype == "int32" else {}))
        yield Case(f"REDUCE_PROD {dtype}", Op("REDUCE_PROD", [x, [1]], [d.output(dtype, 4)], options("Reducer")))
    for name, dtype in itertools.product(("ARG_MAX", "ARG_MIN"), ("float32", "int8", "uint8", "int32", "bool")):
        for axis, result, code in ((1, "int32", 2), (-1, "int64", 4)):
            x = feed(d.values("int32", (3, 9, 20), 0, 3).astype(dtype))
            attributes = options(name.title().replace("_", ""), outputType=code)
            yield Case(f"{name} {dtype}", Op(name, [x, [axis]], [Tensor(result)], attributes))
    for dtype, exclusive, reverse in itertools.product(("float32", "int64"), (False, True), (False, True)):
        attributes = options("Cumsum", exclusive=exclusive, reverse=reverse)
        yield Case(f"CUMSUM {dtype}", moved("CUMSUM", d.input(dtype, 2, 5, 3), -2, options=attributes))


def normalisations(d):
    for reach, beta, width in ((1, 1, 10), (8, 1, 100), (60, 0.7, 7), (300, 2, 3)):
        for dtype, y in (
            ("float32", f32()),
            ("int8", Tensor("int8", (), 1 / 256, -128)),
            ("uint8", Tensor("uint8", (), 1 / 256)),
            ("int8", Tensor("int16", (), 1 / 65536, -32768)),
            ("int16", Tensor("int16", (), 1 / 32768)),
        ):
            x = d.input(dtype, 3, 20, width, reach=reach, **({"low": -reach, "high": reach} if y.scale is None else {}))
            yield Case(f"SOFTMAX {dtype} to {y.dtype}", Op("SOFTMAX", [x], [y], options("Softmax", beta=beta)))
            if y.dtype != "int16":
                y = Tensor(dtype, (), 1 / 16, np.iinfo(dtype).max) if y.scale else y
                yield Case(f"LOG_SOFTMAX {dtype}", Op("LOG_SOFTMAX", [x], [y]), atol=1e-4)
    for dtype, y in (
        ("float32", f32()),
        ("int8", Tensor("int8", (), 1 / 128)),
        ("uint8", Tensor("uint8", (), 1 / 128, 128)),
    ):
        for width in (2, 37):
            x = d.input(dtype, 2, 90, width)
            x.feed[0, 0] = x.zero_point
            yield Case(f"L2_NORMALIZATION {dtype}", Op("L2_NORMALIZATION", [x], [y], options("L2Norm")))
    for radius in (0, 2, 20):
        attributes = options("LocalResponseNormalization", radius=radius, bias=1.5, alpha=0.3, beta=0.75)
        op = moved("LOCAL_RESPONSE_NORMALIZATION", d.input("float32", 2, 3, 2, 9), options=attributes)
        # The reference kernel leaves out the window's last channel, unlike the default kernel and TensorFlow.
        yield Case(op.name, op, resolver=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)


def cases():
    for family in (convolutions, dense, dynamic_range, pools, reductions, normalisations):
        yield from family(Draw(family.__name__))
