"""The simulated ground. Its geometry is its own, so that it can catch the product's mistakes.

Points are metres east and north of the origin, and height above sea level.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from emberhawk.frames import Array
from emberhawk.sim.wildfire import Wildfire

EQUATOR_M = 6_378_137.0
ECCENTRICITY_SQUARED = 0.00669437999014


@dataclass(frozen=True)
class Blaze:
    """A small round fire."""

    east: float
    north: float
    radius_m: float = 3.0
    celsius: float = 420.0


@dataclass(frozen=True)
class World:
    """Rolling hills, perhaps on a slope up to the north, or with a ridge from east to west."""

    lat: float = 39.76
    lon: float = -121.62
    base_m: float = 540.0
    hills_m: float = 6.0
    ridge_m: float = 0.0
    ridge_north: float = 0.0
    slope: float = 0.0
    fires: tuple[Blaze, ...] = ()
    wildfire: Wildfire | None = None

    def height(self, east: ArrayLike, north: ArrayLike) -> Array:
        x = np.asarray(east)
        y = np.asarray(north)
        hills = np.sin(x / 130 + 0.5) * np.cos(y / 170) + 0.5 * np.sin((x + y) / 90)
        ridge = np.exp(-(((y - self.ridge_north) / 150) ** 2))
        height: Array = self.base_m + self.hills_m * hills + self.ridge_m * ridge + self.slope * y
        return height

    def point(self, east: float, north: float, over_m: float = 0) -> Array:
        return np.array([east, north, self.height(east, north) + over_m])

    def lat_lon(self, east: float, north: float) -> tuple[float, float]:
        across, along = self._radii()
        lon = self.lon + math.degrees(east / across)
        return self.lat + math.degrees(north / along), math.remainder(lon, 360)

    def east_north(self, lat: float, lon: float) -> Array:
        return np.radians([math.remainder(lon - self.lon, 360), lat - self.lat]) * self._radii()

    def _radii(self) -> tuple[float, float]:
        """Of the circle of latitude, and of the meridian."""
        squash = 1 - ECCENTRICITY_SQUARED * math.sin(math.radians(self.lat)) ** 2
        across = EQUATOR_M * math.cos(math.radians(self.lat)) / squash**0.5
        return across, EQUATOR_M * (1 - ECCENTRICITY_SQUARED) / squash**1.5
