"""Which known fires were looked at again, and not found."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from emberhawk.fires.heat.cells import polygons
from emberhawk.fires.heat.ground_image import Box
from emberhawk.fires.record import FireRecord
from emberhawk.fires.registry import Registry
from emberhawk.frames import Array, Frame
from emberhawk.geo.looks import Fix
from emberhawk.geo.plane import Plane, as_points
from emberhawk.geo.view import FRAME_EDGE, View
from emberhawk.messages import FireState
from emberhawk.settings.policy import Policy

# So many misses over so long make a fire unseen.
MISSES = 4
MISSING_FOR_S = 3.0
FAIR_RANGE = 1.3  # a look counts against a fire from up to this many times its best range


class MissCounter:
    """Tells the registry of fires that several fair looks have not found.

    A fair look needs a camera that has seen the fire, a fair range, and nothing else near it.
    """

    def __init__(self, registry: Registry, policy: Policy) -> None:
        self._registry = registry
        self._policy = policy
        self._missed_t: dict[int, list[float]] = defaultdict(list)

    def count(
        self, frame: Frame, view: View, boxes: Sequence[Box], sighted: Collection[Fix]
    ) -> None:
        """Take a look that `sighted` these, and would have found any fire in the `boxes`."""
        if view.footprint is None or not boxes:
            return
        here = Plane(view.here.lat, view.here.lon)
        nearby = self._registry.near(here.lat, here.lon, np.hypot(*view.footprint.T).max())
        expected = [record for record in nearby if self._should_show(record, frame)]
        if not expected:
            return
        examined = _ground_in(boxes, view)
        places = list(filter(None, (self._registry.place(record.id) for record in expected)))
        points = here.east_north([(place.lat, place.lon) for place in places])
        depths = _depths(as_points(points), examined)
        centres = here.east_north(np.reshape([(each.lat, each.lon) for each in sighted], (-1, 2)))
        sizes = np.array([each.size_m for each in sighted])
        for row in np.flatnonzero(depths > 0).tolist():
            place = places[row]
            radius = place.size_m + math.hypot(place.error_m, 2 * view.here.error_m)
            range_m = math.hypot(*points[row], view.ground.clearance_m)
            if depths[row] < radius or range_m > FAIR_RANGE * (expected[row].nearest_m or 0):
                continue
            if not (np.hypot(*(centres - points[row]).T) - sizes <= radius).any():
                self._miss(expected[row], frame.t)

    def _should_show(self, record: FireRecord, frame: Frame) -> bool:
        sought = self._policy.finds_hotspots or record.labels != {"hotspot"}
        visible = sought and frame.camera in record.cameras
        return visible and record.state == FireState.ACTIVE and record.seen_t != frame.t

    def _miss(self, record: FireRecord, t: float) -> None:
        times = [*(each for each in self._missed_t[record.id] if each > record.seen_t), t]
        self._missed_t[record.id] = times
        if len(times) >= MISSES and t - times[0] >= MISSING_FOR_S:
            self._registry.not_found(record.id)


def _depths(points: Array, ground: BaseGeometry) -> Array:
    """How far inside the ground each point lies; 0 outside it."""
    if not ground.area:
        return np.zeros(len(points))
    edge = shapely.MultiPolygon(polygons(ground)).boundary
    return np.where(shapely.contains(ground, points), shapely.distance(edge, points), 0)


def _ground_in(boxes: Sequence[Box], view: View) -> BaseGeometry:
    """The ground that these boxes of the picture show."""
    if list(boxes) == [(0, 0, *view.size)] and view.footprint is not None:
        return shapely.Polygon(view.footprint).buffer(0)
    pieces = []
    for left, top, right, bottom in boxes:
        points = view.ground_points(FRAME_EDGE * (right - left, bottom - top) + (left, top))
        pieces.append(shapely.MultiPoint(points[np.isfinite(points).all(1)]).convex_hull)
    return shapely.union_all(pieces)
