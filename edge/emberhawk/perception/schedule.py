"""When the models look. All times are the sources' own."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from emberhawk.frames import Camera
from emberhawk.settings.perception import ScheduleSettings

FLAG_HOLDS_S = 2.0  # a flag that returns within this time is the same flag
FLAGGED_INTERVAL_S = 0.5  # a lasting flag with nothing to find, as in fog, costs twice the patrol
LEAD_S = 0.08  # the patrol takes the last frame before its time is up
LOOKS_IN_VIEW = 4  # that ground gets while it crosses the picture: one to find, two to confirm
SHORTEST_PATROL_S = 0.1
EARLY_S = 0.002  # containers round their timestamps to milliseconds


@dataclass
class _Pace:
    """How often one camera's whole frame is examined just now."""

    in_view_s: float = math.inf  # how long the ground takes to cross the picture
    burst_interval_s: float = math.inf
    looked_t: float = -math.inf
    frame_t: float = -math.inf


class Scheduler:
    """Decides when each camera's whole frame is examined.

    The patrol never stops. A new flag or a sighting starts a burst in every camera, and each empty
    look halves that camera's rate.
    """

    def __init__(self, settings: ScheduleSettings, cameras: Iterable[Camera]) -> None:
        self._patrol_s = 1 / settings.patrol_hz
        self._burst_s = 1 / settings.burst_hz
        self._paces = {camera: _Pace() for camera in cameras}
        self._flagged_until = -math.inf

    def flag(self, t: float) -> None:
        """A gate flags. Only a new flag starts a burst."""
        if t > self._flagged_until:
            self._start_burst()
        self._flagged_until = t + FLAG_HOLDS_S

    def due(self, camera: Camera, t: float, slowdown: int = 1) -> bool:
        """Whether to look at this frame. Ask once for each. `slowdown` never slows the patrol."""
        pace = self._paces[camera]
        frame_gap = t - pace.frame_t
        pace.frame_t = t
        waited = t - pace.looked_t
        last_chance_to_patrol = waited + frame_gap > self._patrol_of(pace) + EARLY_S
        return last_chance_to_patrol or waited >= self._interval(pace) * slowdown - EARLY_S

    def not_before(self, camera: Camera) -> float:
        """Earlier frames will not be due, unless a burst starts."""
        pace = self._paces[camera]
        return pace.looked_t + min(self._interval(pace) - EARLY_S, self._patrol_of(pace) - LEAD_S)

    def looked(self, camera: Camera, t: float, found: bool, in_view_s: float = math.inf) -> None:
        """Note a look, and whether it found anything.

        `in_view_s` is how long the ground takes to cross the picture.
        """
        pace = self._paces[camera]
        pace.in_view_s = in_view_s
        pace.looked_t = t
        pace.burst_interval_s *= 2
        if found:
            self._start_burst()

    def _patrol_of(self, pace: _Pace) -> float:
        return min(self._patrol_s, max(pace.in_view_s / LOOKS_IN_VIEW, SHORTEST_PATROL_S))

    def _interval(self, pace: _Pace) -> float:
        if pace.frame_t <= self._flagged_until:
            return min(pace.burst_interval_s, max(FLAGGED_INTERVAL_S, self._burst_s))
        return pace.burst_interval_s

    def _start_burst(self) -> None:
        for pace in self._paces.values():
            pace.burst_interval_s = self._burst_s
