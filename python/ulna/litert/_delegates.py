"""Turns a delegate's name and options into options of `ulna.compile`. No library is opened."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

import ulna

_ARMNN_BACKENDS = {"CpuAcc": "cpu", "GpuAcc": "opencl", "CpuRef": "ref"}

# Permissions and hints, which leave the results as they are.
_ARMNN_HINTS = {
    "allow-expanded-dims",
    "enable-fast-math",
    "gpu-mlgo-tuning-file",
    "infer-output-shape",
    "logging-severity",
    "memory-import",
}


class _Unavailable(ValueError, OSError):
    """LiteRT raises OSError for a missing library, and ValueError for a missing device. Scripts catch either."""


def _is_set(value: str) -> bool:
    return value.lower() in ("true", "1")


def _armnn(options: Mapping[str, str]) -> dict[str, Any]:
    settings: dict[str, Any] = {"backends": ["cpu"]}
    for key, value in options.items():
        if key == "backends":
            names = [name.strip() for name in value.split(",")]
            settings["backends"] = [_ARMNN_BACKENDS[name] for name in dict.fromkeys(names) if name in _ARMNN_BACKENDS]
            if unknown := [name for name in names if name not in _ARMNN_BACKENDS]:
                warnings.warn(f"Ulna has no backend for {', '.join(unknown)}", RuntimeWarning, stacklevel=4)
        elif key == "number-of-threads":
            settings["threads"] = int(value)
        elif key in ("reduce-fp32-to-fp16", "reduce-fp32-to-bf16"):
            if _is_set(value):
                settings["precision"] = key.rpartition("-")[2]
        elif key == "disable-tflite-runtime-fallback":
            settings["fallback"] = not _is_set(value)
        elif key not in _ARMNN_HINTS:
            warnings.warn(f"Ulna ignores the delegate's option {key!r}", RuntimeWarning, stacklevel=4)
    return settings


class Delegate:
    """A choice of backends, for an Interpreter's `experimental_delegates`."""

    def __init__(self, library: str | os.PathLike[str], options: Mapping[str, object] | None = None) -> None:
        name = os.path.basename(library).lower()
        if "armnn" in name:
            self._settings = _armnn({str(key): str(value) for key, value in (options or {}).items()})
        elif "gpu" in name:
            self._settings = {"backends": ["opencl"]}
        elif "xnnpack" in name:
            self._settings = {"backends": ["cpu"]}
        else:
            raise _Unavailable(
                f"Failed to load delegate from {library}: Ulna stands in only for the Arm NN, GPU and XNNPACK "
                "delegates. Leave it out, and use a model that is not compiled for an accelerator"
            )
        backends = self._settings["backends"]
        # Listing the devices opens OpenCL, which the others have no need of.
        if set(backends) <= {"opencl"}:
            devices = [device for device in ulna.devices() if device.backend in backends]
            if not any(device.available for device in devices):
                cause = f"OpenCL is not available: {devices[0].description}" if devices else "it lists no known backend"
                raise _Unavailable(f"Failed to load delegate from {library}: {cause}")


def load_delegate(library: str | os.PathLike[str], options: Mapping[str, object] | None = None) -> Delegate:
    """Stands in for the Arm NN, GPU or XNNPACK delegate, told by the library's name.

    For any other, and where the device is missing, it raises an error that is both a ValueError and an OSError.
    """
    return Delegate(library, options)
