"""One thread for each camera, which keeps the newest frames and reopens what fails."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from threading import Event, Lock, Thread
from typing import Protocol

from emberhawk.capture.sources import Source
from emberhawk.frames import Camera, Frame
from emberhawk.messages import CameraStatus, Problem
from emberhawk.settings.cameras import CameraSettings

BACKLOG = 4  # rides out one look; more would only add age
RETRY_S = 1.0
SILENT_AFTER_S = 2.0
RATE_OVER_FRAMES = 30
SKIP_UNDER_S = 0.08  # with longer gaps between frames, skipping one could make the patrol late

Opener = Callable[[Camera, CameraSettings], Source]


class Tap(Protocol):
    """Takes a copy of some frames as they arrive, without ever waiting."""

    def wants(self, camera: Camera, t: float) -> bool: ...

    def add(self, frame: Frame) -> None: ...


class Inbox:
    """Frames on their way to the pipeline. When it is full, the oldest is dropped and counted."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._frames: deque[Frame] = deque(maxlen=BACKLOG)
        self._times: deque[float] = deque(maxlen=RATE_OVER_FRAMES)
        self._dropped = 0

    def put(self, frame: Frame) -> None:
        with self._lock:
            self._dropped += len(self._frames) == BACKLOG
            self._frames.append(frame)
            self._times.append(frame.t)

    def skip(self, t: float) -> None:
        """A frame that no model wants still shows that the camera works."""
        with self._lock:
            self._times.append(t)

    def take(self) -> list[Frame]:
        with self._lock:
            return [self._frames.popleft() for _ in range(len(self._frames))]

    def status(self, now: float) -> CameraStatus:
        with self._lock:
            times = list(self._times)
        if not times:
            return CameraStatus(fps=0, age_s=None, dropped=0)
        age = max(now - times[-1], 0)
        span = times[-1] - times[0]
        flowing = span > 0 and age <= max(SILENT_AFTER_S, span)
        fps = (len(times) - 1) / span if flowing else 0
        return CameraStatus(fps=round(fps, 1), age_s=round(age, 3), dropped=self._dropped)


class Reader(Thread):
    """Plays one camera into its inbox until it ends or is stopped."""

    def __init__(
        self,
        camera: Camera,
        settings: CameraSettings,
        opener: Opener,
        stop: Event,
        wake: Callable[[], None],
        tap: Tap | None = None,
    ) -> None:
        super().__init__(name=camera, daemon=True)
        self.camera = camera
        self.inbox = Inbox()
        self.ended = False
        self._settings = settings
        self._stopping = stop
        self._wake = wake
        self._open = opener
        self._tap = tap
        self._error: str | None = None
        self._patience = SILENT_AFTER_S
        self._count = 0
        self.wanted_from = -math.inf
        self.alive_t = time.monotonic()  # the last sign of life, or when the next is due

    def run(self) -> None:
        while not self.ended:
            self.alive_t = time.monotonic()
            try:
                self._play(self._open(self.camera, self._settings))
            except Exception as error:  # whatever it was, being blind must not stop the service
                self._error = " ".join(str(error).split())
            if self._stopping.wait(0 if self.ended else RETRY_S):
                break
        self.alive_t = math.inf
        self._wake()

    def problem(self, now: float) -> Problem | None:
        age = self.inbox.status(now).age_s
        if self._error:
            return Problem.critical(self.camera, "camera_unavailable", self._error)
        if age is None:
            return Problem.critical(self.camera, "camera_silent", "no frame yet")
        if self.ended:
            return Problem.critical(self.camera, "camera_ended", "the recording has ended")
        if age > self._patience:
            return Problem.critical(self.camera, "camera_silent", f"no frame for {age:.0f} s")
        return None

    def _play(self, source: Source) -> None:
        self._patience = max(SILENT_AFTER_S, 2 / source.fps)
        start = time.monotonic()
        previous_t = -math.inf
        for frame in source.frames:
            now = time.monotonic()
            self.alive_t = now if source.live else max(start + frame.t, now)
            if self._stopping.wait(self.alive_t - now):
                return
            frame = replace(frame, index=self._count, t=time.monotonic())
            if frame.t < self.wanted_from and frame.t - previous_t < SKIP_UNDER_S:
                self.inbox.skip(frame.t)
            else:
                self.inbox.put(frame.kept())
                self._wake()
            if self._tap and self._tap.wants(self.camera, frame.t):
                self._tap.add(frame.kept())
            self._count += 1
            self._error = None
            previous_t = frame.t
        self.ended = not source.live
        self._error = f"{source.name}: the stream broke off" if source.live else None
