"""-i with .npz files, raw bytes and typed numbers."""

import io
import struct
import zipfile

import numpy as np
import pytest

from tiny_models import echo

A, B = np.arange(3, dtype=np.float32), np.ones(3, np.float32)
TWO = echo([3], names="ab")


def npz(*arrays, write=np.savez, **named):
    file = io.BytesIO()
    write(file, *arrays, **named)
    return file.getvalue()


def zipped(name, content, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr(name, content)
    return file.getvalue()


def with_size(content, size):
    """Changes the unpacked size that the archive's directory gives for its last entry."""
    at = content.rindex(b"PK\1\2") + 24
    return content[:at] + struct.pack("<I", size) + content[at + 4 :]


@pytest.mark.parametrize(
    "content, words",
    [
        (npz(b=B, a=A), ["{}"]),
        (npz(b=B, a=A, write=np.savez_compressed), ["{}"]),
        (npz(A, B), ["{}"]),
        (npz(B, a=A.astype(">f8")), ["{}"]),
        (npz(a=A, b=B, other=np.array(["text"])), ["{}"]),
        (npz(a=A, b=A), ["{}", "b=[1,1,1]"]),
        (npz(a=A, b=B), ["b={}", "a={}"]),
        (npz(image=A), ["{}", "[1,1,1]"]),
        (npz(image=B), ["b={}", "[0,1,2]"]),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_arrays_find_their_inputs(ulna, save, content, words):
    path = save("d\u00e9j\u00e0 vu=1.NPZ", content)
    outputs = ulna.run(TWO, [], *(part for word in words for part in ("-i", word.format(path))))
    np.testing.assert_array_equal(outputs, [A, B])


@pytest.mark.parametrize(
    "content, says",
    [
        (npz(x=A, y=B), 'its arrays are "x", "y", but the inputs are "a", "b"'),
        (npz(A, A, A), '"arr_2"'),
        (npz(a=A), 'no file is given for input "b"'),
        (npz(a=A[:2], b=B), 'entry "a.npy", for input "a": its shape is [2]'),
        (npz(), "zip archive"),
        (npz(A, B)[:-30], "damaged or cut short"),
        (npz(A, B).replace(B.tobytes(), A.tobytes()), "damaged or cut short"),
        (with_size(npz(A, B, write=np.savez_compressed), 3 << 30), "past the limit of 1073741824"),
        (with_size(npz(A, B, write=np.savez_compressed), 100), "damaged or cut short"),
        (zipped("a.npy", "text", zipfile.ZIP_LZMA), "other than deflate"),
        (zipped("a.txt", "text"), "holds no .npy files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_refused(ulna, save, content, says):
    message = ulna.refusal(TWO, [], "-i", save("x.npz", content))
    assert says in message and message.count("\n") == 1


@pytest.mark.parametrize(
    "name, shape, want", [("x.bin", [2, 3], (2, 3)), ("x.RAW", ["n", 2], (3, 2)), ("x.bin", ["n", "t"], (1, 6))]
)
def test_raw_bytes_take_the_inputs_type(ulna, save, name, shape, want):
    x = np.arange(6, dtype=np.int16).reshape(want)
    (y,) = ulna.run(echo(shape, "int16"), [], "-i", save(name, x.tobytes()))
    np.testing.assert_array_equal(y, x, strict=True)


def test_content_and_size_tell_raw_bytes_from_other_files(ulna, save):
    assert ulna.run(echo([4], "uint8"), [], "-i", save("x.bin", b"\xff\xd8\xff\1"))[0].tolist() == [255, 216, 255, 1]
    np.testing.assert_array_equal(ulna.run(echo(["n"]), [], "-i", save("x.bin", A))[0], A)


@pytest.mark.parametrize(
    "shape, says",
    [([4], "12 bytes, but float32 [4] takes 16"), (["n", 2], "multiple of 8"), ([1, "h", "w"], "--shape")],
)
def test_raw_bytes_of_another_size_are_refused(ulna, save, shape, says):
    assert says in ulna.refusal(echo(shape), [], "-i", save("x.bin", A.tobytes()))


@pytest.mark.parametrize(
    "word, shape, dtype, want",
    [
        ("x=16000", [], "int64", 16000),
        ("16000", [1], "int32", [16000]),
        ("x=-1.5e2", [], "float32", -150),
        ("x=16777217", [], "float32", 16777216),
        ("x=[[1,2,3]]", ["n", "t"], "int64", [[1, 2, 3]]),
        ("[[1, 2], [3, 4.5]]", [2, 2], "float16", [[1, 2], [3, 4.5]]),
        ("[1,2]", [1, 2], "uint8", [[1, 2]]),
        ("x=[true,0]", [2], "bool", [True, False]),
        ("x=[]", ["n"], "float32", []),
        (f"x=[{2**63 - 1},{-(2**63)}]", [2], "int64", [2**63 - 1, -(2**63)]),
        (f"x={2**64 - 1}", [], "uint64", 2**64 - 1),
    ],
)
def test_typed_numbers(ulna, word, shape, dtype, want):
    np.testing.assert_array_equal(ulna.run(echo(shape, dtype), [], "-i", word)[0], np.array(want, dtype), strict=True)


@pytest.mark.parametrize(
    "word, says",
    [
        ("[1,2", "not a list of numbers"),
        ("[[1],[2,3]]", "differ in length"),
        ("[1,[2]]", "differ in depth"),
        ('["a",1]', "other than numbers"),
        ("[1,300]", "300 does not fit"),
        ("[1,0.5]", "0.5 does not fit"),
        ("[1,2,3]", "its shape is [3]"),
        ("[" * 9000 + "]" * 9000, "16"),
        ("1.npy", "No such file"),
    ],
    ids=lambda value: value[:20],
)
def test_wrong_numbers_are_refused(ulna, word, says):
    assert says in ulna.refusal(echo([2], "uint8"), [], "-i", f"x={word}")


def test_a_file_wins_over_numbers(ulna, save, tmp_path):
    save("7", np.array([8], np.float32))
    for word in "7", "x=7":
        assert ulna("run", save("m", echo([1])), "-i", word, cwd=tmp_path).stdout.split()[-1] == "8"
