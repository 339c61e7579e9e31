"""ulna.litert beside LiteRT itself."""

import ai_edge_litert.interpreter as peer
import numpy as np
import pytest
from migration_scripts import arrays_of, assert_within_tolerance, litert_script, plain
from python_support import script, ulna
from tflite_cases import f32
from tflite_cases_stateful import handle
from tflite_files import SAME, Graph, Op, Tensor, assemble, const, feed, options, pack, state, table

litert = ulna.litert
X = np.arange(8, dtype=np.float32).reshape(2, 4) - 3
WEIGHTS = np.arange(12, dtype=np.float32).reshape(3, 4) - 6


@pytest.fixture(params=["ulna", "peer"])
def tflite(request):
    """A test that takes this shows that both behave as it says."""
    return litert if request.param == "ulna" else peer


def with_signatures(model, **signatures):
    def ports(indices):
        return [table("TensorMap", name=name, tensorIndex=index) for name, index in indices.items()]

    model.signatureDefs = [
        table("SignatureDef", signatureKey=key, subgraphIndex=subgraph, inputs=ports(inputs), outputs=ports(outputs))
        for key, (subgraph, inputs, outputs) in signatures.items()
    ]
    return pack(model)


def dense():
    """Tensor 3 is the negative of 2, which is 0 times the weights 1. The signature "absolute" is another sub-graph."""
    product = Op("FULLY_CONNECTED", [feed(X[:1], shapeSignature=[-1, 4]), const(WEIGHTS)], [f32((1, 3))])
    product.options = options("FullyConnected")
    main = Graph([product, Op("NEG", product.outputs, [f32((1, 3))])])
    other = Graph([Op("ABS", [feed(X[0])], [f32((4,))])])
    return with_signatures(assemble(main, other), dense=(0, {"x": 0}, {"y": 3}), absolute=(1, {"a": 0}, {"b": 1}))


def accumulator():
    """Each of two signatures adds the sum of its input to one resource variable, and returns that."""

    def graph():
        variable, part, old, new = handle("sum"), f32((1,)), f32((1,)), f32((1,))
        ops = [
            Op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=2)),
            variable,
            Op("SUM", [feed(X[0]), [0]], [part], options("Reducer", keepDims=True)),
            Op("READ_VARIABLE", variable.outputs, [old]),
            Op("ADD", [old, part], [new], options("Add")),
            Op("ASSIGN_VARIABLE", [*variable.outputs, new], []),
        ]
        return Graph(ops, outputs=[new])

    variable = handle("sum")
    setup = Graph([variable, Op("ASSIGN_VARIABLE", [*variable.outputs, const(np.float32([100]))], [])], outputs=[])
    model = assemble(graph(), graph(), setup)
    ends = {"x": 0}, {"sum": model.subgraphs[0].outputs[0]}
    return with_signatures(model, first=(0, *ends), second=(1, *ends))


def ready(tflite, content, **arguments):
    interpreter = tflite.Interpreter(model_content=content, **arguments)
    interpreter.allocate_tensors()
    return interpreter


def run(interpreter, x):
    interpreter.set_tensor(0, x)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def test_a_script_gives_the_same_on_the_shared_models(shared):
    paths = sorted(shared.glob("models/*/model.tflite"))
    assert paths
    for path in paths:
        arrays = arrays_of(path.parent, "input")
        (details, results), (peer_details, peer_results) = (litert_script(m, path, arrays) for m in (litert, peer))
        assert plain(details) == plain(peer_details), path
        assert_within_tolerance(path.parent, peer_results, arrays_of(path.parent, "output"))
        assert_within_tolerance(path.parent, results, arrays_of(path.parent, "output"))


def test_the_shared_cases_pass(shared):
    paths = sorted(shared.glob("cases/*/model.tflite"))
    assert paths
    for path in paths:
        _, results = litert_script(litert, path, arrays_of(path.parent, "input"))
        assert_within_tolerance(path.parent, results, arrays_of(path.parent, "output"))


@pytest.mark.parametrize(
    "name", ["blazeface-full-sparse", "lyra-decoder-stateful", "dtln-lstm-int8", "visual-wake-words-int8"]
)
def test_the_table_of_tensors_is_the_same(shared, name):
    ours, theirs = (m.Interpreter(shared / "models" / name / "model.tflite") for m in (litert, peer))
    assert ours.num_subgraphs() == theirs.num_subgraphs()
    for subgraph in range(ours.num_subgraphs()):
        assert plain(ours.get_tensor_details(subgraph)) == plain(theirs.get_tensor_details(subgraph))


def test_bad_arguments(tflite, tmp_path):
    for arguments in (
        {},
        {"model_path": str(tmp_path / "missing.tflite")},
        {"model_content": b"not a model at all"},
        {"model_path": "model.tflite", "model_content": dense()},
        {"model_content": dense(), "num_threads": 0},
        {"model_content": dense(), "num_threads": 1.5},
        {"model_content": dense(), "experimental_op_resolver_type": 2},
    ):
        with pytest.raises(ValueError):
            tflite.Interpreter(**arguments)


def test_tensors_must_be_allocated(tflite):
    interpreter = tflite.Interpreter(model_content=dense())
    np.testing.assert_array_equal(interpreter.get_tensor(1), WEIGHTS, strict=True)
    for call in (lambda: interpreter.set_tensor(0, X[:1]), lambda: interpreter.get_tensor(3), interpreter.tensor(0)):
        with pytest.raises(ValueError, match="allocate_tensors"):
            call()
    with pytest.raises(RuntimeError, match="not ready"):
        interpreter.invoke()


def test_set_tensor_checks_and_both_directions_copy(tflite):
    interpreter = ready(tflite, dense())
    for index, value, message in (
        (0, X[:1].astype(float), "Got value of type FLOAT64 but expected type FLOAT32"),
        (0, X[:1].tolist(), "FLOAT64"),
        (0, X, "Dimension mismatch"),
        (0, X[0], "Dimension mismatch"),
        (99, X[:1], "Invalid tensor index"),
        (-1, X[:1], "Invalid tensor index"),
    ):
        with pytest.raises(ValueError, match=message):
            interpreter.set_tensor(index, value)
    x = X[:1].copy()
    interpreter.set_tensor(np.int32(0), x)
    x[...] = 0
    interpreter.invoke()
    first = interpreter.get_tensor(3)
    np.testing.assert_array_equal(run(interpreter, [X[1, ::-1]]), -X[1:, ::-1] @ WEIGHTS.T)
    np.testing.assert_array_equal(first, -X[:1] @ WEIGHTS.T)


def test_views_are_written_in_place(tflite):
    interpreter = ready(tflite, dense())
    x, y = interpreter.tensor(0), interpreter.tensor(3)
    for row in X:
        x()[0] = row
        interpreter.invoke()
        np.testing.assert_array_equal(y()[0], -row @ WEIGHTS.T)
    interpreter.resize_tensor_input(0, [2, 4])
    interpreter.allocate_tensors()
    assert (x().shape, y().shape) == ((2, 4), (2, 3))


def test_views_stay_live_and_weights_cannot_be_written():
    interpreter = ready(litert, dense())
    x, y = interpreter.tensor(0)(), interpreter.tensor(3)()
    x[0] = X[1]
    interpreter.invoke()
    np.testing.assert_array_equal(y, -X[1:] @ WEIGHTS.T)
    assert not interpreter.tensor(1)().flags.writeable
    with pytest.raises(ValueError, match="constant"):
        interpreter.set_tensor(1, WEIGHTS)


@pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")
def test_resizing(tflite):
    interpreter = ready(tflite, dense(), experimental_preserve_all_tensors=True)
    for shape in ([1, 8], [4]):
        with pytest.raises(RuntimeError):
            interpreter.resize_tensor_input(0, shape, strict=True)
    interpreter.resize_tensor_input(0, (2, 4), strict=True)
    assert interpreter.get_input_details()[0]["shape"].tolist() == [2, 4]
    assert interpreter.get_output_details()[0]["shape"].tolist() == [1, 3]
    with pytest.raises(RuntimeError):
        interpreter.invoke()
    interpreter.resize_tensor_input(3, [2, 3])
    interpreter.allocate_tensors()
    assert [detail["shape"].tolist() for detail in interpreter.get_tensor_details()[2:4]] == [[2, 3], [2, 3]]
    np.testing.assert_array_equal(run(interpreter, X), -X @ WEIGHTS.T)
    np.testing.assert_array_equal(interpreter.get_tensor(2), X @ WEIGHTS.T)
    interpreter.resize_tensor_input(0, [1, 7])
    with pytest.raises(RuntimeError):
        interpreter.allocate_tensors()


def test_sizes_that_the_file_fixes_can_change(tflite):
    pool = options("Pool2D", padding=SAME, strideH=2, strideW=2, filterHeight=2, filterWidth=2)
    graph = Graph([Op("MAX_POOL_2D", [feed(np.zeros((1, 2, 2, 1), np.float32))], [f32((1, 1, 1, 1))], pool)])
    interpreter = ready(tflite, pack(assemble(graph)))
    for x, want in ((X, [2, 4]), (X[:, :2], [2]), (X.reshape(4, 2), [0, 4])):
        interpreter.resize_tensor_input(0, [1, *x.shape, 1])
        interpreter.allocate_tensors()
        assert interpreter.get_output_details()[0]["shape"].tolist() == [1, x.shape[0] // 2, x.shape[1] // 2, 1]
        assert run(interpreter, x[None, :, :, None]).ravel().tolist() == want


def test_an_output_may_depend_on_data_be_listed_twice_or_be_an_input(tflite):
    x, where = feed(np.zeros(3, bool)), Tensor("int64", (1, 1))
    graph = Graph(
        [Op("WHERE", [x], [where]), Op("LOGICAL_NOT", [x], [y := Tensor("bool", (3,))])], [x], [where, y, y, x]
    )
    interpreter = ready(tflite, pack(assemble(graph)))
    for values, want in (([1, 0, 1], [[0], [2]]), ([0, 1, 0], [[1]])):
        assert run(interpreter, np.array(values, bool)).tolist() == want
        assert interpreter.get_output_details()[0]["shape"].tolist() == [len(want), 1]
        assert interpreter.get_tensor(0).tolist() == values == (~interpreter.get_tensor(2)).tolist()


def test_inner_tensors_need_asking_for():
    interpreter = ready(litert, dense())
    interpreter.invoke()
    with pytest.raises(ValueError, match="experimental_preserve_all_tensors"):
        interpreter.get_tensor(2)


def test_the_reference_resolver_gives_every_tensors_bytes(shared):
    case = shared / "models/visual-wake-words-int8"
    ours, theirs = (
        ready(
            m,
            (case / "model.tflite").read_bytes(),
            experimental_op_resolver_type=m.OpResolverType.BUILTIN_REF,
            experimental_preserve_all_tensors=True,
        )
        for m in (litert, peer)
    )
    for interpreter in (ours, theirs):
        run(interpreter, *arrays_of(case, "input"))
    for index in range(len(ours.get_tensor_details())):
        np.testing.assert_array_equal(ours.get_tensor(index), theirs.get_tensor(index), strict=True)


def test_signatures(tflite):
    interpreter = tflite.Interpreter(model_content=dense())
    assert interpreter.get_signature_list() == {
        "absolute": {"inputs": ["a"], "outputs": ["b"]},
        "dense": {"inputs": ["x"], "outputs": ["y"]},
    }
    for key in (None, "missing"):
        with pytest.raises(ValueError):
            interpreter.get_signature_runner(key)
    layer, absolute = map(interpreter.get_signature_runner, ("dense", "absolute"))
    first, second = layer(x=X), layer(x=X[1:])
    np.testing.assert_array_equal(first["y"], -X @ WEIGHTS.T)
    np.testing.assert_array_equal(second["y"], interpreter.get_tensor(3))
    np.testing.assert_array_equal(absolute(a=X.ravel())["b"], abs(X.ravel()))
    assert absolute.get_input_details()["a"]["index"] == 0
    assert absolute.get_output_details()["b"]["shape"].tolist() == [8]
    for inputs in ({}, {"z": X}, {"x": X.astype(float)}):
        with pytest.raises(ValueError):
            layer(**inputs)


def test_variable_tensors_last_until_a_reset_or_a_resize(tflite):
    one = const(np.float32([[1]]))
    rnn = Op(
        "RNN", [feed(np.float32([[0]])), one, one, const(np.float32([0])), state("float32", (1, 1))], [f32((1, 1))]
    )
    rnn.options = options("RNN")
    interpreter, x = ready(tflite, pack(assemble(Graph([rnn])))), np.float32([[2]])
    assert [run(interpreter, x).item() for _ in range(2)] == [2, 4]
    interpreter.allocate_tensors()
    assert run(interpreter, x) == 6
    interpreter.reset_all_variables()
    assert run(interpreter, x) == 2
    for batch in (2, 1):
        interpreter.resize_tensor_input(0, [batch, 1])
    interpreter.allocate_tensors()
    assert run(interpreter, x) == 2


def test_resource_variables_outlast_a_reset_and_a_resize(tflite):
    interpreter = ready(tflite, accumulator())
    assert run(interpreter, np.ones(4, np.float32)) == 104
    interpreter.reset_all_variables()
    assert interpreter.get_signature_runner("first")(x=np.ones(2, np.float32))["sum"] == 106
    assert run(interpreter, np.ones(2, np.float32)) == 108


def test_signatures_share_resource_variables(tflite):
    first, second = map(tflite.Interpreter(model_content=accumulator()).get_signature_runner, ("first", "second"))
    calls = ((first, 4), (second, 4), (second, 3), (first, 2), (second, 1))
    assert [call(x=np.ones(size, np.float32))["sum"].item() for call, size in calls] == [104, 108, 111, 113, 114]


def test_delegates_choose_backends():
    # Only "ref" sums in double, and so keeps the 1.
    op = Op("FULLY_CONNECTED", [feed(X[:1, :3]), const(np.float32([[2**30, 1, -(2**30)]]))], [f32((1, 1))])
    op.options = options("FullyConnected")
    for backends, want in (("CpuAcc,CpuRef", 0), ("CpuRef", 1)):
        settings = {"backends": backends, "number-of-threads": 2, "logging-severity": "info"}
        delegate = litert.load_delegate(library="/usr/lib/libarmnnDelegate.so.29", options=settings)
        interpreter = ready(litert, pack(assemble(Graph([op]))), experimental_delegates=[delegate])
        assert run(interpreter, np.ones((1, 3), np.float32)) == want
    with pytest.warns(RuntimeWarning, match="serialize-to-dot"):
        litert.load_delegate("libarmnnDelegate.so", {"serialize-to-dot": "graph.dot"})


@pytest.mark.parametrize("caught", [ValueError, OSError])
def test_a_delegate_without_its_device_raises(caught):
    with pytest.raises(caught, match="libedgetpu"):
        litert.load_delegate("libedgetpu.so.1")


def test_a_gpu_delegate_needs_opencl(monkeypatch, tmp_path):
    monkeypatch.setenv("ULNA_OPENCL_LIBRARY", str(tmp_path / "missing.so"))
    code = """
        from ulna.litert import load_delegate
        for arguments in (["libtensorflowlite_gpu_delegate.so"], ["libarmnnDelegate.so", {"backends": "GpuAcc"}]):
            try:
                load_delegate(*arguments)
            except ValueError as error:
                print(error)
    """
    assert script(code).count("OpenCL is not available") == 2


def test_install():
    script("""
        import importlib.metadata, importlib.util, ulna
        for _ in range(2):
            ulna.litert.install()
        import tflite_runtime.interpreter as tflite
        from ai_edge_litert import interpreter, schema_py_generated
        from ai_edge_litert.interpreter import Interpreter
        assert tflite is interpreter is ulna.litert and Interpreter is tflite.Interpreter
        assert importlib.util.find_spec("tflite_runtime") and importlib.metadata.version("tflite_runtime")
    """)
