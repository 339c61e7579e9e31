"""--cache. A file that is packed afresh is written afresh, so an unchanged inode and time mean that it was read."""

import os
import resource
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

from tiny_models import model, value

X = np.random.default_rng(0).integers(-3, 4, (8, 128)).astype(np.float32)


def weights(seed):
    """Small integers, so that every order of sums gives the same result."""
    return np.random.default_rng(seed).integers(-3, 4, (2, 128, 128)).astype(np.float32)


def layers(w):
    nodes = [helper.make_node("MatMul", ["x", "a"], ["h"]), helper.make_node("MatMul", ["h", "b"], ["y"])]
    return model(nodes, [value("x", ["rows", 128])], [value("y", ["rows", 128])], {"a": w[0], "b": w[1]})


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "deep/cache"


@pytest.fixture
def check(ulna, cache):
    """Runs the layers with the cache, and returns what identifies each of its files."""

    def run(w, *flags, file=None, env=None, command=ulna):
        (y,) = command.run(file or layers(w), [X], "--cache", cache, *flags, env=env)
        np.testing.assert_array_equal(y, X @ w[0] @ w[1])
        return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in cache.glob("*/" + "?" * 32)}

    return run


def test_the_second_run_reads_what_the_first_wrote(check):
    first = check(weights(1))
    assert len(first) == 2 and check(weights(1)) == first


DAMAGES = {
    "empty": lambda data, other: b"",
    "cut short": lambda data, other: data[:-1],
    "longer": lambda data, other: data + b"\0",
    "another version": lambda data, other: data[:13] + b"0" + data[14:],
    "a weight changed": lambda data, other: data[:-1] + bytes([data[-1] ^ 0x40]),
    "zeros after a power cut": lambda data, other: data[:4096].ljust(len(data), b"\0"),
    "another layer's": lambda data, other: other,
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_file_is_made_again(check, damage):
    first = check(weights(1))
    path, other = first
    good = path.read_bytes()
    path.write_bytes(DAMAGES[damage](good, other.read_bytes()))
    assert check(weights(1))[other] == first[other]
    assert path.read_bytes() == good


@pytest.mark.parametrize("external", [False, True])
def test_weights_that_change_under_the_same_name_size_and_date(check, tmp_path, external):
    path = tmp_path / "model.onnx"
    for count, seed in enumerate((1, 2), 1):
        (tmp_path / "data").unlink(missing_ok=True)
        onnx.save(onnx.load_from_string(layers(weights(seed))), path, save_as_external_data=external, location="data")
        for file in tmp_path.iterdir():
            os.utime(file, (0, 0))
        assert len(check(weights(seed), file=path)) == 2 * count


def test_options_and_instruction_sets_have_files_of_their_own(ulna, check):
    before = check(weights(1), "--threads", "1", env={"ULNA_ISA": "portable"})
    variants = [(("--threads", "2"), "portable"), (("--threads", "1", "--no-optimize"), "portable")]
    if "portable" not in ulna("devices", env={"ULNA_ISA": ""}).stdout:
        variants.append((("--threads", "1"), ""))
    for flags, isa in variants:
        after = check(weights(1), *flags, env={"ULNA_ISA": isa})
        assert len(after) == len(before) + 2 and before.items() <= after.items()
        before = after


def test_another_build_replaces_the_files(ulna, check, tmp_path):
    program = bytearray(Path(ulna.words[-1]).read_bytes())
    program[program.index(b"\3\0\0\0GNU\0") + 8] ^= 1  # The first byte of the linker's build id.
    other = Path(shutil.copy(ulna.words[-1], tmp_path / "other"))
    other.write_bytes(program)
    first, second = check(weights(1)), check(weights(1), command=type(ulna)([*ulna.words[:-1], str(other)]))
    assert first.keys() == second.keys() and not first.items() & second.items()


def test_processes_share_a_folder(check):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, [weights(1)] * 8))
    assert len(check(weights(1))) == 2


def full_disk():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))


@pytest.mark.parametrize("is_full", [False, True])
def test_a_folder_that_takes_nothing_costs_a_note(ulna, save, cache, tmp_path, is_full):
    if not is_full:
        cache.parent.write_text("a file where a folder should be")
    w = weights(1)
    words = [save("m", layers(w)), "-i", save("x.npy", X), "--cache", cache, "-o", tmp_path]
    done = ulna("run", *words, preexec_fn=full_disk if is_full else None)
    assert "--cache keeps nothing more: cannot" in done.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "output_0.npy"), X @ w[0] @ w[1])
    assert not list(cache.glob("*/*"))


def test_published_models_give_the_same_bytes_from_the_cache(ulna, shared, cache):
    for path in sorted(shared.glob("models/*/model.*")):
        inputs = [np.load(file) for file in sorted(path.parent.glob("input_*.npy"))]
        plain, *cached = (ulna.run(path, inputs, *flags) for flags in ([], ["--cache", cache], ["--cache", cache]))
        for outputs in cached:
            assert [x.tobytes() for x in outputs] == [x.tobytes() for x in plain], path
