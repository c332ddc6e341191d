"""RGB frames to network inputs. Training calls these too."""

import cv2
import numpy as np

from emberhawk.frames import Array

LETTERBOX_GREY = 114 / 255

Pair = tuple[float, float]


def to_tensor(bgr: Array, planes: Array | None = None) -> Array:
    """8-bit BGR, height by width, to float RGB planes from 0 to 1."""
    planes = np.empty((3, *bgr.shape[:2]), np.float32) if planes is None else planes
    for colour, plane in zip(cv2.split(bgr)[::-1], planes, strict=True):
        cv2.addWeighted(colour, 1 / 255, colour, 0, 0, plane, cv2.CV_32F)  # converts in one pass
    return planes


def squash(bgr: Array, size: int) -> Array:
    """To a square. Averaging from twice the size tames aliasing, at one cost for any frame."""
    doubled = cv2.resize(bgr, (2 * size, 2 * size), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(doubled, (size, size), interpolation=cv2.INTER_AREA)


def letterbox(bgr: Array, planes: Array) -> tuple[Pair, Pair]:
    """Fit and centre a frame in RGB planes. Gives the (x, y) scale and offset that were applied."""
    rows, columns = bgr.shape[:2]
    height, width = planes.shape[1:]
    scale = min(width / columns, height / rows)
    across = max(round(columns * scale), 1)
    down = max(round(rows * scale), 1)
    left = (width - across) // 2
    top = (height - down) // 2
    planes[:, :top] = planes[:, top + down :] = LETTERBOX_GREY
    planes[..., :left] = planes[..., left + across :] = LETTERBOX_GREY
    resized = cv2.resize(bgr, (across, down), interpolation=cv2.INTER_LINEAR)
    to_tensor(resized, planes[:, top : top + down, left : left + across])
    return (across / columns, down / rows), (left, top)
