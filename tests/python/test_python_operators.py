"""Custom operators."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tflite_files as lite
from flatbuffers import flexbuffers
from onnx import helper, numpy_helper
from python_support import refused, ulna

import tiny_models as tiny

X = np.float32([[-1, 0, 2]])


def custom_model(inputs=("x",), outputs=("y",), **attributes):
    """Its outputs are the custom node's, negated, so that those have no declared type."""
    nodes = [helper.make_node("Mine", inputs, [f"raw_{name}" for name in outputs], "it", domain="test", **attributes)]
    nodes += [helper.make_node("Neg", [f"raw_{name}"], [name]) for name in outputs]
    return tiny.model(nodes, [tiny.value("x", ["n", 3])], [helper.make_empty_tensor_value_info(n) for n in outputs])


def compiled(operator, *arguments, **attributes):
    return ulna.compile(custom_model(*arguments, **attributes), operators={"test.Mine": operator})


def test_the_function_gets_the_node_and_its_inputs():
    seen = []

    def scale(node, x, absent, again):
        seen.append((node, absent, again))
        return x.astype(np.float64)[:, ::-1] * node.attributes["alpha"]

    table = numpy_helper.from_array(np.int32([5, 6]))
    program = compiled(scale, ["x", "", "x"], alpha=0.5, axis=1, mode="edge", pads=[1, 2], names=["a"], table=table)
    np.testing.assert_array_equal(program.run([X])[0], -X[:, ::-1] / 2, strict=True)
    [(node, absent, again)] = seen
    assert node.attributes.pop("table").tolist() == [5, 6]
    assert node.attributes == {"alpha": 0.5, "axis": 1, "mode": "edge", "pads": (1, 2), "names": ("a",)}
    assert (node.name, absent, again.tolist()) == ("it", None, X.tolist())


def test_a_tflite_operator_gets_its_options():
    def repeat(node, x):
        assert node.attributes["custom_options"] == options
        return np.tile(x, node.attributes["times"])

    options = bytes(flexbuffers.Dumps({"times": 200}))
    op = lite.Op("Repeat", [lite.feed(X)], [lite.Tensor("float32", (1, 600))], options)
    model = ulna.load(lite.pack(lite.assemble(lite.Graph([op]))), operators={"Repeat": repeat})
    np.testing.assert_array_equal(ulna.compile(model).run(X)[0], np.tile(X, 200))


def test_infer_gives_other_types_and_shapes():
    def infer(node):
        rows, _ = node.inputs[0].shape
        return [(np.int64, (rows,)), ("float32", (None,))]

    operator = ulna.CustomOperator(lambda node, x: (x.argmax(axis=1), x[x != 0]), infer)
    program = compiled(operator, ["x"], ["best", "kept"])
    assert [(info.dtype, len(info.shape)) for info in program.outputs] == [(np.int64, 1), (np.float32, 1)]
    assert [output.tolist() for output in program.run([X])] == [[-2], [1, -2]]


@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt, ulna.Error, StopIteration])
def test_an_exception_comes_out_unchanged(kind):
    raised = kind("mine")

    def sometimes(node, x):
        if x.sum() > 0:
            raise raised
        return x

    runner = ulna.Runner(compiled(sometimes))
    with pytest.raises(kind) as caught:
        runner.run([X])
    assert caught.value is raised
    assert caught.traceback[-1].name == "sometimes"
    np.testing.assert_array_equal(runner.run([-X])[0], X)
    with pytest.raises(ZeroDivisionError):
        compiled(ulna.CustomOperator(sometimes, lambda node: 1 / 0))


@pytest.mark.parametrize(
    ("operator", "text"),
    [
        (lambda node, x: None, "returned 0 array(s), but has 1 output(s)"),
        (lambda node, x: (x, x), "returned 2 array(s)"),
        (lambda node, x: "text", "output 0 of test.Mine"),
        (lambda node, x: x[0], '"it"'),
        (ulna.CustomOperator(lambda node, x: x, lambda node: [("float32", (1, 4))]), '"it"'),
        (
            ulna.CustomOperator(lambda node, x: x, lambda node: ("float32", (1, 3))),
            "Return a list with a (dtype, shape)",
        ),
        (ulna.CustomOperator(lambda node, x: x, lambda node: [(complex, None)]), "cannot hold complex128"),
    ],
)
def test_wrong_results_are_refused(operator, text):
    with refused(text):
        compiled(operator).run([X])


def test_wrong_registrations():
    with pytest.raises(TypeError, match="operators must map"):
        compiled(3)
    with refused("Pass them to ulna.load"):
        ulna.compile(ulna.load(custom_model()), operators={"test.Mine": abs})


def test_inputs_may_be_kept_and_written():
    kept = []

    def keep(node, x):
        x += 1
        kept.append(x)
        return x

    program, given = compiled(keep), X.copy()
    results = [program.run([given])[0], program.run([given * 2])[0]]
    del program
    np.testing.assert_array_equal([given, *kept], [X, X + 1, X * 2 + 1])
    np.testing.assert_array_equal(results, np.negative(kept))


def test_the_function_keeps_subnormals():
    tiniest = np.float32([1e-40])
    seen = []
    compiled(lambda node, x: (seen.append(tiniest * 2), x)[1]).run([X])
    assert seen[0].view(np.int32) == 2 * tiniest.view(np.int32)


def test_threads_and_nested_runs():
    def halve(node, x):
        return x if x.max() <= 1 else -program.run([x / 2])[0]

    program = compiled(halve)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda power: program.run([X * 2**power])[0], range(16)))
    np.testing.assert_array_equal(results, [-X / 2] * 16)


def test_the_function_lives_as_long_as_it_is_needed():
    class Owner:
        def __init__(self):
            self.program = compiled(self.double)

        def double(self, node, x):
            return x * 2

    owner = Owner()
    runner, alive = ulna.Runner(owner.program), weakref.ref(owner)
    del owner
    gc.collect()
    np.testing.assert_array_equal(runner.run([X])[0], -2 * X)
    del runner
    gc.collect()
    assert alive() is None
