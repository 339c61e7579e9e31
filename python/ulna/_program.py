"""Compiling a model, and running it."""

import operator
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NoReturn, TypeAlias, get_args

from ulna import _core
from ulna._arguments import Fitter
from ulna._core import Error
from ulna._info import NodeInfo, TensorInfo, tensor_infos
from ulna._model import Model, Source, encode_path, load, require_text
from ulna._operators import Operators

Precision: TypeAlias = Literal["fp32", "fp16", "bf16"]
_PRECISIONS: tuple[Precision, ...] = get_args(Precision)  # In the order of the C++ enum.


class Program(_core.CallerPool):
    """A model made ready to run. It comes from `compile`, and any number of threads may share it."""

    __module__ = "ulna"

    def __init__(self, model: Model, options: dict[str, Any]) -> None:
        self._model = model
        self._options = options
        self._native = _core.compile(model._native, options)
        self._inputs = tensor_infos(self._native.inputs())
        self._outputs = tensor_infos(self._native.outputs())
        self._fitter = Fitter(self._inputs, self._outputs)
        super().__init__(self._native, self._fitter)

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return self._inputs

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return self._outputs

    @property
    def nodes(self) -> tuple[NodeInfo, ...]:
        """The nodes that backends run. Views, copies, shape arithmetic and control flow are not listed."""
        return tuple(NodeInfo(*fields) for fields in self._native.nodes())

    @property
    def threads(self) -> int:
        return self._native.threads()

    @property
    def precision(self) -> Precision:
        """What the preferred backend made of the precision that was asked for."""
        return _PRECISIONS[self._native.precision()]

    @property
    def device(self) -> str:
        """The name of the OpenCL device that it uses. Empty if none."""
        return self._native.device()

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self._model, self._options)

    def __repr__(self) -> str:
        counts = Counter(node.backend for node in self.nodes)
        placement = "".join(f"{count} node(s) on {backend}, " for backend, count in counts.items())
        return f"<ulna.Program: {placement}{self.threads} thread(s)>"


class Runner(_core.Caller):
    """The memory of a run, and a stateful model's state. One caller at a time."""

    __module__ = "ulna"

    def __init__(self, program: Program) -> None:
        if not isinstance(program, Program):
            raise TypeError(f"a Runner needs a Program, from ulna.compile, not {type(program).__name__}")
        super().__init__(program._native, program._fitter)
        self._program = program  # It keeps the custom operators alive.

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Runner's state cannot be pickled or copied. Send the Program, and make a Runner from it")

    def __repr__(self) -> str:
        return f"<ulna.Runner of {self._program!r}>"


def compile(
    model: Model | Source,
    *,
    backends: str | Sequence[str] = "cpu",
    fallback: bool = True,
    threads: int | None = None,
    shapes: Mapping[str, Sequence[int]] | None = None,
    entry: str | None = None,
    outputs: str | Sequence[str] | None = None,
    optimize: bool = True,
    seed: int = 0,
    cache: str | os.PathLike[str] | None = None,
    cpus: Iterable[int] | None = None,
    precision: Precision = "fp32",
    winograd: bool = True,
    device: str | None = None,
    tune: bool = False,
    operators: Operators | None = None,
) -> Program:
    """Makes a model ready to run.

    Args:
        model: A path, a file's bytes, or the result of `load`.
        backends: In order of preference, such as "opencl,cpu". `devices` lists them.
        fallback: Whether a node that no listed backend runs may go to "cpu", and then to "ref".
        threads: None or 0 means one for each of `cpus`, or else for each CPU that the process may use.
        shapes: Fixes the shapes of inputs, by name, also where the file declares other sizes.
        entry: One of `Model.entries`.
        outputs: Names of any tensors in the file, to be returned in place of the model's outputs.
        optimize: False runs the graph as imported, without rewrites.
        seed: Where random operators start.
        cache: A folder that keeps packed weights, OpenCL binaries and tuning for the next time.
        cpus: The CPUs to run on, as the system numbers them.
        precision: The type in which convolutions and matrix products multiply floats, if the hardware can.
        winograd: False gives up the faster 3x3 convolutions, whose weights take up to four times the memory.
        device: For "opencl", a `Device.id` or a part of a device's name.
        tune: For "opencl", times the choices of tiles in each shape's first run.
        operators: As for `load`.
    """
    options = checked_options(
        backends=backends,
        fallback=fallback,
        threads=threads,
        shapes=shapes,
        entry=entry,
        outputs=outputs,
        optimize=optimize,
        seed=seed,
        cache=cache,
        cpus=cpus,
        precision=precision,
        winograd=winograd,
        device=device,
        tune=tune,
    )
    return Program(as_model(model, operators), options)


def as_model(model: Model | Source, operators: Operators | None) -> Model:
    if not isinstance(model, Model):
        return load(model, operators=operators)
    if operators:
        raise Error("operators are resolved as a model is read. Pass them to ulna.load")
    return model


def checked_options(
    *,
    backends: Any,
    fallback: Any,
    threads: Any,
    shapes: Any,
    entry: Any,
    outputs: Any,
    optimize: Any,
    seed: Any,
    cache: Any,
    cpus: Any,
    precision: Any,
    winograd: Any,
    device: Any,
    tune: Any,
) -> dict[str, Any]:
    if precision not in _PRECISIONS:
        raise Error(f"there is no precision {precision!r}. Choose one of {', '.join(_PRECISIONS)}")
    if isinstance(backends, str):
        backends = [name.strip() for name in backends.split(",")]
    if isinstance(outputs, str):
        outputs = [outputs]
    if not isinstance(shapes, Mapping | None):
        raise TypeError(f"shapes must be a dict from an input's name to its shape, not {type(shapes).__name__}")
    return {
        "backends": [require_text("a backend", name) for name in backends],
        "fallback": bool(fallback),
        "threads": _natural("threads", 0 if threads is None else threads, bits=31),
        "shapes": {
            require_text("a key of shapes", name): [_natural("a size in shapes", size, bits=63) for size in shape]
            for name, shape in (shapes or {}).items()
        },
        "entry": require_text("entry", "" if entry is None else entry),
        "outputs": [require_text("an output", name) for name in (() if outputs is None else outputs)],
        "optimize": bool(optimize),
        "seed": _natural("seed", seed, bits=64),
        "cache": encode_path("" if cache is None else cache),
        "cpus": [_natural("a CPU", cpu, bits=31) for cpu in (() if cpus is None else cpus)],
        "precision": _PRECISIONS.index(precision),
        "winograd": bool(winograd),
        "device": require_text("device", "" if device is None else device),
        "tune": bool(tune),
    }


def _natural(name: str, value: Any, bits: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an int, not {type(value).__name__}") from None
    if not 0 <= number < 2**bits:
        raise Error(f"{name} is {number}, which is {'negative' if number < 0 else 'too large'}")
    return number
