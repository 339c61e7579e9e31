"""use_ulna.py MODEL INPUT.npy: what a new user of an installed package does first. It prints the best class."""

import sys
from importlib import metadata
from pathlib import Path

import numpy as np

import ulna

assert Path(ulna.__file__).with_name("py.typed").exists()
assert ulna.__version__ == metadata.version("ulna")
assert {"LICENSE", "NOTICE"} <= {file.name for file in metadata.files("ulna")}
try:
    ulna.load("no-such-model")
except ulna.Error:
    (scores,) = ulna.compile(sys.argv[1], threads=2).run([np.load(sys.argv[2])])
    print("class", scores.argmax())
