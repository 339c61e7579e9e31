"""packages.py ulna|onnxruntime PACKAGE PATH: uses a published package as its guide does, and prints JSON."""

import json
import sys
from pathlib import Path

engine, package, path = sys.argv[1:]
if engine == "ulna":
    import ulna.onnxruntime

    ulna.onnxruntime.install()


def rapidocr():
    from rapidocr_onnxruntime import RapidOCR

    lines, _ = RapidOCR()(path)
    return [[box, text, float(score)] for box, text, score in lines]


def fastembed():
    from fastembed import TextEmbedding

    sentences = ["A cat sleeps on the sofa.", "The kitten is napping.", "Prices rose.", "", "Long and winding. " * 80]
    model = TextEmbedding("sentence-transformers/all-MiniLM-L6-v2", specific_model_path=path, local_files_only=True)
    return [vector.tolist() for size in (1, 3) for vector in model.embed(sentences, batch_size=size)]


print(json.dumps({"rapidocr": rapidocr, "fastembed": fastembed}[package]()))
assert ("onnxruntime_pybind11_state" in Path("/proc/self/maps").read_text()) == (engine == "onnxruntime")
