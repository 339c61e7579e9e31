"""The peers behind one interface. Inputs are bound once and outputs reused, so Python adds one call to a run."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Arrays = Sequence[NDArray[Any]]

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@dataclass(frozen=True)
class Session:
    run: Callable[[], object]
    outputs: Callable[[], Arrays]

    def results(self) -> Arrays:
        self.run()
        return [output.copy() for output in self.outputs()]


def open_litert(model: Path, threads: int, inputs: Arrays, kernels: str = "AUTO") -> Session:
    """`kernels` names an OpResolverType. The default has XNNPACK on."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(str(model), num_threads=threads, experimental_op_resolver_type=OpResolverType[kernels])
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


def open_onnxruntime(model: Path, threads: int, inputs: Arrays, optimize: bool = True, exact: bool = False) -> Session:
    session = onnxruntime_session(model, threads, optimize, exact)
    binding = session.io_binding()
    for slot, array in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_cpu_input(slot.name, array)
    for slot in session.get_outputs():
        binding.bind_output(slot.name)
    return Session(lambda: session.run_with_iobinding(binding), binding.copy_outputs_to_cpu)


def open_openvino(model: Path, threads: int, inputs: Arrays) -> Session:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # Or the import below reports to its makers.
    import openvino

    core = openvino.Core()
    network = core.read_model(model)
    if network.is_dynamic():
        network.reshape({index: list(array.shape) for index, array in enumerate(inputs)})
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    for index, array in enumerate(inputs):
        request.get_input_tensor(index).data[...] = array
    return Session(lambda: request.infer(share_outputs=True), lambda: [t.data for t in request.output_tensors])


@dataclass(frozen=True)
class Peer:
    package: str
    suffixes: tuple[str, ...]
    open: Callable[[Path, int, Arrays], Session]


PEERS = {
    "LiteRT": Peer("ai_edge_litert", (".tflite",), open_litert),
    "ONNX Runtime": Peer("onnxruntime", (".onnx",), open_onnxruntime),
    "OpenVINO": Peer("openvino", (".tflite", ".onnx"), open_openvino),
}
