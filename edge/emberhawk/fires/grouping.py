"""One frame's flames, gathered into the separate things that it shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from emberhawk.fires.fits import STRETCH
from emberhawk.fires.heat.cells import CELL_M
from emberhawk.fires.heat.ground_image import GroundImage
from emberhawk.fires.observation import Place
from emberhawk.fires.pairs import connected_groups
from emberhawk.fires.tracks import Track
from emberhawk.frames import Array
from emberhawk.geo.looks import Fix
from emberhawk.geo.plane import Footprint, Plane, as_points
from emberhawk.geo.view import EDGE_SHARE
from emberhawk.settings.policy import Policy

LEAST_OUTLINED_M = 15.0  # a narrower fire is a point, however small its error
SURE_SIZE_M = 3.0  # a larger box may be mostly empty, so only its pixels say how far it reaches


@dataclass(frozen=True)
class Flame:
    """A track that has been placed, and the regions of the ground image that it lies in."""

    track: Track
    fix: Fix
    regions: Sequence[int] = ()


@dataclass(frozen=True)
class FlameGroup:
    """Flames that are one fire. `regions` is empty unless they are wide enough for an outline."""

    tracks: list[Track]
    fix: Fix
    place: Place
    cut_off: bool
    regions: Sequence[int] = ()


class FlameGrouper:
    """Groups the flames of one frame. `plane` and `padding_m` are those of the ground image."""

    def __init__(
        self, size: tuple[int, int], image: GroundImage | None, plane: Plane, padding_m: float
    ) -> None:
        self._size = size
        self._image = image
        self._plane = plane
        self._padding_m = padding_m
        self._spans = image.spans() if image else np.zeros((0, 4))
        self._cut_off = image.cut_off_regions() if image else set()

    def groups(self, flames: list[Flame], policy: Policy, by_boxes: bool) -> list[FlameGroup]:
        """The separate fires. With `by_boxes`, boxes that overlap are one, whatever they hold."""
        pairs = [_on_one_region(flames)]
        if policy.joins_parts and len(flames) > 1:
            pairs += [self._close_together(flames, policy), _overlapping(flames, by_boxes)]
        members = connected_groups(len(flames), np.vstack(pairs))
        return [self._group([flames[row] for row in rows]) for rows in members]

    def _close_together(self, flames: list[Flame], policy: Policy) -> Array:
        """The pairs that are near. Those that are one fire already may be further apart."""
        centres = self._centres(flames)
        sizes = np.array([min(flame.fix.size_m, SURE_SIZE_M) for flame in flames])
        numbers = np.array([flame.track.fire_id or 0 for flame in flames])
        points = as_points(centres)
        furthest = STRETCH * policy.same_fire_m + sizes + sizes.max()
        one, other = shapely.STRtree(points).query(points, "dwithin", furthest)
        gaps = np.hypot(*(centres[one] - centres[other]).T) - sizes[one] - sizes[other]
        together = (numbers[one] == numbers[other]) & (numbers[one] > 0)
        close = gaps <= policy.same_fire_m * np.where(together, STRETCH, 1)
        return np.column_stack([one[close], other[close]])

    def _centres(self, flames: list[Flame]) -> Array:
        return self._plane.east_north([(flame.fix.lat, flame.fix.lon) for flame in flames])

    def _group(self, flames: list[Flame]) -> FlameGroup:
        """One fire's flames, with a footprint if they are wider than their error."""
        tracks = [flame.track for flame in flames]
        fix = self._middle(flames) if len(flames) > 1 else flames[0].fix
        regions = sorted({region for flame in flames for region in flame.regions})
        cut_off = any(at_edge(track, self._size) for track in tracks)
        cut_off |= not self._cut_off.isdisjoint(regions)
        width = self._width_m(regions)
        if self._image and width > LEAST_OUTLINED_M:
            shape, error = self._image.shape_of(regions)
            if width > error and not shape.is_empty:
                place = Place.covering(Footprint(self._plane, shape, self._padding_m), error)
                place = replace(place, drift=fix.drift)
                return FlameGroup(tracks, fix, place, cut_off, regions)
        return FlameGroup(tracks, fix, Place.of_fix(fix), cut_off)

    def _middle(self, flames: list[Flame]) -> Fix:
        """The best flame's fix, moved and widened to cover them all."""
        centres = self._centres(flames)
        middle = (centres.min(0) + centres.max(0)) / 2
        reaches = np.hypot(*(centres - middle).T) + [flame.fix.size_m for flame in flames]
        lat, lon = self._plane.lat_lon(middle)
        return replace(flames[0].fix, lat=lat, lon=lon, size_m=float(reaches.max()))

    def _width_m(self, regions: list[int]) -> float:
        """Between their bounds' longer side and diagonal, which suits a disc and a line."""
        if not regions:
            return 0
        spans = self._spans[regions]
        sides = (spans[:, 2:].max(0) - spans[:, :2].min(0)).tolist()
        return float(max(sides) + math.hypot(*sides)) / 2 * CELL_M


def at_edge(track: Track, size: tuple[int, int]) -> bool:
    """Whether its box reaches the edge of the picture."""
    left, top, right, bottom = track.sighting.box
    return min(left, top, size[0] - right, size[1] - bottom) < EDGE_SHARE * size[1]


def _on_one_region(flames: list[Flame]) -> Array:
    """The pairs that unbroken heat joins."""
    firsts: dict[int, int] = {}
    pairs = [
        (row, firsts.setdefault(region, row))
        for row, flame in enumerate(flames)
        for region in flame.regions
    ]
    return np.array(pairs, int).reshape(-1, 2)


def _overlapping(flames: list[Flame], all_of_them: bool) -> Array:
    """The pairs whose boxes overlap; unless `all_of_them`, only of flames with no region."""
    rows = np.array(
        [row for row, each in enumerate(flames) if all_of_them or not each.regions], int
    )
    corners = np.reshape([flames[row].track.sighting.box for row in rows], (-1, 4))
    boxes = shapely.box(*corners.T)
    pairs: Array = rows[shapely.STRtree(boxes).query(boxes).T]
    return pairs
