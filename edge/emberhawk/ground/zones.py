"""Zones: fires near enough together for one crew to walk between them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from emberhawk.geo.earth import offset
from emberhawk.ground.geometry import Point, beside, in_space, neighbours
from emberhawk.ground.places import VAGUE_M, Place

RADIUS_M = 150.0
LEAST_FIRES = 3
MARGIN_DEG = 0.00012  # about 10 m round the outermost fires


@dataclass(frozen=True)
class Zone:
    """It is named after its first fire, so its name stays as more are found and put out."""

    places: tuple[Place, ...]

    @property
    def key(self) -> str:
        return str(self.places[0].key)

    @property
    def name(self) -> str:
        return f"Zone {self.places[0].key.id} {self.places[0].source}"

    @cached_property
    def points(self) -> list[Point]:
        known = [place.position for place in self.places if place.position]
        return [(beside(p.lon, known[0].lon), p.lat) for p in known]

    @cached_property
    def outline(self) -> list[Point]:
        hull = shapely.MultiPoint(self.points).convex_hull.buffer(MARGIN_DEG, quad_segs=3)
        return [(round(lon, 6), round(lat, 6)) for lon, lat in hull.exterior.coords]

    @cached_property
    def across_m(self) -> float:
        lon, lat = self.points[0]
        corners = shapely.get_coordinates(shapely.MultiPoint(self.points).convex_hull)
        metres = offset(lat, lon, corners[:, ::-1])
        return float(np.linalg.norm(metres[:, None] - metres, axis=2).max())


def zones_of(places: list[Place]) -> list[Zone]:
    """From the oldest on, each fire in no zone takes the free ones within the radius."""
    placed = {
        place: position
        for place in places
        if (position := place.position) and position.error_m <= VAGUE_M and not place.withdrawn
    }
    if len(placed) < LEAST_FIRES:
        return []
    listed, free, zones = list(placed), np.ones(len(placed), bool), []
    one, other, _ = neighbours(in_space(list(placed.values())), RADIUS_M)
    starts = np.searchsorted(one, np.arange(len(listed) + 1))
    for first in np.flatnonzero(np.diff(starts) >= LEAST_FIRES - 1):
        if not free[first]:
            continue
        near = other[starts[first] : starts[first + 1]]
        members = [first, *np.sort(near[free[near]])]
        if len(members) >= LEAST_FIRES:
            free[members] = False
            zones.append(Zone(tuple(listed[index] for index in members)))
    return zones
