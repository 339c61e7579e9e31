"""Labels every picture under a folder, on two of Ray's workers. A file that cannot be read is reported.

python label_folder.py mobilenet_v2_1.0_224_quant.tflite imagenet_labels.txt photos labels.tsv

Ray starts a worker again if it dies, and repeats its batches. On a cluster, every node must see the files.
"""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import ray
from PIL import Image, ImageOps

from ulna.ray import Predictor


class Labeller:
    def __init__(self, model: Path) -> None:
        self.predictor = Predictor(model, columns=["picture"])

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        pictures = np.zeros((len(batch["path"]), 224, 224, 3), np.uint8)
        errors = [""] * len(pictures)
        for row, path in enumerate(batch["path"]):
            try:
                with Image.open(path) as file:
                    picture = ImageOps.exif_transpose(file).convert("RGB")
                pictures[row] = np.asarray(picture.resize((224, 224), Image.Resampling.BILINEAR))
            except Exception as error:  # Pillow's decoders raise many kinds.
                errors[row] = repr(error)
        scores = self.predictor({"picture": pictures})[self.predictor.program.outputs[0].name]
        return {"path": batch["path"], "class": scores.argmax(axis=1), "error": errors}


model, labels_file, folder, table = (Path(argument).absolute() for argument in sys.argv[1:])
labels = labels_file.read_text().splitlines()
# As bytes, since a file's name need not be UTF-8.
files = [{"path": os.fsencode(path)} for path in sorted(folder.rglob("*")) if not path.is_dir()]
if not files:
    sys.exit(f"there are no files under {folder}")

dataset = ray.data.from_items(files, override_num_blocks=-(-len(files) // 16)).map_batches(
    Labeller, fn_constructor_args=[model], batch_size=16, num_cpus=1, compute=ray.data.ActorPoolStrategy(size=2)
)
with table.open("w", buffering=1, encoding="utf-8") as results:
    for row in dataset.iter_rows():
        name = row["path"].decode(errors="backslashreplace")
        if row["error"]:
            print(f"cannot read {name}: {row['error']}", file=sys.stderr)
        else:
            print(name, labels[row["class"]], sep="\t", file=results)
