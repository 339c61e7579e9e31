"""Graphs that LiteRT and Ulna share, and shapes that change."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from delegated import WHOLE, delegate, delegate_nodes, interpreter_for
from tflite_files import (
    VALID,
    Graph,
    Op,
    Tensor,
    assemble,
    const,
    feed,
    options,
    pack,
    run_interpreter,
    run_litert,
    state,
    table,
)

RNG = np.random.default_rng(0)


def floats(*shape):
    return RNG.uniform(-1, 1, shape).astype(np.float32)


def dense(x, weights):
    return Op("FULLY_CONNECTED", [x, weights], [x.like((x.shape[0], weights.shape[0]))], options("FullyConnected"))


def layer():
    return pack(assemble(Graph([dense(feed(floats(1, 4)), const(floats(3, 4)))])))


def around_a_recurrence():
    """Two dense layers that share float16 weights, with an RNN between them."""
    widen = Op("DEQUANTIZE", [const(floats(4, 4).astype(np.float16))], [Tensor("float32", (4, 4))])
    first = dense(feed(floats(1, 4)), *widen.outputs)
    operands = [const(floats(4, 4)), const(floats(4, 4)), const(floats(4)), state("float32", (1, 4))]
    recurrence = Op("RNN", [*first.outputs, *operands], [Tensor("float32", (1, 4))], options("RNN"))
    return pack(assemble(Graph([widen, first, recurrence, dense(*recurrence.outputs, *widen.outputs)])))


def assert_as_litert(interpreter, content, *arrays):
    for got, want in zip(run_interpreter(interpreter, arrays), run_litert(content, arrays), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-5, strict=True)


def test_state_stays_with_litert_and_says_so(capfd):
    content = around_a_recurrence()
    ours, theirs = interpreter_for(content), Interpreter(model_content=content)
    log = "".join(capfd.readouterr())
    assert "LiteRT keeps 1 of 4 nodes:\n  node 2 (RNN): its state belongs to the interpreter" in log
    assert [len(node["outputs"]) for node in delegate_nodes(ours)] == [1, 1]  # Neither hands on weights.
    x, results = floats(1, 4), []
    for interpreter in (ours, theirs):
        steps = run_interpreter(interpreter, [x])
        for resets in (False, True):
            if resets:
                interpreter.reset_all_variables()
            interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
            interpreter.invoke()
            steps.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))
        results.append(steps)
    np.testing.assert_allclose(*results, atol=1e-5)
    assert not np.allclose(results[0][0], results[0][1])


def test_fallback_can_be_forbidden():
    with pytest.raises(RuntimeError, match=r"(?s)disable-tflite-runtime-fallback is set.*node 2 \(RNN\)"):
        interpreter_for(around_a_recurrence(), WHOLE)


def test_a_node_that_ulna_refuses_stays_with_its_reason(capfd):
    x, order = feed(floats(2, 3)), feed(np.array([1, 0], np.int32))
    negate = Op("NEG", [x], [x.like((2, 3))])
    turn = Op("TRANSPOSE", [*negate.outputs, order], [x.like((3, 2))])
    content = pack(assemble(Graph([negate, turn, Op("EXP", turn.outputs, [x.like((3, 2))])])))
    interpreter = interpreter_for(content)
    assert "1 of 3 nodes:\n  node 1 (TRANSPOSE): its permutation is computed" in "".join(capfd.readouterr())
    assert len(delegate_nodes(interpreter)) == 2
    for axes in ([1, 0], [0, 1]):
        assert_as_litert(interpreter, content, x.feed, np.array(axes, np.int32))


def test_placeholder_sizes_do_not_keep_a_node_away():
    x = feed(floats(1, 1, 1, 2), shapeSignature=[1, -1, -1, 2])
    attributes = options("Conv2D", padding=VALID, strideW=1, strideH=1)
    conv = Op("CONV_2D", [x, const(floats(4, 3, 3, 2)), const(floats(4))], [x.like((1, 1, 1, 4))], attributes)
    content = pack(assemble(Graph([conv, Op("RESHAPE", [*conv.outputs, [-1, 8]], [x.like((1, 8))])])))
    assert_as_litert(interpreter_for(content, WHOLE), content, floats(1, 6, 7, 2))


def test_an_operator_that_neither_knows_is_an_error():
    x = feed(floats(3))
    interpreter = interpreter_for(pack(assemble(Graph([Op("Mystery", [x], [x.like((3,))])]))))
    with pytest.raises(RuntimeError, match="unresolved custom op: Mystery"):
        interpreter.allocate_tensors()


@pytest.mark.parametrize("is_allocated_first", [False, True])
def test_inputs_can_be_resized(is_allocated_first):
    x = feed(floats(1, 4))
    size = Op("SHAPE", [x], [Tensor("int32", (2,))], options("Shape", outType=2))
    exp = Op("EXP", [x], [x.like(x.shape)])
    content = pack(assemble(Graph([size, exp], outputs=[*size.outputs, *exp.outputs])))
    interpreter, late = Interpreter(model_content=content), delegate(WHOLE)
    if is_allocated_first:
        interpreter.allocate_tensors()
    interpreter._interpreter.ModifyGraphWithDelegate(late._get_native_delegate_pointer())
    interpreter._delegates = [late]
    for shape in [(1, 4), (300, 70), (2, 3), (5,), (1, 4)]:
        assert_as_litert(interpreter, content, floats(*shape))


def test_a_shape_that_does_not_fit_is_an_error_and_the_next_one_works():
    content = layer()
    interpreter = interpreter_for(content)
    with pytest.raises(RuntimeError, match=r"TfLiteArmnnDelegate: .*FULLY_CONNECTED"):
        run_interpreter(interpreter, [floats(1, 5)])
    assert_as_litert(interpreter, content, floats(2, 4))


def test_sizes_that_depend_on_data_pass_both_ways():
    x, found = feed(np.zeros(6, np.int32)), Tensor("int32", (1,))
    unique = Op("UNIQUE", [x], [found, x.like((6,))], options("Unique"))
    double = Op("STABLEHLO_ADD", [found, found], [x.like((1,))])
    content = pack(assemble(Graph([unique, double, Op("NEG", double.outputs, [x.like((1,))])])))
    interpreter = interpreter_for(content)
    assert len(delegate_nodes(interpreter)) == 2
    for values in ([1, 1, 2, 2, 3, 3], [5, 4, 3, 2, 1, 0], [4] * 6, [2] * 6):
        assert_as_litert(interpreter, content, np.array(values, np.int32))


def test_each_signature_is_delegated(capfd):
    x = floats(2, 3)
    model = assemble(*(Graph([Op(name, [feed(x)], [Tensor("float32", x.shape)])]) for name in ("NEG", "ABS")))
    ports = {"inputs": [table("TensorMap", name="x")], "outputs": [table("TensorMap", name="y", tensorIndex=1)]}
    model.signatureDefs = [table("SignatureDef", signatureKey=f"s{i}", subgraphIndex=i, **ports) for i in range(2)]
    interpreter = interpreter_for(pack(model), WHOLE)
    np.testing.assert_array_equal(interpreter.get_signature_runner("s1")(x=x[:1])["y"], np.abs(x[:1]))
    np.testing.assert_array_equal(interpreter.get_signature_runner("s0")(x=x)["y"], -x)


@pytest.mark.parametrize("count", [1, 2])
def test_interpreters_share_delegates(count):
    delegates, contents = [delegate() for _ in range(count)], [layer(), layer()]
    first, second = (Interpreter(model_content=content, experimental_delegates=delegates) for content in contents)
    assert_as_litert(first, contents[0], floats(1, 4))
    assert_as_litert(second, contents[1], floats(3, 4))
    del first
    assert_as_litert(second, contents[1], floats(1, 4))
    assert len(delegate_nodes(second)) == 1


@pytest.mark.parametrize("version", [1, 8])
def test_an_attribute_that_old_interpreters_lack_needs_its_version(version):
    x = feed(floats(6))
    op = Op("STRIDED_SLICE", [x, [2], [3], [1]], [x.like((3,))], options("StridedSlice", offset=True), version=version)
    interpreter = interpreter_for(pack(assemble(Graph([op]))))
    assert len(delegate_nodes(interpreter)) == (version == 8)
    np.testing.assert_array_equal(run_interpreter(interpreter, [x.feed])[0], x.feed[2:5])
