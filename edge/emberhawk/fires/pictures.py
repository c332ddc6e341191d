"""JPEGs of a fire's evidence, and of whole frames."""

import cv2
import numpy as np

from emberhawk.capture.display import viewable
from emberhawk.frames import Array
from emberhawk.messages import Sighting

LONGEST_SIDE = 480
LEAST_CONTEXT = 64  # pixels on each side of a box
QUALITY = [cv2.IMWRITE_JPEG_QUALITY, 80]


def evidence(pixels: Array, sighting: Sighting) -> tuple[bytes, list[Sighting]]:
    """The sighting and its surroundings. Nothing is drawn on it, so that it can serve training."""
    low, high = np.reshape(sighting.box, (2, 2))
    margin = max((high - low).max() / 2, LEAST_CONTEXT, pixels.shape[1] / 12)
    (left, top), (right, bottom) = (low - margin).clip(0).astype(int), (high + margin).astype(int)
    return small_jpeg(pixels[top:bottom, left:right], [sighting], (left, top))


def small_jpeg(
    pixels: Array, sightings: list[Sighting], corner: tuple[int, int] = (0, 0)
) -> tuple[bytes, list[Sighting]]:
    """Also gives the sightings in the JPEG's own pixels."""
    scale = min(LONGEST_SIDE / max(pixels.shape[:2]), 1)
    size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
    picture = cv2.resize(viewable(pixels), size, interpolation=cv2.INTER_AREA)
    boxes = (((np.array(s.box) - np.tile(corner, 2)) * scale).round(1) for s in sightings)
    moved = [
        s.model_copy(update={"box": tuple(box.tolist())})
        for s, box in zip(sightings, boxes, strict=True)
    ]
    return cv2.imencode(".jpg", picture, QUALITY)[1].tobytes(), moved
