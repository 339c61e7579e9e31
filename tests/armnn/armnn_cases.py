"""A case is one layer, with the outputs that NumPy computes in float64 from its dequantised operands."""

import itertools
import zlib
from dataclasses import dataclass

import numpy as np
from armnn_files import DTYPES, NEW, Layer, Tensor, assemble, quantized

FLOATS = ("Float32", "Float16")
COMMON = ("Float32", "QAsymmU8")
ALL = (*FLOATS, "QAsymmU8", "QAsymmS8", "QSymmS16")
LAYOUTS = ("NHWC", "NCHW")


class Draw:
    """Makes the tensors of a case in one of Arm NN's types."""

    def __init__(self, name, type):
        self.random = np.random.default_rng(zlib.crc32(name.encode()))
        self.type = type
        self.is_quantized = type.startswith("Q")
        self.versions = NEW

    def holding(self, real, type=None, **more):
        """Quantised so that the values fill its range."""
        type = type or self.type
        if not type.startswith("Q"):
            return Tensor(type, real, **more)
        limits = np.iinfo(DTYPES[type])
        low, high = min(np.min(real), 0), max(np.max(real), 1e-3)
        if type.startswith("QSymm"):
            return quantized(type, real, np.float32(max(-low, high) / limits.max), **more)
        scale = np.float32((high - low) / 255)
        return quantized(type, real, scale, round(limits.min - low / scale), **more)

    def input(self, *shape, low=-2, high=3, **more):
        return self.holding(self.random.uniform(low, high, shape) * (9 if self.type == "Signed32" else 1), **more)

    def const(self, *shape, low=-1, high=1, **more):
        return self.input(*shape, low=low, high=high, constant=True, **more)

    def bias(self, x, weights, count, **more):
        if not self.is_quantized:
            return self.input(count, **more)
        scale = np.float32(x.scale) * np.float32(weights.scale)
        return quantized("Signed32", self.random.uniform(-1, 1, count), scale, **more)

    def layer(self, kind, inputs, real, descriptor=None, **fields):
        return Layer(kind, inputs, [self.holding(real)], descriptor, fields)


def moved(kind, inputs, move, descriptor=None):
    """A layer whose output has the type and scale of its first input, and is `move` of that input's stored numbers."""
    x = inputs[0]
    return Layer(kind, inputs, [Tensor(x.type, move(x.data), x.scale, x.offset)], descriptor)


def ints(values, **more):
    return Tensor("Signed32", values, **more)


def laid_out(x, layout):
    """From channels last."""
    return np.moveaxis(x, -1, 1) if layout.startswith("NC") else x


def channels_last(x, layout):
    return np.moveaxis(x, 1, -1) if layout.startswith("NC") else x


def image(d, layout, *shape, **more):
    """An input whose shape is given with the channels last."""
    return d.input(*laid_out(np.empty(shape), layout).shape, **more)


@dataclass
class Case:
    name: str
    layer: Layer
    versions: dict

    def assemble(self):
        return assemble(self.layer, versions=self.versions)


CASES = []


def case(types=COMMON, **choices):
    """Calls the function for each type and each combination of the choices. A dict names its choices."""

    def register(function):
        named = [c.items() if isinstance(c, dict) else [(str(x), x) for x in c] for c in choices.values()]
        for type, *chosen in itertools.product(types, *named):
            name = "-".join([function.__name__, type, *(label for label, _ in chosen)])
            d = Draw(name, type)
            layer = function(d, **dict(zip(choices, (value for _, value in chosen), strict=True)))
            CASES.append(Case(name, layer, d.versions))

    return register


def check(got, want):
    """Floats to their precision, quantised values to one step, and all else exactly."""
    assert (got.dtype, got.shape) == (want.data.dtype, want.data.shape)
    precision = {"Float32": 1e-5, "Float16": 2e-3}.get(want.type, 0)
    most = precision * max(1, np.abs(want.real).max()) if precision else want.steps * (want.scale is not None)
    np.testing.assert_allclose(got.astype(np.float64), want.data.astype(np.float64), rtol=0, atol=most, equal_nan=False)
