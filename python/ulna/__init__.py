"""Ulna runs trained neural networks, from .tflite, .onnx and .armnn files.

program = ulna.compile("model.onnx", threads=2)
outputs = program.run([x])
"""

import importlib as _importlib
import typing as _typing

from ulna import _core
from ulna._core import Cancelled, Error
from ulna._diagnoses import compare, inspect, profile
from ulna._info import Device, NodeInfo, TensorInfo, devices
from ulna._limits import Limits
from ulna._model import Model, load
from ulna._operators import CustomNode, CustomOperator
from ulna._program import Program, Runner, compile

__all__ = [
    "Cancelled",
    "CustomNode",
    "CustomOperator",
    "Device",
    "Error",
    "Limits",
    "Model",
    "NodeInfo",
    "Program",
    "Runner",
    "TensorInfo",
    "compare",
    "compile",
    "devices",
    "inspect",
    "load",
    "profile",
]
__version__: str = _core.version

# These are imported on first use.
if _typing.TYPE_CHECKING:
    from ulna import litert as litert
    from ulna import onnx_backend as onnx_backend
    from ulna import onnxruntime as onnxruntime
else:

    def __getattr__(name: str) -> object:
        if name in ("litert", "onnx_backend", "onnxruntime"):
            return _importlib.import_module(f"ulna.{name}")
        raise AttributeError(f"module 'ulna' has no attribute {name!r}")
