"""What the pipeline has the journal keep."""

import json
import math
from collections.abc import Callable

from emberhawk.fires.journal import CoverageEntry, Entry, PathEntry
from emberhawk.frames import Camera, Frame
from emberhawk.geo.earth import moved
from emberhawk.geo.poses import PoseHistory, heading_deg
from emberhawk.geo.view import View
from emberhawk.messages import Stamper

EVERY_S = 0.85  # so that each look of the patrol counts


class Logbook:
    def __init__(self, stamp: Stamper, record: Callable[[Entry], None]) -> None:
        self.record, self._stamp = record, stamp
        self._path_t = -math.inf
        self._covered_t: dict[Camera, float] = {}

    def flew(self, t: float, poses: PoseHistory) -> None:
        if t - self._path_t >= EVERY_S and (here := poses.location(t)):
            self._path_t, body = t, poses.attitude(t)
            heading = heading_deg(body.rotation) if body else None
            self.record(PathEntry(*self._when(t), here.lat, here.lon, here.alt_msl_m, heading))

    def examined(self, frame: Frame, view: View) -> None:
        due = frame.t - self._covered_t.get(frame.camera, -math.inf) >= EVERY_S
        if due and (footprint := view.footprint) is not None:
            self._covered_t[frame.camera] = frame.t
            corners = (moved(view.here.lat, view.here.lon, corner) for corner in footprint)
            outline = json.dumps([[round(lon, 6), round(lat, 6)] for lat, lon in corners])
            self.record(CoverageEntry(*self._when(frame.t), frame.camera, outline))

    def _when(self, t: float) -> tuple[str, float, str | None]:
        return self._stamp.boot, round(t, 3), self._stamp.time(t)
