"""A recorded flight, fed to the pose history just ahead of the frames."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from emberhawk.capture.pictures import check_file
from emberhawk.errors import InputError
from emberhawk.geo.locator import Locator
from emberhawk.settings import Settings
from emberhawk.telemetry.autopilot import AutopilotFeed, is_autopilot
from emberhawk.telemetry.dji import Subtitle, read_subtitles

AHEAD_S = 2.0
MAX_FILE_BYTES = 1 << 30


class Playback:
    """`offset_s` is how far into the log the recording starts."""

    def __init__(self, path: Path, offset_s: float, locator: Locator, settings: Settings) -> None:
        check_file(path)
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: past the limit of 1 GiB for telemetry")
        self._locator, self._offset_s = locator, offset_s
        self._autopilot = AutopilotFeed(locator, settings.mount, settings.mavlink.system_id)
        self._records = _records(path)
        self._next = deque([next(self._records)])

    @property
    def utc_offset(self) -> float | None:
        return self._autopilot.utc_offset

    def advance(self, t: float) -> None:
        while self._next and self._next[0][0] - self._offset_s <= t + AHEAD_S:
            logged, record = self._next.popleft()
            self._take(logged - self._offset_s, record)
            if following := next(self._records, None):
                self._next.append(following)

    def _take(self, t: float, record: Any) -> None:
        if not isinstance(record, Subtitle):
            self._autopilot.hear(record, t)
            return
        poses = self._locator.poses
        poses.home = record.home or poses.home
        poses.add_location(t, record.location)
        if record.aim:
            self._locator.gimbal_heard = True
            poses.aims.add(t, record.aim)


def _records(path: Path) -> Iterator[tuple[float, Any]]:
    if path.suffix.lower() == ".srt":
        if not (subtitles := read_subtitles(path.read_text("utf-8-sig", "replace"))):
            raise InputError(f"{path}: holds no DJI position in UTF-8 text")
        return ((subtitle.t, subtitle) for subtitle in subtitles)
    if path.suffix.lower() != ".tlog":
        raise InputError(f"{path}: telemetry must be a .tlog or a DJI .srt file")
    from emberhawk.telemetry.tlog import read_tlog  # pymavlink is slow to import

    content = path.read_bytes()
    if not any(is_autopilot(message) for _, message in read_tlog(content[: 1 << 20])):
        raise InputError(f"{path}: no autopilot speaks in its first megabyte")
    return read_tlog(content)
