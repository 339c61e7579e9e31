"""The class that scripts call."""

import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from ulna.onnxruntime._binding import IOBinding, OrtValue
from ulna.onnxruntime._engine import Engine
from ulna.onnxruntime._environment import CPU_PROVIDER, get_available_providers, next_seed
from ulna.onnxruntime._metadata import ModelMetadata, NodeArg, output_arg, type_name
from ulna.onnxruntime._options import RunOptions, SessionOptions
from ulna.onnxruntime.capi import onnxruntime_pybind11_state as errors

Providers = Sequence[str | tuple[str, Mapping[str, Any]]] | None
ProviderOptions = Sequence[Mapping[str, Any]] | None


def _warn_of_missing(providers: Providers) -> None:
    for provider in [providers] if isinstance(providers, str) else providers or ():
        name = provider[0] if isinstance(provider, tuple | list) else provider
        if name != CPU_PROVIDER:
            warnings.warn(f"Ulna has no provider {name!r}, so the model runs on the CPU", UserWarning, stacklevel=3)


class InferenceSession:
    """Runs an .onnx file. Any number of threads may share one.

    Further keywords, such as `disabled_optimizers`, steer ONNX Runtime's own workings and have no effect.
    """

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers = None,
        provider_options: ProviderOptions = None,
        **kwargs: object,
    ) -> None:
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"a model must be a path or bytes, not {type(path_or_bytes).__name__}")
        if not isinstance(sess_options, SessionOptions | None):
            raise TypeError(f"sess_options must be Ulna's SessionOptions, not {type(sess_options)}")
        source = path_or_bytes if isinstance(path_or_bytes, bytes) else os.fsdecode(path_or_bytes)
        _warn_of_missing(providers)
        # Packages such as optimum and insightface read these, by ONNX Runtime's names for them.
        self._providers = self.get_providers()
        self._provider_options = self.get_provider_options()
        self._model_path = source if isinstance(source, str) else None
        self._model_bytes = source if isinstance(source, bytes) else None
        self._sess_options = sess_options or SessionOptions()

        sizes = self._sess_options._sizes
        self._engine = Engine(source, sizes, self._sess_options._compile_options() | {"seed": next_seed()})
        inputs, declared = self._engine.model.inputs, self._engine.description["outputs"]
        self._inputs = [NodeArg(info.name, type_name(info._dtype_name), info.shape or ()) for info in inputs]
        self._outputs = [output_arg(*pair, sizes) for pair in zip(declared, self._engine.outputs, strict=True)]
        self._output_names = [output.name for output in self._outputs]
        self._positions = {name: position for position, name in enumerate(self._output_names)}

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: RunOptions | None = None
    ) -> list[NDArray[Any]]:
        """Returns new arrays: those that are named, or else all of the model's outputs."""
        if not output_names or output_names == self._output_names:
            return self._engine.run(input_feed, run_options)
        if isinstance(output_names, str):
            raise TypeError(f"output_names must be a list of names, such as [{output_names!r}]")
        try:
            positions = [self._positions[name] for name in output_names]
        except KeyError as name:
            raise errors.InvalidArgument(f"Invalid output name: {name}. The model has {self._output_names}") from None
        outputs = self._engine.run(input_feed, run_options)
        return [outputs[position] for position in positions]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[NDArray[Any]], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on a new thread, which then calls `callback(outputs, user_data, error)`. `error` is "" after success."""
        feed = dict(input_feed)

        def work() -> None:
            try:
                outputs, message = self.run(output_names, feed, run_options), ""
            except Exception as error:
                outputs, message = [], str(error)
            callback(outputs, user_data, message)

        threading.Thread(target=work).start()

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [OrtValue(array) for array in self.run(output_names, input_dict_ort_values, run_options)]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        if not iobinding._targets:
            raise errors.InvalidArgument("no output is bound. Call bind_output first")
        feed = {name: value._array for name, value in iobinding._inputs.items()}
        iobinding._deliver(self.run(list(iobinding._targets), feed, run_options))

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The first run that feeds a new set of these compiles the model again."""
        overridable = self._engine.description["overridable"]
        return [NodeArg(name, type_name(element), shape or ()) for name, (element, shape) in overridable.items()]

    def get_modelmeta(self) -> ModelMetadata:
        fields = self._engine.description["metadata"]
        return ModelMetadata(**{**fields, "custom_metadata_map": dict(fields["custom_metadata_map"])})

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return get_available_providers()

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(self, providers: Providers = None, provider_options: ProviderOptions = None) -> None:
        _warn_of_missing(providers)

    def disable_fallback(self) -> None:
        """Does nothing: there is no other provider to fall back on."""

    def enable_fallback(self) -> None:
        """Does nothing: there is no other provider to fall back on."""

    def end_profiling(self) -> str:
        """There is no profile, and so no file's name."""
        return ""
