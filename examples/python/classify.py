"""Prints the three likeliest classes of a photo.

python classify.py mobilenet_v2_1.0_224_quant.tflite imagenet_labels.txt photo.jpg
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import ulna

model, labels_file, photo = sys.argv[1:]
labels = Path(labels_file).read_text().splitlines()
program = ulna.compile(model)

# This model takes a picture's bytes as they are, and gives quantised probabilities.
picture = ImageOps.exif_transpose(Image.open(photo)).convert("RGB").resize((224, 224), Image.Resampling.BILINEAR)
[stored] = program.run([np.asarray(picture)[None]])
output = program.outputs[0]
scores = output.scales[0] * (stored[0].astype(np.float32) - output.zero_points[0])

for index in np.argsort(-scores, kind="stable")[:3]:
    print(f"{scores[index]:.2f} {labels[index]}")
