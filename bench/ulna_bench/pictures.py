"""Random pictures, for batch-norm statistics, int8 calibration and the timed input."""

import numpy as np
from numpy.typing import NDArray

SIDE = 224


def random_pictures(rng: np.random.Generator, count: int, side: int = SIDE) -> NDArray[np.float32]:
    """NHWC, in [-1, 1]. They hold noise at several scales, since pooling makes all white noise look alike."""
    pictures = np.zeros((count, SIDE, SIDE, 3))
    for cell in (1, 4, 16, 56, SIDE):
        noise = rng.standard_normal((count, SIDE // cell, SIDE // cell, 3)) * rng.uniform(0.1, 0.5, (count, 1, 1, 1))
        pictures += noise.repeat(cell, axis=1).repeat(cell, axis=2)
    return np.asarray(np.tanh(pictures[:, :side, :side]), dtype=np.float32)
