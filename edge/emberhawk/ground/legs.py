"""Where an aircraft flew and what it examined, a minute at a time, so that no update is large."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import shapely

from emberhawk.ground.geometry import Point, beside
from emberhawk.ground.records import check_point

LEG_S = 60.0
GAP_S = 5.0  # nothing is drawn across a longer silence
DETAIL_DEG = 5e-6  # about half a metre
MAX_CORNERS = 1000


@dataclass(frozen=True, eq=False)
class Leg:
    vehicle: str
    incident: str
    boot: str
    t: float
    path: tuple[Point, ...] = ()
    covered: shapely.Geometry = shapely.Polygon()  # noqa: RUF009

    @property
    def key(self) -> str:
        return f"{self.vehicle}/{self.incident}/{self.boot}/{self.t}"

    @cached_property
    def areas(self) -> list[list[list[Point]]]:
        """The covered ground as polygons: each is its outline, and then its holes."""
        parts = shapely.get_parts(shapely.simplify(self.covered, DETAIL_DEG))
        return [
            [shapely.get_coordinates(ring).round(6).tolist() for ring in shapely.get_rings(part)]
            for part in parts
            if part.area
        ]


class Trail:
    """One boot of one aircraft, in one incident. Give it points and outlines in order of time."""

    def __init__(self, vehicle: str, incident: str, boot: str) -> None:
        self._leg = Leg(vehicle, incident, boot, -math.inf)
        self._flown_t = -math.inf
        self._lon: float | None = None
        self._points: list[Point] = []
        self._outlines: list[shapely.Polygon] = []
        self._done: list[Leg] = []

    def flew(self, t: float, lon: float, lat: float) -> None:
        point = self._unwrapped(lon, lat)
        self._reach(t, broken=t - self._flown_t > GAP_S)
        self._points.append(point)
        self._flown_t = t

    def examined(self, t: float, outline: Sequence[Point]) -> None:
        if not 3 <= len(outline) <= MAX_CORNERS:
            raise ValueError(f"a footprint has {len(outline)} corners")
        corners = [self._unwrapped(*corner) for corner in outline]
        self._reach(t, broken=False)
        self._outlines.append(shapely.Polygon(corners))

    def take(self) -> list[Leg]:
        """The legs that have grown since the last call."""
        self._settle()
        done, self._done = self._done, []
        return done

    def _unwrapped(self, lon: float, lat: float) -> Point:
        check_point(lon, lat)
        self._lon = beside(lon, lon if self._lon is None else self._lon)
        return round(self._lon, 6), round(lat, 6)

    def _reach(self, t: float, broken: bool) -> None:
        if not math.isfinite(t):
            raise ValueError("a message's t is not a number")
        if broken or t - self._leg.t >= LEG_S:
            self._settle()
            start, joint = max(t, self._leg.t + 0.001), () if broken else self._leg.path[-1:]
            self._leg = replace(self._leg, t=round(start, 3), path=joint, covered=shapely.Polygon())

    def _settle(self) -> None:
        if self._points or self._outlines:
            pieces = shapely.buffer([self._leg.covered, *self._outlines], 0)  # mends a crossed edge
            path = (*self._leg.path, *self._points)
            self._leg = replace(self._leg, path=path, covered=shapely.union_all(pieces))
            self._points, self._outlines = [], []
            self._done.append(self._leg)
