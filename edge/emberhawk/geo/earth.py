"""Metres east and north about a point, and rotations. Good to a metre over three kilometres."""

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike
from pymap3d import rcurve
from transforms3d.euler import euler2mat
from transforms3d.quaternions import quat2mat

from emberhawk.frames import Array


def wrapped(degrees: ArrayLike) -> Array:
    """The same angles, from -180 to 180."""
    return np.asarray(np.add(degrees, 180.0) % 360 - 180)


def metres_per_degree(lat: float) -> tuple[float, float]:
    """The length of a degree of longitude, and of one of latitude."""
    return _metres_per_degree(round(float(lat), 4))


@lru_cache(maxsize=1024)
def _metres_per_degree(lat: float) -> tuple[float, float]:
    return math.radians(rcurve.parallel(lat)), math.radians(rcurve.meridian(lat))


def offset(lat: float, lon: float, to: ArrayLike) -> Array:
    """East and north to one (lat, lon), or to each row of them."""
    metres: Array = wrapped(np.subtract(to, (lat, lon)))[..., ::-1] * metres_per_degree(lat)
    return metres


def step(lat: float, lon: float, to_lat: float, to_lon: float) -> tuple[float, float]:
    """`offset` for a single point, several times as fast."""
    per_lon, per_lat = metres_per_degree(lat)
    return math.remainder(to_lon - lon, 360) * per_lon, (to_lat - lat) * per_lat


def moved(lat: float, lon: float, east_north: ArrayLike) -> tuple[float, float]:
    """The latitude and longitude that lie this far east and north."""
    east, north = np.asarray(east_north).tolist()
    per_lon, per_lat = metres_per_degree(lat)
    return float(lat + north / per_lat), float((lon + east / per_lon + 180) % 360 - 180)


def heading_vector(azimuth_deg: float) -> Array:
    """One metre in that direction, as east and north."""
    return np.array([math.sin(math.radians(azimuth_deg)), math.cos(math.radians(azimuth_deg))])


def rotation(yaw_deg: float, pitch_deg: float = 0, roll_deg: float = 0) -> Array:
    """From front-right-down axes, turned by these angles, to their parent's."""
    return np.asarray(euler2mat(*np.radians([yaw_deg, pitch_deg, roll_deg]), "rzyx"))


def quaternion_rotation(w: float, x: float, y: float, z: float) -> Array:
    return np.asarray(quat2mat((w, x, y, z)))


def turn(axis_angle: Array) -> Array:
    """The rotation about this axis, by its length in radians."""
    return np.asarray(cv2.Rodrigues(axis_angle)[0])


def turn_between(before: Array, after: Array) -> Array:
    """The axis and angle, in radians, of the shortest way."""
    return np.ravel(cv2.Rodrigues(before.T @ after)[0])


def radius_95(covariance: Array) -> float:
    """The circle that holds 95% of a 2-D normal error: 1.96 sigma for a line, 2.45 for a disc."""
    (east, both), (_, north) = covariance.tolist()
    mean = (east + north) / 2
    spread = math.hypot((east - north) / 2, both)
    major = math.sqrt(max(mean + spread, 1e-12))
    roundness = math.sqrt(max(mean - spread, 0)) / major
    return major * (1.9608 + 0.0041 * roundness + 0.1143 * roundness**2 + 0.3716 * roundness**3)
