"""-i with a folder of pictures, and --png."""

import os
import pty
import subprocess

import numpy as np
import pytest
from PIL import Image

from tiny_models import echo

GREY = echo([1, 1, 1], "uint8")


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my photos"
    (folder / "inner").mkdir(parents=True)
    for name, level in {"c\u00e9=\x1b": 30, "a.PNG": 10, "a.jpg": 20, ".hidden.png": 0, "inner/d.png": 0}.items():
        Image.new("L", (8, 8), level).save(folder / name, "JPEG" if name == "a.jpg" else "PNG")
    (folder / "notes.txt").write_text("not a picture")
    return folder


LINES = ["a.PNG  out0: 10", "a.jpg  out0: 20", "c\u00e9=\\x1b  out0: 30"]


def test_a_result_for_each_picture(ulna, save, folder, tmp_path):
    done = ulna("run", save("m", GREY), "-i", folder, "-o", tmp_path / "out")
    assert done.stdout.splitlines() == LINES
    assert "left out 1 file" in done.stderr and done.stderr.count("pixels became") == 1 and "#" not in done.stderr
    saved = {path.parent.name: np.load(path).item() for path in tmp_path.glob("out/*/output_0.npy")}
    assert saved == {"a.PNG": 10, "a.jpg": 20, "c\u00e9=\x1b": 30}


def test_an_unreadable_picture_stops_nothing(ulna, save, folder, tmp_path):
    (folder / "0.jpg").write_bytes(b"")
    (folder / "b.png").write_bytes((folder / "a.PNG").read_bytes()[:40])
    (folder / "gone.png").symlink_to("nowhere")
    done = ulna("run", save("m", GREY), "-i", folder, "-o", tmp_path / "out", status=1)
    assert done.stdout.splitlines() == LINES and len(list((tmp_path / "out").iterdir())) == 3
    assert all(words in done.stderr for words in ["0.jpg: ", "b.png: cannot decode", "gone.png: ", "3 of 6 pictures"])


def test_a_terminal_gets_a_bar(ulna, save, folder):
    ours, theirs = pty.openpty()
    command = [*ulna.words, "run", save("m", GREY), "-i", folder]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, text=True, timeout=60, check=True)
    os.close(theirs)
    shown = b""
    with pytest.raises(OSError):  # How a terminal with no writer ends.
        while part := os.read(ours, 4096):
            shown += part
    os.close(ours)
    assert done.stdout.splitlines() == LINES
    assert f"[{'#' * 20:30}] 2 of 3".encode() in shown and shown.endswith(b" \r")


def test_a_folder_that_cannot_work_gives_one_message(ulna, folder, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "holds no JPEG or PNG" in ulna.refusal(GREY, [], "-i", tmp_path / "empty")
    assert ulna.refusal(echo([1, 10]), [], "-i", folder).count("not a picture's") == 1
    assert "only one input" in ulna.refusal(echo([8, 8, 3], names="ab"), [], "-i", folder, "-i", folder)


def test_bench_takes_the_first_picture(ulna, save, folder):
    assert "a.PNG" in ulna("bench", save("m", GREY), "-i", folder, "--seconds", 0).stderr


BYTES = np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8)
BYTES[0, :2] = [[0], [255]]
LEVELS = BYTES[..., 0]
CLASSES = LEVELS % 5
COLOURS = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0], [128, 128, 0], [0, 0, 128]], np.uint8)[CLASSES]
SCORES = np.eye(5, dtype=np.float32)[CLASSES] - 3

DRAWN = {
    "bytes": (BYTES[None], BYTES),
    "0 to 1, channels first": (BYTES.transpose(2, 0, 1)[None] / 255, BYTES),
    "-1 to 1": (BYTES / 127.5 - 1, BYTES),
    "0 to 255, overshot": (np.where(BYTES == 255, 270.0, BYTES), BYTES),
    "a faint mask": ((LEVELS // 2 / 255)[None, ..., None], LEVELS // 2),
    "a mask of bool": (LEVELS > 99, np.where(LEVELS > 99, 255, 0)),
    "depth": ((LEVELS * 0.1 + 2)[None, None], LEVELS),
    "NaN and infinity": (np.select([LEVELS == 0, LEVELS == 255], [np.nan, np.inf], LEVELS / 255), LEVELS),
    "classes": (CLASSES[None].astype(np.int64), COLOURS),
    "scores last": (SCORES[None], COLOURS),
    "scores first": (SCORES.transpose(2, 0, 1)[None], COLOURS),
    "more classes than rows": (np.eye(20)[CLASSES[:, :9]].transpose(2, 0, 1), COLOURS[:, :9]),
}


@pytest.mark.parametrize("case", DRAWN)
def test_an_output_is_drawn(ulna, save, tmp_path, case):
    x, want = DRAWN[case]
    done = ulna("run", save("m", echo(x.shape, x.dtype)), "-i", save("x", x), "-o", tmp_path, "--png")
    np.testing.assert_array_equal(Image.open(tmp_path / "output_0.png"), want)
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), x)
    assert "output_0.png has" in done.stderr


def test_each_picture_of_a_folder_is_drawn(ulna, save, folder, tmp_path):
    ulna("run", save("m", echo([1, 3, 8, 8])), "-i", folder, "-o", tmp_path / "out", "--png")
    assert Image.open(tmp_path / "out/a.jpg/output_0.png").getpixel((3, 3)) == (20, 20, 20)


def test_png_needs_a_picture_and_a_place(ulna):
    assert "no output looks like a picture" in ulna.refusal(echo([1, 10, 4]), [np.zeros((1, 10, 4))], "--png")
    assert "-o" in ulna("run", "model", "--png", status=2).stderr
