"""Runs models in LiteRT with the library that ULNA_DELEGATE names (by default the release build's)."""

import os
from pathlib import Path

import pytest
from ai_edge_litert.interpreter import Interpreter, load_delegate

LIBRARY = Path(os.environ.get("ULNA_DELEGATE", Path(__file__).parents[2] / "build/release/lib/libarmnnDelegate.so"))
WHOLE = {"disable-tflite-runtime-fallback": "true"}


def delegate(options=None):
    if not LIBRARY.exists():
        pytest.skip(f"there is no delegate that Python can load: ULNA_DELEGATE is {LIBRARY}")
    return load_delegate(str(LIBRARY), options)


def interpreter_for(content, options=None, **settings):
    return Interpreter(model_content=content, experimental_delegates=[delegate(options)], **settings)


def delegate_nodes(interpreter):
    """Of the first sub-graph. Those of LiteRT's own delegate count too, once the tensors are allocated."""
    return [node for node in interpreter._get_ops_details() if node["op_name"] == "DELEGATE"]
