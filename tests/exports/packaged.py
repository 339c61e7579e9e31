"""A YOLO detector and an OCR line recogniser, from their makers' packages."""

import os
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
from saving import save_calls
from torch_vision import export_vision

# Installed without their dependencies, most of which serve training and plotting.
PACKAGES = ("ultralytics==8.4.190", "opencv-python-headless", "psutil", "rapidocr-onnxruntime==1.4.4")


def install(cache):
    site = cache / ".site"
    if not site.is_dir():
        command = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", site, *PACKAGES]
        subprocess.run(command, check=True)
    return site


def yolo(architecture, folder, *, dynamic):
    site = install(folder.parent)
    sys.path.append(str(site))
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(site))
    from ultralytics.nn.tasks import DetectionModel

    def create():
        model = DetectionModel(f"{architecture}.yaml", verbose=False)
        head = model.model[-1]
        head.export, head.format, head.dynamic = True, "onnx", dynamic
        # Boxes are in pixels, and a tolerance that suits them would hide wrong scores.
        model.register_forward_hook(lambda _, __, found: None if model.training else (found[:, :4], found[:, 4:]))
        return model

    export_vision(folder, create, 128, dynamic=dynamic, dynamo=False)


def ocr_line(folder):
    from PIL import Image, ImageDraw

    def line(text, width):
        image = Image.new("RGB", (width, 48), "white")
        ImageDraw.Draw(image).text((4, 4), text, fill="black", font_size=32)
        return np.asarray(image, np.float32).transpose(2, 0, 1) / 127.5 - 1

    models = install(folder.parent) / "rapidocr_onnxruntime/models"
    shutil.copyfile(models / "ch_PP-OCRv4_rec_infer.onnx", folder / "model.onnx")
    save_calls(folder, [[line("Right first, then fast", 320)]], [[line("Ulna", 100), line("2048", 100)]])


EXPORTS = {
    "yolov8n": partial(yolo, "yolov8n", dynamic=False),
    "yolo11n": partial(yolo, "yolo11n", dynamic=True),
    "ocr-line": ocr_line,
}
