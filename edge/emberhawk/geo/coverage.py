"""The ground that one camera has examined, and the smallest fire that it would have found there."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from emberhawk.frames import Array
from emberhawk.geo.earth import moved
from emberhawk.geo.view import View
from emberhawk.geo.windows import Box
from emberhawk.messages import ExaminedGround

SURE = 0.9  # the chance from which a fire counts as one that would have been found
# A width is rounded up to one of these. Ground that needs a larger fire is not examined.
SIZES_M = (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 4, 5, 7, 10, 15, 20, 30, 40, 50, 70, 100)
CELL_SHARE = 1 / 6  # of the picture's height: a pixel's size on the ground is taken for each
LATER_LOOKS = 2  # a sighting must be repeated this often to be confirmed
STALE_S = 5.0
WORST_GPS_M = 10.0  # ground that is placed less well than this is not counted
REPORT_EVERY_S = 0.85  # so that each look of the patrol counts
PRECISION_DEG = 1e-6

SmallestFire = float | None  # its width in metres, if that was measured


def surely_found_px(curve: Sequence[tuple[float, float]]) -> float | None:
    """The least width from which all measured ones are found 9 times in 10.

    It is None if nothing was measured, and infinite if no width is found so often.
    """
    width = math.inf
    for measured, chance in sorted(curve, reverse=True):
        if chance < SURE:
            break
        width = measured
    return width if curve else None


def time_in_view_s(view: View) -> float:
    """How long the ground under the middle of the picture takes to cross it."""
    speed = math.hypot(*view.here.velocity)
    if view.footprint is None or speed == 0:
        return math.inf
    along = view.footprint @ np.array(view.here.velocity) / speed
    return float(np.ptp(along)) / speed


@dataclass(frozen=True)
class Part:
    """A box of the picture that was examined, and the least width in it of a fire surely found."""

    box: Box
    smallest_px: float | None


@dataclass
class _Waiting:
    """A look's ground, which does not count yet."""

    t: float
    areas: dict[SmallestFire, list[BaseGeometry]]
    later_looks: int = 0


class Coverage:
    """Counts ground once it has stayed in view for as long as confirming a fire takes."""

    def __init__(self) -> None:
        self._waiting: list[_Waiting] = []
        self._counted: dict[SmallestFire, list[BaseGeometry]] = defaultdict(list)
        self._reported_t = -math.inf

    def add(
        self,
        t: float,
        view: View | None,
        parts: Iterable[Part],
        confirm_s: float,
        unsettled: Iterable[Box] = (),
    ) -> list[ExaminedGround]:
        """Take one look. About once a second, gives the ground that has come to count.

        No ground counts under the `unsettled` boxes, which hold what may yet be fire.
        """
        if view is None or view.footprint is None:
            return []
        in_view = shapely.make_valid(shapely.Polygon(_degrees(view, view.footprint)))
        doubtful = ground_by_size(view, [Part(box, None) for box in unsettled])[None]
        settled = shapely.difference(in_view, shapely.union_all(doubtful))
        waiting = [each for each in self._waiting if t - each.t < STALE_S]
        self._waiting = [_Waiting(t, ground_by_size(view, parts))]
        for look in waiting:
            look.later_looks += 1
            if t - look.t < confirm_s or look.later_looks < LATER_LOOKS:
                self._waiting.append(look)
                continue
            for size, cells in look.areas.items():
                self._counted[size].append(shapely.union_all(cells).intersection(settled))
        return self._report(t) if t - self._reported_t >= REPORT_EVERY_S else []

    def _report(self, t: float) -> list[ExaminedGround]:
        report = [each for size, areas in self._counted.items() for each in outlines(areas, size)]
        self._counted.clear()
        if report:
            self._reported_t = t
        return report


def in_a_still(view: View, smallest_px: float | None) -> list[ExaminedGround]:
    """The ground that a photograph has examined. It needs no second look."""
    areas = ground_by_size(view, [Part((0, 0, *view.size), smallest_px)])
    return [each for size, cells in areas.items() for each in outlines(cells, size)]


def ground_by_size(view: View, parts: Iterable[Part]) -> dict[SmallestFire, list[BaseGeometry]]:
    """The parts' ground in longitude and latitude, by the smallest fire found on it."""
    areas: dict[SmallestFire, list[BaseGeometry]] = defaultdict(list)
    for part in parts if view.here.error_m <= WORST_GPS_M else ():
        pixels = _cell_corners(part.box, CELL_SHARE * view.size[1])
        ground = _cells(_degrees(view, view.ground_points(pixels.reshape(-1, 2))), pixels)
        pixel_m = _cells(view.metres_per_pixel(pixels.reshape(-1, 2)), pixels).max(1)
        seen = np.isfinite(ground).all((1, 2))
        hulls = np.asarray(shapely.convex_hull(shapely.linestrings(ground[seen])))
        for hull, metres in zip(hulls, pixel_m[seen, 0], strict=True):
            size = part.smallest_px and _rounded_up(part.smallest_px * metres)
            if size != math.inf:
                areas[size].append(hull)
    return areas


def outlines(areas: list[BaseGeometry], size: SmallestFire) -> list[ExaminedGround]:
    """The areas, united. An outline has no holes, so ground is cut in two at a gap."""
    united = shapely.set_precision(shapely.union_all(areas), PRECISION_DEG).simplify(PRECISION_DEG)
    return [
        ExaminedGround(outline=shapely.get_coordinates(polygon)[:-1].tolist(), smallest_fire_m=size)
        for polygon in _without_holes(united)
    ]


def _without_holes(area: BaseGeometry) -> list[shapely.Polygon]:
    whole = []
    for polygon in shapely.get_parts(area):
        if not isinstance(polygon, shapely.Polygon) or polygon.is_empty:
            continue
        if not polygon.interiors:
            whole.append(polygon)
            continue
        west, south, east, north = polygon.bounds
        cut = polygon.interiors[0].centroid.x
        for half in (shapely.box(west, south, cut, north), shapely.box(cut, south, east, north)):
            whole += _without_holes(polygon.intersection(half))
    return whole


def _rounded_up(width_m: float) -> float:
    return next((size for size in SIZES_M if size >= width_m), math.inf)


def _cell_corners(box: Box, side: float) -> Array:
    """A grid over the box, as rows, columns, and x and y."""
    left, top, right, bottom = box
    across = np.linspace(left, right, math.ceil((right - left) / side / 2) + 1)
    down = np.linspace(top, bottom, math.ceil((bottom - top) / side) + 1)
    return np.stack(np.meshgrid(across, down), 2)


def _cells(values: Array, grid: Array) -> Array:
    """From a value for each point of the grid, those at the four corners of each cell."""
    points = values.reshape(*grid.shape[:2], -1)
    corners = [points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]]
    return np.stack(corners, 2).reshape(-1, 4, points.shape[2])


def _degrees(view: View, points: Array) -> Array:
    """Longitudes and latitudes of points east and north of the aircraft, taken as linear."""
    here = np.array([view.here.lon, view.here.lat])
    steps = np.array([moved(view.here.lat, view.here.lon, step)[::-1] for step in np.eye(2)]) - here
    degrees: Array = here + points @ ((steps + 180) % 360 - 180)
    return degrees
