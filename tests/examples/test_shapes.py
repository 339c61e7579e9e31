"""The default model, from training to answers."""

import subprocess
import sys
from pathlib import Path


def test_the_default_model_learns_its_shapes(ulna, tmp_path):
    subprocess.run([sys.executable, Path(__file__).parents[2] / "examples/shapes/train.py", tmp_path], check=True)
    labels = tmp_path / "labels.txt"
    assert len(labels.read_text().split()) == 5
    for label in labels.read_text().split():
        done = ulna("run", tmp_path / "model.onnx", "-i", tmp_path / f"{label}.png", "--labels", labels, "--top", 1)
        assert done.stdout.split()[1] == label
