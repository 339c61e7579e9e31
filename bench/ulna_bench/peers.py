"""The peers behind one interface. Inputs are bound once and outputs reused, so Python adds one call to a run."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = Sequence[NDArray[Any]]

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@dataclass(frozen=True)
class Settings:
    threads: int = 1
    precision: str = "fp32"
    tokens: int = 0


@dataclass(frozen=True)
class Session:
    run: Callable[[], object]
    outputs: Callable[[], Arrays]

    def results(self) -> Arrays:
        self.run()
        return [output.copy() for output in self.outputs()]


def generating(step: Callable[[Arrays], Arrays], inputs: Arrays, tokens: int) -> Session:
    """A session whose run generates tokens, as process.py describes."""
    outputs: list[NDArray[Any]] = []

    def run() -> None:
        ids, mask, position, *past = inputs
        for token in range(tokens):
            outputs[:] = step([ids + token, np.ones((1, mask.size + token), mask.dtype), position + token, *past])
            past = outputs[1:]

    return Session(run, lambda: outputs)


def open_litert(model: Path, inputs: Arrays, settings: Settings, kernels: str = "AUTO") -> Session:
    """`kernels` names an OpResolverType. The default has XNNPACK on."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(
        str(model), num_threads=settings.threads, experimental_op_resolver_type=OpResolverType[kernels]
    )
    slots = list(zip(interpreter.get_input_details(), inputs, strict=True))
    for slot, array in slots:
        if tuple(slot["shape"]) != array.shape:
            interpreter.resize_tensor_input(slot["index"], array.shape)
    interpreter.allocate_tensors()
    for slot, array in slots:
        interpreter.set_tensor(slot["index"], array)
    return Session(
        interpreter.invoke, lambda: [interpreter.get_tensor(slot["index"]) for slot in interpreter.get_output_details()]
    )


def onnxruntime_session(model: Path | bytes, threads: int, optimize: bool, exact: bool) -> Any:
    """`exact` keeps int8 products from saturating on x86 without VNNI."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.add_session_config_entry("session.x64quantprecision", str(int(exact)))
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def open_onnxruntime(
    model: Path | bytes, inputs: Arrays, settings: Settings, optimize: bool = True, exact: bool = False
) -> Session:
    session = onnxruntime_session(model, settings.threads, optimize, exact)
    names = [slot.name for slot in session.get_inputs()]
    if settings.tokens:
        return generating(lambda x: session.run(None, dict(zip(names, x, strict=True))), inputs, settings.tokens)
    binding = session.io_binding()
    for name, array in zip(names, inputs, strict=True):
        binding.bind_cpu_input(name, array)
    for slot in session.get_outputs():
        binding.bind_output(slot.name)
    return Session(partial(session.run_with_iobinding, binding), binding.copy_outputs_to_cpu)


@cache
def openvino_core() -> Any:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # Or the import below reports to its makers.
    import openvino

    return openvino.Core()


def open_openvino(model: Path, inputs: Arrays, settings: Settings) -> Session:
    core = openvino_core()
    network = core.read_model(model)
    shapes = [list(array.shape) for array in inputs]
    if not settings.tokens and (network.is_dynamic() or shapes != [list(slot.shape) for slot in network.inputs]):
        network.reshape(dict(enumerate(shapes)))
    hints = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": settings.precision.replace("fp", "f"),
        "INFERENCE_NUM_THREADS": settings.threads,
    }
    request = core.compile_model(network, "CPU", hints).create_infer_request()
    if settings.tokens:
        return generating(lambda x: request.infer(x, share_inputs=True).to_tuple(), inputs, settings.tokens)
    for index, array in enumerate(inputs):
        request.get_input_tensor(index).data[...] = array
    return Session(partial(request.infer, share_outputs=True), lambda: [t.data for t in request.output_tensors])


def open_ncnn(model: Path, inputs: Arrays, settings: Settings) -> Session:
    """Takes what convert.py makes of a model with one picture in and one tensor out."""
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = settings.threads
    for option in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage", "vulkan_compute"):
        setattr(net.opt, f"use_{option}", False)
    if net.load_param(str(model)) != 0 or net.load_model(str(model.with_suffix(".bin"))) != 0:
        raise ValueError("ncnn cannot load the converted model")
    picture = ncnn.Mat(inputs[0][0]).clone()
    output: list[Any] = []

    def run() -> None:
        with net.create_extractor() as extractor:
            extractor.input("in0", picture)
            output[:] = extractor.extract("out0")[1:]

    return Session(run, lambda: [np.array(output[0])[None]])


def open_mnn(model: Path, inputs: Arrays, settings: Settings) -> Session:
    sys.modules["MNN.tools"] = None  # type: ignore[assignment]  # Importing that part reports to its makers.
    import MNN

    interpreter = MNN.Interpreter(str(model))
    session = interpreter.createSession({"numThread": settings.threads, "precision": "high"})
    layout = MNN.Tensor_DimensionType_Caffe if inputs[0].shape[1] == 3 else MNN.Tensor_DimensionType_Tensorflow
    picture = MNN.Tensor(inputs[0].shape, MNN.Halide_Type_Float, inputs[0], layout)
    slot = interpreter.getSessionInput(session)

    def run() -> None:
        slot.copyFrom(picture)  # A run may write over its input.
        interpreter.runSession(session)

    def outputs() -> Arrays:
        result = interpreter.getSessionOutput(session)
        host = MNN.Tensor(result.getShape(), MNN.Halide_Type_Float, np.zeros(result.getShape(), np.float32), layout)
        result.copyToHostTensor(host)
        return [np.array(host.getData(), np.float32).reshape(result.getShape())]

    return Session(run, outputs)


@dataclass(frozen=True)
class Peer:
    package: str
    suffixes: tuple[str, ...]
    open: Callable[[Path, Arrays, Settings], Session]


PEERS = {
    "LiteRT": Peer("ai_edge_litert", (".tflite",), open_litert),
    "ONNX Runtime": Peer("onnxruntime", (".onnx",), open_onnxruntime),
    "OpenVINO": Peer("openvino", (".tflite", ".onnx"), open_openvino),
}
# These run converted files, so they are shown beside the peers and never set the bar.
CONVERTING = {
    "ncnn": Peer("ncnn", (".onnx",), open_ncnn),
    "MNN": Peer("MNN", (".tflite", ".onnx"), open_mnn),
}
