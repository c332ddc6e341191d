"""How much a thing changes against the ground: smoke drifts, flame flickers, a roof does not."""

import math
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.windows import Box, area, shared_area, size_of

CONTEXT = 2.0  # a snapshot's sides, in sides of its box
LEAST_SIDE = 64  # of the frame's pixels
CELLS = 80  # a snapshot is shrunk to about this many across
BLUR_CELLS = 0.7  # against sensor noise
SEARCH_CELLS = 6  # how far the picture's own motion may be wrong
ALIGNING = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-3)
# Parallax and compression change an edge by a share of its contrast.
EDGE_SHARE = 0.2
LEAST_SHARED = 0.5  # of a box must still be in view
LEAST_CELLS_AROUND = 20
LIVELIEST = 90  # the percentile that speaks for an area: a wisp fills little of its box
# A small flame in a large box shows only in a higher percentile, which must lead the rest's.
PEAK = 99
PEAK_LEVELS = 8.0
PEAK_LEAD = 2.0
# On plain ground the alignment follows the thing itself, so how far it went is the change.
PLAIN_LEVELS = 2.0
ADRIFT_CELLS = 3.0


@dataclass(frozen=True)
class Change:
    """In grey levels, beyond what edges explain. `around` is None where too little else shows."""

    inside: float
    around: float | None
    in_a_spot: bool = False  # a small part of the box changed much
    adrift: bool = False  # the whole thing moved on plain ground


class Snapshot:
    """A sighting with its surroundings, small and grey, to be compared with later frames."""

    def __init__(self, bgr: Array, box: Box) -> None:
        low, high = np.reshape(box, (2, 2))
        half = np.maximum(CONTEXT * (high - low), LEAST_SIDE) / 2
        self._corners = np.array([[low, high]], float)
        self._shrink = math.ceil(2 * min(half.max(), max(size_of(bgr)) / 2) / CELLS)
        centre = (low + high) / 2
        self._grey, self._to_frame = _cut(bgr, centre - half, centre + half, self._shrink)
        corners = cv2.transform(self._corners, np.linalg.inv(self._to_frame)[:2])[0]
        (left, top), (right, bottom) = corners.round().clip(0).astype(int)
        self._inside = np.zeros(self._grey.shape, bool)
        self._inside[top : bottom + 1, left : right + 1] = True

    def shows(self, box: Box, motion: Array) -> bool:
        """Whether a later frame's box lies mostly on the thing that this is a snapshot of."""
        (left, top), (right, bottom) = np.sort(cv2.transform(self._corners, motion[:2])[0], 0)
        return shared_area(box, (left, top, right, bottom)) >= LEAST_SHARED * area(box)

    def change(self, bgr: Array, motion: Array) -> Change | None:
        """`motion` is the 3 x 3 matrix from its frame's pixels to those of this one.

        None if too little of the thing is still in view.
        """
        aligned = self._aligned(bgr, motion @ self._to_frame)
        if aligned is None:
            return None
        later, slid_cells = aligned
        shown = np.isfinite(later)
        if (shown & self._inside).sum() <= LEAST_SHARED * self._inside.sum():
            return None
        left_over = unexplained(self._grey, later)
        inside, peak = np.percentile(left_over[shown & self._inside], [LIVELIEST, PEAK]).tolist()
        outside = shown & ~self._inside
        if outside.sum() < LEAST_CELLS_AROUND:
            return Change(inside, None, in_a_spot=peak >= PEAK_LEVELS)
        around, peak_around = np.percentile(left_over[outside], [LIVELIEST, PEAK]).tolist()
        plain = np.median(_edges(self._grey)[outside]) < PLAIN_LEVELS
        return Change(
            inside,
            around,
            in_a_spot=peak >= max(PEAK_LEVELS, PEAK_LEAD * peak_around),
            adrift=bool(plain and slid_cells >= ADRIFT_CELLS),
        )

    def _aligned(self, bgr: Array, to_frame: Array) -> tuple[Array, float] | None:
        """The same ground in a later frame, cell for cell, and NaN where it is out of view.

        Also gives how far its middle had to be moved from where `to_frame` put it, in cells.
        """
        height, width = self._grey.shape
        low = -SEARCH_CELLS
        right = width + SEARCH_CELLS
        bottom = height + SEARCH_CELLS
        outline = np.array([[[low, low], [right, low], [right, bottom], [low, bottom]]], float)
        corners = cv2.transform(outline, to_frame[:2])[0].clip(0, size_of(bgr))
        if np.ptp(corners, axis=0).min() < self._shrink:  # out of view
            return None
        later, own_to_frame = _cut(bgr, corners.min(0), corners.max(0), self._shrink)
        expected = np.linalg.inv(own_to_frame) @ to_frame
        warp = self._refined(later, expected)
        slid = np.hypot(*(warp - expected[:2]) @ [width / 2, height / 2, 1])
        return _warped(later, warp, (width, height), cv2.BORDER_CONSTANT), float(slid)

    def _refined(self, later: Array, warp: Array) -> Array:
        """The best shift nearby, and then the best affine fit, which allows for sloping ground."""
        size = np.add(size_of(self._grey), 2 * SEARCH_CELLS).tolist()
        widened = warp @ _shift(-SEARCH_CELLS, -SEARCH_CELLS)
        searched = _warped(later, widened, size, cv2.BORDER_REPLICATE)
        best = cv2.minMaxLoc(cv2.matchTemplate(searched, self._grey, cv2.TM_CCOEFF_NORMED))[3]
        shifted: Array = (widened @ _shift(*best))[:2].astype(np.float32)
        with suppress(cv2.error):  # there is nothing to align by
            fit = cv2.findTransformECC(
                self._grey, later, shifted.copy(), cv2.MOTION_AFFINE, ALIGNING
            )
            return np.asarray(fit[1])
        return shifted


def unexplained(grey: Array, other: Array) -> Array:
    """The difference of two aligned pictures, less exposure and edges. `other` may hold NaN."""
    difference = other - grey - brighter_by(grey, other)
    left_over: Array = (np.abs(difference) - EDGE_SHARE * _edges(grey)).clip(0)
    return left_over


def brighter_by(grey: Array, other: Array) -> float:
    """The grey levels that exposure adds to the `other` of two aligned pictures. NaN is skipped."""
    sample = other[::3, ::3] - grey[::3, ::3]
    shown = sample[np.isfinite(sample)]
    return float(np.median(shown)) if shown.size else 0


def _edges(grey: Array) -> Array:
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))


def _cut(bgr: Array, low: Array, high: Array, shrink: int) -> tuple[Array, Array]:
    """What is in the frame between two corners, and the matrix from its cells to the frame."""
    left, top = np.clip(low, 0, np.subtract(size_of(bgr), shrink)).astype(int)
    sides = np.minimum(high, size_of(bgr)) - [left, top]
    columns, rows = np.maximum(sides // shrink, 1).astype(int)
    part = bgr[top : top + rows * shrink, left : left + columns * shrink]
    grey = cv2.cvtColor(part, cv2.COLOR_BGR2GRAY)
    small = cv2.resize(grey, (int(columns), int(rows)), interpolation=cv2.INTER_AREA)
    to_frame = _shift(left + shrink / 2, top + shrink / 2) @ np.diag([shrink, shrink, 1])
    return cv2.GaussianBlur(small.astype(np.float32), (0, 0), BLUR_CELLS), to_frame


def _warped(grey: Array, warp: Array, size: tuple[int, int], border: int) -> Array:
    """A constant border is NaN."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(grey, warp[:2], size, flags=flags, borderMode=border, borderValue=np.nan)


def _shift(right: float, down: float) -> Array:
    return np.array([[1, 0, right], [0, 1, down], [0, 0, 1]], float)
