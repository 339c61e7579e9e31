"""Reading a model."""

import os
from pathlib import Path
from typing import Any, TypeAlias

from ulna import _core
from ulna._info import TensorInfo, tensor_infos
from ulna._limits import Limits
from ulna._operators import Operators, adapt

Source: TypeAlias = str | os.PathLike[str] | os.PathLike[bytes] | bytes | bytearray | memoryview


class Model:
    """A model file, read and checked. It comes from `load`, and never changes."""

    __module__ = "ulna"

    def __init__(
        self,
        source: Source,
        operators: Operators | None = None,
        limits: Limits | None = None,
        *,
        _copies_file: bool = False,
    ) -> None:
        if not isinstance(limits, Limits | None):
            raise TypeError(f"limits must be a ulna.Limits, not {type(limits).__name__}")
        self._limits = limits or Limits()
        self._operators = dict(operators or {})
        self._functions = adapt(self._operators)
        self._source: Path | bytes
        if isinstance(source, str | os.PathLike):
            self._native = _core.load_file(encode_path(source), self._functions, self._limits, _copies_file)
            self._source = Path(os.fsdecode(source)).absolute()
        else:
            self._source = _content(source)
            self._native = _core.load_bytes(self._source, self._functions, self._limits)

    @property
    def format(self) -> str:
        """One of "tflite", "onnx" and "armnn"."""
        return self._native.format()

    @property
    def entries(self) -> tuple[str, ...]:
        """The graphs that can be called, such as TFLite's signatures. The first is the default."""
        return self._native.entries()

    @property
    def metadata(self) -> dict[str, str]:
        """The file's own key-value pairs. `value.encode(errors="surrogateescape")` gives a binary value's bytes."""
        return self._native.metadata()

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        """Those of the default entry."""
        return self.inputs_of("")

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        """Those of the default entry."""
        return self.outputs_of("")

    def inputs_of(self, entry: str) -> tuple[TensorInfo, ...]:
        return tensor_infos(self._native.inputs(require_text("entry", entry)))

    def outputs_of(self, entry: str) -> tuple[TensorInfo, ...]:
        return tensor_infos(self._native.outputs(require_text("entry", entry)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._source, self._operators, self._limits)

    def __repr__(self) -> str:
        source = f"{len(self._source)} bytes" if isinstance(self._source, bytes) else repr(str(self._source))
        return f"<ulna.Model: {self.format}, from {source}>"


def load(source: Source, *, operators: Operators | None = None, limits: Limits | None = None) -> Model:
    """Reads a .tflite, .onnx or .armnn model from a path, or from its bytes.

    A file is mapped, and must not change while anything made from it lives. `operators` maps TFLite's custom code,
    ONNX's name with its domain, or a StandIn layer's name, to a function `f(node, *inputs)` or a CustomOperator.
    `limits` hold for everything that is made from the model.
    """
    return Model(source, operators, limits)


def encode_path(path: str | os.PathLike[str] | os.PathLike[bytes]) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError("a path cannot hold a null character. A model's content must be bytes, not str")
    return encoded


def require_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    return value


def _content(source: Any) -> bytes:
    """Anything but `bytes` could change, and so is copied."""
    if isinstance(source, bytes):
        return source
    try:
        return memoryview(source).tobytes()
    except TypeError:
        raise TypeError(f"a model must be a path or bytes, not {type(source).__name__}") from None
