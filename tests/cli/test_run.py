"""What `ulna run` prints and writes, and how it fails."""

import os
import resource

import numpy as np
import pytest
from onnx import helper
from PIL import Image

from tiny_models import WEIGHTS, dense, echo, float64_product, model, unknown_operator, value, wav

X = np.array([[2, -2, 1, 0.5]], np.float32)
SCORES = np.array([[0.125, np.nan, 0.5, 0.25]], np.float32)


def test_summary(ulna, save):
    x = np.array([3, -1, np.nan, 9, 0, 0, 0, 0, 0, 7], np.float32)
    done = ulna("run", save("m", echo([10])), "-i", save("x.npy", x))
    assert done.stderr == ""
    assert done.stdout.splitlines() == [
        'output 0 "out0": float32 [10]',
        "  3 -1 nan 9 0 0 0 0 ...",
        "  min -1, max 9 at 3, mean 2, 1 NaN",
    ]


@pytest.mark.parametrize(
    "flags", [[], ["--backend", "ref"], ["--no-optimize"], ["--threads", 2, "--precision", "fp32", "--seed", 2**64 - 1]]
)
def test_options_keep_the_result(ulna, flags):
    np.testing.assert_array_equal(ulna.run(dense(), [X], *flags)[0], np.maximum(X @ WEIGHTS, 0))


def test_an_inner_tensor_can_be_asked_for(ulna):
    y, product = ulna.run(dense(), [X], "--output", "y", "--output", "product")
    np.testing.assert_array_equal(product, X @ WEIGHTS)
    assert product.min() < 0 and y.min() == 0


@pytest.mark.parametrize(
    "labels, names",
    [
        ("a\nb\nc\nd", "cdab"),
        ("\ufeffa\r\nb\r\nc\r\nd\r\n\r\n \n", "cdab"),
        ("a\rb\rc\rd\r", "cdab"),
        ("0 a\n1  b\n 2 c\n3 d\n", "cdab"),
        ("0:a\r\n1:b\r\n2:c\r\n3:d\r\n", "cdab"),
        ("0\tbackground\n1\ta\n2\tb\n3\tc\n4\td", "cdab"),
        ("1. a\n2. b\n3. c\n4. d\n", "cdab"),
        ("0,a\n1,b\n3,d\n", ["class 2", "d", "a", "b"]),
        ("0\n1\n2\n3\n", "2301"),
        ("1 star\n2 stars\n3 stars\n4 stars", ["3 stars", "4 stars", "1 star", "2 stars"]),
        ("0 mph\n30 mph\n50 mph\n70 mph", ["50 mph", "70 mph", "0 mph", "30 mph"]),
        ("background\na\nb\nc\nd\n", "cdab"),
        ("a\nb\nc\nd\nbackground\n", "cdab"),
        ("a\nb\nc\n", ["b", "c", "background", "a"]),
        ("background\na\nb\nc\n", ["b", "c", "background", "a"]),
        ('a "1"\n\n\x1b[2J\ncaf\u00e9\n', [r"\x1b[2J", "caf\u00e9", 'a "1"', ""]),
    ],
)
def test_classes_come_best_first(ulna, save, labels, names):
    done = ulna("run", save("m", echo([1, 4])), "-i", save("x.npy", SCORES), "--labels", save("labels", labels))
    scores = ["  0.5000", "  0.2500", "  0.1250", "     nan"]
    assert done.stdout.splitlines() == [f"{score}  {name}" for score, name in zip(scores, names, strict=True)]


def test_top_ranks_each_item_of_a_batch(ulna, save):
    x = np.array([[1, 3, 3], [5, 4, 6]], np.float32).reshape(2, 3, 1, 1)
    done = ulna("run", save("m", echo(x.shape)), "-i", save("x.npy", x), "--top", 1)
    assert done.stdout.splitlines() == ["item 0:", "  3.0000  class 1", "item 1:", "  6.0000  class 2"]


@pytest.mark.parametrize(
    "labels, says", [("a\nb\n", "2 labels"), ("background\na\nb\n", "3 labels"), ("\n", "no labels"), ("a\0", "text")]
)
def test_labels_of_another_model_are_refused(ulna, save, labels, says):
    assert says in ulna.refusal(echo([1, 4]), [SCORES], "--labels", save("labels", labels))


def test_outputs_replace_those_of_an_earlier_run(ulna, save, tmp_path):
    folder, x = tmp_path / "new/folder", save("x.npy", X)
    ulna("run", save("three", echo([1, 4], names="abc")), "-i", x, "-i", x, "-i", x, "-o", folder)
    np.save(x, -X)
    (folder / "output_1_of_mine.npy").touch()
    done = ulna("run", save("one", echo([1, 4])), "-i", x, "-o", folder)
    assert done.stdout == done.stderr == ""
    assert sorted(os.listdir(folder)) == ["output_0.npy", "output_1_of_mine.npy"]
    np.testing.assert_array_equal(np.load(folder / "output_0.npy"), -X)


@pytest.mark.parametrize("earlier_run", [False, True])
def test_a_failed_write_leaves_things_as_they_were(ulna, save, tmp_path, earlier_run):
    folder, path = tmp_path / "new/folder", save("m", echo(["n"], names="ab"))
    small, large = save("small.npy", np.zeros(1, np.float32)), save("large.npy", np.zeros(9999, np.float32))
    if earlier_run:
        ulna("run", path, "-i", large, "-i", small, "-o", folder)
    before = {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")}

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    done = ulna("run", path, "-i", small, "-i", large, "-o", folder, status=1, preexec_fn=limit_file_size)
    assert "cannot write" in done.stderr
    assert {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")} == before


def test_output_folder_may_not_be_a_file(ulna, save):
    path = save("m", dense())
    assert "not a folder" in ulna("run", path, "-i", save("x.npy", X), "-o", path, status=1).stderr


@pytest.mark.parametrize("command", ["run", "bench", "inspect"])
@pytest.mark.parametrize(
    "content",
    [None, b"", dense()[:-40], dense()[:10], b"\x1c\0\0\0TFL3\0\0", b"<!DOCTYPE html>\n<html></html>\n", X],
    ids=["missing", "empty", "cut", "cut early", "cut tflite", "html", "npy"],
)
def test_a_bad_model_file_gives_one_message(ulna, save, tmp_path, command, content):
    path = tmp_path / "bad.onnx" if content is None else save("bad.onnx", content)
    done = ulna(command, path, status=1)
    assert done.stdout == "" and done.stderr.startswith(f"ulna: {path}: ") and done.stderr.count("\n") == 1


def test_an_unknown_operator_is_named(ulna):
    message = ulna.refusal(unknown_operator(), [np.zeros(2, np.float32)])
    assert "Frobnicate" in message and "odd one" in message


@pytest.mark.parametrize(
    "flags, says",
    [
        (["--precision", "fp16", "--backend", "ref", "--no-fallback"], "fp16"),
        (["--precision", "bf16", "--backend", "ref", "--no-fallback"], "bf16"),
        (["--backend", "abacus"], "abacus"),
        (["--entry", "nowhere"], "nowhere"),
        (["--output", "nothing"], "nothing"),
        (["--shape", "nobody=1x4"], "nobody"),
    ],
)
def test_a_refusal_comes_without_notes(ulna, flags, says):
    message = ulna.refusal(dense(), [X.astype(np.float64)], "--cache", "unused", *flags)
    assert says in message and message.count("\n") == 1


def test_running_out_of_memory_is_a_message(ulna, save):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))

    if ulna("--version", status=None, preexec_fn=limit_memory).returncode != 0:
        pytest.skip("a sanitizer's build cannot start with its memory limited")
    nodes = [helper.make_node("Expand", ["x", "size"], ["y"])]
    huge = model(nodes, [value("x", [1], "float64")], [value("y", [2**30], "float64")], {"size": [2**30]})
    words = ["run", save("m", huge), "-i", save("x.npy", np.zeros(1)), "--threads", 1]
    assert "memory" in ulna(*words, status=1, preexec_fn=limit_memory).stderr.rsplit(": ", 1)[1]


def test_a_fallback_is_visible(ulna, save):
    path, x = save("m", float64_product()), save("x.npy", np.eye(2))
    for words in (["run"], ["bench", "--seconds", 0]):
        note = ulna(*words, path, "-i", x).stderr
        assert "1 of 1 node fell back: 1 MatMul on ref (" in note and note.count("\n") == 1
    assert ulna("run", path, "-i", x, "--backend", "ref").stderr == ""
    assert "square" in ulna.refusal(path, [np.eye(2)], "--no-fallback")


@pytest.mark.parametrize(
    "line",
    [
        "",
        "walk",
        "run",
        "run m extra",
        "run m --json",
        "run m -i",
        "run m --top 0",
        "run m --threads -1",
        "run m --threads 1.5",
        "run m --cpus 3-1",
        "run m --cpus 0,,1",
        "run m --seed -1",
        "run m --shape 1x2",
        "run m --shape x=1x",
        "run m --shape x=-1x2",
        "run m --mean 1,2",
        "run m --mean nan",
        "run m --std 1,0,1",
        "run m --precision int8",
        "run m --backend cpu,,ref",
        "bench m --seconds -1",
        "bench m --seconds inf",
        "devices extra",
    ],
)
def test_wrong_usage(ulna, line):
    done = ulna(*line.split(), status=2)
    assert done.stdout == "" and "--help" in done.stderr


@pytest.mark.parametrize("command", [[], ["run"], ["bench"], ["inspect"]])
def test_help_has_examples(ulna, command):
    assert f"Examples:\n  ulna {''.join(command)}" in ulna(*command, "--help").stdout


@pytest.mark.parametrize("stem", ["my model (2)", "données 模型", "lr=0.1", "caf\udce9"], ids=ascii)
def test_paths_as_people_name_them(ulna, save, tmp_path, stem):
    """The last is in Latin-1. Every extension is in upper case."""
    (tmp_path / stem).mkdir()
    path, labels = save(f"{stem}/{stem}.ONNX", echo([1, 1, 1, 3])), save(f"{stem}.TXT", "r\ng\nb\n")
    pixel = np.float32([[[[0, 1, 0]]]])
    picture = tmp_path / stem / f"{stem}.PNG"
    Image.new("RGB", (1, 1), (0, 255, 0)).save(picture)
    with open(tmp_path / f"{stem}.NPZ", "wb") as file:
        np.savez(file, pixel)
    array, folder = save(f"{stem}.NPY", pixel), tmp_path / f"{stem} out"
    for word in (array, f"x={array}", save(f"{stem}.BIN", pixel.tobytes()), file.name, picture, picture.parent):
        assert "1.0000  g" in ulna("run", path, "-i", word, "--labels", labels, "--top", 1, "-o", folder).stdout
    np.testing.assert_array_equal(np.load(folder / "output_0.npy"), pixel)
    for word in (array, f"out0={array}", folder):
        assert "agrees with" in ulna("compare", path, "-i", array, "--expect", word).stdout
    sound = save(f"{stem}.WAV", wav(np.zeros(3)))
    assert "float32 [3]" in ulna("run", save("m", echo([3])), "-i", sound).stdout
