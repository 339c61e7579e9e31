"""The options of a session and of a run."""

import enum
import warnings
from typing import Any, NoReturn

import ulna
from ulna.onnxruntime.capi import onnxruntime_pybind11_state as errors


class GraphOptimizationLevel(enum.IntEnum):
    """ORT_DISABLE_ALL turns Ulna's rewrites off, and every other level turns all of them on."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


def _entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise RuntimeError(f"there is no configuration entry {key!r}")
    return entries[key]


class SessionOptions:
    """`intra_op_num_threads`, `graph_optimization_level` and the overrides of dimensions count.

    What tunes ONNX Runtime's own memory, scheduling and logging is kept, and has no effect.
    """

    # So that a misspelt option is an error.
    __slots__ = (
        "_entries",
        "_sizes",
        "enable_cpu_mem_arena",
        "enable_mem_pattern",
        "enable_mem_reuse",
        "enable_profiling",
        "execution_mode",
        "execution_order",
        "graph_optimization_level",
        "inter_op_num_threads",
        "intra_op_num_threads",
        "log_severity_level",
        "log_verbosity_level",
        "logid",
        "optimized_model_filepath",
        "profile_file_prefix",
        "use_deterministic_compute",
        "use_per_session_threads",
    )

    def __init__(self) -> None:
        self.enable_cpu_mem_arena = True
        self.enable_mem_pattern = True
        self.enable_mem_reuse = True
        self.enable_profiling = False
        self.execution_mode = ExecutionMode.ORT_SEQUENTIAL
        self.execution_order = ExecutionOrder.DEFAULT
        self.graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_ALL
        self.inter_op_num_threads = 0
        self.intra_op_num_threads = 0
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.optimized_model_filepath = ""
        self.profile_file_prefix = "onnxruntime_profile_"
        self.use_deterministic_compute = False
        self.use_per_session_threads = True
        self._entries: dict[str, str] = {}
        self._sizes: dict[str, int] = {}

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Fixes the size of the inputs' dimensions that have this name."""
        if size < 0:
            raise errors.InvalidArgument(f"the size of the dimension {name!r} cannot be {size}")
        self._sizes[name] = int(size)

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        message = f"Ulna leaves the dimensions denoted {denotation!r} open. Use add_free_dimension_override_by_name"
        warnings.warn(message, RuntimeWarning, stacklevel=2)

    def register_custom_ops_library(self, library: str) -> NoReturn:
        raise errors.NotImplemented(
            f"Ulna cannot load {library}, which is built for ONNX Runtime. Give custom operators to ulna.load"
        )

    def add_initializer(self, name: str, value: object) -> NoReturn:
        raise errors.NotImplemented("Ulna takes initializers from the model's files alone. Save them with the model")

    add_external_initializers = add_initializer

    def _compile_options(self) -> dict[str, Any]:
        if self.enable_profiling:
            warnings.warn("Ulna ignores enable_profiling, and writes no profile", RuntimeWarning, stacklevel=3)
        if self.optimized_model_filepath:
            warnings.warn("Ulna ignores optimized_model_filepath, and writes no model", RuntimeWarning, stacklevel=3)
        return {
            "threads": max(self.intra_op_num_threads, 0),
            "optimize": self.graph_optimization_level != GraphOptimizationLevel.ORT_DISABLE_ALL,
        }


class RunOptions:
    """Setting `terminate`, from any thread, ends the runs that use these options. The rest have no effect."""

    __slots__ = (
        "_entries",
        "_runners",
        "_terminate",
        "log_severity_level",
        "log_verbosity_level",
        "logid",
        "only_execute_path_to_fetches",
    )

    def __init__(self) -> None:
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False
        self._entries: dict[str, str] = {}
        self._runners: list[ulna.Runner] = []
        self._terminate = False

    @property
    def terminate(self) -> bool:
        return self._terminate

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._terminate = bool(value)
        for runner in self._runners.copy() if value else ():
            runner.cancel()

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return _entry(self._entries, key)
