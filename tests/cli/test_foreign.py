"""Files that people mistake for a model."""

import pickle
import struct

import numpy as np
import pytest

from tiny_models import wav


@pytest.mark.parametrize(
    "content, says",
    [
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "git lfs pull"),
        (b"<!DOCTYPE html><html></html>", "a web page"),
        (b"\n\n\n<!DOCTYPE html><html></html>", "a web page"),
        (b"\xef\xbb\xbf<html></html>", "a web page"),
        (b"PK\3\4" + bytes(26) + b"archive/data.pkl", "PyTorch or Keras"),
        (pickle.dumps(1, 2), "pickle"),
        (pickle.dumps({}, 4), "pickle"),
        (b"\x89HDF\r\n\x1a\n" + bytes(8), "Keras"),
        *((struct.pack("<Q", size) + b'{"w":{}}'.ljust(size), "safetensors") for size in (16, 0x3C, 0x108, 0x280)),
        (wav(np.zeros(4)), "a WAV recording"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_given_as_the_model_is_named(ulna, content, says):
    assert says in ulna.refusal(content)
