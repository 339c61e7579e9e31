"""The files to time: the suite, which is built on first use, and any others."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# A name is ARCHITECTURE-PRECISION-FORMAT.
CORE = (
    "mobilenet_v2-float32-onnx",
    "mobilenet_v2-float32-tflite",
    "mobilenet_v2-int8-tflite",
    "resnet50-float32-onnx",
    "resnet50-float32-tflite",
    "resnet50-int8-tflite",
)
SUITE = (*CORE, "mobilenet_v3_large-float32-tflite", "minilm_l6-float32-onnx", "vit_s16-float32-onnx")


@dataclass(frozen=True)
class Case:
    name: str
    model: Path
    inputs: tuple[Path, ...]  # Empty for a bare model file.


def numbered(folder: Path, stem: str) -> tuple[Path, ...]:
    return tuple(sorted(folder.glob(f"{stem}_*.npy"), key=lambda path: int(path.stem.rsplit("_", 1)[1])))


def cases_at(path: Path) -> list[Case]:
    """A model file, or every folder under `path` that holds model.* and its input_N.npy."""
    if path.is_file():
        return [Case(path.name, path, ())]
    models = sorted([*path.rglob("model.onnx"), *path.rglob("model.tflite")])
    if not models:
        sys.exit(f"{path} is no model file, and holds no model.onnx or model.tflite")
    return [Case(model.resolve().parent.name, model, numbered(model.parent, "input")) for model in models]


def suite_case(name: str, folder: Path) -> Case:
    """Builds the case unless `folder` has it. PyTorch and TensorFlow each get a process of their own."""
    if not (folder / name).is_dir():
        print(f"building {name}", file=sys.stderr)
        architecture, precision, file_format = name.split("-")
        partial = folder / f"{name}.partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        command = [sys.executable, "-m", f"ulna_bench.build_{file_format}", architecture, precision, str(partial)]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
        if done.returncode != 0:
            shutil.rmtree(partial)
            sys.exit(f"{done.stdout[-4000:]}\ncould not build {name}")
        partial.rename(folder / name)
    return cases_at(folder / name)[0]
