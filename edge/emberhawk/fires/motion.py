"""How the picture moved between two frames, from the picture alone."""

import cv2
import numpy as np

from emberhawk.frames import Array

SIDE = 192
MIN_POINTS = 6


def thumbnail(pixels: Array) -> Array:
    """Small, grey, and of even contrast whatever the encoding or the gain."""
    scale = SIDE / max(pixels.shape[:2])
    width, height = (max(round(side * scale), 1) for side in pixels.shape[1::-1])
    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    doubled = cv2.resize(pixels, (2 * width, 2 * height))
    grey = cv2.resize(doubled, (width, height), interpolation=cv2.INTER_AREA)
    if grey.ndim == 3:
        grey = cv2.cvtColor(grey, cv2.COLOR_BGR2GRAY)
    low, high = np.percentile(grey[::2, ::2], [2, 95])
    stretched: Array = ((grey - low) * (255 / max(high - low, 1e-3))).clip(0, 255).astype(np.uint8)
    return stretched


def estimate_motion(before: Array, after: Array) -> Array | None:
    """The 2 x 3 similarity from one thumbnail to the next, in frame widths from the centre.

    None if they have too little in common to tell.
    """
    corners = cv2.goodFeaturesToTrack(before, 80, 0.02, 7)
    if before.shape != after.shape or corners is None or len(corners) < MIN_POINTS:
        return None
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, corners, np.empty(0), winSize=(13, 13)
    )
    if found.sum() < MIN_POINTS:
        return None
    height, width = before.shape
    start, end = (
        (p[found.ravel() > 0] - [width / 2, height / 2]) / width for p in (corners, moved)
    )
    matrix, agreeing = cv2.estimateAffinePartial2D(start, end, ransacReprojThreshold=1.5 / width)
    if matrix is None or agreeing.sum() < max(MIN_POINTS, len(corners) / 4):
        return None
    return np.asarray(matrix)
