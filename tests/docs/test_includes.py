"""Each folder includes only those above it in the table of docs/architecture.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
TABLE = (ROOT / "docs/architecture.md").read_text()
LAYERS = ["ulna", *re.findall(r"^\| `src/(\w+)` \|", TABLE, re.MULTILINE)]
FORMATS = ["formats/armnn", "formats/onnx", "formats/tflite"]
# No file in the first folder includes one from the others. `ref` makes tables for the other backends.
APART = [
    ("backends", ["formats"]),
    ("backends/cpu", ["backends/opencl"]),
    ("backends/opencl", ["backends/cpu"]),
    ("backends/reference", ["backends/cpu", "backends/opencl"]),
    ("formats/compose", FORMATS),
    *((own, [other for other in FORMATS if other != own]) for own in FORMATS),
]


def includes(folder):
    """Pairs of a file and one that it includes from `src` or `include`."""
    for path in sorted(path for path in (ROOT / folder).rglob("*") if path.suffix in (".cpp", ".hpp", ".h")):
        for name in re.findall(r'^#include ["<](.*)[">]', path.read_text(), re.MULTILINE):
            if (ROOT / "src" / name).exists() or (ROOT / "include" / name).exists():
                yield str(path.relative_to(ROOT / folder)), name


def test_the_table_has_every_folder():
    assert sorted(LAYERS[1:]) == sorted(path.name for path in (ROOT / "src").iterdir() if path.is_dir())


def test_layers_include_one_way():
    pairs = [*includes("src"), *includes("include")]
    assert len(pairs) > 1000
    assert [pair for pair in pairs if LAYERS.index(pair[1].split("/")[0]) > LAYERS.index(pair[0].split("/")[0])] == []
    for own, others in APART:
        assert [pair for pair in pairs if pair[0].startswith(own) and pair[1].startswith(tuple(others))] == []


def test_compat_and_the_examples_use_only_the_public_api():
    pairs = [*includes("compat"), *includes("examples")]
    own = ROOT / "compat/src"
    assert pairs and [pair for pair in pairs if not pair[1].startswith("ulna/") and not (own / pair[1]).exists()] == []
