"""ONNX Runtime's Python interface, run by Ulna: `import ulna.onnxruntime as ort`."""

import sys as _sys

from ulna import _aliases
from ulna.onnxruntime import _type_helper, capi
from ulna.onnxruntime._binding import IOBinding, OrtValue
from ulna.onnxruntime._environment import (
    disable_telemetry_events,
    enable_telemetry_events,
    get_all_providers,
    get_available_providers,
    get_device,
    preload_dlls,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_seed,
)
from ulna.onnxruntime._metadata import ModelMetadata, NodeArg
from ulna.onnxruntime._options import ExecutionMode, ExecutionOrder, GraphOptimizationLevel, RunOptions, SessionOptions
from ulna.onnxruntime._session import InferenceSession
from ulna.onnxruntime.capi import onnxruntime_pybind11_state as _errors

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "capi",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "install",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_seed",
]

# The release of ONNX Runtime whose interface this follows, since packages compare it. Ulna's own is ulna.__version__.
__version__ = "1.32.0"


_transformers = _aliases.package("onnxruntime.transformers")


def install() -> None:
    """From now on, `import onnxruntime` gives this module, also inside other packages."""
    this = _sys.modules[__name__]
    # ONNX Runtime defines its names in these, and packages import them from there. One module serves as all three.
    inner = ("onnxruntime_pybind11_state", "_pybind_state", "onnxruntime_inference_collection")
    vars(_errors).update({name: getattr(this, name) for name in __all__ if name not in ("capi", "install")})
    modules = {
        "onnxruntime": this,
        "onnxruntime.capi": capi,
        **{f"onnxruntime.capi.{name}": _errors for name in inner},
        "onnxruntime.transformers": _transformers,
        "onnxruntime.transformers.io_binding_helper": _type_helper,
    }
    _aliases.answer_to(modules, {"onnxruntime": __version__})
