"""Keeps the heat map, and each wide fire's outline, up with what the cameras see."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from emberhawk.fires.grouping import FlameGroup
from emberhawk.fires.heat.cells import CellWindow, filled, widened
from emberhawk.fires.heat.ground_image import GroundImage, padding_m
from emberhawk.fires.heat.heat_map import HeatMap
from emberhawk.fires.heat.shapes import shape_of
from emberhawk.fires.record import FireRecord
from emberhawk.fires.registry import Registry
from emberhawk.geo.plane import Footprint, Plane
from emberhawk.geo.view import View
from emberhawk.messages import FireState, HeatClasses

# An outline is drawn afresh this often. The cost grows with its area, and so does the interval.
REDRAW_S = 2.0
REDRAW_S_PER_HA = 0.1
LEFT_BEHIND_S = 5.0  # out of view for this long, it is drawn and announced one last time
COLD_FOR_S = 60.0  # with no heat and no sighting for this long, it is unseen
OVERLAP_CELLS = 2  # a window's regions overlap the rest of an extent by this much
MAPPED_MARGIN_M = 150.0  # clear ground this near an outline is kept, to measure growth against

NumberedGroups = Sequence[tuple[int, FlameGroup]]


class Outliner:
    """Paints each look on the heat map, and gives the registry the outlines that come of it.

    An extent changes only inside the view, so that a look's cost does not grow with the fire.
    There is no `heat_map` until a fire is wide enough to need one.
    """

    def __init__(self, registry: Registry, padding_cells: float) -> None:
        self.heat_map: HeatMap | None = None
        self._registry = registry
        self._padding_cells = padding_cells
        self._viewed_t: dict[int, float] = {}  # of the fires that are still to be drawn
        self._drawn_t: dict[int, float] = {}

    def plane(self, view: View) -> Plane:
        """The heat map's plane, or the one that it would get from this view."""
        return self.heat_map.plane if self.heat_map else Plane(view.here.lat, view.here.lon)

    def is_near(self, view: View) -> bool:
        """Whether the view may show an outlined fire, or the ground round one."""
        if self.heat_map is None or view.footprint is None:
            return False
        within = np.hypot(*view.footprint.T).max() + MAPPED_MARGIN_M
        nearby = self._registry.near(view.here.lat, view.here.lon, within)
        return any(record.extent for record in nearby)

    def update(
        self,
        image: GroundImage,
        plane: Plane,
        wide: NumberedGroups,
        t: float,
        utc_offset: float | None,
    ) -> None:
        """Take a look that saw `wide` of outlined fires. Heat on burnt ground is theirs too."""
        heat_map = self.heat_map or HeatMap(plane, {})
        self.heat_map = heat_map
        heat_map.clock.set(t, utc_offset)
        was_burnt = heat_map.read(image.window)["burnt_at"] > 0
        regions = [region for _, group in wide for region in group.regions]
        regions += np.unique(image.regions[was_burnt & image.burning]).tolist()
        heat_map.paint(image, image.burning & np.isin(image.regions, regions))

        box = image.window.box()
        window = image.window.grown(OVERLAP_CELLS + math.ceil(self._padding_cells))
        seeds = self._seeds(plane, box, wide)
        for number, ground in self._share_out(heat_map, window, seeds).items():
            self._replace(self._registry.records[number], plane, box, ground)
            self._viewed_t[number] = t

    def draw(self, t: float, ending: bool = False) -> None:
        """Give the registry the shapes that are due."""
        for number, viewed_t in list(self._viewed_t.items()):
            record = self._registry.records.get(number)
            final = ending or t - viewed_t > LEFT_BEHIND_S
            if final:
                del self._viewed_t[number]
            if record and (final or self._due(record, t)):
                self._draw(record, t, final)
        for record in iter(self._registry.next_enlarged, None):  # or its new ground would vanish
            self._draw(record, t, final=True)

    def _draw(self, record: FireRecord, t: float, final: bool) -> None:
        if not (self.heat_map and record.extent and record.estimate):
            return  # it has merged since
        self._drawn_t[record.id] = t
        marker = (record.estimate.mean.lat, record.estimate.mean.lon)
        shape = shape_of(record.extent, self.heat_map, marker, record.edge_error_m)
        self._registry.reshape(record.id, shape, final)
        gone_cold = shape.heat == HeatClasses() and t - record.seen_t > COLD_FOR_S
        if gone_cold and record.state == FireState.ACTIVE:
            self._registry.not_found(record.id)

    def _due(self, record: FireRecord, t: float) -> bool:
        hectares = record.shape.area_m2 / 1e4 if record.shape else 0
        interval = max(REDRAW_S, REDRAW_S_PER_HA * hectares)
        return t - self._drawn_t.get(record.id, -math.inf) >= interval

    def _seeds(
        self, plane: Plane, box: shapely.Polygon, wide: NumberedGroups
    ) -> dict[int, BaseGeometry]:
        """For each outlined fire in the box, the ground there that it has or was just seen on."""
        centre = plane.lat_lon(box.centroid.coords[0])
        nearby = self._registry.near(*centre, box.length / 4)
        seeds = {each.id: each.extent.on(plane) & box for each in nearby if each.extent}
        for number, group in wide:
            if number in seeds and group.place.footprint:
                seeds[number] |= group.place.footprint.shape
        return {number: seed for number, seed in seeds.items() if not seed.is_empty}

    def _share_out(
        self, heat_map: HeatMap, window: CellWindow, seeds: dict[int, BaseGeometry]
    ) -> dict[int, BaseGeometry]:
        """Each fire's burnt regions. Where two lie on one, each has only its seed."""
        burnt = heat_map.read(window)["burnt_at"] > 0
        shares: dict[int, list[BaseGeometry]] = {number: [] for number in seeds}
        for region in window.traced(widened(burnt, self._padding_cells)):
            owners = [number for number, seed in seeds.items() if seed.intersects(region)]
            for number in owners:
                shares[number].append(region if len(owners) == 1 else region & seeds[number])
        return {number: shapely.union_all(parts) for number, parts in shares.items()}

    def _replace(
        self, record: FireRecord, plane: Plane, box: shapely.Polygon, ground: BaseGeometry
    ) -> None:
        """Make this the fire's ground inside the box, and keep what it has outside."""
        assert record.extent
        extent = filled((record.extent.on(plane) - box) | ground)
        if not extent.is_empty:
            padding = padding_m(self._padding_cells)
            self._registry.extend(record.id, Footprint(plane, extent.simplify(0.1), padding))
