"""What holds for the whole process: providers, logging and the seed."""

import logging
import secrets

CPU_PROVIDER = "CPUExecutionProvider"

_seed: int | None = None


def get_available_providers() -> list[str]:
    """Only the CPU's. For OpenCL, use `ulna.compile`."""
    return [CPU_PROVIDER]


def get_all_providers() -> list[str]:
    """The names that scripts check a provider against, before they ask whether it is available."""
    kinds = "Tensorrt CUDA MIGraphX ROCM OpenVINO Dnnl VitisAI QNN Nnapi CoreML ArmNN ACL Dml WebGpu Xnnpack CANN Azure"
    return [f"{kind}ExecutionProvider" for kind in kinds.split()] + [CPU_PROVIDER]


def get_device() -> str:
    return "CPU"


def set_default_logger_severity(severity: int) -> None:
    """Sets the level of the logger "ulna": 0 is debug, 1 info, 2 warning, 3 error and 4 critical."""
    if not 0 <= severity <= 4:
        raise RuntimeError(f"the severity is {severity}, but must be 0 to 4")
    logging.getLogger("ulna").setLevel(("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")[severity])


def set_default_logger_verbosity(verbosity: int) -> None:
    """Does nothing: Ulna's verbose log has one level."""


def disable_telemetry_events() -> None:
    """Does nothing: Ulna has no telemetry."""


def enable_telemetry_events() -> None:
    """Does nothing: Ulna has no telemetry."""


def preload_dlls(cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None) -> None:
    """Does nothing: Ulna needs none of those libraries."""


def set_seed(seed: int) -> None:
    """Makes the random operators of later sessions repeatable."""
    global _seed
    _seed = seed % 2**64


def next_seed() -> int:
    return secrets.randbits(64) if _seed is None else _seed
