"""ExecuteNetwork, as scripts for Arm NN's use it."""

import json
import os
import re
import subprocess
from pathlib import Path

import armnn_files
import numpy as np
import pytest
import tflite_files
from onnx import TensorProto, helper

from tiny_models import WEIGHTS, dense, echo, model, value

A, B = np.float32([[1.5, -2, 3]]), np.float32([[0.25, 4, -1]])
TIME = r"\d+\.\d\d ms"
RMSE = "Byte level root mean square error: "


def difference(kind):
    """A model of y = a - b."""
    if kind == "onnx":
        node = helper.make_node("Sub", ["a", "b"], ["y"])
        return model([node], [value("a", [1, 3]), value("b", [1, 3])], [value("y", [1, 3])])
    if kind == "tflite":
        y = tflite_files.Tensor("float32", (1, 3), fields={"name": "y"})
        op = tflite_files.Op("SUB", [tflite_files.feed(A, name="a"), tflite_files.feed(B, name="b")], [y])
        return tflite_files.pack(tflite_files.assemble(tflite_files.Graph([op])))
    a, b, y = (armnn_files.Tensor("Float32", data) for data in (A, B, A - B))
    network, _ = armnn_files.assemble(armnn_files.Layer("Subtraction", [a, b], [y], name="minus"))
    ends = [layer["layer"]["base"]["base"] for layer in network["layers"] if "base" in layer["layer"]["base"]]
    for end, name in zip(ends, "aby", strict=True):
        end["layerName"] = name
    return armnn_files.pack(network)


@pytest.fixture
def execute(ulna, tmp_path, save):
    """execute("FLAG FLAG") runs it in the test's folder, which has a.txt and b.txt, and returns its lines."""
    program = Path(ulna.words[-1]).with_name("ExecuteNetwork")
    if not program.exists():
        pytest.skip(f"{program} is not built")
    save("a.txt", "1.5,\t-2:\r\n+3e0\n")
    save("b.txt", "0.25 4 -1")
    save("m.onnx", difference("onnx"))

    def run(flags, status=0):
        words, env = [*ulna.words[:-1], program, *flags.split()], {**os.environ, "TMPDIR": str(tmp_path)}
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stderr) == (status, ""), done.stdout
        return done.stdout.splitlines()

    return run


@pytest.fixture(params=["tflite", "onnx", "armnn"])
def each(request, save):
    """The flags that run a - b in each format."""
    return f"-m {save(f'm.{request.param}', difference(request.param)).name} -c CpuAcc"


def after(start, lines):
    return [line.removeprefix(start) for line in lines if line.startswith(start)]


def text(array):
    return "".join(f"{x:.6f} " for x in array.ravel())


def test_the_lines_and_their_order(execute, each, tmp_path):
    wanted = [
        r"Info: ArmNN v\d+\.\d+\.\d+",
        rf"Info: Initialization time: {TIME}\.",
        f"Info: Optimization time: {TIME}",
        "===== Network Info =====",
        "Inputs in order:",
        r"a, \[1,3\], Float32",
        r"b, \[1,3\], Float32",
        "Outputs in order:",
        r"y, \[1,3\], Float32",
        "",
        r"Info: Inferences began at: \(\d+ ns\) .+",
        *[rf"Info: Execution time: {TIME}\.", "y: 1.250000 -6.000000 4.000000 ", f"Info: Inference time: {TIME}"] * 2,
        r"Info: Inferences ended at: \(\d+ ns\) .+",
        rf"Info: Shutdown time: {TIME}\.",
    ]
    for line, pattern in zip(execute(f"{each} -d a.txt,b.txt -I 2 -w y.txt"), wanted, strict=True):
        assert re.fullmatch(pattern, line)
    assert (tmp_path / "y.txt").read_text() == "y, Float32 : 1.25 -6 4 "


@pytest.mark.parametrize("mode", ["", "--import-inputs-if-aligned", "-n", "--thread-pool-size=2"])
def test_groups_of_files_take_turns(execute, each, save, tmp_path, mode):
    save("a.npy", A)
    lines = execute(f"{each} -i b,a -d b.txt,a.npy -d a.txt,b.txt -I 35 -w 0.npy,1.npy,2.npy {mode}")
    assert after("y: ", lines) == ([text(A - B), text(B - A)] * 18)[:35]
    assert len(after("Info: Inference time: ", lines)) == 35
    assert len(after("Info: Overall Inference time: ", lines)) == (mode in ("-n", "--thread-pool-size=2"))
    for i, want in enumerate([B - A, A - B, A - B]):  # Of the runs 33, 34 and 32.
        np.testing.assert_array_equal(np.load(tmp_path / f"{i}.npy"), want, strict=True)


def test_without_a_count_each_group_is_a_run(execute):
    flags = "--model-path m.onnx --compute CpuRef --input-tensor-data a.txt,b.txt,b.txt,a.txt"
    assert after("y: ", execute(flags)) == [text(A - B), text(B - A)]
    assert after("Warning: There are more groups", execute(flags + " --iterations 1"))


def test_without_files_the_inputs_are_zeros(execute):
    lines = execute("-m m.onnx -c Ethos,CpuAcc -c CpuRef,CpuAcc -R --number-of-threads 2 --enable-fast-math -x 0")
    assert after("y: ", lines) == [text(A * 0 + 0)]
    assert ["Ethos" in line for line in after("Warning: ", lines)] == [True, False]


@pytest.mark.parametrize(
    "dtype, name, given, printed",
    [
        ("float16", "Float16", "0.5 -65504", "0.500000 -65504.000000"),
        ("float32", "Float32", "-inf nan", "-inf nan"),
        ("uint8", "QAsymmU8", "0 255", "0 255"),
        ("int8", "QSymmS8", "-128 1.27e2", "-128 127"),
        ("int16", "QSymm16", "-32768 +7", "-32768 7"),
        ("int32", "Signed32", "2147483647 -1", "2147483647 -1"),
        ("int64", "Signed64", "9223372036854775807 -1", "9223372036854775807 -1"),
        ("bool", "Boolean", "1 0", "1 0"),
    ],
)
def test_every_type(execute, save, tmp_path, dtype, name, given, printed):
    save("e.onnx", echo([2], dtype))
    save("x.txt", given)
    lines = execute("-m e.onnx -c CpuAcc -d x.txt -I 2 -w y.txt,y.npy")
    assert after(f"out0, [2], {name}", lines)
    assert np.load(tmp_path / "y.npy").dtype == dtype
    assert (
        after("out0: ", execute("-m e.onnx -c CpuAcc -d y.txt,y.npy")) == after("out0: ", lines) == [printed + " "] * 2
    )


def test_bfloat16_is_float32_in_numpys_files(execute, save, tmp_path):
    x, y = (helper.make_tensor_value_info(name, TensorProto.BFLOAT16, [2]) for name in "xy")
    save("e.onnx", model([helper.make_node("Identity", ["x"], ["y"])], [x], [y]))
    save("x.txt", "0.5 -259")
    lines = execute("-m e.onnx -c CpuAcc -d x.txt -I 2 -w y.txt,y.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), np.float32([0.5, -260]), strict=True)
    again = execute("-m e.onnx -c CpuAcc -d y.txt,y.npy")
    assert after("y: ", again) == after("y: ", lines) == ["0.500000 -260.000000 "] * 2


def test_quantised_tensors_are_integers_unless_asked(execute, save, tmp_path):
    x = tflite_files.feed(np.int8([0, 0, 0]), 0.5, -3, name="x")
    op = tflite_files.Op("RESHAPE", [x, [3]], [x.like((3,))])
    op.outputs[0].fields = {"name": "y"}
    save("q.tflite", tflite_files.pack(tflite_files.assemble(tflite_files.Graph([op]))))
    save("reals.txt", "1.4 -2 900")
    lines = execute("-m q.tflite -c CpuAcc -d reals.txt -q -w y.txt")
    assert "x, [3], QAsymmS8 Quantization Offset: -3 Quantization scale: 0.5" in lines
    assert after("y: ", lines) == ["0 -7 127 "]
    assert after("y: ", execute("-m q.tflite -c CpuAcc -d y.txt -l")) == ["1.500000 -2.000000 65.000000 "]
    assert not after("y: ", execute("-m q.tflite -c CpuAcc -d y.txt -l -N -w real.txt"))
    assert (tmp_path / "real.txt").read_text() == "y, Float32 : 1.5 -2 65 "
    assert "need -q" in execute("-m q.tflite -c CpuAcc -d reals.txt", 1)[-1]


def test_outputs_can_be_chosen_and_ordered(execute, save, tmp_path):
    nodes = [helper.make_node("Neg", ["x"], ["z"]), helper.make_node("Abs", ["x"], ["y"])]
    save("two.onnx", model(nodes, [value("x", [3])], [value("z", [3]), value("y", [3])]))
    flags = "-m two.onnx -c CpuAcc -d a.txt"
    for more, first, warnings in [("-w 0,1", "z", 1), ("-w 0,1 -o y,z", "y", 0), ("-w 0 -o y", "y", 0)]:
        assert len(after("Warning: ", execute(f"{flags} {more}"))) == warnings
        assert (tmp_path / "0").read_text() == {"z": "z, Float32 : -1.5 2 -3 ", "y": "y, Float32 : 1.5 2 3 "}[first]


def test_shapes(execute, save):
    save("dense.onnx", dense())
    x = np.arange(8, dtype=np.float32).reshape(2, 4)
    save("x.npy", x)
    assert "--input-tensor-shape" in execute("-m dense.onnx -c CpuAcc", 1)[-1]
    for names in ("", "-i x"):
        lines = execute(f"-m dense.onnx -c CpuAcc -d x.npy -s 2,4 {names}")
        assert after("y: ", lines) == [text(np.maximum(x @ WEIGHTS, 0))]
    save("m.tflite", difference("tflite"))
    save("one.txt", "1")
    lines = execute("-m m.tflite -c CpuAcc -i b,a -s 1,1:2,4 -d one.txt,x.npy")
    assert "y, [2,4], Float32" in lines
    assert after("y: ", lines) == [text(x - 1)]


def test_open_output_shapes(execute, save):
    x, y = armnn_files.Tensor("Float32", A), armnn_files.Tensor("Float32", abs(A), declared=False)
    save("open.armnn", armnn_files.pack(armnn_files.assemble(armnn_files.Layer("Abs", [x], [y]))[0]))
    assert "InferAndValidate" in execute("-m open.armnn -c CpuAcc", 1)[-1]
    assert after("output_98: ", execute("-m open.armnn -c CpuAcc -d a.txt --infer-output-shape")) == [text(abs(A))]
    node = helper.make_node("NonZero", ["x"], ["y"])
    save("found.onnx", model([node], [value("x", [3])], [value("y", [1, None], "int64")]))
    assert "depends on data" in execute("-m found.onnx -c CpuAcc", 1)[-1]


def test_comparing_with_files(execute, save):
    save("long.txt", "0.123456789 1 2")
    execute("-m m.onnx -c CpuAcc -d long.txt,b.txt -I 2 -w y.txt,y.npy")
    assert after(RMSE, execute("-m m.onnx -c CpuAcc -d long.txt,b.txt -I 2 -C y.txt,y.npy")) == ["0", "0"]
    save("other.npy", A)
    (error,) = after(RMSE, execute("-m m.onnx -c CpuAcc -d a.txt,b.txt -C other.npy"))
    steps = (A - B).view(np.uint8).astype(float) - A.view(np.uint8)
    assert float(error) == pytest.approx(np.sqrt(np.mean(steps**2)), rel=1e-5)


def test_comparing_with_another_backend(execute, each, save):
    assert after(RMSE, execute(f"{each} -d a.txt,b.txt,b.txt,a.txt -B CpuRef")) == ["0", "0"]
    assert "Nowhere" in execute(f"{each} -B Nowhere", 1)[-1]


def test_the_other_backend_computes_the_second_result(execute, save):
    """CpuRef sums in double, and CpuAcc in float."""
    x, weights = np.random.default_rng(1).normal(size=(2, 32, 32)).astype(np.float32)
    node = helper.make_node("MatMul", ["x", "w"], ["y"])
    save("p.onnx", model([node], [value("x", [32, 32])], [value("y", [32, 32])], {"w": weights}))
    save("x.npy", x)
    execute("-m p.onnx -c CpuRef -d x.npy -w ref.npy")
    by_file, by_run = after(RMSE, execute("-m p.onnx -c CpuAcc -d x.npy -C ref.npy -B CpuRef"))
    assert by_file == by_run != "0"


def test_a_threshold_is_reported(execute):
    lines = execute("-m m.onnx -c CpuAcc -r 100000")
    assert "Info: Threshold time: 100000.00 ms" in lines
    assert after("Info: Threshold time - Inference time: ", lines) and not after("Fatal: ", lines)
    assert after("Fatal: ", execute("-m m.onnx -c CpuAcc -r 1e-9"))


def test_intermediate_layers(execute, each, tmp_path):
    layers = [json.loads("{" + line) for line in after("{", execute(f"{each} -d a.txt,b.txt -p"))]
    assert [layer["data"] for layer in layers] == [x.tolist() for x in (A, B, A - B)]
    execute(f"{each} -d a.txt,b.txt -F")
    files = (tmp_path / "ArmNNIntermediateLayerOutputs").iterdir()
    assert sorted(np.load(file).tolist() for file in files) == sorted(layer["data"] for layer in layers)


@pytest.mark.parametrize("details", ["", "--output-network-details", "--output-network-details-only"])
def test_the_profile(execute, each, details):
    lines = execute(f"{each} -I 3 -e {details}")
    profile = json.loads("".join(lines[lines.index("{") : lines.index("}") + 1]))["ArmNN"]
    parts = {key.split("_#")[0]: part for key, part in profile.items()}
    assert ("layer_details" in parts) == bool(details)
    assert ("inference_measurements" in parts) != details.endswith("only")
    if "inference_measurements" in parts:
        times = [part for key, part in parts["inference_measurements"].items() if key.startswith("Wall clock time_")]
        assert len(times[0]["raw"]) == 3


def test_drawing_and_serialising(execute, each, tmp_path):
    lines = execute(f"{each} -v --serialize-to-armnn")
    assert not after("Info: Inference time", lines)
    network, picture = (line.split("serialized to:")[1] for line in lines if "serialized to:" in line)
    assert Path(picture).read_text() == (tmp_path / "m.dot").read_text()
    assert Path(picture).read_text().startswith("digraph")
    assert after("y: ", execute(f"-m {network} -c CpuRef -d a.txt,b.txt")) == [text(A - B)]


def test_names_stay_text(execute, save, tmp_path):
    name = "../\x1b[2J\nInfo"
    save("odd.onnx", model([helper.make_node("Neg", ["x"], [name])], [value("x", [1])], [value(name, [1])]))
    lines = execute("-m odd.onnx -c CpuAcc -F -w y.txt") + execute("-m odd.onnx -c CpuAcc -o none", 1)
    assert after(r"../\x1b[2J\x0aInfo: ", lines) == ["-0.000000 "]
    assert all(line.isprintable() for line in lines)
    assert len(list(tmp_path.glob("ArmNN*/*.npy"))) == len(list(tmp_path.rglob("*.npy"))) == 2


def test_what_has_no_effect_warns(execute):
    flags = ["-b /none", "--MLGOTuningFilePath f", "-a", "-g", "--timeline-profiling", "-j f", "-k f", "-u 150"]
    flags += ["--file-format binary", "-f onnx-binary", "-y float,float", "-z float", "--bf16-turbo-mode"]
    flags += ["-T delegate", "--tuning-path f", "--cached-network-filepath f", "-e 1"]
    lines = execute("-m m.onnx -c CpuAcc -d a.txt,b.txt --tuning-level 1 --save-cached-network " + " ".join(flags))
    assert len(after("Warning: ", lines)) == len(flags)
    assert after("y: ", lines) == [text(A - B)]


@pytest.mark.parametrize(
    "flags", ["--infer-output-shape", "--allow-expanded-dims --parse-unsupported --fp16-turbo-mode"]
)
def test_options_of_the_optimiser(execute, each, flags):
    assert after("y: ", execute(f"{each} -d a.txt,b.txt {flags}")) == [text(A - B)]


@pytest.mark.parametrize("flags", ["", "-h"])
def test_help(execute, flags):
    assert any("--model-path" in line for line in execute(flags))


@pytest.mark.parametrize(
    "flags, message",
    [
        ("-d a.txt", "has 1 files, but takes groups of 2"),
        ("-d a.txt,short.txt", '"short.txt": it has 2 values, but "b" is Float32 [1,3]'),
        ("-d a.txt,words.txt", 'word 2 is "2x"'),
        ("-d a.txt,wide.npy", "it holds float64"),
        ("-d a.txt,short.npy", "it has 2 values"),
        ("-d a.txt,none", "No such file"),
        ("-d a.txt,.", "Is a directory"),
        ("-d a.txt,b.txt,a.txt,b.txt -R", "one group"),
        ("-C integers.txt", "it holds Signed32"),
        ("-w none/y.txt", "cannot write"),
        ("-i a,a", 'at most once: "a" "b"'),
        ("-s 1,3", "1 shapes for 2 inputs"),
        ("-s 1,-3:1,3", '"-3"'),
        ("-I 0", "from 1"),
        ("-r nan", "milliseconds"),
        ("--number-of-threads 65", "to 64"),
        ("-x 1", "must be 0"),
        ("-A", "needs LiteRT"),
        ("-T tflite", "needs LiteRT"),
        ("-T other", "Use parser"),
        ("--output-network-details", "needs --event-based-profiling"),
        ("--timeline-profiling", "needs --enable-external-profiling"),
        ("--tuning-level 1", "needs --tuning-path"),
        ("--infer-output-shape --allow-expanded-dims", "exclude"),
        ("--frobnicate", "no flag"),
        ("-m a.txt", "must end in"),
        ("-m none.armnn", "No such file"),
        ("-m bad.tflite", "TFLite"),
    ],
)
def test_refusals(execute, save, flags, message):
    files = {"short.txt": "1 2", "words.txt": "1 2x 3", "integers.txt": "y, Signed32 : 1 2 3 ", "bad.tflite": "0" * 99}
    for name, content in (files | {"wide.npy": A.astype(float), "short.npy": A[0, :2]}).items():
        save(name, content)
    lines = execute(f"-m m.onnx -c CpuAcc {flags}", 1)
    assert message in "".join(after("Fatal: ", lines))
    assert not after("y: ", lines)


def test_the_model_and_the_backends_are_required(execute):
    assert "--compute is required" in execute("-m m.onnx", 1)[0]
    assert "--model-path is required" in execute("-c CpuAcc", 1)[0]
