"""The core: timestamped frames and poses in, messages out. No thread, socket or clock is here."""

import math
from collections import Counter
from collections.abc import Callable, Collection

from emberhawk.fires.incident import Incident
from emberhawk.fires.mapper import FireMapper
from emberhawk.fires.pictures import small_jpeg
from emberhawk.fires.registry import Registry
from emberhawk.fires.tracks import Tracker
from emberhawk.frames import Camera, Frame
from emberhawk.geo.coverage import in_a_still, time_in_view_s
from emberhawk.geo.locator import Locator
from emberhawk.geo.view import View
from emberhawk.geo.windows import Findings, size_of
from emberhawk.messages import (
    Detection,
    ExaminedGround,
    Fire,
    Message,
    Preview,
    Problem,
    Sighting,
    Stamper,
    Summary,
)
from emberhawk.observing.budget import SweepBudget
from emberhawk.observing.observer import CameraObserver
from emberhawk.perception.models import Models
from emberhawk.perception.schedule import Scheduler
from emberhawk.settings import Settings
from emberhawk.settings.cameras import Kind
from emberhawk.storage.entries import Entry
from emberhawk.storage.entry_maker import EntryMaker, outline_of

PREVIEW_DUE_SHARE = 0.85  # of the time between previews, since looks come a little early


class Pipeline:
    """Takes a rig's frames, and gives the messages that they cause.

    To follow a frame to an alert, read `feed` and then `look`. Poses go into `locator.poses`, and
    whatever the journal should keep is handed to `record`. Each camera has an observer, which runs
    the models, and a tracker. All cameras share `fires`, which places and numbers their tracks.
    """

    def __init__(
        self,
        settings: Settings,
        models: Models,
        stamp: Stamper,
        record: Callable[[Entry], None] | None = None,
    ) -> None:
        self.models = models
        self.locator = Locator(settings, models.finders)
        self.looks: Counter[Camera] = Counter()
        self.slowdown = 1  # what the rates of the gate, the sweep and bursts are divided by
        self.trackers = {camera: Tracker() for camera in settings.rig}
        budget = SweepBudget(settings.schedule)
        self.observers = {
            camera: CameraObserver(camera, settings, self.trackers, self.locator.view, budget)
            for camera in settings.rig
        }
        self._settings = settings
        self._stamp = stamp
        self._entries = EntryMaker(stamp, record)
        self._scheduler = Scheduler(settings.schedule, settings.rig)
        self._previewed_t: dict[Camera, float] = {}
        self._frames: Counter[Camera] = Counter()
        self._flagged_frames = 0
        self.begin(Incident())

    def begin(self, incident: Incident) -> None:
        """Start or resume an incident."""
        for tracker in self.trackers.values():
            tracker.tracks.clear()
        self.fires = FireMapper(self._settings, self.trackers, self._stamp, incident)

    @property
    def registry(self) -> Registry:
        return self.fires.registry

    def continue_as(self, incident: str, numbers: Collection[int], t: float) -> list[Fire]:
        """Carry these fires into another incident's journal. Gives their messages, renamed."""
        fires = self.fires.continue_as(incident, numbers)
        self._entries.reported(t, fires, self.fires)
        self._entries.heat(self.fires, everything=True)
        return fires

    def finish(self, t: float) -> list[Fire]:
        """End the flight. Gives the fires whose outlines were still to be drawn."""
        fires = self.fires.finish(t)
        self._entries.reported(t, fires, self.fires)
        self._entries.heat(self.fires)
        return fires

    def feed(self, frame: Frame, newest: bool = True) -> list[Message]:
        """Take a camera's next frame, and look at it if a look is due.

        A frame that is not the `newest` serves the gate, but is never looked at.
        """
        self._frames[frame.camera] += 1
        self._entries.flew(frame.t, self.locator.poses)
        self._show_to_gate(frame)
        if not newest or frame.camera not in self.models.finders:
            return []

        observer = self.observers[frame.camera]
        whole_is_due = self._scheduler.due(frame.camera, frame.t, self.slowdown)
        tiles_are_due = frame.t >= observer.sweeps_at(self.slowdown)
        if (whole_is_due or tiles_are_due) and not observer.repeats.holds(frame):
            return self.look(frame, whole_is_due)

        # Between looks, the tracks only move with the picture.
        tracker = self.trackers[frame.camera]
        if frame.t >= tracker.not_before:
            tracker.follow(frame, self.locator.view(frame))
        return []

    def look(self, frame: Frame, whole: bool = True) -> list[Message]:
        """Examine a frame now: the `whole` of it at once, and any tiles that are due.

        Gives its detection, then the fires and pictures that are news, and perhaps a preview.
        """
        observer = self.observers[frame.camera]
        view = self.locator.view(frame)
        findings = observer.find(frame, view, self.models, whole, self.slowdown)
        if not findings.windows:
            return []  # the sweep had no tile to spend
        findings = self._without_sun(findings, frame, view)
        look = observer.conclude(frame, view, self.models, findings)
        self.looks[frame.camera] += 1
        if whole:
            in_view_s = time_in_view_s(view) if view else math.inf
            self._scheduler.looked(frame.camera, frame.t, look.seen_whole, in_view_s)

        detection = detection_of(
            frame,
            self._kind_of(frame.camera),
            look.sightings,
            self._stamp,
            view=view if look.vouches else None,
            examined=look.examined,
        )
        news = self.fires.report(frame, look.tracks, view, look.searched)
        self._entries.reported(frame.t, news, self.fires)
        self._entries.examined(frame, look.examined)
        return [detection, *news, *self._preview(frame, look.sightings)]

    def take_still(
        self, frame: Frame, sightings: list[Sighting], file: str, smallest_px: float | None = None
    ) -> list[Message]:
        """Take a photograph that was examined elsewhere. Every sighting counts at once.

        A fire `smallest_px` wide would have been found; if that is infinite, no ground counts.
        """
        self._frames[frame.camera] += 1
        self.looks[frame.camera] += 1
        self._entries.flew(frame.t, self.locator.poses)
        view = self.locator.view(frame)
        findings = Findings.in_whole_frame(size_of(frame.pixels), sightings)
        tracks = Tracker().take_still(frame, findings)
        examined = in_a_still(view, smallest_px) if view else []
        kind = self._kind_of(frame.camera)
        detection = detection_of(frame, kind, sightings, self._stamp, file, view, examined)
        news = self.fires.report(frame, tracks, view, at_once=True)
        self._entries.reported(frame.t, news, self.fires)
        self._entries.examined(frame, examined)
        return [detection, *news]

    def not_before(self, camera: Camera) -> float:
        """The time from which this camera's frames are of use. Earlier ones need no decoding."""
        times = [self.trackers[camera].not_before]
        if camera in self.models.finders:
            times += [self._scheduler.not_before(camera), self.observers[camera].sweeps_at()]
        if camera in self.models.gates:
            times.append(self.models.gates[camera].not_before)
        return min(times)

    def problems(self) -> list[Problem]:
        """Why a camera cannot see though its frames arrive, or why fires lack their details."""
        observers = self.observers.values()
        of_cameras = [problem for observer in observers for problem in observer.problems()]
        return [*of_cameras, *self.fires.problems()]

    def looks_of_kind(self, kind: Kind) -> int:
        """How many looks all the cameras of one kind have had."""
        return sum(count for camera, count in self.looks.items() if self._kind_of(camera) == kind)

    def summary(self, t: float) -> Summary:
        """The counts with which a scan or a survey ends."""
        sights = {camera: self.observers[camera].sight for camera in self.models.finders}
        return Summary(
            **self._stamp(t),
            frames={camera: self._frames[camera] for camera in self._settings.rig},
            flagged_frames=self._flagged_frames,
            detector_runs=self.looks_of_kind("rgb"),
            thermal_runs=self.looks_of_kind("thermal"),
            fires=self.registry.count,
            looks={camera: self.looks[camera] for camera in sights},
            blind_s={camera: round(sight.blind_s, 1) for camera, sight in sights.items()},
            smallest_fire_px={camera: sight.smallest_px for camera, sight in sights.items()},
        )

    def _kind_of(self, camera: Camera) -> Kind:
        return self._settings.camera(camera).kind

    def _show_to_gate(self, frame: Frame) -> None:
        """Let the camera's gate score the frame, and tell the scheduler of a flag."""
        gate = self.models.gates.get(frame.camera)
        if gate is None:
            return
        gate.watch(frame, self.slowdown)
        if gate.flagged:
            self._flagged_frames += 1
            self._scheduler.flag(frame.t)

    def _without_sun(self, findings: Findings, frame: Frame, view: View | None) -> Findings:
        """Drop any sighting that lies where the sun stands. That takes a pose and the time."""
        if view is None or self._stamp.utc_offset is None:
            return findings
        utc = frame.t + self._stamp.utc_offset
        found = {
            sighting: window
            for sighting, window in findings.found.items()
            if not view.is_sun(sighting, utc)
        }
        return Findings(findings.windows, found)

    def _preview(self, frame: Frame, sightings: list[Sighting]) -> list[Preview]:
        """The frame made small, if this camera's next preview is due."""
        rate_hz = self._settings.zmq.preview_hz
        waited_s = frame.t - self._previewed_t.get(frame.camera, -math.inf)
        if not rate_hz or waited_s < PREVIEW_DUE_SHARE / rate_hz:
            return []
        self._previewed_t[frame.camera] = frame.t
        jpeg, objects = small_jpeg(frame.pixels, sightings)
        return [
            Preview(
                **self._stamp(frame.t),
                camera=frame.camera,
                kind=self._kind_of(frame.camera),
                objects=objects,
                jpeg=jpeg,
            )
        ]


def detection_of(
    frame: Frame,
    kind: Kind,
    sightings: list[Sighting],
    stamp: Stamper,
    file: str | None = None,
    view: View | None = None,
    examined: list[ExaminedGround] | None = None,
) -> Detection:
    """The message that tells of one look."""
    height, width = frame.pixels.shape[:2]
    return Detection(
        **stamp(frame.t),
        camera=frame.camera,
        kind=kind,
        frame=frame.index,
        width=width,
        height=height,
        objects=sightings,
        file=file,
        footprint=outline_of(view),
        examined=examined,
    )
