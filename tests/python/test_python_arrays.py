"""What goes into a run, and what comes out."""

import ctypes
import gc
import pickle
import sys
import tracemalloc
import types

import ml_dtypes
import numpy as np
import pytest
from onnx import helper
from python_support import refused, script, ulna

import tiny_models as tiny

DTYPES = ["bool", "float16", "bfloat16", "float32", "float64"]
DTYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
X = np.arange(6, dtype=np.float32).reshape(2, 3)


def echo(dtype="float32", shape=None, names=("x",)):
    return ulna.compile(tiny.echo(shape, dtype, names))


def assert_same(actual, expected):
    assert type(actual) is np.ndarray
    np.testing.assert_array_equal(actual, expected, strict=True)


def read_only(array):
    array.flags.writeable = False
    return array


def misaligned(array):
    result = np.ndarray(array.shape, array.dtype, bytearray(array.nbytes + 1), offset=1)
    result[...] = array
    return result


class Foreign:
    """A tensor of another library, with DLPack alone."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_and_odd_shapes(dtype):
    program = echo(dtype)
    assert program.inputs[0].dtype == dtype
    for array in (X, X.T, np.array(1), np.zeros((0, 3)), np.zeros((2, 0))):
        assert_same(program.run([array.astype(dtype)])[0], array.astype(dtype))


LAYOUTS = {
    "transposed": lambda: np.asfortranarray(X),
    "strided": lambda: np.repeat(X, 2, axis=1)[:, ::2],
    "reversed": lambda: X[::-1].copy()[::-1],
    "misaligned": lambda: misaligned(X),
    "swapped": lambda: X.astype(">f4"),
    "a field": lambda: np.rec.fromarrays([X.astype(np.uint8), X]).f1,
    "unpickled": lambda: pickle.loads(pickle.dumps(X)),
    "subclass": lambda: X.copy().view(np.recarray),
    "dlpack": lambda: Foreign(X.copy()),
    "strided dlpack": lambda: Foreign(np.asfortranarray(X)),
}


@pytest.mark.parametrize("make", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_is_read_and_written(make):
    program = ulna.compile(
        tiny.model([helper.make_node("Neg", ["x"], ["y"])], *[[tiny.value(n, [2, 3])] for n in "xy"])
    )
    assert_same(program.run([make()])[0], -X)
    target = make()
    assert program.run([X], out=[target])[0] is target
    assert_same(program.run([target])[0], X)


def test_other_inputs():
    for given in (read_only(X.copy()), Foreign(read_only(X.copy())), memoryview(X), X.tolist(), list(X)):
        assert_same(echo().run([given])[0], X)
    assert_same(echo().run([np.broadcast_to(np.float32(2), (2, 2))])[0], np.full((2, 2), 2, np.float32))
    assert_same(echo().run([np.float32(2)])[0], np.array(2, np.float32))


def test_nothing_is_copied():
    """NumPy's allocations are traced, and the library's own are not."""
    large = np.ones(1 << 20, np.float32)
    program, target = echo(), np.empty_like(large)
    tracemalloc.start()
    try:
        for given in (large, read_only(large.view()), Foreign(large)):
            program.run([given])
        program.run([large], out=[Foreign(target)])
        assert tracemalloc.get_traced_memory()[1] < large.nbytes / 8
        program.run([large[::-1]])
        assert tracemalloc.get_traced_memory()[1] >= large.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("size", [6, 100_000])
def test_results_belong_to_the_caller(size):
    program, x = echo(), np.arange(size, dtype=np.float32)
    [first], [second] = program.run([x]), program.run([x + 1])
    [third] = program.run([x + 2], out=[np.empty_like(x)])
    program.run([-x])
    del program
    gc.collect()
    first += 10
    np.testing.assert_array_equal([first - 10, second - 1, third - 2], [x] * 3)
    assert x[0] == 0


def test_no_reference_is_kept():
    program, given, target = echo(shape=[2, 3]), X.copy(), X.copy()
    before = sys.getrefcount(given), sys.getrefcount(target)
    program.run([given], out=[target])
    with refused("2"):
        program.run([given], out=[target, target])
    gc.collect()
    assert (sys.getrefcount(given), sys.getrefcount(target)) == before


def test_ways_to_pass_inputs():
    two = echo(names=("a", "b"))
    for given in ([X, -X], (X, -X), {"b": -X, "a": X}, types.MappingProxyType({"b": -X, "a": X})):
        np.testing.assert_array_equal(two.run(given), [X, -X])
    assert_same(echo().run(X)[0], X)
    assert_same(echo().run(X[:1])[0], X[:1])
    for given, text in [
        (X, 'has 2 input(s) ("a", "b"), but got 1'),
        ([X] * 3, "but got 3"),
        ({"a": X}, 'input "b" is missing'),
        ([X, None], 'input "b" is missing'),
        ({"a": X, "c": X}, 'no input is named "c"'),
        ({"a": X, "b": X, 0: X}, 'no input is named "0"'),
    ]:
        with refused(text):
            two.run(given)


@pytest.mark.parametrize(
    ("given", "dtype", "expected"),
    [
        (np.float64([0.1, np.inf, np.nan]), "float32", [0.1, np.inf, np.nan]),
        (np.float32([1.5]), "bfloat16", [1.5]),
        (np.array([1.5], ml_dtypes.bfloat16), "float32", [1.5]),
        (np.int64([-(2**31), 7]), "int32", [-(2**31), 7]),
        (np.int32([-7]), "int64", [-7]),
        (np.float64([3]), "int32", [3]),
        (np.int64([0, 1]), "bool", [False, True]),
        (np.array([True]), "int64", [1]),
        (16000, "int64", 16000),
        (True, "float32", 1),
        ([[1, 2**24 + 1]], "float32", [[1, 2**24]]),
        ([1.0, 2], "uint8", [1, 2]),
        ([], "int32", []),
    ],
)
def test_values_that_fit_are_converted(given, dtype, expected):
    assert_same(echo(dtype).run([given])[0], np.array(expected, dtype))


@pytest.mark.parametrize(
    ("given", "dtype", "text"),
    [
        (np.float64([1, 1e300]), "float32", "the value 1e+300 does not fit"),
        (np.int64([2**31]), "int32", "2147483648 does not fit"),
        (np.int64([-1]), "uint64", "-1 does not fit"),
        (np.int64([2**24 + 1]), "float32", "16777217 does not fit"),
        (np.float64([2**63]), "int64", "does not fit"),
        (np.float32([np.nan]), "int32", "nan does not fit"),
        (np.float32([0.5]), "uint8", "0.5 does not fit"),
        (np.int64([2]), "bool", "2 does not fit"),
        (np.uint8([1]), "float32", "holds uint8, but the model takes float32"),
        ([np.uint8([1])], "float32", "holds uint8"),
        (np.complex128([1]), "float32", "holds complex128"),
        (256, "uint8", "256 does not fit"),
        (1.5, "int64", "1.5 does not fit"),
        ([2**60 + 1, 1.0], "int64", "does not fit"),
        ([2**70], "int64", "holds object"),
        ("1", "float32", "holds <U1"),
        (object(), "float32", "is of the type object"),
        ([[1], [1, 2]], "float32", "cannot be made an array"),
    ],
)
def test_other_values_are_refused(given, dtype, text):
    with refused(text):
        echo(dtype).run([given])


def test_bytes_are_no_quantised_int8(shared):
    program = ulna.compile(shared / "models/visual-wake-words-int8/model.tflite")
    with refused("quantised by its `scales`"):
        program.run([np.zeros((1, 96, 96, 3), np.uint8)])


def test_bfloat16_through_dlpack():
    class Tensor:
        """NumPy exports none, so this changes the type in the capsule of an array of the same bits."""

        def __dlpack__(self, **options):
            capsule = stored.view(np.uint16).T.__dlpack__()
            pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
            address = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
            type_code = ctypes.c_uint8.from_address(address + ctypes.sizeof(ctypes.c_void_p) + 12)
            type_code.value = 4
            return capsule

    stored = X.astype(ml_dtypes.bfloat16)
    assert_same(echo("bfloat16").run([Tensor()])[0], stored.T)
    echo("bfloat16").run([-X.T], out=[Tensor()])
    assert_same(stored.astype(np.float32), -X)


def test_a_tensor_that_dlpack_cannot_give():
    class Elsewhere:
        def __dlpack__(self, **options):
            raise BufferError("it is on a GPU")

    with refused("on the CPU: it is on a GPU"):
        echo().run([Elsewhere()])

    negated = Foreign(X)
    negated.is_neg = lambda: True  # As for PyTorch's z.conj().imag.
    with refused("resolve_neg"):
        echo().run([negated])


@pytest.mark.parametrize(
    ("shape", "remedy"),
    [((3, 4, 4), "x[None]"), ((1, 4, 4, 3), "channels-first"), ((1, 3, 8, 8), "shapes={'x': (1, 3, 8, 8)}")],
)
def test_a_wrong_shape_has_a_remedy(shape, remedy):
    with refused(remedy):
        echo(shape=[1, 3, 4, 4]).run([np.zeros(shape, np.float32)])


def test_ways_to_pass_outputs():
    two = echo(names=("a", "b"))
    for make in (lambda y: [None, y], lambda y: (None, y), lambda y: {"out1": y}):
        target = np.zeros_like(X)
        first, second = two.run([X, -X], out=make(target))
        assert second is target
        np.testing.assert_array_equal([first, second], [X, -X])
    assert echo().run(X, out=target)[0] is target
    assert_same(target, X)


def test_an_input_may_be_an_output():
    state = X[:, :2].copy()
    node = helper.make_node("MatMul", ["x", "x"], ["y"])
    ulna.compile(tiny.model([node], *[[tiny.value(name, [2, 2])] for name in "xy"])).run([state], out=[state])
    assert_same(state, X[:, :2] @ X[:, :2])


@pytest.mark.parametrize(
    ("target", "text"),
    [
        (np.zeros((2, 3)), "holds float64, but the result is float32"),
        (np.zeros((2, 4), np.float32), "has the shape (2, 4)"),
        (np.zeros((1, 3), np.float32), "has the shape (1, 3), but the result has (2, 3)"),
        (np.zeros((3, 4), np.float32).T, "has the shape (4, 3), but the result has (2, 3)"),
        (np.zeros((0, 3), np.float32), "has the shape (0, 3)"),
        (read_only(np.zeros((2, 3), np.float32)), "is read-only"),
        ([[0] * 3] * 2, "is of the type list"),
    ],
)
def test_a_wrong_output_array_is_refused(target, text):
    program = echo(shape=["rows", 3])
    with refused(text):
        program.run([X], out=[target])
    assert not np.any(target)
    assert_same(program.run([X])[0], X)


def test_outputs_may_not_overlap():
    for target in (np.zeros_like(X), np.zeros_like(X, order="F")):
        with refused("shares memory"):
            echo(names=("a", "b")).run([X, -X], out=[target, target])
    both = np.zeros((2, 3, 2), np.float32)
    echo(names=("a", "b")).run([X, -X], out=[both[..., 0], both[..., 1]])
    assert_same(both, np.stack([X, -X], axis=-1))


def test_bfloat16_without_its_package(save):
    code = """
        import sys, ulna
        sys.modules["ml_dtypes"] = None
        program = ulna.compile(sys.argv[1])
        print(program.inputs[0])
        try:
            program.run([[1]])
        except ulna.Error as error:
            print(error)
    """
    described, message = script(code, save("model", tiny.echo([1], "bfloat16"))).splitlines()
    assert "dtype=bfloat16" in described
    assert "Install the package ml_dtypes" in message
