"""Elementwise operators and conversions."""

import numpy as np
from tflite_cases import QUANTIZED, Case, Draw, f32, i32, ints, moved
from tflite_files import NONE, RELU, RELU6, RELU_N1_TO_1, Graph, Op, Tensor, const, feed, options

RELUS = ("RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1")
COMPARISONS = ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL")
WITH_OPTIONS = [
    ("LEAKY_RELU", options("LeakyRelu", alpha=0.3125)),
    ("LEAKY_RELU", options("LeakyRelu", alpha=-1.75)),
    ("GELU", options("Gelu")),
    ("GELU", options("Gelu", approximate=True)),
]


def float_unary(d):
    corners = [0, -0.0, 0.5, -0.5, 1.5, 2.5, -2.5, 3, -3, 6, 30, -30, 80, -80]
    x = np.concatenate([corners, d.values("float32", 50, -7, 7)]).astype(np.float32)
    names = ("ABS", "CEIL", "COS", "ELU", "EXP", "FLOOR", "HARD_SWISH", "LOGISTIC", "NEG", "ROUND", "SIGN", "SIN")
    for name, attributes in [(name, None) for name in (*names, "SQUARE", "TANH", *RELUS)] + WITH_OPTIONS:
        yield Case(name, moved(name, feed(x), options=attributes))
    for name in ("LOG", "SQRT", "RSQRT"):
        yield Case(name, moved(name, feed(np.abs(x))))
    for bits, narrow, low, high in ((8, False, -1.3, 4.1), (4, True, -3, 2), (8, False, 0.5, 3), (6, True, -5, -1)):
        attributes = options("FakeQuant", min=low, max=high, numBits=bits, narrowRange=narrow)
        # LiteRT refuses the narrow range, which is the grid of one step fewer.
        steps = 2**bits - 1 - narrow
        scale = np.float32((high - low) / steps)
        zero = np.round(np.clip(-low / scale, 0, steps))
        want = [(np.clip(np.floor(x / scale + zero + 0.5), 0, steps) - zero).astype(np.float32) * scale]
        yield Case("FAKE_QUANT", moved("FAKE_QUANT", feed(x), options=attributes), want if narrow else None)


def integer_unary(d):
    for name, dtype in (
        ("ABS", "int32"),
        ("NEG", "int32"),
        ("NEG", "int64"),
        ("SIGN", "int32"),
        ("LOGICAL_NOT", "bool"),
    ):
        yield Case(f"{name} {dtype}", moved(name, d.input(dtype, 3, 7)))
    yield Case("ABS int16 without a scale", moved("ABS", ints([-300, 0, 7], "int16")))


def quantized_unary(d):
    for dtype in QUANTIZED:
        middle = 128 if dtype == "uint8" else 0
        free = [(name, None) for name in ("RELU", "RELU6")] + WITH_OPTIONS[:1]
        if dtype != "int16":
            free += [(name, None) for name in ("HARD_SWISH", "RELU_0_TO_1", "RELU_N1_TO_1")] + WITH_OPTIONS[1:]
        if dtype != "uint8":
            free += [("ABS", None), ("EXP", None)]
        if dtype == "int8":
            free += [("ELU", None)]
        for reach_in, reach_out in ((8, 7), (1.5, 3), (40, 9)):
            for name, attributes in free:
                x, y = d.every_value(dtype, reach_in), d.output(dtype, reach_out)
                if dtype == "int16" and name != "EXP":
                    # LiteRT now combines these scales in double, and TFLite 2.19 in float32. Here both are exact.
                    x.scale, y.scale = np.round(x.scale * 2**20) / 2**20, 2 ** np.round(np.log2(y.scale))
                yield Case(f"{name} {dtype}", Op(name, [x], [y], attributes))
        for reach in (0.7, 6, 30, None):
            sigmoid = (2**-15, 0) if dtype == "int16" else (1 / 256, middle - 128)
            tanh = (2**-15, 0) if dtype == "int16" else (1 / 128, middle)
            for name, result in (("LOGISTIC", sigmoid), ("TANH", tanh)):
                x = d.every_value(dtype, reach or 1)
                x.scale = x.scale if reach else 2**-12
                yield Case(f"{name} {dtype}", Op(name, [x], [Tensor(dtype, (), *result)]))
    for dtype in ("int8", "int16"):
        for name, reach in (("RSQRT", 3), ("RSQRT", 300), ("LOG", 3), ("LOG", 300)):
            x = d.every_value(dtype, reach)
            x = feed(x.feed[x.feed > x.zero_point], x.scale, x.zero_point)
            yield Case(f"{name} {dtype}", Op(name, [x], [d.output(dtype, 5)]))


SHAPES = [((2, 5, 7, 9), (2, 5, 7, 9)), ((2, 5, 1, 19), (4, 1)), ((3, 50), ()), ((1,), (2, 3, 2, 4, 5))]


def arithmetic(d):
    for name in ("ADD", "SUB", "MUL", "DIV"):
        dtypes = ["float32", "int32", "uint8"] + ([] if name == "DIV" else ["int8", "int16", "int64"])
        for dtype in dtypes:
            for (a, b), activation in zip(SHAPES, (NONE, RELU, RELU6, RELU_N1_TO_1), strict=True):
                x, y = d.input(dtype, *a, reach=3), d.input(dtype, *b, reach=5 if activation == RELU else 1.5)
                for operand in (x, y) if name == "DIV" else ():  # A quotient near 0 overflows LiteRT's shift.
                    operand.feed[np.abs(operand.feed.astype(float) - operand.zero_point) < 1.5] = 2
                attributes = options(name.title(), fusedActivationFunction=activation)
                yield Case(f"{name} {dtype}", Op(name, [x, y], [d.output(dtype, 4)], attributes))
    big = np.array([2**62 + 1, -(2**53) - 1], np.int64)
    yield Case("ADD int64 beyond a double", moved("ADD", feed(big), ints([2], "int64"), options=options("Add")))
    yield Case("ADD_N", moved("ADD_N", *[d.input("float32", 3, 4) for _ in range(3)]))
    # With scales that are all powers of two, TFLite has a kernel that rounds the finer input first.
    x, y = feed(d.values("int16", 500), 2**-12), feed(d.values("int16", 500), 2**-13)
    yield Case("ADD int16 in powers of two", moved("ADD", x, y, options=options("Add")), ref_steps=1)
    for a, b in SHAPES[:3]:
        for name, dtypes in (
            ("SQUARED_DIFFERENCE", ("float32", "int8")),
            ("PRELU", ("float32", "int8", "uint8")),
            ("MAXIMUM", ("float32", "int32", "int64", *QUANTIZED)),
            ("MINIMUM", ("float32", "int32", "int64", *QUANTIZED)),
        ):
            for dtype in dtypes:
                second = d.const(dtype, *a[-1:]) if name == "PRELU" and b else d.input(dtype, *b)
                yield Case(f"{name} {dtype}", Op(name, [d.input(dtype, *a), second], [d.output(dtype, 5)]))
        for name in COMPARISONS:
            for dtype in ("float32", "int32", "int64", "int8", "uint8"):
                x, y = (d.input(dtype, *shape, reach=0.4, low=100, high=110) for shape in (a, b))
                y.zero_point = x.zero_point
                yield Case(f"{name} {dtype}", Op(name, [x, y], [Tensor("bool")]))
        for name in ("LOGICAL_AND", "LOGICAL_OR", "EQUAL"):
            yield Case(f"{name} bool", moved(name, d.input("bool", *a), d.input("bool", *b)))
    for dtype in ("float32", "int32", "int16", "int8"):
        for name in ("FLOOR_DIV", "FLOOR_MOD"):
            yield Case(f"{name} {dtype}", moved(name, ints([[7], [-7], [6], [0]], dtype), ints([2, -2, 3, -9], dtype)))
    op = Op("PRELU", [d.input("int16", 9, 11), d.const("int8", 11)], [d.output("int16", 3)])
    yield Case("PRELU int16 with int8 slopes", op)
    yield Case("SQUARED_DIFFERENCE int32", moved("SQUARED_DIFFERENCE", ints([5, -40]), ints([-3])))
    yield Case("POW", moved("POW", d.input("float32", 4, 5, low=0), d.input("float32", 5)))
    yield Case("POW int32", moved("POW", ints([[-3], [0], [7]]), ints([0, 1, 2, 9])))
    yield Case("ATAN2", moved("ATAN2", d.input("float32", 30), d.input("float32", 30)))


def bits(d):
    for dtype in ("int8", "uint8", "int16", "uint16", "int32", "uint32"):
        x = feed(d.values(dtype, (5, 6)))
        yield Case(f"BITWISE_XOR {dtype}", moved("BITWISE_XOR", x, feed(d.values(dtype, 6))))
        amounts = ints([0, 1, 3, 7, 40, -1 if dtype[0] == "i" else 15], dtype)
        yield Case(f"RIGHT_SHIFT {dtype}", moved("RIGHT_SHIFT", x, amounts))
    for name, function in (
        ("ADD", np.add),
        ("MULTIPLY", np.multiply),
        ("MAXIMUM", np.maximum),
        ("MINIMUM", np.minimum),
        ("AND", np.bitwise_and),
        ("SHIFT_LEFT", np.left_shift),
    ):
        x, y = d.input("int32", 20), d.input("int32", 20, low=0, high=9)
        yield Case(f"STABLEHLO_{name}", moved(f"STABLEHLO_{name}", x, y), [function(x.feed, y.feed)])


def selects(d):
    for dtype in ("float32", "int64", "int8", "bool"):
        for name, shapes in (
            ("SELECT", [(3, 3), (3, 3), (3, 3)]),
            ("SELECT", [(3,), (3, 2, 3), (3, 2, 3)]),
            ("SELECT", [(), (4, 2), (4, 2)]),
            ("SELECT_V2", [(3,), (2, 1, 3), (4, 1)]),
        ):
            x, y = d.input(dtype, *shapes[1]), d.input(dtype, *shapes[2])
            yield Case(f"{name} {dtype}", Op(name, [d.input("bool", *shapes[0]), x, y], [x.like()]))


def conversions(d):
    for dtype in QUANTIZED:
        y = d.output(dtype, 1.5)
        ties = (np.arange(-9, 9) + 0.5) * np.float32(y.scale)
        x = feed(np.concatenate([ties, d.values("float32", 300)]).astype(np.float32))
        yield Case(f"QUANTIZE to {dtype}", Op("QUANTIZE", [x], [y]))
        yield Case(f"DEQUANTIZE {dtype}", Op("DEQUANTIZE", [d.every_value(dtype, 3)], [f32()]))
    pairs = [(a, b) for a in ("int8", "uint8") for b in QUANTIZED] + [("int16", "int8"), ("int16", "int16")]
    for a, b in pairs:
        yield Case(f"QUANTIZE {a} to {b}", Op("QUANTIZE", [d.every_value(a, 3)], [d.output(b, 2)]))
    wide = Tensor("int32", (), 1e-5)
    yield Case("QUANTIZE int16 to int32", Op("QUANTIZE", [d.input("int16", 99)], [wide]))
    yield Case("QUANTIZE int32 to int8", Op("QUANTIZE", [feed(d.values("int32", 99), 1e-4)], [d.output("int8")]))
    yield Case("DEQUANTIZE float16", Op("DEQUANTIZE", [const(d.values("float16", (3, 5)))], [f32()]))
    scales = {"scale": [0.1, 0.02, 0.5], "zero_point": [3, -7, 0], "axis": 1}
    yield Case(
        "DEQUANTIZE weights by channel", Op("DEQUANTIZE", [const(d.values("int8", (2, 3, 4)), **scales)], [f32()])
    )
    stored = Tensor("int8", (2, 3, 4), **scales)
    yield Case(
        "QUANTIZE and back by channel",
        Graph([Op("QUANTIZE", [d.input("float32", 2, 3, 4)], [stored]), Op("DEQUANTIZE", [stored], [f32()])]),
    )
    dtypes = ("float32", "float16", "float64", "int64", "int32", "uint32", "int16", "uint16", "int8", "uint8", "bool")
    for a, b in zip(dtypes * 2, dtypes[1:] + dtypes[:1] + dtypes[5:] + dtypes[:5], strict=True):
        x = feed(np.array([0, 1, 2.75, 100.5, 127]).astype(a))
        yield Case(f"CAST {a} to {b}", Op("CAST", [x], [Tensor(b)]))
    yield Case("CAST truncates", Op("CAST", [ints([-2.7, 2.7], "float32")], [i32()]))
    yield Case("CAST wraps", Op("CAST", [ints([300, -300])], [Tensor("int8")]))
    yield Case("CAST ignores a scale", Op("CAST", [d.input("uint8", 9)], [f32()]))
    for a, shape, b in (("float32", (5,), "int32"), ("uint32", (2, 3), "uint8"), ("int16", (3, 4), "int64")):
        yield Case(f"BITCAST {a} to {b}", Op("BITCAST", [feed(d.values(a, shape))], [Tensor(b)]))
    for dtype in ("float32", "float64", "int32", "int64"):
        x = ints([[-9, -1, 0], [1, 10, 99]], dtype)
        yield Case(
            f"BUCKETIZE {dtype}", Op("BUCKETIZE", [x], [i32()], options("Bucketize", boundaries=[-1, 0.5, 10, 10]))
        )


def extremes(_):
    """Where LiteRT overflows or leaves the result open, against NumPy."""
    lowest = np.iinfo(np.int32).min
    for name, want in (("DIV", lowest), ("FLOOR_DIV", lowest), ("FLOOR_MOD", 0), ("MUL", lowest)):
        yield Case(f"{name} of the lowest and -1", moved(name, ints([lowest]), ints([-1])), [np.int32([want])])
    odd = ints([np.nan, np.inf, -np.inf, 1], "float32")
    for name, want in (
        ("LOGISTIC", [np.nan, 1, 0, 0.7310586]),
        ("TANH", [np.nan, 1, -1, 0.7615942]),
        ("RELU6", [np.nan, 6, 0, 1]),
        ("EXP", [np.nan, np.inf, 0, np.e]),
    ):
        yield Case(f"{name} of infinities", moved(name, odd), [np.float32(want)])
    for name, function in (("MAXIMUM", np.maximum), ("MINIMUM", np.minimum)):
        column = feed(odd.feed[:, None])
        yield Case(f"{name} passes NaN on", moved(name, odd, column), [function(odd.feed, column.feed)])
    op = moved(
        "SOFTMAX", ints([[1e6, 1e6, -np.inf], [-3e38, -3e38, -3.1e38]], "float32"), options=options("Softmax", beta=1)
    )
    yield Case("SOFTMAX far from zero", op, [np.float32([[0.5, 0.5, 0]] * 2)])
    big = ints([2**62 + 1, 2**62 + 2, 2**62], "int64")
    yield Case("ARG_MAX beyond a double", Op("ARG_MAX", [big, 0], [i32()]), [np.array(1, np.int32)])
    yield Case("MEAN of a sum past 64 bits", moved("MEAN", big, 0), [np.array(2**62 + 1)])


def cases():
    for family in (float_unary, integer_unary, quantized_unary, arithmetic, bits, selects, conversions, extremes):
        yield from family(Draw(family.__name__))
