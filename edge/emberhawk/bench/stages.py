"""The time of each stage by itself."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from statistics import fmean

import numpy as np

from emberhawk.bench.scene import HEIGHT_M
from emberhawk.capture.sources import Source, open_source
from emberhawk.frames import Camera, Frame
from emberhawk.geo.poses import Location
from emberhawk.links.zeromq import ZeromqLink
from emberhawk.messages import Sighting, Stamper
from emberhawk.perception.gate import Gate
from emberhawk.perception.models import Models
from emberhawk.perception.rgb import RgbFinder
from emberhawk.perception.thermal import ThermalFinder
from emberhawk.pipeline import Pipeline
from emberhawk.runtime.backend import Backend
from emberhawk.runtime.bundle import open_bundle
from emberhawk.runtime.choice import CPU
from emberhawk.settings import Settings
from emberhawk.settings.policy import Policy

STAGES = (
    "decode",
    "resize",
    "gate",
    "detector",
    "post",
    "verifier",
    "thermal",
    "locate",
    "publish",
)
SECONDS = 5
FRAMES_A_LOOK = 6
VERIFIED_BOX = (600, 300, 700, 400)
HERE = Location(39.76, -121.62, HEIGHT_M, 600)


class Stages:
    """Times each stage of a look by itself, on one back end."""

    def __init__(self, settings: Settings, backend: Backend) -> None:
        self._settings = settings
        bundle = open_bundle(settings.models.bundle)
        self._gate = Gate(bundle, backend)
        finder = RgbFinder(bundle, backend, None, on_gpu=backend.name != CPU)
        self._detector = finder.detector
        self._verifier = finder.verifier
        self._thermal = ThermalFinder(bundle, backend, settings.thermal, Policy.of(settings))
        self._spent: dict[str, list[float]] = defaultdict(list)
        self._found: list[Sighting] = []
        replaying = Models(backend.name, {"rgb": lambda _: self._found})
        self._pipeline = Pipeline(settings, replaying, Stamper(settings.vehicle))

    def measure(self) -> dict[str, float]:
        """Mean milliseconds: for each frame of decode and gate, and for each run of the rest."""
        with closing(ZeromqLink(self._settings.zmq)) as publisher:
            for frame in self._decoded(self._open("rgb")):
                with self._timing("gate"):
                    self._gate.watch(frame)
                if frame.index % FRAMES_A_LOOK == 0:
                    self._detect(frame)
                    self._tell(frame, publisher)
        source = self._open("thermal")
        for frame in islice(source.frames, round(SECONDS * source.fps)):
            pixels = frame.pixels
            with self._timing("thermal"):
                self._thermal(pixels)
        return {stage: round(1000 * fmean(self._spent[stage]), 3) for stage in STAGES}

    def _open(self, camera: Camera) -> Source:
        return open_source(camera, self._settings.camera(camera))

    def _decoded(self, source: Source) -> Iterator[Frame]:
        for _ in range(round(SECONDS * source.fps)):
            with self._timing("decode"):
                frame = next((each.kept() for each in source.frames), None)
            if frame:
                yield frame

    def _detect(self, frame: Frame) -> None:
        with self._timing("resize"):
            fitted = self._detector.fit(frame.pixels)
        with self._timing("detector"):
            raw = self._detector.infer(fitted)
        with self._timing("post"):
            self._found = self._detector.read(raw, fitted)
        with self._timing("verifier"):
            if self._verifier:
                self._verifier.log_odds(frame.pixels, VERIFIED_BOX)

    def _tell(self, frame: Frame, publisher: ZeromqLink) -> None:
        self._pipeline.locator.poses.add_location(frame.t, HERE)
        self._pipeline.locator.poses.attitudes.add(frame.t, np.eye(3))
        with self._timing("locate"):
            messages = self._pipeline.look(frame)
        with self._timing("publish"):
            for message in messages:
                publisher.publish(message)

    @contextmanager
    def _timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._spent[stage].append(time.perf_counter() - start)
