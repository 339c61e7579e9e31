"""Stands in for onnxruntime.transformers.io_binding_helper, as far as optimum needs it to run a model."""

import importlib
from typing import Any

from ulna import _core
from ulna.onnxruntime._metadata import element_name
from ulna.onnxruntime._session import InferenceSession


class TypeHelper:
    """Translates a NodeArg's `type`."""

    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> Any:
        return _core.numpy_dtype(element_name(ort_type)).type

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        return getattr(importlib.import_module("torch"), element_name(ort_type))

    @staticmethod
    def get_io_numpy_type_map(ort_session: InferenceSession) -> dict[str, Any]:
        ends = ort_session.get_inputs() + ort_session.get_outputs()
        return {end.name: TypeHelper.ort_type_to_numpy_type(end.type) for end in ends}
