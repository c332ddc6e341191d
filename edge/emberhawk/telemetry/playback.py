"""A recorded flight, fed to the pose history just ahead of the frames."""

from pathlib import Path
from typing import Any

from emberhawk.geo.locator import Locator
from emberhawk.messages import Problem
from emberhawk.settings import Settings
from emberhawk.telemetry.autopilot import AutopilotFeed
from emberhawk.telemetry.dji import Subtitle
from emberhawk.telemetry.logs import Records, read_log

AHEAD_S = 2.0


class Playback:
    """Plays a log's file, or its records. `offset_s` is how far into the log the video starts."""

    def __init__(
        self, log: Path | Records, offset_s: float, locator: Locator, settings: Settings
    ) -> None:
        system_id = settings.mavlink.system_id
        self._locator = locator
        self._offset_s = offset_s
        self._autopilot = AutopilotFeed(locator, settings.gimbal_mount, system_id)
        # Subtitles describe the lens of one video: the first RGB camera's, if there is one.
        filmed = [camera for camera, own in settings.rig.items() if own.source]
        filmed.sort(key=lambda camera: settings.camera(camera).kind != "rgb")
        self._subtitled = filmed[0] if filmed else "rgb"
        self._records = read_log(log, system_id) if isinstance(log, Path) else log
        self._next = next(self._records, None)

    @property
    def utc_offset(self) -> float | None:
        return self._autopilot.utc_offset

    def problem(self, t: float) -> Problem | None:
        return self._autopilot.problem(t)

    def advance(self, t: float) -> None:
        while self._next and self._next[0] - self._offset_s <= t + AHEAD_S:
            logged, record = self._next
            self._take(logged - self._offset_s, record)
            self._next = next(self._records, None)

    def _take(self, t: float, record: Any) -> None:
        if not isinstance(record, Subtitle):
            self._autopilot.hear(record, t)
            return
        poses = self._locator.poses
        poses.home = record.home or poses.home
        poses.add_location(t, record.location)
        if record.zoom:
            poses.zooms[self._subtitled].add(t, record.zoom)
        if record.aim:
            self._locator.gimbal_heard = True
            poses.aims.add(t, record.aim)
