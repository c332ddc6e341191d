"""RGB frames to network inputs. Training calls these too."""

import cv2
import numpy as np

from emberhawk.frames import Array

LETTERBOX_GREY = (114, 114, 114)


def to_tensor(bgr: Array) -> Array:
    """8-bit BGR, height by width, to float RGB planes from 0 to 1."""
    return np.multiply(cv2.split(bgr)[::-1], 1 / 255, dtype=np.float32)


def squash(bgr: Array, size: int) -> Array:
    """To a square. Averaging from twice the size tames aliasing, at one cost for any frame."""
    doubled = cv2.resize(bgr, (2 * size, 2 * size), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(doubled, (size, size), interpolation=cv2.INTER_AREA)


def fuse_clip(first: Array, last: Array, size: int, last_weight: float) -> Array:
    """Clip mixup: one picture that stands for all the frames from `first` to `last`."""
    if first is last or last_weight == 1:
        return squash(last, size)
    return cv2.addWeighted(squash(first, size), 1 - last_weight, squash(last, size), last_weight, 0)


def letterbox(bgr: Array, height: int, width: int) -> tuple[Array, Array, Array]:
    """Fit and centre a frame. Also gives the (x, y) scale and offset that were applied."""
    rows, columns = bgr.shape[:2]
    scale = min(width / columns, height / rows)
    across, down = max(round(columns * scale), 1), max(round(rows * scale), 1)
    left, top = (width - across) // 2, (height - down) // 2
    resized = cv2.resize(bgr, (across, down), interpolation=cv2.INTER_LINEAR)
    borders = top, height - down - top, left, width - across - left
    padded = cv2.copyMakeBorder(resized, *borders, cv2.BORDER_CONSTANT, value=LETTERBOX_GREY)
    return padded, np.array([across / columns, down / rows]), np.array([left, top])
