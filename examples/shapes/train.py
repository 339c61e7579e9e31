"""Trains Ulna's default model: a small convolutional network that tells five shapes apart.

    python3 examples/shapes/train.py FOLDER

It draws its own pictures, and writes model.onnx, labels.txt and one new picture of each shape into FOLDER.
Needs NumPy, Pillow and onnx.
"""

import os
import sys
from pathlib import Path
from typing import Any

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # The products are too small to gain from more.

import numpy as np
import onnx
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper, numpy_helper
from PIL import Image, ImageDraw

Array = np.ndarray[Any, np.dtype[Any]]

SIDE = 32
CHANNELS = (1, 16, 32, 48)  # Each convolution is 4 x 4 with a stride of 2, so it halves the picture.
KERNEL = 4
TRAINING_PICTURES = 12_000
HELD_OUT_PICTURES = 1_000
BATCH = 32
STEPS = 2_500
LOWEST_ACCURACY = 0.9


def polygon(corners: int, dent: float | None = None) -> Array:
    """Points in the complex plane: a regular polygon, or a star whose inner corners have the radius `dent`."""
    radii = np.tile([1.0] if dent is None else [1.0, dent], corners)
    return np.asarray(radii * np.exp(2j * np.pi * np.arange(len(radii)) / len(radii)))


OUTLINES = {
    "circle": 0.85 * polygon(48),
    "square": polygon(4),
    "triangle": polygon(3),
    "star": polygon(5, dent=0.45),
    "cross": np.outer([1, 1j, -1, -1j], [1 - 0.2j, 1 + 0.2j, 0.2 + 0.2j]).ravel(),
}
LABELS = list(OUTLINES)


def draw(label: str, rng: np.random.Generator, side: int) -> Image.Image:
    """The shape, light on dark or dark on light, in any colours, size, place and angle."""
    colours = [tuple(rng.integers(low, low + 106, 3).tolist()) for low in rng.permutation([0, 150])]
    radius = rng.uniform(0.26, 0.46)
    centre = complex(*rng.uniform(radius, 1 - radius, 2))
    points = side * (centre + radius * np.exp(2j * np.pi * rng.random()) * OUTLINES[label])
    picture = Image.new("RGB", (side, side), colours[0])
    ImageDraw.Draw(picture).polygon([(point.real, point.imag) for point in points.tolist()], fill=colours[1])
    return picture


def draw_examples(count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Grey NHWC pictures in [0, 1], made as `ulna run` makes them, and their classes."""
    classes = rng.integers(len(LABELS), size=count)
    pictures = [
        draw(LABELS[c], rng, 3 * SIDE).convert("L").resize((SIDE, SIDE), Image.Resampling.BILINEAR) for c in classes
    ]
    return np.stack([np.asarray(picture) for picture in pictures])[..., None].astype(np.float32) / 255, classes


class Network:
    """Subtract the mean, three times convolve and rectify, average over the picture, and a dense layer."""

    def __init__(self, rng: np.random.Generator) -> None:
        # A convolution's weights are [KERNEL * KERNEL * inputs, outputs].
        shapes = [(KERNEL * KERNEL * a, b) for a, b in zip(CHANNELS, CHANNELS[1:], strict=False)]
        shapes.append((CHANNELS[-1], len(LABELS)))
        self.weights = [(rng.standard_normal(shape) * (2 / shape[0]) ** 0.5).astype(np.float32) for shape in shapes]
        self.biases = [np.zeros(shape[1], np.float32) for shape in shapes]

    def forward(self, pictures: Array) -> tuple[Array, list[Array], list[Array]]:
        """The probabilities, then each layer's input as a matrix, then each convolution's output."""
        x = pictures - pictures.mean(axis=(1, 2), keepdims=True)
        matrices, outputs = [], []
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            padded = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
            windows = sliding_window_view(padded, (1, KERNEL, KERNEL, x.shape[3]))[:, ::2, ::2]
            matrices.append(windows.reshape(-1, len(weights)))
            x = np.maximum(matrices[-1] @ weights + bias, 0).reshape(*windows.shape[:3], -1)
            outputs.append(x)
        matrices.append(x.mean(axis=(1, 2)))
        logits = matrices[-1] @ self.weights[-1] + self.biases[-1]
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True), matrices, outputs

    def gradients(self, pictures: Array, classes: Array) -> list[Array]:
        """Of the cross-entropy: for the weights, then for the biases."""
        probabilities, matrices, outputs = self.forward(pictures)
        errors = [(probabilities - np.eye(len(LABELS), dtype=np.float32)[classes]) / len(classes)]
        error = (errors[0] @ self.weights[-1].T)[:, None, None] / outputs[-1].shape[1] ** 2
        for layer in reversed(range(len(outputs))):
            count, side, _, channels = outputs[layer].shape
            errors.insert(0, (error * (outputs[layer] > 0)).reshape(-1, channels))
            if layer > 0:
                windows = (errors[0] @ self.weights[layer].T).reshape(count, side, side, KERNEL, KERNEL, -1)
                padded = np.zeros((count, 2 * side + 2, 2 * side + 2, CHANNELS[layer]), np.float32)
                for row, column in np.ndindex(KERNEL, KERNEL):
                    padded[:, row : row + 2 * side : 2, column : column + 2 * side : 2] += windows[:, :, :, row, column]
                error = padded[:, 1:-1, 1:-1]
        return [m.T @ e for m, e in zip(matrices, errors, strict=True)] + [e.sum(axis=0) for e in errors]


def train(network: Network, pictures: Array, classes: Array, rng: np.random.Generator) -> None:
    """Adam, with a rate that rises quickly and then falls to zero."""
    parameters = network.weights + network.biases
    means, squares = [np.zeros_like(p) for p in parameters], [np.zeros_like(p) for p in parameters]
    for step in range(1, STEPS + 1):
        batch = rng.integers(len(classes), size=BATCH)
        gradients = network.gradients(pictures[batch], classes[batch])
        rate = 0.01 * min(step / 100, 1 - step / STEPS)
        for parameter, gradient, mean, square in zip(parameters, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-8)


def to_onnx(network: Network) -> onnx.ModelProto:
    nodes = [
        helper.make_node("GlobalAveragePool", ["picture"], ["brightness"]),
        helper.make_node("Sub", ["picture", "brightness"], ["x0"]),
    ]
    constants = {"w": network.weights[-1], "b": network.biases[-1]}
    layers = len(CHANNELS) - 1
    for i in range(layers):
        constants[f"w{i}"] = network.weights[i].reshape(KERNEL, KERNEL, CHANNELS[i], -1).transpose(3, 2, 0, 1)
        constants[f"b{i}"] = network.biases[i]
        nodes.append(helper.make_node("Conv", [f"x{i}", f"w{i}", f"b{i}"], [f"y{i}"], strides=[2, 2], pads=[1] * 4))
        nodes.append(helper.make_node("Relu", [f"y{i}"], [f"x{i + 1}"]))
    nodes += [
        helper.make_node("GlobalAveragePool", [f"x{layers}"], ["pooled"]),
        helper.make_node("Flatten", ["pooled"], ["features"]),
        helper.make_node("Gemm", ["features", "w", "b"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["probabilities"]),
    ]
    graph = helper.make_graph(
        nodes,
        "shapes",
        [helper.make_tensor_value_info("picture", onnx.TensorProto.FLOAT, ["batch", 1, SIDE, SIDE])],
        [helper.make_tensor_value_info("probabilities", onnx.TensorProto.FLOAT, ["batch", len(LABELS)])],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    return helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    network = Network(rng)
    print(f"Training on {TRAINING_PICTURES} drawn pictures of: {', '.join(LABELS)}", flush=True)
    train(network, *draw_examples(TRAINING_PICTURES, rng), rng)
    pictures, classes = draw_examples(HELD_OUT_PICTURES, rng)
    accuracy = np.mean(network.forward(pictures)[0].argmax(axis=1) == classes)
    print(f"Accuracy on {HELD_OUT_PICTURES} held-out pictures: {accuracy:.1%}")
    if accuracy < LOWEST_ACCURACY:
        sys.exit(f"That is under {LOWEST_ACCURACY:.0%}, so the model is not written")

    folder.mkdir(parents=True, exist_ok=True)
    for label in LABELS:
        draw(label, rng, 160).save(folder / f"{label}.png")
    (folder / "labels.txt").write_text("\n".join(LABELS) + "\n")
    onnx.save(to_onnx(network), str(folder / "model.onnx"))


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
