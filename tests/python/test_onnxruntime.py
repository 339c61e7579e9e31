"""ulna.onnxruntime beside ONNX Runtime itself."""

import queue
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import onnxruntime as peer
import pytest
from migration_scripts import arrays_of, assert_within_tolerance, node_args, onnxruntime_script
from onnx.helper import make_node
from python_support import ROOT, counting_loop, script, ulna

import tiny_models as tiny
from tiny_models import value

ours = ulna.onnxruntime
X = np.arange(6, dtype=np.float32).reshape(2, 3) - 2
FEED = {"x": X, "unused": np.array([7])}


@pytest.fixture(params=["ulna", "peer"])
def ort(request):
    """A test that takes this shows that both behave as it says."""
    return ours if request.param == "ulna" else peer


def errors(ort):
    return ort.capi.onnxruntime_pybind11_state


def model(*parts, ir_version=8):
    proto = onnx.load_from_string(tiny.model(*parts))
    proto.ir_version = ir_version
    return proto.SerializeToString()


def shifted(**options):
    """Its outputs are x + w and -x. The initializer w is listed as an input."""
    nodes = [make_node("Add", ["x", "w"], ["sum"]), make_node("Neg", ["x"], ["negative"])]
    inputs = [value("x", ["n", 3]), value("w", [3]), value("unused", [1], "int64")]
    outputs = [value("sum", ["n", 3]), value("negative", ["n", 3])]
    return model(nodes, inputs, outputs, {"w": np.ones(3, np.float32)}, **options)


def test_a_script_gives_the_same_on_the_shared_models(shared):
    paths = sorted(shared.glob("models/*/model.onnx"))
    assert paths
    for path in paths:
        arrays = arrays_of(path.parent, "input")
        (details, results), (peer_details, peer_results) = (onnxruntime_script(m, path, arrays) for m in (ours, peer))
        assert details == peer_details, path
        if path.parent.name == "magika-opset15":
            # It magnifies ONNX Runtime's rounding past the tolerance: see tests/models/test_shared.py.
            np.testing.assert_array_equal(results, ulna.compile(path).run(arrays))
            np.testing.assert_array_equal(results[0].argmax(1), peer_results[0].argmax(1))
        else:
            assert_within_tolerance(path.parent, results, peer_results)


def test_the_shared_cases_pass(shared):
    paths = sorted(shared.glob("cases/*/model.onnx"))
    assert paths
    for path in paths:
        _, results = onnxruntime_script(ours, path, arrays_of(path.parent, "input"))
        assert_within_tolerance(path.parent, results, arrays_of(path.parent, "output"))


@pytest.mark.parametrize(
    ("given", "declared"),
    [
        (["n", 3], None),
        (["n", 3], [None, None]),
        (["n", 3], ["m", "k"]),
        (["n", 3], [5, 3]),
        (["n", 3], [None, 4]),
        ([2, 3], ["m", "k"]),
        ([2, 3], [5, 3]),
        ([2, 3], [6]),
        ([-1, 3], [-1, 3]),
        ([None, 3], ["q", 3]),
        (None, None),
        ([], []),
    ],
)
def test_declared_and_inferred_shapes_merge_in_the_same_way(given, declared):
    content = model(
        [make_node("Relu", ["x"], ["y"])], [value("x", given, "float64")], [value("y", declared, "float64")]
    )
    sessions = [m.InferenceSession(content) for m in (ours, peer)]
    got, want = (node_args(session.get_inputs() + session.get_outputs()) for session in sessions)
    assert got == want


def test_metadata(ort):
    proto = onnx.load_from_string(shifted())
    proto.producer_name, proto.domain, proto.doc_string, proto.graph.doc_string = "a", "b", "c", "d"
    proto.model_version = 5
    onnx.helper.set_model_props(proto, {"producer": "é"})
    session = ort.InferenceSession(proto.SerializeToString())
    meta = session.get_modelmeta()
    assert [meta.producer_name, meta.domain, meta.description, meta.graph_description] == list("abcd")
    assert (meta.graph_name, meta.version, meta.custom_metadata_map) == ("test", 5, {"producer": "é"})
    session.get_inputs()[0].shape[0] = 1
    assert str(session.get_inputs()[0]) == "NodeArg(name='x', type='tensor(float)', shape=['n', 3])"


def test_models_that_cannot_be_loaded(ort, tmp_path):
    for source, error in (
        (tmp_path / "missing.onnx", errors(ort).NoSuchFile),
        (b"not a model", errors(ort).InvalidProtobuf),
        (shifted()[:40], errors(ort).InvalidProtobuf),
        (tiny.unknown_operator(), errors(ort).Fail),
        (3, TypeError),
    ):
        with pytest.raises(error):
            ort.InferenceSession(source)


def test_a_session_outlasts_its_file(ort, save):
    def times(factor):
        weights = {"w": np.full((3, 5000), factor, np.float32)}
        return model([make_node("MatMul", ["x", "w"], ["y"])], [value("x", [2, 3])], [value("y", [2, 5000])], weights)

    sessions = [ort.InferenceSession(save("model.onnx", times(factor))) for factor in (1, 2)]
    save("model.onnx", b"")
    assert [session.run(None, {"x": X})[0][1, -1] for session in sessions] == [6, 12]


def test_outputs_by_name_and_inputs_of_other_kinds(ort):
    session = ort.InferenceSession(shifted())
    for names, want in ((None, [X + 1, -X]), ([], [X + 1, -X]), (("negative", "sum"), [-X, X + 1]), (["sum"], [X + 1])):
        np.testing.assert_array_equal(session.run(names, FEED), want)
    for x in (X.tolist(), list(X), np.asfortranarray(X), ort.OrtValue.ortvalue_from_numpy(X)):
        [negative] = session.run(output_names=["negative"], input_feed={"unused": [1], "x": x})
        np.testing.assert_array_equal(negative, -X, strict=True)


def test_bad_calls(ort):
    session, invalid = ort.InferenceSession(shifted()), errors(ort).InvalidArgument
    for names, feed, error, message in (
        (None, {"x": X}, ValueError, "Required inputs"),
        (None, FEED | {"z": X}, invalid, "Invalid input name"),
        (None, FEED | {"x": X.astype(float)}, invalid, "Unexpected input data type"),
        (None, FEED | {"x": X[0]}, invalid, "Invalid rank"),
        (None, FEED | {"x": X.T}, invalid, "Got invalid dimensions"),
        (None, FEED | {"w": X[0, :2]}, invalid, "Got invalid dimensions"),
        (["x"], FEED, invalid, "Invalid output name"),
        ("sum", FEED, TypeError, None),
    ):
        with pytest.raises(error, match=message):
            session.run(names, feed)
    content = model([make_node("Reshape", ["x", "to"], ["y"])], [value("x", ["n"])], [value("y", None)], {"to": [2, 2]})
    with pytest.raises(errors(ort).Fail, match="Reshape"):
        ort.InferenceSession(content).run(None, {"x": X[0]})


def test_an_initializer_that_is_an_input_can_be_overridden(ort):
    session = ort.InferenceSession(shifted())
    assert [arg.name for arg in session.get_inputs()] == ["x", "unused"]
    assert node_args(session.get_overridable_initializers()) == [("w", "tensor(float)", [3])]
    for feed, w in ((FEED | {"w": X[0]}, X[0]), (FEED | {"w": X[1]}, X[1]), (FEED, 1)):
        np.testing.assert_array_equal(session.run(None, feed)[0], X + w)
    assert ort.InferenceSession(shifted(ir_version=3)).get_overridable_initializers() == []


def test_overriding_finds_external_data_from_another_folder(ort, tmp_path, monkeypatch):
    nodes = [make_node("Sum", ["x", "w", "far"], ["y"])]
    content = model(nodes, [value("x", [3]), value("w", [3])], [value("y", [3])], {"w": X[0], "far": X[1]})
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load_from_string(content), "model.onnx", save_as_external_data=True, size_threshold=0)
    session = ort.InferenceSession("model.onnx")
    monkeypatch.chdir(tmp_path.parent)
    np.testing.assert_array_equal(session.run(None, {"x": X[1], "w": X[1]})[0], 3 * X[1])


@pytest.mark.parametrize("declared", [None, []])
def test_an_input_without_dimensions_takes_any_shape(ort, declared):
    session = ort.InferenceSession(
        model([make_node("Transpose", ["x"], ["y"])], [value("x", declared)], [value("y", None)])
    )
    for x in (X, X[0, :1], np.array(X[0, 0]), X[None]):
        np.testing.assert_array_equal(session.run(None, {"x": x})[0], x.T, strict=True)


def test_a_free_dimension_can_be_fixed(ort):
    options = ort.SessionOptions()
    options.add_free_dimension_override_by_name("n", 2)
    session = ort.InferenceSession(shifted(), options)
    assert session.get_inputs()[0].shape == session.get_outputs()[1].shape == [2, 3]
    np.testing.assert_array_equal(session.run(None, FEED | {"w": X[0]})[0], X + X[0])
    with pytest.raises(errors(ort).InvalidArgument):
        session.run(None, FEED | {"x": X[:1]})


def test_options_and_enums_start_the_same():
    for name in ("SessionOptions", "RunOptions"):
        got, want = getattr(ours, name)(), getattr(peer, name)()
        for field in dir(want):
            if not field.startswith("_") and not callable(default := getattr(want, field)):
                assert getattr(got, field) == getattr(default, "value", default), field
        with pytest.raises(AttributeError):
            got.misspelt = 1
    for name in ("GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"):
        got, want = ({key: int(member) for key, member in getattr(m, name).__members__.items()} for m in (ours, peer))
        assert got == want


def test_options_and_providers(ort):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session = ort.InferenceSession(shifted(), options, [("CUDAExecutionProvider", {}), "CPUExecutionProvider"])
    session.disable_fallback()
    session.set_providers(["CPUExecutionProvider"])
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert session.get_provider_options() == {"CPUExecutionProvider": {}}
    assert session.get_session_options().get_session_config_entry("session.intra_op.allow_spinning") == "0"
    assert ort.get_device() == "CPU" and set(ort.get_available_providers()) < set(ort.get_all_providers())
    np.testing.assert_array_equal(session.run(None, FEED)[0], X + 1)


def test_what_cannot_be_honoured_is_reported():
    for name, setting in (("enable_profiling", True), ("optimized_model_filepath", "optimized.onnx")):
        options = ours.SessionOptions()
        setattr(options, name, setting)
        with pytest.warns(RuntimeWarning, match=name):
            ours.InferenceSession(shifted(), options)
    for call in (lambda: options.register_custom_ops_library("ops.so"), lambda: options.add_initializer("w", None)):
        with pytest.raises(errors(ours).NotImplemented):
            call()


def test_random_operators_go_on_from_run_to_run(ort):
    content = model([make_node("RandomNormalLike", ["x"], ["y"])], [value("x", [2, 3])], [value("y", [2, 3])])
    session = ort.InferenceSession(content)
    assert not np.array_equal(session.run(None, {"x": X}), session.run(None, {"x": X}))


def test_threads_share_a_session():
    session = ours.InferenceSession(shifted())
    inputs = [np.full((1 + i % 5, 3), i, np.float32) for i in range(400)]
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda x: session.run(["negative"], FEED | {"x": x})[0], inputs)
    assert all(np.array_equal(result, -x) for result, x in zip(results, inputs, strict=True))


def test_terminate_ends_a_run_and_those_after_it():
    session, options = ours.InferenceSession(counting_loop()), ours.RunOptions()
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    for count in (2**62, 1):
        with pytest.raises(errors(ours).Fail, match="terminate"):
            session.run(None, {"count": np.array(count), "x": [0]}, options)
    options.terminate = False
    assert session.run(None, {"count": np.array(3), "x": [0]}, options)[0] == 3


def test_run_async():
    session, answers = ours.InferenceSession(shifted()), queue.Queue()
    session.run_async(["sum"], FEED, lambda *answer: answers.put(answer), "mine")
    [total], user_data, error = answers.get(timeout=10)
    assert np.array_equal(total, X + 1) and (user_data, error) == ("mine", "")
    session.run_async(["sum"], {}, lambda *answer: answers.put(answer), None)
    assert "Required inputs" in answers.get(timeout=10)[2]


def test_io_binding(ort):
    session, x, total = ort.InferenceSession(shifted()), X.copy(), np.zeros_like(X)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_cpu_input("unused", FEED["unused"])
    with pytest.raises(RuntimeError):
        session.run_with_iobinding(binding)
    binding.bind_output("negative")
    binding.bind_output("sum", "cpu", 0, onnx.TensorProto.FLOAT, total.shape, total.ctypes.data)
    x *= 2
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(total, 2 * X + 1)
    np.testing.assert_array_equal(binding.copy_outputs_to_cpu(), [-2 * X, total])
    first = binding.get_outputs()[0]
    assert (first.shape(), first.data_type(), first.element_type(), first.device_name()) == (
        [2, 3],
        "tensor(float)",
        1,
        "cpu",
    )

    source = ort.OrtValue.ortvalue_from_numpy(x)
    source.update_inplace(X)
    assert source.data_ptr() == x.ctypes.data
    binding.bind_ortvalue_input("x", source)
    binding.clear_binding_outputs()
    binding.bind_ortvalue_output("sum", target := ort.OrtValue.ortvalue_from_shape_and_type([2, 3], np.float32))
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(target.numpy(), X + 1)
    binding.bind_ortvalue_output("sum", ort.OrtValue.ortvalue_from_shape_and_type([3, 3], np.float32))
    with pytest.raises(RuntimeError):
        session.run_with_iobinding(binding)
    with pytest.raises(RuntimeError):
        ort.OrtValue.ortvalue_from_numpy(X, "cuda", 0)


@pytest.mark.parametrize("is_installed", [True, False])
def test_install(is_installed):
    code = """
        import importlib.metadata, importlib.util, sys, ulna
        if sys.argv[1] == "False":
            sys.path[:] = [path for path in sys.path if "site-packages" not in path]
            assert importlib.util.find_spec("onnxruntime") is None
        for _ in range(2):
            ulna.onnxruntime.install()
        import onnxruntime
        import onnxruntime.capi._pybind_state as state
        from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
        from onnxruntime.capi.onnxruntime_pybind11_state import Fail
        from onnxruntime.transformers.io_binding_helper import TypeHelper
        assert TypeHelper.ort_type_to_numpy_type("tensor(double)").__name__ == "float64"
        assert onnxruntime is ulna.onnxruntime and InferenceSession is onnxruntime.InferenceSession
        assert issubclass(Fail, ulna.Error) and state.get_device() == "CPU" and importlib.util.find_spec("onnxruntime")
        assert importlib.metadata.distribution("onnxruntime").metadata["Summary"] == "Ulna's stand-in"
        assert importlib.metadata.version("onnxruntime") == onnxruntime.__version__
    """
    script(code, str(is_installed))


def test_the_guides_code():
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/migrating.md").read_text(), re.DOTALL)
    script(code)


def test_install_after_the_real_one_warns():
    script("""
        import onnxruntime as real, pytest, ulna.onnxruntime
        with pytest.warns(RuntimeWarning, match="onnxruntime was imported before install"):
            ulna.onnxruntime.install()
        import onnxruntime
        assert onnxruntime is ulna.onnxruntime is not real
    """)
