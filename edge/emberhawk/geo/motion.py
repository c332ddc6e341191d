"""How the picture moved between two frames: from the picture itself, or else from the poses."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.earth import offset
from emberhawk.geo.view import View
from emberhawk.geo.windows import Size

SIDE = 192  # of a thumbnail, in pixels
CONTRAST_PERCENTILES = (2, 95)  # these become black and white
MOST_CORNERS = 80
CORNER_QUALITY = 0.02  # as a share of the best
CORNERS_APART_PX = 7
FLOW_WINDOW = (13, 13)
AGREEING_PX = 1.5
LEAST_AGREEING_SHARE = 0.25
MIN_POINTS = 6
GRID = np.array([(x, y) for x in (0.2, 0.5, 0.8) for y in (0.3, 0.6, 0.9)])  # in frame sides


@dataclass(frozen=True)
class Motion:
    """A 2 x 3 similarity from one frame to the next, in frame widths from the picture's centre."""

    matrix: Array

    def moved_box(self, box: Array) -> Array:
        centre = self.matrix @ [*(box[:2] + box[2:]) / 2, 1]
        half = (box[2:] - box[:2]) / 2 * math.hypot(*self.matrix[0, :2])
        return np.concatenate([centre - half, centre + half])

    def in_pixels(self, size: Size) -> Array:
        """The same, for pixels that count from the corner of a frame of this size."""
        turn = self.matrix[:, :2]
        centre = np.divide(size, 2)
        return np.column_stack([turn, self.matrix[:, 2] * size[0] + centre - turn @ centre])


def pixel_matrix(motion: Motion | None, size: Size) -> Array:
    """A motion as a 3 x 3 matrix on a frame's pixels. An unknown one counts as none."""
    return np.vstack([motion.in_pixels(size), [0, 0, 1]]) if motion else np.eye(3)


class MotionMeter:
    """Gives the motion since the frame that it was last shown."""

    def __init__(self) -> None:
        self._thumbnail: Array | None = None
        self._view: View | None = None

    def advance(self, pixels: Array, view: View | None = None) -> Motion | None:
        before = self._thumbnail
        view_before = self._view
        self._thumbnail = thumbnail(pixels)
        self._view = view
        motion = None if before is None else optical_flow(before, self._thumbnail)
        if motion is None and view and view_before:
            return motion_between(view_before, view)
        return motion


def thumbnail(pixels: Array) -> Array:
    """The frame made small, grey, and of even contrast whatever the encoding or the gain."""
    grey = small_grey(pixels)
    low, high = np.percentile(grey[::2, ::2], CONTRAST_PERCENTILES)
    stretched: Array = ((grey - low) * (255 / max(high - low, 1e-3))).clip(0, 255).astype(np.uint8)
    return stretched


def small_grey(pixels: Array) -> Array:
    """The frame made small and grey, in its own units."""
    scale = SIDE / max(pixels.shape[:2])
    width, height = (max(round(side * scale), 1) for side in pixels.shape[1::-1])
    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    doubled = cv2.resize(pixels, (2 * width, 2 * height))
    small = cv2.resize(doubled, (width, height), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) if small.ndim == 3 else small


def optical_flow(before: Array, after: Array) -> Motion | None:
    """The motion between two thumbnails. None if they have too little in common to tell."""
    corners = cv2.goodFeaturesToTrack(before, MOST_CORNERS, CORNER_QUALITY, CORNERS_APART_PX)
    if before.shape != after.shape or corners is None or len(corners) < MIN_POINTS:
        return None
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, corners, np.empty(0), winSize=FLOW_WINDOW
    )
    if found.sum() < MIN_POINTS:
        return None
    height, width = before.shape
    start, end = (
        (p[found.ravel() > 0] - [width / 2, height / 2]) / width for p in (corners, moved)
    )
    matrix, agreeing = cv2.estimateAffinePartial2D(
        start, end, ransacReprojThreshold=AGREEING_PX / width
    )
    if matrix is None or agreeing.sum() < max(MIN_POINTS, LEAST_AGREEING_SHARE * len(corners)):
        return None
    return Motion(np.asarray(matrix))


def motion_between(before: View, after: View) -> Motion | None:
    """Where the ground of one view lies in the next. None unless both show enough of it."""
    if before.footprint is None or after.footprint is None or before.size != after.size:
        return None
    pixels = GRID * after.size
    travel = offset(before.here.lat, before.here.lon, (after.here.lat, after.here.lon))
    old_ground = before.ground_points(pixels)
    new_ground = after.ground_points(pixels) + travel
    seen = np.isfinite(old_ground + new_ground).all(1)
    if seen.sum() < MIN_POINTS:
        return None
    places = (pixels[seen] - np.divide(after.size, 2)) / after.size[0]
    to_picture = cv2.findHomography(new_ground[seen], places)[0]
    if to_picture is None:
        return None
    moved = cv2.perspectiveTransform(old_ground[None, seen], to_picture)[0]
    matrix = cv2.estimateAffinePartial2D(places, moved, ransacReprojThreshold=1)[0]
    return None if matrix is None else Motion(np.asarray(matrix))
