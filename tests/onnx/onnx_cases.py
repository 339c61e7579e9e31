"""Builds small ONNX models, and compares Ulna's outputs with ONNX Runtime's."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

MS = "com.microsoft"
CONFIGURATIONS = [("--backend", "ref", "--no-optimize"), ("--backend", "cpu")]

_random = np.random.default_rng(1)


def floats(*shape, dtype=np.float32):
    return _random.normal(size=shape).astype(dtype)


def positive(*shape):
    return _random.uniform(0.5, 1.5, shape).astype(np.float32)


def integers(low, high, *shape, dtype=np.int64):
    return _random.integers(low, high, shape).astype(dtype)


def uint8s(*shape):
    return integers(0, 256, *shape, dtype=np.uint8)


def int8s(*shape):
    """Of 7 bits, since ONNX Runtime's products of more saturate on some processors."""
    return integers(-64, 64, *shape, dtype=np.int8)


def const(values, dtype=None):
    """An initializer. Python's floats become float32."""
    array = np.asarray(values, dtype)
    is_plain = dtype is None and array.dtype == np.float64 and not isinstance(values, np.ndarray)
    return numpy_helper.from_array(array.astype(np.float32) if is_plain else array)


def finish(graph, opset, functions=()):
    domains = {"": opset, MS: 1, "ai.onnx.ml": 1, "local": 1}
    imports = [helper.make_opsetid(*entry) for entry in domains.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=10, functions=functions)


def node_model(op, operands, opset=21, outputs=1, domain="", **attributes):
    """One node, and the arrays to feed it. An operand is an array, an initializer, or None.

    The file leaves every size unknown but a vector's, so that a size that is baked in at import shows.
    """
    names = ["" if operand is None else f"x{i}" for i, operand in enumerate(operands)]
    inputs, initializers, arrays = [], [], []
    for name, operand in zip(names, operands, strict=True):
        if isinstance(operand, onnx.TensorProto):
            initializers.append(onnx.TensorProto())
            initializers[-1].CopyFrom(operand)
            initializers[-1].name = name
        elif operand is not None:
            arrays.append(np.asarray(operand))
            shape = operand.shape if operand.ndim == 1 else [None] * operand.ndim
            inputs.append(helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(operand.dtype), shape))
    results = [f"y{i}" for i in range(outputs)] if isinstance(outputs, int) else outputs
    node = helper.make_node(op, names, results, domain=domain, **attributes)
    declared = [onnx.ValueInfoProto(name=name) for name in results if name]
    return finish(helper.make_graph([node], "test", inputs, declared, initializers), opset), arrays


def text_model(text, opset=21):
    """A graph in ONNX's text syntax, with any functions of the domain `local` after it."""
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]> {text}')


def case(why, op, *operands, tolerance=1e-5, **options):
    """A row for `check`, whose arguments are (model, arrays, tolerance)."""
    return pytest.param(*node_model(op, operands, **options), tolerance, id=f"{op}: {why}")


def peer_session(model, saved=""):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(saved)
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def peer_outputs(model, arrays):
    session = peer_session(model)
    return session.run(None, {i.name: array for i, array in zip(session.get_inputs(), arrays, strict=True)})


def check(ulna, model, arrays, tolerance=1e-5, wanted=None):
    """Floats may differ by `tolerance` of the largest value. Integers are exact, or within `tolerance` steps."""
    wanted = peer_outputs(model, arrays) if wanted is None else wanted
    for flags in CONFIGURATIONS:
        for got, want in zip(ulna.run(model.SerializeToString(), arrays, *flags), wanted, strict=True):
            assert (got.dtype, got.shape) == (want.dtype, want.shape), flags
            if want.dtype.kind == "f":
                largest = float(np.abs(want[np.isfinite(want)]).max(initial=0))
                np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * largest, err_msg=str(flags))
            elif tolerance >= 1:
                np.testing.assert_allclose(got.astype(int), want.astype(int), atol=tolerance, err_msg=str(flags))
            else:
                np.testing.assert_array_equal(got, want, err_msg=str(flags))
