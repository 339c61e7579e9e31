"""The classes that scripts call."""

import enum
import operator
import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import ulna
from ulna import _core
from ulna.litert._delegates import Delegate
from ulna.litert._file import Array, Tensors
from ulna.litert._subgraph import Shared, Subgraph


class OpResolverType(enum.Enum):
    """BUILTIN_REF chooses the backend "ref", and every other one "cpu"."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def _load(path: str | os.PathLike[str] | None, content: bytes | None) -> ulna.Model:
    if path and content:
        raise ValueError("give model_path or model_content, but not both")
    source = path or content
    if not source:
        raise ValueError("give model_path or model_content")
    try:
        model = ulna.load(source)
    except (ulna.Error, OSError) as error:
        raise ValueError(str(error)) from error
    if model.format != "tflite":
        raise ValueError("the model is not a TFLite file. Run it with ulna.compile or ulna.onnxruntime")
    return model


def _options(delegates: Iterable[Delegate], threads: int | None, resolver: OpResolverType) -> dict[str, Any]:
    if threads is not None and not (isinstance(threads, int) and threads >= 1):
        raise ValueError(f"num_threads is {threads!r}, but must be an int of at least 1")
    if not isinstance(resolver, OpResolverType):
        raise ValueError(f"experimental_op_resolver_type is {resolver!r}, but must be an OpResolverType")
    options: dict[str, Any] = {"threads": threads or 0}
    backends = []
    for delegate in delegates:
        if not isinstance(delegate, Delegate):
            raise ValueError(f"{delegate!r} is not one of Ulna's delegates. Make it with ulna.litert.load_delegate")
        options |= delegate._settings
        backends += delegate._settings["backends"]
    default = "ref" if resolver is OpResolverType.BUILTIN_REF else "cpu"
    return options | {"backends": list(dict.fromkeys(backends or [default]))}


class SignatureRunner:
    """Calls one of the model's signatures. `Interpreter.get_signature_runner` makes one."""

    def __init__(self, interpreter: "Interpreter", signature_key: str) -> None:
        if signature_key not in interpreter._signatures:
            raise ValueError(f"Invalid signature_key {signature_key!r}. The model has {list(interpreter._signatures)}")
        signature = interpreter._signatures[signature_key]
        self._inputs: dict[str, int] = dict(sorted(signature["inputs"]))
        self._outputs: dict[str, int] = dict(sorted(signature["outputs"]))
        self._graph = interpreter._graph_of(signature_key)

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, Array]:
        """Resizes the inputs to fit, runs, and returns copies of the outputs by name."""
        if inputs.keys() != self._inputs.keys():
            raise ValueError(f"the signature takes the inputs {list(self._inputs)}, but got {list(inputs)}")
        graph = self._graph
        arrays = {self._inputs[name]: np.asarray(value) for name, value in inputs.items()}
        for index, array in arrays.items():
            graph.resize(index, array.shape)
        graph.allocate()
        for index, array in arrays.items():
            graph.set(index, array)
        graph.invoke()
        return {name: graph.view(index).copy() for name, index in self._outputs.items()}

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        return {name: self._graph.details(index) for name, index in self._inputs.items()}

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        return {name: self._graph.details(index) for name, index in self._outputs.items()}


class Interpreter:
    """Runs a .tflite file. Tensors go by the file's own indices. One thread at a time may use it.

    The last five arguments tune LiteRT's own delegates, and have no effect.
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Iterable[Delegate] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
    ) -> None:
        options = _options(experimental_delegates or (), num_threads, experimental_op_resolver_type)
        self._model = _load(model_path, model_content)
        self._file = _core.TfliteFile(self._model._native)
        self._shared = Shared(options, bool(experimental_preserve_all_tensors))
        self._signatures = dict(sorted(self._file.signatures().items()))
        self._main = Subgraph(self._tensors(0), self._shared, self._model.entries[0], *self._file.ends())
        self._graphs = [self._main]

    def _tensors(self, subgraph: int) -> Tensors:
        return Tensors(self._model, self._file, subgraph)

    def _graph_of(self, key: str) -> Subgraph:
        """A signature shares its sub-graph's tensors and state with `invoke`, and with other signatures."""
        signature = self._signatures[key]
        inputs, outputs = ([index for _, index in signature[side]] for side in ("inputs", "outputs"))
        for graph in self._graphs:
            has_ends = set(inputs) <= set(graph.inputs) and set(outputs) <= set(graph.outputs)
            if graph.tensors.subgraph == signature["subgraph"] and has_ends:
                return graph
        self._graphs.append(Subgraph(self._tensors(signature["subgraph"]), self._shared, key, inputs, outputs))
        return self._graphs[-1]

    def _graph_at(self, subgraph: int) -> Subgraph | None:
        return next((graph for graph in self._graphs if graph.tensors.subgraph == subgraph), None)

    def allocate_tensors(self) -> None:
        """Compiles the model if need be. After a resize, it gives the outputs their shapes."""
        self._main.allocate()

    def get_input_details(self) -> list[dict[str, Any]]:
        return [self._main.details(index) for index in self._main.inputs]

    def get_output_details(self) -> list[dict[str, Any]]:
        return [self._main.details(index) for index in self._main.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        if graph := self._graph_at(subgraph_index):
            return graph.all_details()
        tensors = self._tensors(subgraph_index)
        return [tensors.details(index) for index in range(tensors.count)]

    def num_subgraphs(self) -> int:
        return self._file.subgraph_count()

    def resize_tensor_input(self, input_index: int, tensor_size: ArrayLike, strict: bool = False) -> None:
        """With `strict`, only sizes that are -1 in the `shape_signature` may change. Call `allocate_tensors` next."""
        sizes = np.array(tensor_size, np.int32)
        if sizes.ndim != 1:
            raise ValueError(f"tensor_size must be a list of sizes, but is {tensor_size!r}")
        index, shape = operator.index(input_index), tuple(sizes.tolist())
        # Scripts resize outputs too, though those follow from the inputs.
        if index not in self._main.inputs + self._main.outputs or min(shape, default=0) < 0:
            raise RuntimeError(f"cannot resize tensor {index} to {list(shape)}. The inputs are {self._main.inputs}")
        signature = self._main.details(index)["shape_signature"].tolist()
        if strict and (
            len(shape) != len(signature) or any(old not in (-1, new) for old, new in zip(signature, shape, strict=True))
        ):
            raise RuntimeError(f"a strict resize cannot make {list(shape)} of {signature}: only a -1 may change")
        if index in self._main.inputs:
            self._main.resize(index, shape)

    def set_tensor(self, tensor_index: int, value: ArrayLike) -> None:
        """Copies `value`, which must have the tensor's type and shape."""
        self._main.set(tensor_index, value)

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> Array:
        """A copy of an input, an output or a constant. Others need `experimental_preserve_all_tensors`."""
        if graph := self._graph_at(subgraph_index) if subgraph_index else self._main:
            return graph.view(tensor_index).copy()
        constant = self._tensors(subgraph_index).constant(tensor_index)
        if constant is None:
            raise ValueError(f"Tensor data is null: in sub-graph {subgraph_index}, only constants can be read")
        return constant.copy()

    def tensor(self, tensor_index: int) -> Callable[[], Array]:
        """A function that gives a view of the tensor's memory. A view stays live until the tensor's shape changes."""
        return lambda: self._main.view(tensor_index).view()

    def invoke(self) -> None:
        self._main.invoke()

    def reset_all_variables(self) -> None:
        """Resets variable tensors, such as a fused LSTM's state. As in LiteRT, resource variables keep their values."""
        self._main.reset_variable_tensors()

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {
            key: {side: sorted(name for name, _ in signature[side]) for side in ("inputs", "outputs")}
            for key, signature in self._signatures.items()
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """The key may be left out if the model has one signature."""
        if signature_key is None:
            if len(self._signatures) != 1:
                raise ValueError(f"give a signature_key: the model has the signatures {list(self._signatures)}")
            [signature_key] = self._signatures
        return SignatureRunner(self, signature_key)
