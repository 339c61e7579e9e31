"""Ulna runs trained neural networks, from .tflite and .onnx files.

program = ulna.compile("model.onnx", threads=2)
outputs = program.run([x])
"""

from ulna import _core
from ulna._core import Cancelled, Error
from ulna._info import Device, NodeInfo, TensorInfo, devices
from ulna._model import Model, load
from ulna._operators import CustomNode, CustomOperator
from ulna._program import Program, Runner, compile

__all__ = [
    "Cancelled",
    "CustomNode",
    "CustomOperator",
    "Device",
    "Error",
    "Model",
    "NodeInfo",
    "Program",
    "Runner",
    "TensorInfo",
    "compile",
    "devices",
    "load",
]
__version__: str = _core.version
