"""An ONNX model, run by ONNX Runtime's rules on what a feed may hold."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ulna
from ulna import _core
from ulna.onnxruntime._binding import OrtValue
from ulna.onnxruntime._options import RunOptions
from ulna.onnxruntime.capi import onnxruntime_pybind11_state as errors

# For inputs that are to be imported otherwise than the file has them: each one's name and shape. An open size is -1.
_Changes = tuple[tuple[str, tuple[int, ...]], ...]

_TERMINATED = "the run was ended, since its RunOptions have the terminate flag set"


def _load(source: str | bytes) -> ulna.Model:
    try:
        # Scripts save the next model over the last one's file, which does ONNX Runtime's sessions no harm.
        model = ulna.Model(source, _copies_file=True)
    except ulna.Error as error:
        if isinstance(source, str) and not os.path.exists(source):
            raise errors.NoSuchFile(str(error)) from None
        raise (errors.NotImplemented if "not supported" in str(error) else errors.InvalidProtobuf)(str(error)) from None
    if model.format != "onnx":
        raise errors.InvalidProtobuf("the model is not an ONNX file. Run it with ulna.compile or ulna.litert")
    return model


class _Runners:
    """They are never reset, so random operators go on from run to run. An ONNX model has no other state."""

    def __init__(self, program: ulna.Program) -> None:
        self.program = program
        self._idle: list[ulna.Runner] = []

    def run(self, feed: Mapping[str, Any], options: RunOptions | None) -> list[NDArray[Any]]:
        try:
            runner = self._idle.pop()
        except IndexError:
            runner = ulna.Runner(self.program)
        if options is not None:
            options._runners.append(runner)
        try:
            if options is not None and options._terminate:
                raise ulna.Cancelled
            return runner.run(feed)
        finally:
            if options is not None:
                options._runners.remove(runner)
            # A terminated one may yet be cancelled, which must not hit another caller's run.
            if options is None or not options._terminate:
                self._idle.append(runner)


class Engine:
    """`sizes` fixes the inputs' dimensions of those names, and `options` are for `ulna.compile`."""

    def __init__(self, source: str | bytes, sizes: Mapping[str, int], options: Mapping[str, Any]) -> None:
        self._path = os.fsencode(os.path.abspath(source)) if isinstance(source, str) else b""
        self._options = options
        self.model = _load(source)
        self.description = _core.describe_onnx(self.model._native)
        self._fixed: _Changes = tuple(
            (info.name, tuple(size if isinstance(size, int) else sizes.get(size or "", -1) for size in info.shape))
            for info in self.model.inputs
            if info.shape and not sizes.keys().isdisjoint(info.shape)
        )
        self.model = self._changed(())
        self._inputs = {info.name: info for info in self.model.inputs}
        self._dtypes = [(info.name, info.dtype) for info in self.model.inputs]
        # ONNX Runtime takes any shape where the file gives none, and where it gives a scalar's.
        self._shapeless = [info.name for info in self.model.inputs if not info.shape]
        self._variants: dict[_Changes, _Runners] = {}
        self._usual: _Runners | None = None
        try:
            self._usual = self._runners(())
        except errors.Fail:
            # It may only be for want of ranks, which the first feed brings.
            if all(info.shape is not None for info in self.model.inputs):
                raise
        # The rewrites find out more about the outputs' sizes.
        self.outputs = (self._usual.program if self._usual else self.model).outputs

    def _changed(self, changes: _Changes) -> ulna.Model:
        if not self._fixed + changes:
            return self.model
        model = object.__new__(ulna.Model)
        native = _core.with_onnx_inputs(self.model._native, self._path, dict(self._fixed + changes))
        vars(model).update(vars(self.model), _native=native)
        return model

    def _runners(self, changes: _Changes) -> _Runners:
        if changes not in self._variants:
            try:
                program = ulna.compile(self._changed(changes) if changes else self.model, **self._options)
            except ulna.Error as error:
                raise errors.Fail(str(error)) from None
            self._variants[changes] = _Runners(program)
        return self._variants[changes]

    def _is_usual(self, feed: Mapping[str, Any]) -> bool:
        """Whether it holds just the inputs, as arrays of their types. A run checks their shapes."""
        try:
            for name, dtype in self._dtypes:
                if feed[name].dtype is not dtype:
                    return False
            for name in self._shapeless:
                if feed[name].ndim:
                    return False
        except (AttributeError, KeyError):
            return False
        return len(feed) == len(self._dtypes)

    def run(self, feed: Mapping[str, Any], options: RunOptions | None) -> list[NDArray[Any]]:
        """Gives all of the model's outputs."""
        runners = self._usual
        if runners is None or not self._is_usual(feed):
            feed = self._checked(feed)
            runners = self._runners(self._changes_for(feed))
        try:
            return runners.run(feed, options)
        except ulna.Cancelled:
            raise errors.Fail(_TERMINATED) from None
        except ulna.Error as error:
            message = str(error)
        self._checked(feed)
        raise errors.Fail(message)

    def _changes_for(self, feed: Mapping[str, NDArray[Any]]) -> _Changes:
        def is_new(name: str) -> bool:
            if name not in self._inputs:
                return True
            shape = self._inputs[name].shape
            return self._usual is None if shape is None else len(shape) != feed[name].ndim

        return tuple((name, (-1,) * feed[name].ndim) for name in sorted(feed) if is_new(name))

    def _checked(self, feed: Mapping[str, Any]) -> dict[str, NDArray[Any]]:
        if missing := [name for name in self._inputs if feed.get(name) is None]:
            raise ValueError(f"Required inputs ({missing}) are missing from input feed ({list(feed)}).")
        return {name: self._array(name, value) for name, value in feed.items()}

    def _array(self, name: str, value: Any) -> NDArray[Any]:
        if name in self._inputs:
            dtype, shape = self._inputs[name].dtype, self._inputs[name].shape
        elif name in self.description["overridable"]:
            element, shape = self.description["overridable"][name]
            dtype = np.dtype(element)
        else:
            raise errors.InvalidArgument(f"Invalid input name: {name}. The model takes {list(self._inputs)}")
        if isinstance(value, OrtValue):
            value = value._array
        array = np.asarray(value, dtype if isinstance(value, list) else None)
        if array.dtype.newbyteorder("=") != dtype:
            raise errors.InvalidArgument(f"Unexpected input data type: {name} is {array.dtype}, but must be {dtype}")
        if not shape:
            return array
        mismatch = f"for input: {name} is {list(array.shape)}, but must be {list(shape)}"
        if array.ndim != len(shape):
            raise errors.InvalidArgument(f"Invalid rank {mismatch}")
        if any(isinstance(wanted, int) and size != wanted for size, wanted in zip(array.shape, shape, strict=True)):
            raise errors.InvalidArgument(f"Got invalid dimensions {mismatch}")
        return array
