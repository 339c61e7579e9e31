"""Converts a model for ncnn or MNN with that engine's own converter, in float32."""

import importlib.util
import subprocess
import sys
from pathlib import Path

from ulna_bench.process import EngineError

# The `mnnconvert` command wraps this native function in code that reports each use to its makers.
MNN_CONVERTER = "import sys, _tools; _tools.mnnconvert(sys.argv)"


def convert(engine: str, model: Path, folder: Path) -> Path:
    folder.mkdir()
    source = folder / f"model{model.suffix}"
    source.symlink_to(model.resolve())  # pnnx writes beside its input.
    if engine == "MNN":
        result = folder / "model.mnn"
        flags = ["-f", model.suffix[1:].upper(), "--modelFile", source.name, "--MNNModel", result.name]
        command = [sys.executable, "-c", MNN_CONVERTER, *flags, "--bizCode", "bench"]
    else:
        result = folder / "model.ncnn.param"
        package = importlib.util.find_spec("pnnx")
        if package is None or package.origin is None:
            raise EngineError("its converter, pnnx, is not installed")
        command = [str(Path(package.origin).with_name("pnnx")), source.name, "fp16=0"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    if not result.exists():
        raise EngineError(f"its converter failed: {' '.join((done.stdout + done.stderr).split())[-200:]}")
    return result
