"""LiteRT's Python interpreter, run by Ulna: `from ulna.litert import Interpreter`."""

import importlib.machinery as _machinery
import sys as _sys
from types import ModuleType as _ModuleType

from ulna import _aliases
from ulna.litert._delegates import Delegate, load_delegate
from ulna.litert._interpreter import Interpreter, OpResolverType, SignatureRunner

__all__ = ["Delegate", "Interpreter", "OpResolverType", "SignatureRunner", "install", "load_delegate"]

# The releases whose interface this follows.
_VERSIONS = {"ai_edge_litert": "2.4.1", "tflite_runtime": "2.14.0"}


def _parent(name: str) -> _ModuleType:
    """If the real package is installed, its other modules stay in reach."""
    package = _sys.modules.get(name)
    if package is None:
        real = _machinery.PathFinder.find_spec(name)
        package = _aliases.package(name, real and real.submodule_search_locations or ())
    vars(package)["__version__"] = _VERSIONS[name]
    return package


def install() -> None:
    """From now on, `ai_edge_litert.interpreter` and `tflite_runtime.interpreter` are this module."""
    modules = {f"{name}.interpreter": _sys.modules[__name__] for name in _VERSIONS}
    modules |= {name: _parent(name) for name in _VERSIONS}
    _aliases.answer_to(modules, {name.replace("_", "-"): version for name, version in _VERSIONS.items()})
