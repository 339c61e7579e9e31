"""The two integer divisions on which a processor traps."""

import numpy as np
import pytest
from onnx_cases import CONFIGURATIONS, check, const, node_model

SIGNED = [np.int8, np.int16, np.int32, np.int64]

each_operator = pytest.mark.parametrize("op, options", [("Div", {}), ("Mod", {}), ("Mod", {"fmod": 1})])


def forms(a, b):
    """As data, over a constant scalar, and as constants that are folded. Short ones may pass for a shape."""
    return [a.repeat(99), b.repeat(99)], [a.repeat(99), const(b[0])], [const(a), const(b)]


@each_operator
@pytest.mark.parametrize("dtype", [*SIGNED, np.uint8, np.uint32, np.uint64])
def test_by_zero_is_an_error(ulna, op, options, dtype):
    for operands in forms(np.array([7], dtype), np.array([0], dtype)):
        model, arrays = node_model(op, operands, **options)
        for flags in CONFIGURATIONS:
            message = ulna.refusal(model.SerializeToString(), arrays, *flags)
            assert f"node 0 ({op}): an integer is divided by zero" in message


@each_operator
@pytest.mark.parametrize("dtype", SIGNED)
def test_the_lowest_number_over_minus_one_wraps(ulna, op, options, dtype):
    lowest = np.iinfo(dtype).min
    for operands in forms(np.array([lowest], dtype), np.array([-1], dtype)):
        model, arrays = node_model(op, operands, **options)
        check(ulna, model, arrays, wanted=[np.full(99 if arrays else 1, lowest if op == "Div" else 0, dtype)])
