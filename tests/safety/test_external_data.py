"""External data comes from the model's folder, or from the one that the model's own link resolves to."""

import os

import numpy as np
import onnx
import pytest
from onnx import TensorProto
from onnx_cases import floats, node_model

WEIGHTS = floats(20, 20)


def external_model(**entries):
    tensor = TensorProto(data_type=TensorProto.FLOAT, dims=WEIGHTS.shape, data_location=TensorProto.EXTERNAL)
    tensor.external_data.extend(
        onnx.StringStringEntryProto(key=key, value=str(value)) for key, value in entries.items()
    )
    return node_model("Neg", [tensor])[0].SerializeToString()


@pytest.fixture
def folder(tmp_path):
    """A model's folder, with data inside it, outside it, and behind links that leave it."""
    (tmp_path / "model/sub").mkdir(parents=True)
    (tmp_path / "model-twin").mkdir()
    for path in ("model/sub/data", "model-twin/data", "outside"):
        (tmp_path / path).write_bytes(b"xyz" + WEIGHTS.tobytes())
    (tmp_path / "model/link").symlink_to(tmp_path / "outside")
    (tmp_path / "model/up").symlink_to("..")
    (tmp_path / "model/twin").symlink_to("../model-twin/data")
    (tmp_path / "model/circle").symlink_to("circle")
    (tmp_path / "model/empty").touch()
    os.mkfifo(tmp_path / "model/pipe")
    return tmp_path / "model"


@pytest.mark.parametrize("length", [{}, {"length": 0}, {"length": WEIGHTS.nbytes}])
def test_external_data_at_an_odd_offset(ulna, folder, length):
    (folder / "m.onnx").write_bytes(external_model(location="./sub/data", offset=3, **length))
    np.testing.assert_array_equal(ulna.run(folder / "m.onnx")[0], -WEIGHTS)


def test_a_cache_of_links_to_blobs(ulna, folder):
    (folder / "sub/blob").write_bytes(external_model(location="weights", offset=3, length=WEIGHTS.nbytes))
    snapshot = folder.parent / "snapshot"
    snapshot.mkdir()
    (snapshot / "m.onnx").symlink_to(folder / "sub/blob")
    (snapshot / "weights").symlink_to(folder / "sub/data")
    np.testing.assert_array_equal(ulna.run(snapshot / "m.onnx")[0], -WEIGHTS)


@pytest.mark.parametrize(
    "entries, words",
    [
        ({"location": "../outside"}, "outside the model's folder"),
        ({"location": "sub/../../outside"}, "outside the model's folder"),
        ({"location": "{parent}/outside"}, "outside the model's folder"),
        ({"location": "link"}, "outside the model's folder"),
        ({"location": "up/outside"}, "outside the model's folder"),
        ({"location": "twin"}, "outside the model's folder"),
        ({"location": "{parent}/model/sub/data"}, "outside the model's folder"),
        ({"location": "sub/data\0.bin"}, "names no file"),
        ({"location": "..\0/outside"}, "names no file"),
        ({"location": "pipe"}, "is not a file"),
        ({"location": "."}, "is not a file"),
        ({"location": "circle"}, "is missing"),
        ({"location": "n" * 5000}, "is missing"),
        ({"location": "empty"}, "past the end"),
        ({"location": "sub/data", "length": WEIGHTS.nbytes + 4}, "past the end"),
        ({"location": "sub/data", "offset": 3, "length": 2**63 - 1}, "past the end"),
        ({"location": "sub/data", "length": -1}, 'the length "-1"'),
        ({"location": "absent"}, "is missing"),
        ({"location": "sub"}, '"sub"'),
        ({}, "names no file"),
        ({"location": "sub/data", "offset": 4}, "past the end"),
        ({"location": "sub/data", "offset": 2**63 - 1}, "past the end"),
        ({"location": "sub/data", "offset": -1}, 'the offset "-1"'),
        ({"location": "sub/data", "offset": 10**30}, "the offset"),
        ({"location": "sub/data", "length": 8}, "it has 8 bytes"),
    ],
)
def test_external_data_is_checked(ulna, folder, entries, words):
    entries = {key: str(value).format(parent=folder.parent) for key, value in entries.items()}
    (folder / "m.onnx").write_bytes(external_model(**entries))
    assert words in ulna.refusal(folder / "m.onnx")


def test_a_linked_model_reaches_no_third_folder(ulna, folder):
    (folder / "sub/blob").write_bytes(external_model(location="weights", offset=3))
    snapshot = folder.parent / "snapshot"
    snapshot.mkdir()
    (snapshot / "m.onnx").symlink_to(folder / "sub/blob")
    for place in (snapshot, folder / "sub"):
        (place / "weights").symlink_to(folder.parent / "outside")
        assert "outside the model's folder" in ulna.refusal(snapshot / "m.onnx")
        (place / "weights").unlink()


def test_a_model_named_from_a_linked_folder(ulna, folder):
    (folder / "m.onnx").write_bytes(external_model(location="sub/data", offset=3))
    (folder.parent / "alias").symlink_to(folder)
    ulna("run", "m.onnx", cwd=folder.parent / "alias")
    ulna("run", "alias/m.onnx", cwd=folder.parent)


def test_the_last_location_counts(ulna, folder):
    model = onnx.load_from_string(external_model(location="sub/data", offset=3))
    model.graph.initializer[0].external_data.add(key="location", value="../outside")
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    assert "outside the model's folder" in ulna.refusal(folder / "m.onnx")
