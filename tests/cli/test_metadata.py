"""Labels, normalisation and sample rates from a .tflite file's metadata."""

import io
import zipfile

import flatbuffers
import numpy as np
import pytest
import tflite_files as tfl
from PIL import Image

from tiny_models import wav

AXIS_LABELS, VALUE_LABELS = 2, 3


def write(builder, item):
    """A dict is a table by its fields' places, a list holds tables, and a NumPy integer is a scalar of its type."""
    if isinstance(item, str):
        return builder.CreateString(item)
    if isinstance(item, np.ndarray):
        return builder.CreateNumpyVector(item)
    if isinstance(item, list):
        offsets = [write(builder, table) for table in item]
        builder.StartVector(4, len(item), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    offsets = {place: write(builder, field) for place, field in item.items() if not isinstance(field, np.integer)}
    builder.StartObject(max(item, default=0) + 1)
    for place, field in item.items():
        if place in offsets:
            builder.PrependUOffsetTRelativeSlot(place, offsets[place], 0)
        else:
            getattr(builder, f"Prepend{field.dtype.name.capitalize()}Slot")(place, int(field), 0)
    return builder.EndObject()


def normalized(mean, std):
    return {4: [{0: np.uint8(3), 1: {}}, {0: np.uint8(1), 1: {0: np.float32(mean), 1: np.float32(std)}}]}


def audio(rate, channels):
    return {3: {0: np.uint8(4), 1: {0: np.uint32(rate), 1: np.uint32(channels)}}}


def labelled(kind, name="labels.txt"):
    return {6: [{0: "readme.txt", 2: np.int8(1)}, {0: name, 2: np.int8(kind)}, {0: "fr.txt", 2: np.int8(kind)}]}


def flatten(shape, about_input=None, about_output=None, change=lambda metadata: metadata):
    """A model that returns its input as one row."""
    builder = flatbuffers.Builder()
    builder.Finish(write(builder, {3: [{2: [about_input or {}], 3: [about_output or {}]}]}), b"M001")
    x = tfl.feed(np.zeros(shape, np.float32))
    model = tfl.assemble(tfl.Graph([tfl.Op("RESHAPE", [x, [1, -1]], [x.like([1, x.feed.size])])]))
    model.metadata = [tfl.table("Metadata", name="TFLITE_METADATA", buffer=len(model.buffers))]
    model.buffers.append(tfl.table("Buffer", data=np.frombuffer(change(bytes(builder.Output())), np.uint8)))
    file = io.BytesIO(tfl.pack(model))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("fr.txt", "rouge\nvert\nbleu\n")
        archive.writestr("labels.txt", "red\r\ngreen\r\nblue\r\n")
    return file.getvalue()


PIXEL = np.array([51, 204, 102])


@pytest.fixture
def picture(tmp_path):
    Image.new("RGB", (2, 2), tuple(PIXEL)).save(tmp_path / "p.png")
    return tmp_path / "p.png"


@pytest.mark.parametrize(
    "flags, want",
    [
        ([], (PIXEL - [10, 20, 30]) / 127.5),
        (["--mean", 0], PIXEL / 127.5),
        (["--mean", 0, "--std", 1], PIXEL / 255),
    ],
)
def test_normalisation_yields_to_flags(ulna, save, picture, tmp_path, flags, want):
    model = save("m", flatten([1, 1, 1, 3], normalized([10, 20, 30], [127.5])))
    done = ulna("run", model, "-i", picture, "-o", tmp_path, *flags)
    np.testing.assert_allclose(np.load(tmp_path / "output_0.npy")[0], want, rtol=1e-6)
    assert ("metadata" in done.stderr) == ("--std" not in flags)


def test_labels_yield_to_the_flag(ulna, save, picture):
    run = ["run", save("m", flatten([1, 1, 1, 3], None, labelled(AXIS_LABELS))), "-i", picture]
    done = ulna(*run)
    assert done.stdout.splitlines()[-3:] == ["  0.8000  green", "  0.4000  blue", "  0.2000  red"]
    assert '"labels.txt", from the model\'s metadata' in done.stderr
    assert ulna(*run, "--top", 1).stdout == "  0.8000  green\n"
    assert ulna(*run, "--top", 1, "--labels", save("labels", "r\ng\nb")).stdout == "  0.8000  g\n"
    assert ulna(*run, "--top", 1, "--output", "t0").stdout == "  0.8000  class 1\n"


def test_indices_get_their_labels(ulna, save):
    done = ulna("run", save("m", flatten([4], None, labelled(VALUE_LABELS))), "-i", "[2,0,3,-1]")
    assert done.stdout.splitlines()[-1] == 'output 0 as labels: "blue", "red", 3, -1'


@pytest.mark.parametrize("flags, frames, says", [([], 8, "8000 Hz (from the model's"), (["--rate", 4000], 4, "--rate")])
def test_the_rate_yields_to_the_flag(ulna, save, flags, frames, says):
    done = ulna("run", save("m", flatten([1, 100], audio(8000, 1))), "-i", save("s", wav(np.zeros(1600))), *flags)
    assert len(done.stdout.splitlines()) == frames and says in done.stderr


def test_channels_are_interleaved(ulna, save):
    samples = np.arange(6).reshape(3, 2) / 8
    (y,) = ulna.run(flatten([1, 6], audio(16000, 2)), [], "-i", save("s", wav(samples)))
    np.testing.assert_array_equal(y, samples.reshape(1, 6))


@pytest.mark.parametrize(
    "model, says",
    [
        (flatten([1, 1, 1, 3], normalized([1], [2]), change=lambda metadata: metadata[:40]), "it is damaged"),
        (flatten([1, 1, 1, 3], normalized([1], [0])), "divides by 0"),
        (flatten([1, 1, 1, 3], None, labelled(AXIS_LABELS, "gone.txt")), 'has no "gone.txt"'),
        (flatten([1, 1, 1, 3], None, labelled(AXIS_LABELS))[:-30], "damaged or cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_metadata_is_left_out_with_a_note(ulna, save, picture, model, says):
    done = ulna("run", save("m", model), "-i", picture, "--top", 1)
    assert done.stdout == "  0.8000  class 1\n" and done.stderr.count(says) == 1


def test_published_models_name_a_cat(ulna, shared):
    def run(name, *flags):
        return ulna(
            "run", shared / "models" / name / "model.tflite", "-i", shared / "photos/chelsea.jpg", *flags
        ).stdout

    labels = shared / "photos/imagenet-labels.txt"
    assert "cat" in run("mobilenet-v2-uint8", "--top", 1)
    assert run("mobilenet-v2-uint8", "--top", 1) == run("mobilenet-v2-uint8", "--top", 1, "--labels", labels)
    assert 'as labels: "cat"' in run("ssd-mobilenet-v1-uint8")
