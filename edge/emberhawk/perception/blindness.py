"""A camera that delivers frames and shows nothing: capped, washed out, in cloud or in the dark."""

from collections.abc import Iterator
from itertools import groupby

import cv2
import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.windows import Box

CELLS = (8, 6)  # across and down
SIDE = 192  # a frame is judged at about this width
# Detail lies between these two blurs, and a sensor's noise below them.
FINE_PX = 1.2
COARSE_PX = 4.0
LEAST_OVER_NOISE = 0.45  # noise alone gives about 0.25, and the finest real canopy 0.65
LEAST_DETAIL = {"uint8": 1.2, "uint16": 2.0}  # in the frame's own units
LEAST_DETAIL_CELSIUS = 0.05
LEAST_SEEING = 0.15  # the share of cells with detail, under which a picture shows nothing
BLANK_PATCH = np.ones((3, 3), np.uint8)  # fewer cells without detail are only smooth ground


class Detail:
    """Which parts of one frame show anything."""

    def __init__(self, pixels: Array) -> None:
        self._size = pixels.shape[1::-1]
        grey = _reduced(pixels)
        smooth = cv2.GaussianBlur(grey, (0, 0), FINE_PX)
        detail = _spread(smooth - cv2.GaussianBlur(grey, (0, 0), COARSE_PX))
        least = LEAST_DETAIL.get(pixels.dtype.name, LEAST_DETAIL_CELSIUS)
        self._seeing = (detail > least) & (detail > LEAST_OVER_NOISE * _spread(grey - smooth))

    @property
    def blind(self) -> bool:
        return bool(self._seeing.mean() < LEAST_SEEING)

    def seen(self, box: Box) -> list[Box]:
        """What shows of this part of the frame: all, none, or the strips beside a cloud."""
        low, high = np.reshape(box, (2, 2)) / self._size * CELLS
        left, top = low.astype(int)
        right, bottom = np.ceil(high).astype(int)
        if self.blind or not self._seeing[top:bottom, left:right].any():
            return []
        blank = cv2.morphologyEx((~self._seeing).view(np.uint8), cv2.MORPH_OPEN, BLANK_PATCH)
        blank = cv2.dilate(blank, BLANK_PATCH)  # the cloud's own edge passes for detail
        if not blank[top:bottom, left:right].any():
            return [box]
        strips = (_overlap(box, strip) for strip in self._strips_beside(blank))
        return [strip for strip in strips if strip]

    def _strips_beside(self, blank: Array) -> Iterator[Box]:
        width, height = np.divide(self._size, CELLS).tolist()
        for row, cells in enumerate(blank):
            start = 0
            for is_blank, run in groupby(cells):
                end = start + len(list(run))
                if not is_blank:
                    yield start * width, row * height, end * width, (row + 1) * height
                start = end


def _overlap(a: Box, b: Box) -> Box | None:
    shared = (max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3]))
    return shared if shared[0] < shared[2] and shared[1] < shared[3] else None


def _reduced(pixels: Array) -> Array:
    """Small and grey. It is never enlarged, since that would make noise look like detail."""
    step = max(pixels.shape[1] // (2 * SIDE), 1)
    sampled = pixels[::step, ::step]
    grey = cv2.cvtColor(sampled, cv2.COLOR_BGR2GRAY) if sampled.ndim == 3 else sampled
    values = np.nan_to_num(grey.astype(np.float32), posinf=0, neginf=0)
    if min(values.shape) < SIDE:
        return values
    return cv2.resize(values, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _spread(values: Array) -> Array:
    """The root mean square in each cell."""
    spread: Array = np.sqrt(cv2.resize(values * values, CELLS, interpolation=cv2.INTER_AREA))
    return spread
