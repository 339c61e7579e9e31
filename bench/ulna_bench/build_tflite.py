"""Converts a Keras architecture with seeded random weights: build_tflite ARCHITECTURE float32|int8 FOLDER."""

import sys
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ulna_bench.pictures import SIDE, random_pictures


def unet() -> Any:
    """Four levels down and up, from 16 channels, with transposed convolutions and 8 classes."""
    layers = keras.layers

    def block(x: Any, channels: int) -> Any:
        for _ in range(2):
            x = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(channels, 3, padding="same")(x)))
        return x

    x = picture = keras.Input((SIDE, SIDE, 3))
    skips = []
    for channels in (16, 32, 64, 128):
        skips.append(block(x, channels))
        x = layers.MaxPooling2D()(skips[-1])
    x = block(x, 256)
    for skip in reversed(skips):
        channels = skip.shape[-1]
        x = block(layers.Concatenate()([skip, layers.Conv2DTranspose(channels, 2, strides=2)(x)]), channels)
    return keras.Model(picture, layers.Conv2D(8, 1)(x))


def create(architecture: str) -> Any:
    """The model ends in logits: an int8 softmax over 1000 random classes is all zeros, and would check nothing."""
    options = {"weights": None, "input_shape": (SIDE, SIDE, 3), "classifier_activation": None}
    if architecture == "mobilenet_v3_large":
        return keras.applications.MobileNetV3Large(include_preprocessing=False, **options)
    if architecture == "unet":
        return unet()
    names = {
        "mobilenet_v2": "MobileNetV2",
        "resnet50": "ResNet50",
        "efficientnet_b0": "EfficientNetB0",
        "inception_v3": "InceptionV3",
    }
    return getattr(keras.applications, names[architecture])(**options)


def imitate_training(model: Any, rng: np.random.Generator) -> None:
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            # Measured statistics keep the activations alive. Offsets of 0 would make int8 amplify its rounding.
            layer.momentum = 0.0
            layer.beta.assign(np.ones(layer.beta.shape))
        elif getattr(layer, "bias", None) is not None:
            layer.bias.assign(0.02 * rng.standard_normal(layer.bias.shape))  # The converter drops a bias of zeros.
    model(random_pictures(rng, 8, model.input_shape[1]), training=True)


def convert(model: Any, precision: str, rng: np.random.Generator, path: Path) -> Any:
    """Writes the model to `path`, and returns an input for it."""
    side = model.input_shape[1]
    batch_of_one = keras.Input((side, side, 3), batch_size=1, name="picture")
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(batch_of_one, model(batch_of_one)))
    sample = random_pictures(rng, 1, side)
    if precision == "int8":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([random_pictures(rng, 1, side)] for _ in range(16))
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    path.write_bytes(converter.convert())
    # The pictures fill [-1, 1], so that is the int8 input's range too.
    return np.round(sample * 127).astype(np.int8) if precision == "int8" else sample


def main(architecture: str, precision: str, folder: Path) -> None:
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    model = create(architecture)
    imitate_training(model, rng)
    np.save(folder / "input_0.npy", convert(model, precision, rng, folder / "model.tflite"))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
