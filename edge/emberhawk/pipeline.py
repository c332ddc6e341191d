"""The core: timestamped frames in, messages out. No thread, socket or clock lives here."""

import math
from collections import Counter

import numpy as np

from emberhawk.fires.registry import Registry
from emberhawk.fires.tracks import Tracker
from emberhawk.frames import CAMERAS, Camera, Frame
from emberhawk.messages import Detection, Message, Problem, Sighting, Stamper, Summary
from emberhawk.perception.models import Models
from emberhawk.perception.schedule import Scheduler
from emberhawk.settings import Settings

FROZEN_AFTER_S = 5.0  # a thermal camera's shutter calibration repeats a frame for up to 3 s


class Pipeline:
    def __init__(self, settings: Settings, models: Models, stamp: Stamper) -> None:
        self.models, self._stamp = models, stamp
        self.trackers = {c: Tracker(models.confirm_scores.get(c, {})) for c in CAMERAS}
        self.registry = Registry(self.trackers, _frame_widths(settings), stamp)
        self._scheduler = Scheduler(settings.schedule)
        self._examined: dict[Camera, Frame] = {}
        self._frozen_s: dict[Camera, float] = {}
        self._frames: Counter[Camera] = Counter()
        self._looks: Counter[Camera] = Counter()
        self._flagged_frames = 0

    def feed(self, frame: Frame, newest: bool = True) -> list[Message]:
        """A frame with a newer one behind it serves the gate, but is never looked at."""
        self._frames[frame.camera] += 1
        if frame.camera == "rgb" and (gate := self.models.gate):
            gate.watch(frame)
            if gate.flagged:
                self._flagged_frames += 1
                self._scheduler.flag(frame.t)
        if not newest or frame.camera not in self.models.finders:
            return []
        if self._scheduler.due(frame.camera, frame.t) and not self._repeats(frame):
            return self._look(frame)
        self.trackers[frame.camera].follow(frame)
        return []

    def problems(self) -> list[Problem]:
        return [
            Problem(code="camera_frozen", text=f"{camera}: same frame for {seconds:.0f} s")
            for camera, seconds in self._frozen_s.items()
            if seconds > FROZEN_AFTER_S
        ]

    def summary(self, t: float) -> Summary:
        return Summary(
            **self._stamp(t),
            frames={camera: self._frames[camera] for camera in CAMERAS},
            flagged_frames=self._flagged_frames,
            detector_runs=self._looks["rgb"],
            thermal_runs=self._looks["thermal"],
            fires=len(self.registry.fires),
        )

    def _repeats(self, frame: Frame) -> bool:
        """The same picture again is no new evidence."""
        last = self._examined.get(frame.camera)
        if last and np.array_equal(last.pixels.view(np.uint8), frame.pixels.view(np.uint8)):
            self._frozen_s[frame.camera] = frame.t - last.t
            return True
        self._frozen_s[frame.camera] = 0
        return False

    def _look(self, frame: Frame) -> list[Message]:
        sightings = self.models.finders[frame.camera](frame.pixels)
        self._examined[frame.camera] = frame
        self._looks[frame.camera] += 1
        self._scheduler.looked(frame.camera, frame.t, found=bool(sightings))
        confirmed = self.trackers[frame.camera].update(frame, sightings)
        detection = detection_of(frame, sightings, self._stamp)
        return [detection, *self.registry.report(frame.camera, confirmed, frame.t)]


def detection_of(
    frame: Frame, sightings: list[Sighting], stamp: Stamper, file: str | None = None
) -> Detection:
    height, width = frame.pixels.shape[:2]
    return Detection(
        **stamp(frame.t),
        camera=frame.camera,
        frame=frame.index,
        width=width,
        height=height,
        objects=sightings,
        file=file,
    )


def _frame_widths(settings: Settings) -> dict[Camera, float]:
    """Unless both fields of view are given, they are taken to be equal."""
    rgb, thermal = settings.rgb.hfov_deg, settings.thermal.hfov_deg
    if rgb is None or thermal is None:
        return {"rgb": 1, "thermal": 1}
    return {"rgb": math.tan(math.radians(rgb / 2)), "thermal": math.tan(math.radians(thermal / 2))}
