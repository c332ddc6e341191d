"""What the pipeline has the journal keep, and how often. It touches no file itself."""

import math
from collections.abc import Callable, Iterable

from emberhawk.fires.mapper import FireMapper
from emberhawk.frames import Frame
from emberhawk.geo.earth import moved
from emberhawk.geo.poses import PoseHistory, heading_deg
from emberhawk.geo.view import View
from emberhawk.messages import Aircraft, ExaminedGround, Fire, Picture, Stamper
from emberhawk.storage.entries import CoverageEntry, Entry, HeatEntry, PathEntry
from emberhawk.storage.evidence import entry_of

EVERY_S = 0.85  # so that each look of the patrol counts
HEAT_EVERY_S = 5.0

Outline = list[tuple[float, float]]


class EntryMaker:
    """Turns the flight into a journal's entries, and hands them to `record`, if there is one."""

    def __init__(self, stamp: Stamper, record: Callable[[Entry], None] | None) -> None:
        self._stamp = stamp
        self._record = record
        self._path_t = -math.inf
        self._heat_t = -math.inf

    def flew(self, t: float, poses: PoseHistory) -> None:
        """Keep the aircraft's place, about once a second."""
        if self._record is None or t - self._path_t < EVERY_S:
            return
        here = aircraft_at(t, poses)
        if here:
            self._path_t = t
            self._record(PathEntry(*self._when(t), **here.model_dump()))

    def examined(self, frame: Frame, ground: Iterable[ExaminedGround]) -> None:
        if self._record:
            when = self._when(frame.t)
            for each in ground:
                self._record(CoverageEntry(*when, frame.camera, each.outline, each.smallest_fire_m))

    def reported(self, t: float, news: Iterable[Fire | Picture], fires: FireMapper) -> None:
        """Keep the fires and pictures that are news, and now and then the heat map."""
        if self._record is None:
            return
        for message in news:
            if isinstance(message, Picture):
                self._record(message)
            else:
                self._record(entry_of(fires.registry.records[message.id]))
        if t - self._heat_t >= HEAT_EVERY_S:
            self._heat_t = t
            self.heat(fires)

    def heat(self, fires: FireMapper, everything: bool = False) -> None:
        """Keep the heat map's tiles that have changed, or all of them for a new journal."""
        heat_map = fires.heat_map
        if self._record and heat_map:
            origin = heat_map.plane.lat, heat_map.plane.lon
            for (east, north), cells in heat_map.unsaved(everything).items():
                self._record(HeatEntry(east, north, *origin, cells))

    def _when(self, t: float) -> tuple[str, float, str | None]:
        return self._stamp.boot, round(t, 3), self._stamp.time(t)


def aircraft_at(t: float, poses: PoseHistory) -> Aircraft | None:
    here = poses.location(t)
    if here is None:
        return None
    body = poses.attitude(t)
    heading = heading_deg(body.rotation) if body else None
    return Aircraft(lat=here.lat, lon=here.lon, alt_msl_m=here.alt_msl_m, heading_deg=heading)


def outline_of(view: View | None) -> Outline | None:
    """The ground in view, as longitudes and latitudes."""
    if view is None or view.footprint is None:
        return None
    corners = (moved(view.here.lat, view.here.lon, corner) for corner in view.footprint)
    return [(round(lon, 6), round(lat, 6)) for lat, lon in corners]
