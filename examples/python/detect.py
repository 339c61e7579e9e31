"""Draws a box around each face in a photo, with the Ultra-Light-Fast face detector.

python detect.py version-RFB-320.onnx photo.jpg faces.png
"""

import sys

import numpy as np
from PIL import Image, ImageDraw, ImageOps

import ulna

LEAST_SCORE = 0.8
MOST_OVERLAP = 0.3

model, photo, drawing = sys.argv[1:]
picture = ImageOps.exif_transpose(Image.open(photo)).convert("RGB")
pixels = np.asarray(picture.resize((320, 240), Image.Resampling.BILINEAR), np.float32)
scores, boxes = ulna.compile(model).run([((pixels - 127) / 128).transpose(2, 0, 1)[None]])
scores, boxes = scores[0, :, 1], boxes[0] * (picture.size * 2)  # A box is left, top, right, bottom.
areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)

pen = ImageDraw.Draw(picture)
while scores[best := scores.argmax()] >= LEAST_SCORE:
    box = boxes[best].round().astype(int).tolist()
    print(f"{scores[best]:.2f}", *box)
    pen.rectangle(box, outline="lime", width=3)
    pen.text((box[0] + 5, box[1] + 4), f"{scores[best]:.2f}", fill="lime")
    # Many boxes find the same face. Drop those that overlap this one.
    sides = np.minimum(boxes[:, 2:], boxes[best, 2:]) - np.maximum(boxes[:, :2], boxes[best, :2])
    common = np.prod(sides.clip(0), axis=1)
    scores[common >= MOST_OVERLAP * (areas + areas[best] - common)] = 0
picture.save(drawing)
