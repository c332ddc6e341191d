"""Pixels to rays in the camera's own axes: forward, right, down."""

import copy
import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.calibration_file import Calibration, read_calibration
from emberhawk.settings.cameras import CameraSettings

UNKNOWN_HFOVS_DEG = (100.0, 25.0)  # the range of common drone cameras
ASPECT_TOLERANCE = 0.06  # leaves room for telemetry rows
CENTRE_TOLERANCE = 0.1  # of the picture: no lens's axis lies further from its middle
OTHER_LENS = 1.3  # a file that claims this much more magnification than the settings is believed


@dataclass(frozen=True)
class Zoom:
    """What a subtitle or a photograph says of its own lens.

    `ratio` is the digital zoom. `hfovs_deg` is the widest and the narrowest view that its focal
    length allows, with that zoom counted in.
    """

    ratio: float = 1
    hfovs_deg: tuple[float, float] | None = None


def magnified(hfov_deg: float, ratio: float) -> float:
    """The field of view at this many times the focal length."""
    return 2 * math.degrees(math.atan(_half_width(hfov_deg) / ratio))


class Lens:
    """One camera's optics, from a calibration file or a field of view."""

    def __init__(self, settings: CameraSettings) -> None:
        self._calibration: Calibration | None = None
        if settings.calibration:
            self._calibration = read_calibration(Path(settings.calibration))
        widest = settings.hfov_deg
        self.known = bool(widest or self._calibration)
        self._hfovs = (widest, settings.min_hfov_deg or widest) if widest else UNKNOWN_HFOVS_DEG
        self._zooms = settings.min_hfov_deg is not None
        self._digital_zoom = 1.0

    def zoomed(self, zoom: Zoom | None) -> "Lens":
        """The lens at a file's zoom. The settings are more exact, unless it shows another lens."""
        if zoom is None:
            return self
        lens = copy.copy(self)
        if zoom.hfovs_deg and not self._accounts_for(zoom.hfovs_deg[0], zoom.ratio):
            lens._calibration = None
            lens._hfovs = zoom.hfovs_deg
            lens.known = True
        else:
            lens._digital_zoom = zoom.ratio
        return lens

    def fits(self, size: tuple[int, int]) -> bool:
        """Whether the calibration holds. A frame of another shape is an unknown crop."""
        if self._calibration is None:
            return True
        if self._calibration.size is None:
            centre = self._calibration.matrix[:2, 2] / size
            return bool(np.abs(centre - 0.5).max() <= CENTRE_TOLERANCE)
        width, height = self._calibration.size
        return abs(size[0] / size[1] * height / width - 1) <= ASPECT_TOLERANCE

    def rays(
        self, pixels: Array, size: tuple[int, int], hfov_deg: float | None
    ) -> tuple[Array, Array]:
        """Unit rays, and for each the angle by which an unknown zoom could put it out."""
        middle = np.array(size) / 2
        from_middle = (pixels - middle) / self._digital_zoom
        if self._calibration and not self._zooms:
            plane = _undistorted(middle + from_middle, size, self._calibration)
            return _unit(plane), np.zeros(len(pixels))
        ends = (hfov_deg, hfov_deg) if hfov_deg else self._hfovs
        wide, narrow = (_unit(from_middle / middle[0] * _half_width(end)) for end in ends)
        between = (wide + narrow) / np.linalg.norm(wide + narrow, axis=1, keepdims=True)
        return between, np.linalg.norm(wide - between, axis=1)

    def _accounts_for(self, claimed_hfov_deg: float, ratio: float) -> bool:
        """Whether the settings' lens, at this digital zoom, explains a file's field of view."""
        if self._zooms or not self.known:
            return False
        half_width = _half_width(self._hfovs[0])
        if self._calibration:
            half_width = self._calibration.matrix[0, 2] / self._calibration.matrix[0, 0]
        return half_width / ratio < OTHER_LENS * _half_width(claimed_hfov_deg)


def _half_width(hfov_deg: float) -> float:
    """Of the picture, at a distance of 1."""
    return math.tan(math.radians(hfov_deg / 2))


def _undistorted(pixels: Array, size: tuple[int, int], calibration: Calibration) -> Array:
    """A calibration holds at any resolution of the same shape."""
    calibrated = pixels * np.divide(calibration.size or size, size)
    centres = (calibrated - 0.5).reshape(-1, 1, 2)  # OpenCV counts from a pixel's middle
    undistort = cv2.fisheye.undistortPoints if calibration.fisheye else cv2.undistortPoints
    return np.reshape(undistort(centres, calibration.matrix, calibration.distortion), (-1, 2))


def _unit(plane: Array) -> Array:
    rays = np.column_stack([np.ones(len(plane)), plane])
    unit: Array = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    return unit
