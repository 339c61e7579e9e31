"""-i with .npy files."""

import io

import numpy as np
import pytest

from tiny_models import echo

DTYPES = ["bool", "float16", "float32", "float64", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64))]


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def with_header(header):
    return b"\x93NUMPY\x01\x00" + len(header).to_bytes(2, "little") + header.encode() + bytes(64)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_order_and_version_comes_back(ulna, save, dtype):
    x = (np.arange(24).reshape(2, 3, 4) % 7).astype(dtype)
    variants = [(x, (1, 0)), (np.asfortranarray(x), (2, 0)), (x.astype(x.dtype.newbyteorder(">")), (3, 0))]
    for array, version in variants:
        (y,) = ulna.run(echo(x.shape, dtype), [], "-i", save("x", npy_bytes(array, version)))
        np.testing.assert_array_equal(y, x, strict=True)


@pytest.mark.parametrize("shape", [(), (1,), (0,), (2, 0, 3), (1,) * 8])
def test_odd_shapes_come_back(ulna, shape):
    x = np.full(shape, 2.5, np.float32)
    np.testing.assert_array_equal(ulna.run(echo(shape), [x])[0], x, strict=True)


GOOD = npy_bytes(np.zeros(4, np.float32))


@pytest.mark.parametrize(
    "content, says",
    [
        (b"", "empty"),
        (b"1, 2, 3, 4\n", "not a .npy, JPEG or PNG"),
        (GOOD[:7], "cut short"),
        (GOOD[:40], "cut short"),
        (GOOD[:-1], "cut short"),
        (GOOD[:6] + b"\x09" + GOOD[7:], "version 9"),
        (npy_bytes(np.zeros(4, np.complex64)), "<c8"),
        (npy_bytes(np.array(["a"])), "<U1"),
        (npy_bytes(np.array([None])), "|O"),
        (npy_bytes(np.zeros(4, [("a", "f4")])), "records"),
        (with_header("{'descr': '<f4', 'shape': (4,)}"), "damaged"),
        (with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (-4,)}"), "damaged"),
        (with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (4,"), "damaged"),
        (with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (9000000000,)}"), "cut short"),
        (with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (4294967296, 4294967296)}"), "past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused(ulna, save, content, says):
    message = ulna.refusal(echo([4]), [], "-i", save("bad.npy", content))
    assert says in message and "bad.npy" in message and message.count("\n") == 1


@pytest.mark.parametrize(
    "values, given, wanted",
    [
        ([0.1, -np.inf, np.nan], "float64", "float32"),
        ([0.1, 65504, 0], "float32", "float16"),
        ([-(2**31), 2**31 - 1, 0], "int64", "int32"),
        ([-1, 2**31 - 1, 0], "int32", "int64"),
        ([0, 255, 7], "int64", "uint8"),
        ([2**24, -3, 0], "int64", "float32"),
        ([1, -2, 3], "float64", "int32"),
        ([0, 1, 1], "int64", "bool"),
    ],
)
def test_values_that_fit_are_converted_with_a_note(ulna, save, tmp_path, values, given, wanted):
    x = np.array(values, given)
    done = ulna("run", save("m", echo([3], wanted)), "-i", save("x.npy", x), "-o", tmp_path)
    assert f"converted {given} to {wanted}" in done.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), x.astype(wanted), strict=True)


@pytest.mark.parametrize(
    "value, given, wanted",
    [
        (1e39, "float64", "float32"),
        (2**31, "int64", "int32"),
        (-1, "int64", "uint64"),
        (2**63, "uint64", "int64"),
        (2**24 + 1, "int64", "float32"),
        (0.5, "float32", "uint8"),
        (np.nan, "float64", "int32"),
        (2, "int64", "bool"),
        (200, "uint8", "float32"),
    ],
)
def test_other_values_are_refused(ulna, value, given, wanted):
    assert f"holds {given}, but the input takes {wanted}" in ulna.refusal(echo([1], wanted), [np.array([value], given)])


@pytest.mark.parametrize("batch", [1, "batch"])
def test_a_missing_batch_dimension_is_added(ulna, save, batch):
    done = ulna("run", save("m", echo([batch, 3])), "-i", save("x.npy", np.ones(3, np.float32)))
    assert "batch dimension" in done.stderr and "float32 [1, 3]" in done.stdout


@pytest.mark.parametrize(
    "given, wanted, says",
    [
        ((1, 3, 4, 5), [1, 4, 5, 3], "The data is channels-first"),
        ((3, 4, 5), [1, 4, 5, 3], "The data is channels-first"),
        ((1, 4, 5, 3), ["n", 3, "h", "w"], "The data is channels-last"),
        ((1, 5), [1, 4], "--shape x=1x5"),
        ((4,), [2, 4], "its shape is [4], but the input takes [2, 4]"),
    ],
)
def test_a_wrong_shape_is_explained(ulna, given, wanted, says):
    assert says in ulna.refusal(echo(wanted), [np.zeros(given, np.float32)])


def test_shape_flag_changes_a_fixed_size(ulna):
    x = np.ones((1, 5), np.float32)
    assert ulna.run(echo([1, 4], names=["a=b"]), [x], "--shape", "a=b=1x5")[0].shape == (1, 5)


def test_names_and_paths_may_hold_anything(ulna, save):
    names = ["a", "a=b", "serving:0", "last"]
    files = [save(name, np.array([i], np.float32)) for i, name in enumerate(["b=0.npy", "1.npy", "2=.npy", "a=3.npy"])]
    words = [files[3], f"serving:0={files[2]}", f"a=b={files[1]}", f"a={files[0]}"]
    outputs = ulna.run(echo([1], names=names), [], *(part for word in words for part in ("-i", word)))
    assert [y.item() for y in outputs] == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "words, says",
    [
        (["{}"], 'no file is given for input "b" (float32 [1])'),
        (["{}", "{}", "{}"], "the model has 2 inputs"),
        (["a={}", "a={}"], 'input "a" is given twice'),
        (["c={}", "{}"], 'The inputs are "a", "b"'),
        (["a={}.gone", "{}"], "No such file"),
    ],
)
def test_files_must_match_the_inputs(ulna, save, words, says):
    path = save("x.npy", np.zeros(1, np.float32))
    flags = [part for word in words for part in ("-i", word.format(path))]
    assert says in ulna.refusal(echo([1], names="ab"), [], *flags)
