"""Distances and shapes, anywhere on Earth. Points are longitude, then latitude."""

import math
from collections.abc import Sequence

import numpy as np
import pymap3d
import shapely
from numpy.typing import ArrayLike
from pymap3d.vincenty import vreckon

from emberhawk.frames import Array
from emberhawk.messages import Bearing, Position

WEDGE_M = 5000.0  # a bearing says nothing of distance; this is only how far it is drawn

Point = tuple[float, float]


def in_space(positions: Sequence[Position]) -> Array:
    """Metres from the Earth's centre, where neither a pole nor 180° is special."""
    lat, lon = np.reshape([(p.lat, p.lon) for p in positions], (-1, 2)).T
    return np.column_stack(pymap3d.geodetic2ecef(lat, lon, np.zeros_like(lat)))


def neighbours(points: Array, within_m: ArrayLike) -> tuple[Array, Array, Array]:
    """Each point's index, in order, with each other's within its reach, and their distance."""
    reach = np.broadcast_to(np.asarray(within_m, float), len(points))
    shadows = np.asarray(shapely.points(points[:, :2]))  # never further apart than the points
    boxes = shapely.box(*(points[:, :2].T - reach), *(points[:, :2].T + reach))
    one, other = shapely.STRtree(shadows).query(boxes)
    distance = np.linalg.norm(points[one] - points[other], axis=1)
    near = (distance <= reach[one]) & (one != other)
    return one[near], other[near], distance[near]


def beside(lon: float, reference: float) -> float:
    """The same meridian, written so that a line from the reference does not go round the world."""
    return lon + 360 * round((reference - lon) / 360)


def ring(position: Position) -> list[Point]:
    return _arc(position, position.error_m, 0, 360)


def wedge(line: Bearing) -> list[Point]:
    half, tip = min(max(line.error_deg, 0.5), 180), (line.lon, line.lat)
    return [tip, *_arc(line, WEDGE_M, line.azimuth_deg - half, line.azimuth_deg + half), tip]


def _arc(centre: Position | Bearing, radius_m: float, start: float, end: float) -> list[Point]:
    """Anticlockwise, as KML wants."""
    azimuths = np.linspace(end, start, math.ceil((end - start) / 15) + 1) % 360
    lats, lons = vreckon(centre.lat, centre.lon, np.full_like(azimuths, radius_m), azimuths)
    return [
        (round(beside(lon, centre.lon), 7), round(lat, 7))
        for lon, lat in zip(lons.tolist(), lats.tolist(), strict=True)
    ]
