"""One camera, from its frames to tracks and examined ground."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from emberhawk.fires.tracks import OVER_S, Confirmation, Track, Tracker
from emberhawk.frames import Camera, Frame
from emberhawk.geo.coverage import Coverage, Part, time_in_view_s
from emberhawk.geo.view import View
from emberhawk.geo.windows import Box, Findings, Tiling, Window, shared_area, size_of
from emberhawk.messages import ExaminedGround, Problem, Sighting
from emberhawk.observing.budget import SweepBudget
from emberhawk.observing.liveliness import ChangeJudge
from emberhawk.observing.promotion import HotspotJudge
from emberhawk.observing.sight import Sight
from emberhawk.observing.sweeper import Sweeper
from emberhawk.perception.models import Models
from emberhawk.perception.repeats import Repeats
from emberhawk.perception.rgb import RgbFinder
from emberhawk.perception.schedule import LOOKS_IN_VIEW
from emberhawk.perception.thermal import ThermalFinder
from emberhawk.perception.verifier import crop_box
from emberhawk.settings import Settings
from emberhawk.settings.policy import Policy

FROZEN_AFTER_S = 5.0  # a thermal camera's shutter calibration repeats a frame for up to 3 s
WIDER_FOR_S = 1.2  # how long a sighting in the whole frame stands for its pieces in tiles


@dataclass(frozen=True)
class Look:
    """What came of one look at one frame."""

    sightings: list[Sighting]
    seen_whole: bool  # something was found in the whole frame, and not only in tiles
    vouches: bool  # finding nothing means something, at least in a part of the frame
    tracks: list[Track]
    searched: list[Box]  # where a known fire would have been found again
    examined: list[ExaminedGround]


class CameraObserver:
    """Chooses the tiles of each look, runs the models on them, and follows what they find."""

    def __init__(
        self,
        camera: Camera,
        settings: Settings,
        trackers: Mapping[Camera, Tracker],
        view_of: Callable[[Frame], View | None],
        budget: SweepBudget,
    ) -> None:
        self.repeats = Repeats(view_of)
        self.sight = Sight(camera, settings.camera(camera).kind, self.repeats)
        self._camera = camera
        self._settings = settings
        self._budget = budget
        self._tracker = trackers[camera]
        self._coverage = Coverage()
        self._sweeper: Sweeper | None = None
        self._changes = ChangeJudge()
        self._hotspots: HotspotJudge | None = None
        if not Policy.of(settings).finds_hotspots:
            self._hotspots = HotspotJudge(camera, settings, trackers)

    def sweeps_at(self, slowdown: int = 1) -> float:
        """When the sweep's next step is due."""
        return self._sweeper.not_before(slowdown) if self._sweeper else math.inf

    def find(
        self, frame: Frame, view: View | None, models: Models, whole: bool, slowdown: int
    ) -> Findings:
        """Run the models: on the whole frame if asked, and on any tiles that are due."""
        self.repeats.examined(frame, view)
        finder = models.finders[self._camera]
        if isinstance(finder, ThermalFinder):
            finder.may_see_sky = view is None or view.camera is None or view.shows_sky
        if not isinstance(finder, RgbFinder):
            return Findings.in_whole_frame(size_of(frame.pixels), finder(frame.pixels))
        if self._tracker.tracks:
            self._tracker.follow(frame, view)
        tiling = finder.tiling(frame.pixels)
        self._fit_sweeper(tiling, frame.t, models.backend)
        windows = [tiling.whole] if whole else []
        if self._sweeper and frame.t >= self.sweeps_at(slowdown):
            windows += self._sweeper.step(frame, view, self._tracker.tracks)
        return finder.examine(frame.pixels, windows, self._wider(frame, finder))

    def conclude(self, frame: Frame, view: View | None, models: Models, findings: Findings) -> Look:
        """Follow the findings, and count the ground."""
        rule = self._confirmation(frame, view, models)
        tracks = self._tracker.update(frame, view, findings, rule)
        parts = self.sight.parts(frame, findings, models)
        finder = models.finders[self._camera]
        wider: list[Sighting] = []
        unsettled: list[Box] = []
        if isinstance(finder, RgbFinder):
            wider = self._wider(frame, finder)
            unsettled = self._unsettled(frame, finder)
        return Look(
            sightings=list(findings.found),
            seen_whole=any(window.whole for window in findings.found.values()),
            vouches=bool(parts),
            tracks=tracks,
            searched=self._searched(findings.windows, parts, wider),
            examined=self._coverage.add(frame.t, view, parts, rule.over_s, unsettled),
        )

    def problems(self) -> list[Problem]:
        frozen_s = self.repeats.frozen_s
        if frozen_s > FROZEN_AFTER_S:
            text = f"same frame for {frozen_s:.0f} s"
            return [Problem.critical(self._camera, "camera_frozen", text)]
        return self.sight.problems()

    def _fit_sweeper(self, tiling: Tiling, t: float, backend: str) -> None:
        """Start a new sweep when the frames' size or this camera's share of the budget changes."""
        tiles_per_s = self._budget.claim(self._camera, t, backend) if tiling.shrinks else 0
        old = self._sweeper
        if old and old.tiling == tiling and old.tiles_per_s == tiles_per_s:
            return
        step_s = 1 / self._settings.schedule.burst_hz
        self._sweeper = Sweeper(tiling, tiles_per_s, step_s) if tiles_per_s else None

    def _confirmation(self, frame: Frame, view: View | None, models: Models) -> Confirmation:
        """What makes a track a fire. It must fit in the time that the ground stays in view."""
        scores = models.needed_to_confirm(self._camera)
        over_s = min(OVER_S, time_in_view_s(view) / LOOKS_IN_VIEW) if view else OVER_S
        finder = models.finders[self._camera]
        if isinstance(finder, RgbFinder) and finder.verifier:
            needed = partial(self._changes.needed, bgr=frame.pixels, spec=finder.verifier.spec)
            return Confirmation(scores, over_s, needed=needed)
        if isinstance(finder, ThermalFinder) and self._hotspots:
            admit = partial(self._hotspots.admit, glow=finder.glow)
            return Confirmation(scores, over_s, admit)
        return Confirmation(scores, over_s)

    def _wider(self, frame: Frame, finder: RgbFinder) -> list[Sighting]:
        """What the whole frame showed lately, where it lies now. Tiles show only its pieces."""
        return [
            track.sighting_now(size_of(frame.pixels))
            for track in self._tracker.tracks
            if track.window.whole and frame.t - track.seen_t <= WIDER_FOR_S
            if track.fire_id is not None or finder.is_sure(track.sighting)
        ]

    def _unsettled(self, frame: Frame, finder: RgbFinder) -> list[Box]:
        """Round what looks like fire and is not announced, as when it keeps still."""
        size = size_of(frame.pixels)
        return [
            crop_box(track.sighting_now(size).box, size)
            for track in self._tracker.tracks
            if track.fire_id is None and not track.proven
            if max(filter(None, track.scores), default=0) > finder.usual_score(track.sighting)
        ]

    def _searched(
        self, windows: list[Window], parts: list[Part], wider: list[Sighting]
    ) -> list[Box]:
        """The boxes in which a known fire would have been found again.

        With a sweep, only its finest tiles show all that any look can. Even those do not where
        they hold pieces of a wider sighting, since such pieces are left out.
        """
        if self._sweeper is None:
            return [part.box for part in parts]
        size = self._sweeper.tiling.frame
        finest = {window.inner(size) for window in windows if window.shrink == 1}
        boxes = (part.box for part in parts if part.box in finest)
        return [box for box in boxes if not any(shared_area(box, each.box) for each in wider)]
