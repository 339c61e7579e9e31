"""Vision exports after ONNX Runtime's static quantiser, in both of its forms, and after its graph optimiser."""

from functools import partial

import numpy as np
import torch_vision

from ulna_bench.oracle import load_all


def quantized(name, folder, *, form):
    from onnxruntime import quantization

    class Calibration(quantization.CalibrationDataReader):
        def __init__(self, picture):
            self.feeds = ({"x": np.ascontiguousarray(x)} for x in (picture, -picture, picture[:, ::-1]))

        def get_next(self):
            return next(self.feeds, None)

    torch_vision.EXPORTS[f"script-{name}"](folder)
    path = folder / "model.onnx"
    quantization.quantize_static(
        path,
        path,
        Calibration(load_all(folder / "call_00", "input")[0]),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType.QInt8 if form == "QDQ" else quantization.QuantType.QUInt8,
        per_channel=True,
        # Without VNNI the peer's plain QLinearConv saturates on 8-bit weights, and its outputs would be no reference.
        reduce_range=form == "QOperator",
    )


def optimized(name, folder):
    import onnxruntime

    torch_vision.EXPORTS[f"script-{name}"](folder)
    path = folder / "model.onnx"
    options = onnxruntime.SessionOptions()
    # The level above this one writes operators for the processor at hand, and is not meant to be shared.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(path.read_bytes(), options, providers=["CPUExecutionProvider"])


PROCESSES = {"qdq": partial(quantized, form="QDQ"), "qlinear": partial(quantized, form="QOperator"), "fused": optimized}
EXPORTS = {
    f"{prefix}-{name}": partial(process, name)
    for prefix, process in PROCESSES.items()
    for name in ("shufflenet_v2_x0_5", "mobilevit_xxs", "test_byobnet")
}
