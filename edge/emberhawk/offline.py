"""Recordings and stills: the pipeline on the recording's own clock, dropping nothing."""

import heapq
import logging
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from emberhawk.capture.pictures import read_picture
from emberhawk.capture.sources import configured_cameras, make_frame, open_source
from emberhawk.errors import InputError
from emberhawk.frames import Camera, Frame
from emberhawk.messages import Detection, Message, Stamper
from emberhawk.perception.models import load_models
from emberhawk.pipeline import Pipeline, detection_of
from emberhawk.settings import GateSettings, Settings

log = logging.getLogger(__name__)


class Replay:
    """Yields each frame, in time order, with the messages that it caused."""

    def __init__(self, settings: Settings) -> None:
        cameras = configured_cameras(settings)
        self.sources = {camera: open_source(camera, cameras[camera]) for camera in cameras}
        for source in self.sources.values():
            if source.live:
                raise InputError(f"{source.name}: a live source never ends; use run")
        self.pipeline = Pipeline(
            settings, load_models(settings, cameras), Stamper(settings.vehicle)
        )

    def __iter__(self) -> Iterator[tuple[Frame | None, list[Message]]]:
        """The last item has no frame, and holds the summary."""
        t, frozen = 0.0, False
        for frame in heapq.merge(*(s.frames for s in self.sources.values()), key=lambda f: f.t):
            t = frame.t
            yield frame, self._feed(frame)
            problems = self.pipeline.problems()
            if problems and not frozen:
                log.warning("%s at %.1f s; repeats cannot confirm a fire", problems[0].text, t)
            frozen = bool(problems)
        yield None, [self.pipeline.summary(t)]

    def _feed(self, frame: Frame) -> list[Message]:
        try:
            return self.pipeline.feed(frame)
        except InputError as error:
            cause = f"{self.sources[frame.camera].name}, frame {frame.index}: {error}"
            if frame.index == 0:  # the settings do not fit this recording
                raise InputError(cause) from None
            log.warning("skipped %s", cause)
            return []


def scan(settings: Settings) -> Iterator[Message]:
    """The messages of `emberhawk scan`: detections and fires in time order, then the summary."""
    return (message for _, messages in Replay(settings) for message in messages)


class StillDetector:
    """`emberhawk detect`: call it with a picture's path to get that picture's detection."""

    def __init__(self, settings: Settings, *, thermal: bool = False) -> None:
        self._camera: Camera = "thermal" if thermal else "rgb"
        ungated = settings.model_copy(update={"gate": GateSettings(enabled=False)})
        self._find = load_models(ungated, [self._camera]).finders[self._camera]
        self._stamp = Stamper(settings.vehicle)
        self._count = 0

    def __call__(self, path: str | PathLike[str]) -> Detection:
        self._count += 1
        frame = make_frame(self._camera, self._count - 1, 0.0, read_picture(Path(path)))
        try:
            sightings = self._find(frame.pixels)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        name = str(path).encode(errors="replace").decode()  # JSON cannot hold undecodable bytes
        return detection_of(frame, sightings, self._stamp, name)
