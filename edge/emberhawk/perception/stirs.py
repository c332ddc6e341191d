"""Places that stir while the ground round them keeps still. They are worth a tile."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.windows import Box, size_of
from emberhawk.perception.change import brighter_by, unexplained

CELLS = 480  # across the picture, at most
APART_S = 0.5  # between the frames that are compared
POINTS = np.mgrid[0.08:1:0.12, 0.1:1:0.16].reshape(2, -1).T  # that align them, in frame sides
LEAST_POINTS = 12
AGREEING_CELLS = 0.5
POOLED_CELLS = 7
LEAST_LEVELS = 0.5
USUAL_PERCENTILE = 80
LEAD = 4  # a stir changes this many times as much as is usual in its picture
MOST_STIRS = 6


@dataclass(frozen=True)
class Stir:
    """In the frame's pixels."""

    centre: Array
    width: float

    @property
    def box(self) -> Box:
        x, y = self.centre.tolist()
        half = self.width / 2
        return x - half, y - half, x + half, y + half


@dataclass
class _Earlier:
    """A small grey frame, and the picture's motion since, as a 3 x 3 matrix on its cells."""

    grey: Array
    t: float
    travel: Array


class StirFinder:
    """Compares each frame with one from a moment before. Its frames are all of one size."""

    def __init__(self) -> None:
        self._earlier: deque[_Earlier] = deque()
        self._shrink = 1

    def remember(self, bgr: Array, t: float, motion: Array) -> None:
        """`motion` is the 3 x 3 matrix from the pixels of the last frame to those of this one."""
        grey = self._small_grey(bgr)
        to_pixels = np.diag([self._shrink, self._shrink, 1.0])
        for earlier in self._earlier:
            earlier.travel = np.linalg.inv(to_pixels) @ motion @ to_pixels @ earlier.travel
        self._earlier.append(_Earlier(grey, t, np.eye(3)))
        while len(self._earlier) > 1 and t - self._earlier[1].t >= APART_S:
            self._earlier.popleft()

    def stirs(self) -> list[Stir]:
        """In the frame last remembered, the strongest first."""
        before = self._earlier[0]
        now = self._earlier[-1]
        plane = _ground_plane(before, now.grey) if now.t - before.t >= APART_S else None
        if plane is None:
            return []
        moved = _moved(before.grey, plane)
        change = np.nan_to_num(unexplained(now.grey.astype(np.float32), moved))
        return self._peaks(cv2.blur(change, (POOLED_CELLS, POOLED_CELLS)))

    def _small_grey(self, bgr: Array) -> Array:
        halvings = max(int(np.ceil(np.log2(max(size_of(bgr)) / CELLS))), 0)
        self._shrink = 2**halvings
        grey: Array = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
        for _ in range(halvings):
            grey = cv2.pyrDown(grey)
        return grey

    def _peaks(self, change: Array) -> list[Stir]:
        least = max(LEAD * np.percentile(change[::4, ::4], USUAL_PERCENTILE), LEAST_LEVELS)
        _, _, stats, centres = cv2.connectedComponentsWithStats((change > least).view(np.uint8))
        largest = np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:MOST_STIRS] + 1
        widths = stats[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(1)
        return [Stir(centres[i] * self._shrink, float(widths[i] * self._shrink)) for i in largest]


def _ground_plane(before: _Earlier, grey: Array) -> Array | None:
    """The homography from the earlier frame to this one. None if too little agrees on one."""
    start = (POINTS * size_of(grey)).astype(np.float32)
    guess = cv2.transform(start[None], before.travel[:2])[0]
    levelled = _exposed_as(grey, before)
    end, found, _ = cv2.calcOpticalFlowPyrLK(
        levelled, grey, start, guess, None, None, (15, 15), 1, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    followed = found.ravel() > 0
    if followed.sum() < LEAST_POINTS:
        return None
    plane, agreeing = cv2.findHomography(start[followed], end[followed], cv2.RANSAC, AGREEING_CELLS)
    return np.asarray(plane) if agreeing.sum() >= LEAST_POINTS else None


def _exposed_as(grey: Array, before: _Earlier) -> Array:
    """The earlier frame, as bright as this one. Optical flow would take exposure for motion."""
    levels = round(brighter_by(grey, _moved(before.grey, before.travel)))
    return (before.grey.astype(np.int16) - levels).clip(0, 255).astype(np.uint8)


def _moved(grey: Array, matrix: Array) -> Array:
    """NaN where the picture did not reach."""
    return cv2.warpPerspective(grey.astype(np.float32), matrix, size_of(grey), borderValue=np.nan)
