"""Zones: fires near enough together for one crew to walk between them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from emberhawk.frames import Array
from emberhawk.geo.earth import offset
from emberhawk.geo.legs import Point, beside
from emberhawk.ground.job.geometry import in_space
from emberhawk.ground.job.places import Place
from emberhawk.ground.job.reports import FireKey, Report

RADIUS_M = 150.0
LEAST_FIRES = 3
MAX_ERROR_M = 100.0
MAX_AREA_M2 = 10_000.0  # a larger fire is work of its own
MARGIN_DEG = 0.00012  # about 10 m round the outermost fires


@dataclass(frozen=True)
class Zone:
    """A group of nearby places.

    It is named after the first fire heard there, whatever becomes of that fire.
    """

    key: FireKey
    source: str
    places: tuple[Place, ...]

    @property
    def name(self) -> str:
        return f"Zone {self.key.id} {self.source}"

    @cached_property
    def points(self) -> list[Point]:
        known = [place.position for place in self.places if place.position]
        return [(beside(position.lon, known[0].lon), position.lat) for position in known]

    @cached_property
    def box(self) -> list[Point]:
        """A rectangle round its fires, which nobody can take for the edge of a fire."""
        west, south = np.min(self.points, axis=0) - MARGIN_DEG
        east, north = np.max(self.points, axis=0) + MARGIN_DEG
        corners = shapely.box(west, south, east, north).exterior.coords
        return [(round(lon, 6), round(lat, 6)) for lon, lat in corners]

    @cached_property
    def across_m(self) -> float:
        lon, lat = self.points[0]
        corners = shapely.get_coordinates(shapely.MultiPoint(self.points).convex_hull)
        metres = offset(lat, lon, corners[:, ::-1])
        return float(np.linalg.norm(metres[:, None] - metres, axis=2).max())


class ZonePlanner:
    """Sorts places into zones.

    Each report belongs to the first centre within the radius, or becomes a centre itself.
    So a later fire never takes a zone's fires or its name.
    """

    def __init__(self) -> None:
        self._waiting: dict[FireKey, Report] = {}
        self._centres: list[Report] = []
        self._centre_keys: set[FireKey] = set()
        self._points = np.empty((0, 3))
        self._centre_of: dict[FireKey, Report] = {}
        self._zones: dict[Zone, Zone] = {}

    def add(self, report: Report) -> None:
        """A new report, or a new revision of one."""
        self._waiting[report.key] = report

    def zones(self, places: Iterable[Place]) -> list[Zone]:
        """One that has not changed is the same object as before."""
        self._assign_waiting()
        members = defaultdict(list)
        for place in places:
            centre = self._centre_of.get(place.lead.key)
            if centre and not place.withdrawn:
                members[centre].append(place)
        found = (
            Zone(centre.key, centre.source, tuple(own))
            for centre, own in members.items()
            if len(own) >= LEAST_FIRES
        )
        self._zones = {zone: self._zones.get(zone, zone) for zone in found}
        return list(self._zones.values())

    def _assign_waiting(self) -> None:
        fitting = {}
        for key, report in self._waiting.items():
            self._centre_of.pop(key, None)
            position = report.fire.position
            is_small = (report.fire.area_m2 or 0) <= MAX_AREA_M2
            if position and position.error_m <= MAX_ERROR_M and is_small:
                fitting[report] = (position.lon, position.lat)
        self._waiting = {}
        for report, point in zip(fitting, in_space(list(fitting.values())), strict=True):
            self._assign(report, point)

    def _assign(self, report: Report, point: Array) -> None:
        """A centre that has moved out of its zone leaves its name there, and starts no other."""
        steps = self._points - point
        near = np.flatnonzero(np.einsum("ij,ij->i", steps, steps) <= RADIUS_M**2)
        if near.size:
            self._centre_of[report.key] = self._centres[near[0]]
        elif report.key not in self._centre_keys:
            self._centre_of[report.key] = report
            self._centres.append(report)
            self._centre_keys.add(report.key)
            self._points = np.vstack([self._points, point])
