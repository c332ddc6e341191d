"""Shapes in metres on a flat map, and their longitudes and latitudes."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely.geometry.base import BaseGeometry

from emberhawk.frames import Array
from emberhawk.geo.earth import metres_per_degree, moved, offset


def as_points(coordinates: Array) -> Array:
    """An array of shapely's points, from rows of x and y."""
    return np.asarray(shapely.points(coordinates))


@dataclass(frozen=True)
class Plane:
    """Metres east and north of an origin. Points convert exactly both ways, however far off."""

    lat: float
    lon: float

    def east_north(self, lat_lon: ArrayLike) -> Array:
        return offset(self.lat, self.lon, lat_lon)

    def lat_lon(self, east_north: ArrayLike) -> tuple[float, float]:
        return moved(self.lat, self.lon, east_north)

    def in_metres(self, shape: BaseGeometry) -> BaseGeometry:
        return shapely.transform(shape, lambda points: self.east_north(points[:, ::-1]))

    def in_degrees(self, shape: BaseGeometry) -> BaseGeometry:
        """A shape across the date line stays whole, with longitudes past 180."""
        scale = metres_per_degree(self.lat)
        return shapely.transform(shape, lambda points: points / scale + (self.lon, self.lat))

    def stretch_at(self, lat: float) -> float:
        """True metres in one of the plane's metres east, at that latitude."""
        return math.cos(math.radians(lat)) / math.cos(math.radians(self.lat))


@dataclass(frozen=True)
class Footprint:
    """A piece of ground. Its shape reaches `padding_m` past what really burns."""

    plane: Plane
    shape: BaseGeometry
    padding_m: float = 0

    @classmethod
    def of_degrees(cls, shape: BaseGeometry, plane: Plane) -> "Footprint":
        return cls(plane, shapely.make_valid(plane.in_metres(shape)))

    @cached_property
    def radius_m(self) -> float:
        """Half the diagonal of its bounds, so no less than half its width in any direction."""
        west, south, east, north = self.shape.bounds
        return math.hypot(east - west, north - south) / 2

    @cached_property
    def centre(self) -> tuple[float, float]:
        """The latitude and longitude of the middle of its bounds."""
        return self.plane.lat_lon(np.reshape(self.shape.bounds, (2, 2)).mean(0))

    @cached_property
    def _hull(self) -> BaseGeometry:
        return self.shape.convex_hull

    def hull_holds(self, lat: float, lon: float) -> bool:
        return self._hull.contains(shapely.Point(self.plane.east_north((lat, lon))))

    def on(self, plane: Plane) -> BaseGeometry:
        """Its shape in another plane's metres."""
        if plane == self.plane:
            return self.shape
        return plane.in_metres(self.plane.in_degrees(self.shape))

    def distance_m(self, lat: float, lon: float) -> float:
        """A point's distance from its edge: positive outside, and negative inside."""
        point = shapely.Point(self.plane.east_north((lat, lon)))
        outside = self.shape.distance(point)
        return outside if outside > 0 else -self.shape.boundary.distance(point)
