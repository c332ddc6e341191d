"""Where points of the Earth fall on a printed map. It is Web Mercator, as base maps are."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.legs import Point, beside
from emberhawk.ground.tiles import MAX_LAT

EARTH_RADIUS_M = 6_378_137.0
WORLD_M = 2 * math.pi * EARTH_RADIUS_M
LEAST_SPAN_M = 100.0
MARGIN_SHARE = 0.09


@dataclass(frozen=True)
class Projection:
    """Turns longitude and latitude into positions on a printed map.

    Map units count right and down from the top left corner. `centre` is in Mercator metres.
    """

    size: tuple[float, float]
    centre: Array
    units_per_mercator_m: float

    @classmethod
    def holding(cls, points: list[Point], size: tuple[float, float]) -> "Projection":
        metres = _mercator(points, meridian=points[0][0])
        low = metres.min(axis=0)
        high = metres.max(axis=0)
        room = np.subtract(size, 2 * MARGIN_SHARE * min(size))
        scale = (room / np.maximum(high - low, LEAST_SPAN_M)).min()
        return cls(size, (low + high) / 2, float(scale))

    @property
    def units_per_m(self) -> float:
        """On the ground, at the centre."""
        return self.units_per_mercator_m * math.cosh(self.centre[1] / EARTH_RADIUS_M)

    def xy(self, points: Iterable[Point]) -> list[Point]:
        meridian = math.degrees(self.centre[0] / EARTH_RADIUS_M)
        metres = _mercator(list(points), meridian) - self.centre
        units = np.divide(self.size, 2) + metres * self.units_per_mercator_m * [1, -1]
        return [(x, y) for x, y in units.round(2).tolist()]

    def mercator(self, x: float, y: float) -> Point:
        east = self.centre[0] + (x - self.size[0] / 2) / self.units_per_mercator_m
        north = self.centre[1] - (y - self.size[1] / 2) / self.units_per_mercator_m
        return float(east), float(north)

    def lon_lat(self, x: float, y: float) -> Point:
        east, north = self.mercator(x, y)
        lat = math.atan(math.sinh(north / EARTH_RADIUS_M))
        return math.degrees(east / EARTH_RADIUS_M), math.degrees(lat)


def _mercator(points: list[Point], meridian: float) -> Array:
    lon = np.radians([beside(point[0], meridian) for point in points])
    lat = np.radians([point[1] for point in points]).clip(*np.radians([-MAX_LAT, MAX_LAT]))
    return np.asarray(EARTH_RADIUS_M * np.column_stack([lon, np.arcsinh(np.tan(lat))]))
