"""Recordings and stills: the pipeline on the recording's own clock, dropping nothing."""

import heapq
import logging
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from emberhawk.capture.sources import Source, configured_cameras, open_source
from emberhawk.capture.stills import read_still
from emberhawk.errors import InputError
from emberhawk.examiner import StillExaminer, doubts_about
from emberhawk.frames import Camera, Frame
from emberhawk.messages import Detection, Message, Stamper
from emberhawk.perception.models import load_models
from emberhawk.perception.thermal import ThermalFinder
from emberhawk.pipeline import Pipeline, detection_of
from emberhawk.settings import Settings
from emberhawk.settings.cameras import section_of
from emberhawk.storage.batch_writer import BatchWriter
from emberhawk.telemetry.logs import Records
from emberhawk.telemetry.playback import Playback

MAX_MISFITS = 30  # more than the thermal frames that did fit

log = logging.getLogger(__name__)


class Replay:
    """One scan of a recording. It yields each frame, in time order, with its messages."""

    def __init__(
        self,
        settings: Settings,
        telemetry: Path | Records | None = None,
        offset_s: float = 0,
        out: Path | None = None,
        *,
        sources: dict[Camera, Source] | None = None,
    ) -> None:
        if sources is None:
            cameras = configured_cameras(settings)
            sources = {camera: open_source(camera, cameras[camera]) for camera in cameras}
        self.sources = sources
        for camera, source in sources.items():
            if source.live:
                raise InputError(f"{source.name}: a live source never ends; use run")
            if source.rate_assumed and telemetry is not None:
                raise InputError(
                    f"{source.name}: holds no times to match with the telemetry; "
                    f"set {section_of(camera)}.fps"
                )
        self._stamp = Stamper(settings.vehicle)
        self._warned: set[tuple[str, str | None]] = set()
        self._misfits: list[str] = []
        self._writer = BatchWriter(out, settings.vehicle) if out else None
        models = load_models(settings, sources)
        record = self._writer.record if self._writer else None
        self.pipeline = Pipeline(settings, models, self._stamp, record)
        for fault in self.pipeline.locator.faults.values():
            raise InputError(fault)
        self._playback = None
        if telemetry is not None:
            self._playback = Playback(telemetry, offset_s, self.pipeline.locator, settings)
        self._t = 0.0
        self._advance()

    def __iter__(self) -> Iterator[tuple[Frame | None, list[Message]]]:
        """The last item has no frame, and ends with the summary."""
        if self._writer:
            self.pipeline.begin(self._writer.open(self._stamp.time(0)))
        try:
            yield from self._play()
            self._judge_misfits()
            outlines = self.pipeline.finish(self._t)
        finally:
            if self._writer:
                self._writer.close(self._stamp.time(self._t), bool(self.pipeline.looks))
        yield None, [*outlines, self.pipeline.summary(self._t)]

    def _play(self) -> Iterator[tuple[Frame, list[Message]]]:
        streams = [source.frames for source in self.sources.values()]
        for frame in heapq.merge(*streams, key=lambda frame: frame.t):
            self._t = frame.t
            self._advance()
            messages = self._feed(frame)
            self._warn(frame.t, looked=bool(messages))
            yield frame, messages
            if self._writer and self.pipeline.looks:
                self._writer.write_if_due(self._stamp.time(frame.t))

    def _advance(self) -> None:
        if self._playback:
            self._playback.advance(self._t)
            self._stamp.utc_offset = self._playback.utc_offset

    def _warn(self, t: float, looked: bool) -> None:
        """Warn of each problem once."""
        problems = self.pipeline.problems()
        if self._playback and looked:
            problems += self.pipeline.locator.problems(t)
            problems += filter(None, [self._playback.problem(t)])
        for problem in problems:
            if (problem.code, problem.subject) not in self._warned:
                self._warned.add((problem.code, problem.subject))
                log.warning("at %.1f s, %s", t, problem.text)

    def _feed(self, frame: Frame) -> list[Message]:
        """A stray picture is skipped. Settings that do not fit the recording stop the scan."""
        try:
            return self.pipeline.feed(frame)
        except InputError as error:
            self._misfits.append(f"{self.sources[frame.camera].name}, frame {frame.index}: {error}")
            if len(self._misfits) > MAX_MISFITS + self.pipeline.looks_of_kind("thermal"):
                raise InputError(self._misfits[0]) from None
            return []

    def _judge_misfits(self) -> None:
        if len(self._misfits) > self.pipeline.looks_of_kind("thermal"):
            raise InputError(self._misfits[0])
        for misfit in self._misfits:
            log.warning("skipped %s", misfit)


def scan(
    settings: Settings,
    *,
    telemetry: str | PathLike[str] | None = None,
    telemetry_offset_s: float = 0,
    out: str | PathLike[str] | None = None,
) -> Iterator[Message]:
    """The messages of `emberhawk scan`, in time order, and then the summary."""
    log_file, folder = (None if path is None else Path(path) for path in (telemetry, out))
    replay = Replay(settings, log_file, telemetry_offset_s, folder)
    return (message for _, messages in replay for message in messages)


class StillDetector:
    """`emberhawk detect`: call it with a picture's path to get that picture's detection.

    `hottest_celsius` is then the picture's highest reading, or None if it holds no temperatures.
    """

    def __init__(self, settings: Settings, *, thermal: bool = False) -> None:
        self.hottest_celsius: float | None = None
        self._thermal = thermal
        self._examiner = StillExaminer(settings)
        self._examiner.finder("thermal" if thermal else "rgb")  # so that a bad bundle fails at once
        self._stamp = Stamper(settings.vehicle)
        self._count = 0

    def __call__(self, path: str | PathLike[str]) -> Detection:
        self._count += 1
        self.hottest_celsius = None
        still = read_still(Path(path), self._thermal)
        if still.note:
            log.warning("%s: %s", path, still.note)
        frame = Frame(still.camera, self._count - 1, 0.0, still.pixels)
        try:
            sightings = self._examiner(still)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        finder = self._examiner.finder_for(still)
        if isinstance(finder, ThermalFinder) and finder.has_degrees:
            self.hottest_celsius = float(finder.heat.values.max())
        for doubt in doubts_about(still, finder, sightings):
            log.warning("%s: %s", path, doubt)
        name = str(path).encode(errors="replace").decode()  # JSON cannot hold undecodable bytes
        return detection_of(frame, still.camera, sightings, self._stamp, name)
