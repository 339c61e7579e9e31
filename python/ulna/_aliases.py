"""Makes Ulna's modules answer to the names of other packages, for `install()`."""

import importlib.machinery
import importlib.metadata
import importlib.util
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType


class _Distribution(importlib.metadata.Distribution):
    """An installed package that has a name and a version, and no files."""

    def __init__(self, name: str, version: str) -> None:
        self._text = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nSummary: Ulna's stand-in\n"

    def read_text(self, filename: str) -> str | None:
        return self._text if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parent / path


class _Finder(importlib.metadata.DistributionFinder):
    """Answers for distributions that are asked for by name. A list of all stays a list of what is on the disk."""

    def __init__(self) -> None:
        self.versions: dict[str, str] = {}

    def find_spec(self, *_: object) -> None:
        return None

    def find_distributions(
        self, context: importlib.metadata.DistributionFinder.Context | None = None
    ) -> Iterator[_Distribution]:
        name = (context and context.name or "").lower().replace("_", "-")
        if name in self.versions:
            yield _Distribution(name, self.versions[name])


_finder = _Finder()


def package(name: str, folders: Iterable[str] = ()) -> ModuleType:
    """An empty package, which finds further modules in `folders`."""
    spec = importlib.machinery.ModuleSpec(name, None)
    spec.submodule_search_locations = list(folders)
    return importlib.util.module_from_spec(spec)


def answer_to(modules: Mapping[str, ModuleType], versions: Mapping[str, str]) -> None:
    """Puts each module in the place of the one of that name, and gives distributions their versions.

    A module's parent must be among them.
    """
    taken = [name for name, module in modules.items() if sys.modules.get(name) not in (None, module)]
    if taken:
        warnings.warn(
            f"{taken[0]} was imported before install(). Whatever imported it keeps the real one, and only later "
            "imports get Ulna. Call install() first",
            RuntimeWarning,
            stacklevel=3,
        )
    sys.modules.update(modules)
    for name, module in modules.items():
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(modules[parent], child, module)
    _finder.versions.update(versions)
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
