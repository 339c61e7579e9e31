"""Valid files whose numbers are at the edges of their types."""

import numpy as np
import pytest
from onnx import helper

from tiny_models import model, value


@pytest.mark.parametrize("op", ["Add", "Mul"])
@pytest.mark.parametrize("odd", ["a", "b", "y"])
def test_a_subnormal_scale_counts_as_zero_in_a_run(ulna, op, odd):
    scales = {f"{name}_scale": np.float32(1e-43 if name == odd else 0.5) for name in "aby"}
    nodes = [helper.make_node("DequantizeLinear", [name, f"{name}_scale"], [f"{name}_real"]) for name in "ab"]
    nodes.append(helper.make_node(op, ["a_real", "b_real"], ["y_real"]))
    nodes.append(helper.make_node("QuantizeLinear", ["y_real", "y_scale"], ["y"]))
    a, b, y = (value(name, [2, 4], "uint8") for name in "aby")
    x = np.arange(1, 9, dtype=np.uint8).reshape(2, 4)
    (got,) = ulna.run(model(nodes, [a, b], [y], scales), [x, x])
    np.testing.assert_array_equal(got, np.full_like(x, 255) if odd == "y" else x if op == "Add" else 0 * x)
