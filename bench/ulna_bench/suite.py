"""The files to time: the suite, which is built on first use, and any others."""

import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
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
# These show whether a gain is general, which they can only as long as nobody tunes on them.
OTHERS = (
    "efficientnet_b0-float32-tflite",
    "inception_v3-int8-tflite",
    "unet-float32-tflite",
    "densenet121-float32-onnx",
    "convnext_tiny-float32-onnx",
    "regnet_y_800mf-float32-onnx",
)
# Batch and length.
MINILM_GRID = ((1, 8), (1, 64), (1, 256), (8, 32), (32, 8), (32, 256))
# More than the plans that a Program keeps, so that each token meets a new shape, as in a real generation.
GPT2_TOKENS = 40
MINILM = tuple(f"minilm-{p}-onnx/{batch}x{length}" for p in ("float32", "int8") for batch, length in MINILM_GRID)
GPT2 = ("gpt2-float32-onnx/decode",)


class BuildError(Exception):
    pass


@dataclass(frozen=True)
class Case:
    name: str
    model: Path
    inputs: tuple[Path, ...]  # Empty for a bare model file.
    tokens: int = 0  # If not 0, a run generates so many: see process.py.
    is_built_here: bool = False  # Only then may its folder be written to.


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


def built(name: str, folder: Path, builder: str) -> Path:
    """Builds the model unless `folder` has it. PyTorch and TensorFlow each get a process of their own."""
    if not (folder / name).is_dir():
        print(f"building {name}", file=sys.stderr)
        architecture, precision, _ = name.split("-")
        partial = folder / f"{name}.partial"
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        command = [sys.executable, "-m", f"ulna_bench.build_{builder}", architecture, precision, str(partial)]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
        if done.returncode != 0:
            shutil.rmtree(partial)
            print(done.stdout[-4000:], file=sys.stderr)
            raise BuildError(f"{name} could not be built. Copy its folder from a machine that has the exporters")
        partial.rename(folder / name)
    return folder / name


def suite_case(name: str, folder: Path) -> Case:
    return replace(cases_at(built(name, folder, name.split("-")[2]))[0], is_built_here=True)


def language_case(name: str, folder: Path) -> Case:
    """`name` is the model's, a slash, and that of the folder in it which has the inputs."""
    model = built(name.split("/")[0], folder, "language") / "any_shape.onnx"
    tokens = GPT2_TOKENS if name.startswith("gpt2") else 0
    return Case(name, model, numbered(folder / name, "input"), tokens, is_built_here=True)
