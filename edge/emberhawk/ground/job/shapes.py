"""A fire's outline and the heat inside it, ready to draw."""

from dataclasses import dataclass
from functools import cached_property

import shapely
from shapely.geometry.base import BaseGeometry

from emberhawk.geo.legs import Point, beside
from emberhawk.ground.job.geometry import area_m2, moved, shape_of
from emberhawk.messages import Fire, Growth, HeatClasses

ON_EDGE_DEG = 5e-6  # about half a metre, which allows for rounding
LEAST_ARROW_M = 10.0
BARB_SHARE = 0.35
BARB_DEG = 150


@dataclass(frozen=True, eq=False)
class FireShape:
    """A fire's outline and its heat, as geometry.

    Its longitudes run on past 180°, so that nothing is torn there.
    """

    outline: BaseGeometry
    area_m2: float
    unseen_edge: BaseGeometry
    intense: BaseGeometry
    scattered: BaseGeometry
    isolated: list[Point]
    growth: Growth | None

    @classmethod
    def of(cls, fire: Fire) -> "FireShape | None":
        if fire.outline is None or fire.position is None:
            return None
        meridian = fire.position.lon
        outline = shape_of(fire.outline, meridian)
        if not outline.area:
            return None
        heat = fire.heat or HeatClasses()
        return cls(
            outline=outline,
            area_m2=fire.area_m2 or area_m2(outline),
            unseen_edge=shape_of(fire.unseen_edge, meridian),
            intense=shape_of(heat.intense, meridian),
            scattered=shape_of(heat.scattered, meridian),
            isolated=[(beside(lon, meridian), lat) for lon, lat in heat.isolated],
            growth=fire.growth,
        )

    @cached_property
    def seen_edge(self) -> BaseGeometry:
        if self.unseen_edge.is_empty:
            return self.outline.boundary
        unseen = shapely.buffer(self.unseen_edge, ON_EDGE_DEG, cap_style="flat")
        return shapely.line_merge(shapely.difference(self.outline.boundary, unseen))

    @cached_property
    def growth_arrow(self) -> list[list[Point]]:
        """Its shaft and its head: it ends on the edge, and is as long as the advance."""
        if self.growth is None:
            return []
        azimuth = self.growth.azimuth_deg
        centre = self.outline.centroid
        far = shapely.Point(moved((centre.x, centre.y), azimuth, 10 * self.area_m2**0.5))
        tip = shapely.get_coordinates(shapely.shortest_line(self.outline, far))[0].tolist()
        length_m = max(self.growth.distance_m, LEAST_ARROW_M)
        barbs = [
            moved(tip, azimuth + turn, BARB_SHARE * length_m) for turn in (BARB_DEG, -BARB_DEG)
        ]
        return [[moved(tip, azimuth + 180, length_m), tip], [barbs[0], tip, barbs[1]]]
