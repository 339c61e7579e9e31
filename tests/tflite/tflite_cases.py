"""What a table of cases is made from. Each tflite_cases_*.py has one, and test_operators.py runs them."""

import zlib
from dataclasses import dataclass

import numpy as np
from tflite_files import Graph, Op, OpResolverType, Tensor, assemble, const, feed, pack, run_litert

QUANTIZED = ("int8", "uint8", "int16")


@dataclass
class Case:
    """`graphs` is an Op, a Graph, or a list of Graphs with the main one first."""

    name: str
    graphs: object
    want: list = None  # By default what LiteRT's reference kernels give, for `oracle` if there is one.
    oracle: object = None
    resolver: object = OpResolverType.BUILTIN_REF
    atol: float = 1e-5  # For floats.
    ref_steps: int = 0  # How far a quantised output may be off on ref,
    cpu_steps: int = 1  # and on cpu.

    def __post_init__(self):
        self.graphs = as_graphs(self.graphs)

    def content(self):
        return pack(assemble(*self.graphs))

    def expected(self):
        graphs = as_graphs(self.oracle or self.graphs)
        return self.want or run_litert(pack(assemble(*graphs)), graphs[0].feeds, self.resolver)

    def check(self, outputs, wanted, steps, how):
        for got, want, declared in zip(outputs, wanted, self.graphs[0].outputs, strict=True):
            assert (got.dtype, got.shape) == (want.dtype, want.shape), how
            if want.dtype.kind == "f":
                np.testing.assert_allclose(got, want, rtol=1e-5, atol=self.atol, err_msg=str(how))
            elif declared.scale is None:
                np.testing.assert_array_equal(got, want, err_msg=str(how))
            else:
                errors = np.abs(got.astype(np.int64) - want)
                assert errors.max(initial=0) <= steps, f"{how}: {np.count_nonzero(errors)} of {errors.size} differ"


def as_graphs(what):
    return what if isinstance(what, list) else [what if isinstance(what, Graph) else Graph([what])]


def f32(shape=()):
    return Tensor("float32", shape)


def i32(shape=()):
    return Tensor("int32", shape)


class Draw:
    """Random tensors, seeded by a name so that one table's cases do not move another's."""

    def __init__(self, name):
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))

    def values(self, dtype, shape, low=None, high=None):
        if dtype == "bool":
            return self.rng.random(shape) < 0.5
        if np.dtype(dtype).kind == "f":
            return np.asarray(self.rng.uniform(-2 if low is None else low, 2 if high is None else high, shape), dtype)
        info = np.iinfo(dtype)
        low = max(info.min, -32768) if low is None else low
        high = min(info.max, 32767) if high is None else high
        return np.asarray(self.rng.integers(low, high, shape, endpoint=True), dtype)

    def scale(self, dtype, reach):
        """A scale and a zero point with which the type spans about -reach to reach."""
        if dtype not in QUANTIZED:
            return None, 0
        jitter = self.rng.uniform(0.8, 1.25)
        if dtype == "int16":
            return reach * jitter / 32768, 0
        return reach * jitter / 128, int(self.rng.integers(-30, 30)) + (128 if dtype == "uint8" else 0)

    def input(self, dtype, *shape, reach=2, low=None, high=None):
        return feed(self.values(dtype, shape, low, high), *self.scale(dtype, reach))

    def const(self, dtype, *shape, reach=2, low=None, high=None):
        return const(self.values(dtype, shape, low, high), *self.scale(dtype, reach))

    def output(self, dtype, reach=2):
        return Tensor(dtype, (), *self.scale(dtype, reach))

    def every_value(self, dtype, reach):
        info = np.iinfo(dtype)
        return feed(np.arange(info.min, info.max + 1).astype(dtype), *self.scale(dtype, reach))


def ints(values, dtype="int32"):
    """An operand that is only known when the model runs."""
    return feed(np.array(values, dtype))


def moved(name, x, *operands, options=None, count=1):
    """An operator whose outputs have its first input's type."""
    return Op(name, [x, *operands], [x.like() for _ in range(count)], options)
