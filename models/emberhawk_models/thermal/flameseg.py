"""FlameSeg: flame in an RGB picture by colour rules, to label the paired thermal frame."""

import cv2
import numpy as np

from emberhawk.frames import Array

MAX_GREEN, MAX_BLUE = 200, 150
ALPHA, BETA, DELTA = 0.1, 0.47, 0.14  # the paper's margins


def flame_mask(bgr: Array) -> Array:
    blue, green, red = bgr.astype(np.float32).transpose(2, 0, 1)
    redder = red - red.mean() >= np.maximum(blue - blue.mean(), green - green.mean())
    not_pale = (green <= MAX_GREEN) & (blue <= MAX_BLUE)
    orange = (
        (np.abs(red - green) > ALPHA * green)
        & (np.abs(red - 2 * green) < BETA * red)
        & (np.abs(green - 2 * blue) > DELTA * green)
    )
    return np.asarray(cv2.medianBlur((redder & not_pale & orange).astype(np.uint8), 3), bool)
