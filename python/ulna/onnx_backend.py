"""ONNX's backend interface. It needs the package onnx.

outputs = ulna.onnx_backend.prepare(onnx.load("model.onnx"), threads=2).run([x])
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

import ulna

__all__ = ["Backend", "BackendRep", "is_compatible", "prepare", "run_model", "run_node", "supports_device"]

# ONNX's test runner hands each test's tolerances to `prepare`.
_TOLERANCES = ("atol", "rtol")


class BackendRep(base.BackendRep):
    """A model that `prepare` has compiled."""

    def __init__(self, program: ulna.Program) -> None:
        self._program = program
        self._outputs = base.namedtupledict("Outputs", [info.name for info in program.outputs])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a list, a dict by name or one array. The result can be indexed by position or by name."""
        return self._outputs(*self._program.run(inputs, **kwargs))


def _node_model(node: onnx.NodeProto, arrays: Mapping[str, Any], opset: int) -> onnx.ModelProto:
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype.newbyteorder("=")), array.shape)
        for name, array in arrays.items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
    opsets = {"": onnx.defs.onnx_opset_version(), node.domain: opset}
    return helper.make_model(
        helper.make_graph([node], node.op_type, inputs, outputs),
        opset_imports=[helper.make_opsetid(*pair) for pair in opsets.items()],
    )


class Backend(base.Backend):
    """Keywords are options of `ulna.compile`, such as `threads`, or `backends="opencl"`."""

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto | str | bytes, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """`model` may be a path or a file's bytes too."""
        if not cls.supports_device(device):
            raise ulna.Error(f"there is no device {device!r}. Use 'CPU', with backends='opencl' for a GPU")
        options = {name: value for name, value in kwargs.items() if name not in _TOLERANCES}
        source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else model
        return BackendRep(ulna.compile(source, **options))

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto | str | bytes, device: str = "CPU", **kwargs: Any) -> bool:
        """Whether `prepare` takes it. To learn why not, call that."""
        try:
            cls.prepare(model, device, **kwargs)
        except ulna.Error:
            return False
        return True

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[tuple[np.dtype[Any], tuple[int, ...]]] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """`inputs` has an array for each input that is not left out, or is a dict by name.

        The keyword `opset_version` is that of the node's domain, and by default the latest. Outputs are inferred.
        """
        if not isinstance(inputs, Mapping):
            names = [name for name in node.input if name]
            if len(names) != len(inputs):
                raise ulna.Error(f"the node has {len(names)} input(s), but got {len(inputs)}")
            inputs = dict(zip(names, inputs, strict=True))
        arrays = {name: np.asarray(value) for name, value in inputs.items()}
        latest = onnx.defs.onnx_opset_version() if node.domain in ("", "ai.onnx") else 1
        model = _node_model(node, arrays, kwargs.pop("opset_version", latest))
        return cls.run_model(model, arrays, device, **kwargs)


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
