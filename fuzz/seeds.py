"""Writes the fuzz targets' seeds: the files that the tests generate, and the models of ONNX's suite.

    build/venv/bin/python fuzz/seeds.py FOLDER

Each test runs up to its first call of the command, whose files are kept.
"""

import hashlib
import io
import struct
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as tflite
from google.protobuf.message import DecodeError
from onnx import numpy_helper

TESTS = Path(__file__).resolve().parent.parent / "tests"
MOST_BYTES = 1 << 15
# Integers this few are mostly shapes and axes, for which the targets' made-up inputs would not do.
MOST_FIXED_ELEMENTS = 16


def fitted_to(model: onnx.ModelProto, arrays: list[np.ndarray]) -> Iterator[bytes]:
    """The model with its dynamic sizes named after the arrays', and then with its small inputs as constants."""
    constants = {tensor.name for tensor in model.graph.initializer}
    inputs = list(zip([each for each in model.graph.input if each.name not in constants], arrays, strict=False))
    for info, array in inputs:
        for dimension, size in zip(info.type.tensor_type.shape.dim, array.shape, strict=False):
            if not dimension.HasField("dim_value"):
                dimension.dim_param = str(size)
    yield model.SerializeToString()
    for info, array in inputs[1:]:
        if array.size <= MOST_FIXED_ELEMENTS and array.dtype.kind in "iuf" and array.dtype.isnative:
            model.graph.initializer.append(numpy_helper.from_array(array, info.name))
            model.graph.input.remove(info)
    yield model.SerializeToString()


class Seeds:
    """A plugin of pytest."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def keep(self, target: str, content: bytes) -> None:
        (self.folder / target).mkdir(parents=True, exist_ok=True)
        if len(content) <= MOST_BYTES:
            (self.folder / target / hashlib.sha1(content).hexdigest()).write_bytes(content)

    def keep_model(self, content: bytes, arrays: list[np.ndarray]) -> None:
        if content[4:8] == b"TFL3":
            self.keep("tflite", content)
            self.keep_metadata(content)
        elif content[:1] == b"\b" and content[1:2] != b"\0":
            for variant in fitted_to(onnx.load_from_string(content), arrays):
                self.keep("onnx", variant)
        else:
            self.keep("armnn", content)

    def keep_metadata(self, content: bytes) -> None:
        model = tflite.Model.GetRootAs(content)
        for index in range(model.MetadataLength()):
            self.keep("metadata", model.Buffers(model.Metadata(index).Buffer()).DataAsNumpy().tobytes())
        if zipfile.is_zipfile(io.BytesIO(content)):
            self.keep("metadata", content[content.index(b"PK\3\4") :])

    def record(self, *words: object, **_: object) -> None:
        files = [Path(str(word)).read_bytes() for word in words[1:] if isinstance(word, Path) and word.is_file()]
        for content in files[1:]:
            if len(content) <= 256:
                self.keep("inputs", content)
        try:
            arrays = [np.load(io.BytesIO(content)) for content in files[1:] if content.startswith(b"\x93NUMPY")]
            self.keep_model(files[0], arrays)
        except (DecodeError, IndexError, ValueError, struct.error):
            pass  # A test of a damaged file.
        pytest.skip("its files are kept")

    def pytest_collection_finish(self) -> None:
        command: Any = sys.modules["conftest"].Command
        command.__call__ = lambda _, *words, **options: self.record(*words, **options)

    def keep_onnx_suite(self) -> None:
        for path in Path(onnx.__file__).parent.glob("backend/test/data/*/*/model.onnx"):
            model = onnx.load(path)
            if all(each.type.HasField("tensor_type") for each in model.graph.input):
                paths = sorted(path.parent.glob("test_data_set_0/input_*.pb"), key=lambda p: int(p.stem[6:]))
                self.keep_model(path.read_bytes(), [numpy_helper.to_array(onnx.load_tensor(p)) for p in paths])


def main(folder: Path) -> None:
    seeds = Seeds(folder)
    seeds.keep_onnx_suite()
    for text in ("[[1, 2], [3, 4.5]]", "true", "0-3,6", "1 -2 3", "x, Float32 : 1.5e+02 4"):
        seeds.keep("inputs", text.encode())
    seeds.keep("cache", bytes(range(16)))
    tests = [str(TESTS / name) for name in ("onnx", "tflite", "armnn", "cli")]
    # A test that never calls the command passes or fails as it would anyway, which is of no matter here.
    pytest.main([*tests, "-qq", "--tb=no", "-rN", "-p", "no:cacheprovider", "-k", "not listed_ones"], plugins=[seeds])
    for target in ("tflite", "onnx", "armnn", "inputs", "metadata"):
        print(f"{target}: {len(list((folder / target).iterdir()))} seeds")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
