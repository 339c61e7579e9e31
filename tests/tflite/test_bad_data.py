"""Divisors and indices that come with the data give an error that names the node, or a defined result."""

import numpy as np
import pytest
from tflite_cases import Case, f32, ints, moved
from tflite_files import Op, const, feed, options

pytestmark = pytest.mark.parametrize("backend", ["ref", "cpu"])

X = feed(np.arange(12, dtype=np.float32).reshape(4, 3))
ONE = feed(np.float32(1))
TABLE = const(np.ones((4, 3), np.int8), [1, 2, 3, 4])


def refusal(ulna, op, backend):
    case = Case("", op)
    message = ulna.refusal(case.content(), case.graphs[0].feeds, "--backend", backend)
    assert "node 0" in message and f"({op.name})" in message, message
    return message


def result(ulna, op, backend):
    case = Case("", op)
    return ulna.run(case.content(), case.graphs[0].feeds, "--backend", backend)[0]


@pytest.mark.parametrize("name", ["DIV", "FLOOR_DIV", "FLOOR_MOD"])
@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "int64"])
def test_integer_division(ulna, backend, name, dtype):
    lowest = np.iinfo(dtype).min
    x = ints([lowest] * 40, dtype)
    for divisors in (ints([1] * 39 + [0], dtype), const(np.array(0, dtype))):
        assert "divided by zero" in refusal(ulna, moved(name, x, divisors), backend)
    for divisors in (ints([-1] * 40, dtype), const(np.array(-1, dtype))):
        assert (result(ulna, moved(name, x, divisors), backend) == (0 if name == "FLOOR_MOD" else lowest)).all()


@pytest.mark.parametrize(("dtype", "zero"), [("uint8", 100), ("int8", -5), ("int16", 0)])
def test_a_quantised_divisor_of_zero_saturates(ulna, backend, dtype, zero):
    x, divisor = (feed(np.array(steps, dtype), 0.1, zero) for steps in ([zero - 9, zero, zero + 9], [zero]))
    limits = np.iinfo(dtype)
    assert result(ulna, moved("DIV", x, divisor), backend).tolist() == [limits.min, limits.min, limits.max]


def lookup_sparse(ids, positions):
    inputs = [ids, positions, [4, 1], const(np.float32([1])), X]
    return Op("EMBEDDING_LOOKUP_SPARSE", inputs, [f32()], options("EmbeddingLookupSparse"))


# Each takes a function that makes a tensor of a shape, full of one index. The axis that is indexed has 4 elements.
INDEXED = {
    "GATHER": lambda at: moved("GATHER", X, at(1)),
    "GATHER_ND": lambda at: moved("GATHER_ND", X, at(1, 1)),
    "SCATTER_ND": lambda at: Op("SCATTER_ND", [at(1), ONE, [4]], [f32()]),
    "SPARSE_TO_DENSE": lambda at: Op("SPARSE_TO_DENSE", [at(1), [4], ONE, ONE], [f32()]),
    "EMBEDDING_LOOKUP": lambda at: Op("EMBEDDING_LOOKUP", [at(1), X], [f32()]),
    "EMBEDDING_LOOKUP of bytes": lambda at: Op("EMBEDDING_LOOKUP", [at(1), TABLE], [f32()]),
    "EMBEDDING_LOOKUP_SPARSE ids": lambda at: lookup_sparse(at(1), [[0, 0]]),
    "EMBEDDING_LOOKUP_SPARSE positions": lambda at: lookup_sparse([0], at(1, 2)),
}


@pytest.mark.parametrize("make", INDEXED.values(), ids=INDEXED)
def test_an_index_out_of_range_is_an_error(ulna, backend, make):
    """A negative one too: it does not count from the end."""

    def at(kind, index):
        return lambda *shape: kind(np.full(shape, index))

    for index in (np.int32(4), np.int32(-1), np.int64(-1), np.int64(2**32 + 1), np.int64(-(2**63))):
        assert "out of range" in refusal(ulna, make(at(feed, index)), backend)
    for index in (np.int32(4), np.int32(-1)):
        assert "out of range" in refusal(ulna, make(at(const, index)), backend)
    assert result(ulna, make(at(feed, np.int64(3))), backend).any()


def reverse_sequence(lengths):
    return moved("REVERSE_SEQUENCE", X, ints(lengths), options=options("ReverseSequence", seqDim=1))


def slice_of(begin, size):
    return moved("SLICE", X, ints([begin, 0]), ints([size, 3]))


@pytest.mark.parametrize(
    "op",
    [
        moved("SEGMENT_SUM", X, ints([-1, 0, 0, 1])),
        *(moved(f"UNSORTED_SEGMENT_{kind}", X, ints([0, 2, 0, 1]), 2) for kind in ("SUM", "PROD", "MAX", "MIN")),
        reverse_sequence([0, 4, 1, 1]),
        reverse_sequence([0, 2**31 - 1, 1, 1]),
        *(slice_of(*bounds) for bounds in ((3, 2), (5, -1), (-2, 1), (-1, -1), (1, -2), (0, -2), (2**31 - 1, 1))),
        moved("SLICE", X, [-2, 0], [1, 3]),
        moved("STRIDED_SLICE", X, ints([4]), [0], [1], options=options("StridedSlice", shrinkAxisMask=1)),
        moved("DYNAMIC_UPDATE_SLICE", X, const(np.ones((1, 4), np.float32)), ints([0, 0])),
        Op("TOPK_V2", [X, ints(4)], [f32(), ints(0).like()]),
    ],
    ids=lambda op: op.name,
)
def test_other_positions_that_do_not_fit_are_errors(ulna, backend, op):
    refusal(ulna, op, backend)


@pytest.mark.parametrize(
    "op",
    [
        moved("DYNAMIC_UPDATE_SLICE", X, const(np.ones((2, 2), np.float32)), ints([2**31 - 1, -(2**31)])),
        moved("UNSORTED_SEGMENT_SUM", X, ints([0, -(2**31), -1, 1]), 2),
        Op("ONE_HOT", [ints([-(2**31), 1, 2**31 - 1]), 3, ONE, const(np.float32(0))], [f32()], options("OneHot")),
        reverse_sequence([-1, 0, 3, -(2**31)]),
        moved("STRIDED_SLICE", X, ints([-(2**31)]), ints([2**31 - 1]), [1], options=options("StridedSlice")),
        slice_of(4, 0),
    ],
    ids=lambda op: op.name,
)
def test_where_the_result_is_defined_it_is_litert_s(ulna, backend, op):
    np.testing.assert_array_equal(result(ulna, op, backend), Case("", op).expected()[0], strict=True)
