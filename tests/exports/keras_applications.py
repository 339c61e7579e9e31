"""Architectures from Keras Applications with seeded random weights, converted to float and to int8."""

from functools import cache, partial

import numpy as np
from saving import save_calls

# name: (the picture's side, options for the model)
ARCHITECTURES = {
    "MobileNet": (64, {"alpha": 0.25}),
    "MobileNetV2": (64, {"alpha": 0.35}),
    "MobileNetV3Small": (64, {"include_preprocessing": False}),
    "EfficientNetV2B0": (64, {"include_preprocessing": False}),
    "Xception": (71, {}),
    "InceptionV3": (75, {}),
    "ResNet50V2": (32, {}),
    "NASNetMobile": (64, {}),
    "ConvNeXtTiny": (32, {"include_preprocessing": False}),
}


@cache
def create(name):
    import keras

    from ulna_bench.build_tflite import imitate_training

    side, options = ARCHITECTURES[name]
    keras.utils.set_random_seed(0)
    model = getattr(keras.applications, name)(
        weights=None, input_shape=(side, side, 3), classifier_activation=None, **options
    )
    imitate_training(model, np.random.default_rng(0))
    return model


def export(name, precision, folder):
    from ulna_bench.build_tflite import convert

    save_calls(folder, [convert(create(name), precision, np.random.default_rng(1), folder / "model.tflite")])


EXPORTS = {
    f"keras-{name}-{precision}": partial(export, name, precision)
    for name in ARCHITECTURES
    for precision in ("float32", "int8")
}
