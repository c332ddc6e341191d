"""Records a flight on a thread of its own. When it falls behind it drops frames, never alerts."""

import math
import re
import shutil
import time
from collections import deque
from contextlib import closing
from pathlib import Path
from threading import Thread
from typing import Any

from emberhawk.frames import Camera, Frame
from emberhawk.messages import Problem
from emberhawk.recordings import settings_to_keep
from emberhawk.settings import Settings
from emberhawk.storage.recording import SUFFIX, TELEMETRY, Item, RecordingWriter, encode_frame
from emberhawk.waiting import Flag

NAME = re.compile(rf"flight-(\d+)\{SUFFIX}")  # numbered, since the board may not know the date
MB = 1_000_000
WAITING_FRAMES = 8  # for each camera
WAITING_PACKETS = 5000
POLL_S = 0.05
SYNC_S = 1.0
CLOSE_S = 1.0
BEHIND_FOR_S = 5.0
EARLY_SHARE = 0.1  # of the gap between kept frames; frames arrive with some jitter


class FlightRecorder:
    """Writes a flight's frames and telemetry to one file, from its creation until `close`.

    Other threads only append to its bounded queues.
    """

    def __init__(self, settings: Settings, folder: Path) -> None:
        self._settings = settings
        self._limits = settings.record
        self._folder = folder
        rate_of_kind = {"rgb": settings.record.rgb_hz, "thermal": settings.record.thermal_hz}
        self._rates = {camera: rate_of_kind[own.kind] for camera, own in settings.rig.items()}
        self._due_t = dict.fromkeys(settings.rig, -math.inf)
        self._frames = {camera: deque[Frame](maxlen=WAITING_FRAMES) for camera in settings.rig}
        self._packets: deque[tuple[float, bytes]] = deque(maxlen=WAITING_PACKETS)
        self._start_t = time.monotonic()
        self._dropped_t = -math.inf
        self._stopped: str | None = None
        self._closing = Flag()
        self._thread = Thread(target=self._run, name="record", daemon=True)
        self._thread.start()

    def wants(self, camera: Camera, t: float) -> bool:
        """Whether this camera's next frame is due to be kept."""
        return not self._stopped and self._rates[camera] > 0 and t >= self._due_t[camera]

    def add(self, frame: Frame) -> None:
        """Queue a frame that it `wants`, and that outlasts the next one."""
        gap_s = 1 / self._rates[frame.camera]
        counted_t = max(self._due_t[frame.camera], frame.t - EARLY_SHARE * gap_s)
        self._due_t[frame.camera] = counted_t + gap_s
        if len(self._frames[frame.camera]) == WAITING_FRAMES:
            self._dropped_t = frame.t
        self._frames[frame.camera].append(frame)

    def hear(self, message: Any, t: float) -> None:
        """Queue a MAVLink message of our own aircraft."""
        self._packets.append((t, bytes(message.get_msgbuf())))

    def problems(self) -> list[Problem]:
        if self._stopped:
            return [Problem.warning("record", "recording_stopped", self._stopped)]
        if time.monotonic() - self._dropped_t < BEHIND_FOR_S:
            detail = "frames are left out of the recording; lower record.rgb_hz or thermal_hz"
            return [Problem.warning("record", "recording_behind", detail)]
        return []

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CLOSE_S)

    def _run(self) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            kept = settings_to_keep(self._settings)
            with closing(RecordingWriter(self._next_path(), kept)) as writer:
                self._record(writer)
        except Exception as error:  # whatever it was, the flight goes on unrecorded
            self._stopped = f"{self._folder}: {getattr(error, 'strerror', None) or error}"

    def _record(self, writer: RecordingWriter) -> None:
        synced_t = -math.inf
        while not self._closing.wait(POLL_S):
            if time.monotonic() - synced_t >= SYNC_S:
                synced_t = time.monotonic()
                writer.sync()
                self._stopped = self._make_room(writer)
            if self._stopped:
                return
            self._write_waiting(writer)
        self._write_waiting(writer)

    def _write_waiting(self, writer: RecordingWriter) -> None:
        for _ in range(len(self._packets)):
            t, packet = self._packets.popleft()
            writer.add(TELEMETRY, Item(t - self._start_t, 0, packet))
        for camera, frames in self._frames.items():
            for _ in range(len(frames)):
                frame = frames.popleft()
                content = encode_frame(self._settings.camera(camera).kind, frame.pixels)
                writer.add(camera, Item(frame.t - self._start_t, frame.index, content))

    def _recordings(self) -> dict[int, Path]:
        """By number, oldest first. No other file in the folder is ever touched."""
        matches = ((NAME.fullmatch(path.name), path) for path in self._folder.iterdir())
        return dict(sorted((int(match[1]), path) for match, path in matches if match))

    def _next_path(self) -> Path:
        return self._folder / f"flight-{max(self._recordings(), default=0) + 1:04d}{SUFFIX}"

    def _make_room(self, writer: RecordingWriter) -> str | None:
        """Delete the oldest recordings past the budget. Gives a reason if this one must end."""
        if shutil.disk_usage(self._folder).free < self._limits.min_free_mb * MB:
            return f"{self._folder}: under {self._limits.min_free_mb:g} MB are free"
        sizes = {path: path.stat().st_size for path in self._recordings().values()}
        earlier = [path for path in sizes if path != writer.path]
        while sum(sizes.values()) > self._limits.max_mb * MB:
            if not earlier:
                return f"{writer.path}: it has filled record.max_mb"
            oldest = earlier.pop(0)
            oldest.unlink()
            del sizes[oldest]
        return None
