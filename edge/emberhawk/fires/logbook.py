"""What the pipeline has the journal keep."""

import json
import math
from collections.abc import Callable

from emberhawk.fires.journal import CoverageEntry, Entry, PathEntry
from emberhawk.frames import Camera, Frame
from emberhawk.geo.earth import moved
from emberhawk.geo.poses import PoseHistory, heading_deg
from emberhawk.geo.view import View
from emberhawk.messages import Aircraft, Stamper

EVERY_S = 0.85  # so that each look of the patrol counts

Outline = list[tuple[float, float]]


class Logbook:
    def __init__(self, stamp: Stamper, record: Callable[[Entry], None]) -> None:
        self.record, self._stamp = record, stamp
        self._path_t = -math.inf
        self._covered_t: dict[Camera, float] = {}

    def flew(self, t: float, poses: PoseHistory) -> None:
        if t - self._path_t >= EVERY_S and (here := aircraft_at(t, poses)):
            self._path_t = t
            self.record(PathEntry(*self._when(t), **here.model_dump()))

    def examined(self, frame: Frame, outline: Outline | None) -> None:
        if outline and frame.t - self._covered_t.get(frame.camera, -math.inf) >= EVERY_S:
            self._covered_t[frame.camera] = frame.t
            self.record(CoverageEntry(*self._when(frame.t), frame.camera, json.dumps(outline)))

    def _when(self, t: float) -> tuple[str, float, str | None]:
        return self._stamp.boot, round(t, 3), self._stamp.time(t)


def aircraft_at(t: float, poses: PoseHistory) -> Aircraft | None:
    if (here := poses.location(t)) is None:
        return None
    heading = heading_deg(body.rotation) if (body := poses.attitude(t)) else None
    return Aircraft(lat=here.lat, lon=here.lon, alt_msl_m=here.alt_msl_m, heading_deg=heading)


def outline_of(view: View | None) -> Outline | None:
    """The ground in view, as longitudes and latitudes."""
    if view is None or (footprint := view.footprint) is None:
        return None
    corners = (moved(view.here.lat, view.here.lon, corner) for corner in footprint)
    return [(round(lon, 6), round(lat, 6)) for lat, lon in corners]
