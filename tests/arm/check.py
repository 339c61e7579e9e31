"""The aarch64 build under qemu. tests/arm/run builds it and hands this file to pytest."""

import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import ROOT, Command
from onnx import helper

from tiny_models import dense, model, value

CORES = {"cortex-a53": "neon", "neoverse-n1": "neondot", "max": "neoni8mm"}

# Emulated floats are slow, so these are the shared models that take a second or less.
SMALL_MODELS = [
    "blazeface-short-fp16",
    "ds-cnn-keywords-int16x8",
    "dtln-lstm-int8",
    "dtln-stage2-hybrid",
    "gtcrn-gru-opset11",
    "lyra-decoder-stateful",
    "micro-kws-qlinear",
    "mnist-lstm-float32",
    "mnist-opset8",
    "mobilenet-v2-uint8",
    "resnet8-cifar10-float32",
    "silero-vad-opset15",
    "unrolled-lstm-keywords-int8",
    "visual-wake-words-int8",
]


def emulated(core, program="ulna"):
    return ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", core, str(ROOT / "build/aarch64/bin" / program)]


def in_parallel(function, items):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(function, items))


def succeeds(command, **env):
    done = subprocess.run(command, capture_output=True, text=True, timeout=3000, env={**os.environ, **env})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "core, cap, isa",
    [
        *((core, "", isa) for core, isa in CORES.items()),
        *(("max", isa, isa) for isa in ("portable", "neon", "neondot")),
        ("cortex-a53", "neoni8mm", "neon"),
    ],
)
def test_the_instruction_set_follows_the_core_and_the_cap(core, cap, isa):
    assert f"instruction set {isa}\n" in Command(emulated(core))("devices", env={"ULNA_ISA": cap}).stdout


@pytest.mark.parametrize("core, has", [("cortex-a53", []), ("neoverse-n1", ["fp16"]), ("max", ["fp16", "bf16"])])
@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_a_precision_needs_its_instructions(save, core, has, precision):
    words = ["bench", save("m", dense()), "--seconds", 0.01, "--precision", precision, "--no-fallback"]
    Command(emulated(core))(*words, status=0 if precision in has else 1)


def test_extensions_define_nothing_outside_their_namespace():
    """The linker could keep such a copy of an inline function, and run it on a core without the extension."""
    for isa in ("neondot", "neoni8mm", "neonfp16", "neonbf16"):
        objects = list((ROOT / "build/aarch64/src").glob(f"**/kernels/CMakeFiles/ulna-{isa}.dir/**/*.o"))
        lines = succeeds(["aarch64-linux-gnu-nm", "--demangle", "--defined-only", "--extern-only", *objects])
        code = [line for line in lines.splitlines() if line[16:19] in (" T ", " W ")]
        assert code and [line for line in code if f"ulna::cpu::{isa}::" not in line] == []


def whole_product():
    """A model that is large enough to be cached and exact in any precision, its input and its output."""
    weights = np.random.default_rng(1).integers(-3, 4, (1100, 1000)).astype(np.float32)
    node = helper.make_node("MatMul", ["x", "w"], ["y"])
    graph = model([node], [value("x", [1, 1100])], [value("y", [1, 1000])], {"w": weights})
    x = weights[None, :, 0]
    return graph, x, x @ weights


@pytest.mark.parametrize("page", [16384, 65536])
def test_weights_are_mapped_and_cached_with_large_pages(tmp_path, page):
    graph, x, want = whole_product()
    for _ in ("writes", "maps"):
        (y,) = Command(emulated("cortex-a53")).run(graph, [x], "--cache", tmp_path, env={"QEMU_PAGESIZE": str(page)})
        assert np.array_equal(y, want)


def test_precisions_do_not_share_cached_weights(tmp_path):
    graph, x, want = whole_product()
    for precision in ("fp16", "bf16", "fp32"):
        (y,) = Command(emulated("max")).run(graph, [x], "--cache", tmp_path, "--precision", precision)
        assert np.array_equal(y, want), precision


# Each test tries every set that the core has, and only the products have kernels beyond plain NEON.
# qemu 7.2 fails an assertion of its own when a forked child starts a thread.
@pytest.mark.parametrize(
    "core, tests",
    [
        ("cortex-a53", "-NarrowFloats.*:Fork.*:*OnTheSharedModels"),
        ("neoverse-n1", "Isa.*:Conv.Integer*:NarrowFloats.*/fp16"),
        ("max", "Isa.*:Conv.*:ConvTranspose.*:MatMul.*:IntegerProducts.*:Expansion.*:NarrowFloats.*"),
    ],
)
def test_cpp(core, tests):
    command = [*emulated(core, "ulna-tests"), "--gtest_brief=1", f"--gtest_filter={tests}"]
    shards = 8
    logs = in_parallel(
        lambda shard: succeeds(command, GTEST_TOTAL_SHARDS=str(shards), GTEST_SHARD_INDEX=str(shard)), range(shards)
    )
    assert any(re.search(r"PASSED  \] [1-9]", log) for log in logs)


@pytest.mark.parametrize("core", CORES)
def test_shared_cases_and_small_models(shared, core):
    folders = [path.parent for path in sorted(shared.glob("cases/*/case.json"))]
    folders += [shared / "models" / name for name in SMALL_MODELS]
    command = [sys.executable, shared / "check-models", shlex.join(emulated(core))]
    in_parallel(lambda part: succeeds([*command, *folders[part::4], "--", "--threads", "2"]), range(4))


def assert_same_bytes(ulna, graph, inputs):
    """Holds every Arm set, and several thread counts, to what the native command gives."""
    want = [array.tobytes() for array in ulna.run(graph, inputs)]
    for core, threads in zip(CORES, (1, 2, 3), strict=True):
        got = Command(emulated(core)).run(graph, inputs, "--threads", threads)
        assert [array.tobytes() for array in got] == want, (core, graph)


def integer_network(seed):
    """Quantised convolutions of odd sizes, which end both in bytes and in int32 sums."""
    random = np.random.default_rng(seed)
    dtype, weight_dtype = [(np.uint8, np.uint8), (np.uint8, np.int8), (np.int8, np.int8)][seed % 3]

    def draw(dtype, shape):
        return random.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)

    def middle(dtype):
        return dtype(np.iinfo(dtype).min + 128 + random.integers(-3, 4))

    wide, narrow = random.integers(17, 70), random.integers(5, 30)
    layers = [(3, narrow, 3, 1), (narrow, wide, 1, 1), (wide, wide, 3, wide), (wide, 21, 3, 1)]
    constants = {"scale": np.float32(0.1), "zero": middle(dtype)}
    nodes = []
    for i, (channels, filters, side, groups) in enumerate(layers):
        shape = (filters, channels // groups, side, side)
        constants[f"w{i}"] = draw(weight_dtype, shape)
        constants[f"s{i}"] = np.float32(random.uniform(0.5, 1, filters) / 60 / np.sqrt(np.prod(shape[1:])))
        constants[f"z{i}"] = np.full(filters, middle(weight_dtype))
        operands = [f"x{i}", "scale", "zero", f"w{i}", f"s{i}", f"z{i}", "scale", "zero"]
        nodes.append(helper.make_node("QLinearConv", operands, [f"x{i + 1}"], group=int(groups), pads=[side // 2] * 4))
    constants["w"] = draw(weight_dtype, (19, 11))
    nodes.append(helper.make_node("MatMulInteger", ["x4", "w", "zero"], ["sums"]))
    x = draw(dtype, (1, 3, 23, 19))
    outputs = [value("x4", None, dtype), value("sums", None, "int32")]
    return model(nodes, [value("x0", x.shape, dtype)], outputs, constants), [x]


def test_integer_networks_give_the_native_bytes(ulna):
    networks = [integer_network(seed) for seed in range(6)]
    assert all(len(np.unique(ulna.run(*network)[0])) > 50 for network in networks)
    in_parallel(lambda network: assert_same_bytes(ulna, *network), networks)


def test_shared_integer_graphs_give_the_native_bytes(ulna, shared):
    def arrays(folder, stem):
        return [np.load(path) for path in sorted(folder.glob(f"{stem}_*.npy"))]

    folders = [path.parent for path in sorted(shared.glob("cases/*/case.json"))]
    folders += [shared / "models" / name for name in SMALL_MODELS]
    folders = [f for f in folders if all(a.dtype.kind != "f" for a in arrays(f, "input") + arrays(f, "output"))]
    assert len(folders) > 20
    in_parallel(
        lambda f: assert_same_bytes(ulna, next(f.glob("model.tflite"), f / "model.onnx"), arrays(f, "input")), folders
    )
