"""Sightings followed through one camera's picture until they have proved themselves.

Lengths here are in frame widths, and positions count from the centre of the picture.
"""

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import shapely

from emberhawk.frames import Array, Frame
from emberhawk.geo.motion import MotionMeter, pixel_matrix
from emberhawk.geo.view import View
from emberhawk.geo.windows import Findings, Size, Window, size_of
from emberhawk.messages import Sighting

# A track is confirmed by so many sightings, of so many looks, which span this time.
HITS = 3
OF_LOOKS = 5
OVER_S = 0.35
REACH = 0.04  # how far from its track a sighting may lie
FOLLOW_EVERY_S = 0.09
# While a track goes unseen, doubt about its place grows with the camera's motion.
DOUBT_PER_TRAVEL = 0.25
DOUBT_PER_LOST_S = 0.5  # where the motion is not known
MAX_DOUBT = 0.4
# How long a track outlasts its last sighting.
REMEMBER_S = 60.0
REMEMBER_IN_DOUBT_S = 10.0
REMEMBER_UNNUMBERED_S = 6.0


@dataclass(eq=False)
class Track:
    """One thing in one camera's picture. `window` is where it was last sighted.

    `scores` has one for each recent look that should have shown it, and None for a miss.
    `travel` is the picture's motion since the track began, as a 3 x 3 matrix on its pixels.
    """

    sighting: Sighting
    box: Array
    window: Window
    first_t: float
    seen_t: float
    scores: deque[float | None] = field(default_factory=lambda: deque(maxlen=OF_LOOKS))
    travel: Array = field(default_factory=lambda: np.eye(3))
    sought_t: float = -math.inf
    doubt: float = 0.0
    proven: bool = False  # by its recent looks alone
    fire_id: int | None = None
    number_guessed: bool = False  # nothing on the ground has borne its number out yet

    def held_score(self, over_s: float) -> float:
        """The mean of the best recent looks, or 0 until enough of them span this time."""
        best = sorted(filter(None, self.scores))[-HITS:]
        enough = len(best) == HITS and self.seen_t - self.first_t >= over_s
        return sum(best) / HITS if enough else 0.0

    def centre_px(self, size: Size) -> Array:
        centre: Array = (self.box[:2] + self.box[2:]) / 2 * size[0] + np.divide(size, 2)
        return centre

    def sighting_now(self, size: Size) -> Sighting:
        """Its last sighting, moved with the picture since."""
        box = self.box * size[0] + np.tile(size, 2) / 2
        return self.sighting.model_copy(update={"box": tuple(box.tolist())})

    def would_show_in(self, window: Window, size: Size) -> bool:
        """What a tile found can be too small for a coarser look."""
        if window.whole or self.window.whole:
            return window.whole and self.window.whole
        return window.shrink == self.window.shrink and window.holds(self.centre_px(size))

    def forgotten(self, t: float) -> bool:
        unseen_s = t - self.seen_t
        if self.fire_id is None:
            stale = not self.window.whole and unseen_s > REMEMBER_UNNUMBERED_S
            return stale or self.scores.count(None) > OF_LOOKS - HITS
        return unseen_s > (REMEMBER_S if self.doubt < MAX_DOUBT else REMEMBER_IN_DOUBT_S)


@dataclass(frozen=True)
class Confirmation:
    """What proves a track: `scores` by label, held for `over_s`.

    `admit` gives the sighting that a track's newest look counts as, or None if it is no evidence.
    `needed` gives the score for one track, from the usual one for its label.
    """

    scores: Mapping[str, float]
    over_s: float = OVER_S
    admit: Callable[[Track], Sighting | None] = lambda track: track.sighting
    needed: Callable[[Track, float], float] = lambda _, usual: usual


def gaps(box: Array, others: Array) -> Array:
    """The distance from a box to each of the others; 0 where they touch."""
    apart = np.maximum(others[:, :2] - box[..., 2:], box[..., :2] - others[:, 2:]).clip(0)
    distances: Array = np.hypot(apart[..., 0], apart[..., 1])
    return distances


class Tracker:
    """The tracks of one camera."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._meter = MotionMeter()
        self._followed_t = -math.inf

    @property
    def not_before(self) -> float:
        """It has no need to follow earlier frames."""
        return self._followed_t + FOLLOW_EVERY_S if self.tracks else math.inf

    def follow(self, frame: Frame, view: View | None) -> None:
        """Keep the tracks on their spots as the camera moves."""
        if frame.t == self._followed_t:
            return
        motion = self._meter.advance(frame.pixels, view)
        elapsed = frame.t - self._followed_t
        self._followed_t = frame.t
        step = pixel_matrix(motion, size_of(frame.pixels))
        for track in self.tracks:
            doubt = DOUBT_PER_LOST_S * elapsed
            if motion:
                moved = motion.moved_box(track.box)
                doubt = DOUBT_PER_TRAVEL * math.dist(_centre(moved), _centre(track.box))
                track.box = moved
                track.travel = step @ track.travel
            track.doubt = min(track.doubt + doubt, MAX_DOUBT)

    def update(
        self, frame: Frame, view: View | None, findings: Findings, rule: Confirmation
    ) -> list[Track]:
        """Take one look's findings. Gives the tracks for which they are evidence, best first."""
        if self.tracks or findings.found:
            self.follow(frame, view)
        size = size_of(frame.pixels)
        seen = self._sighted(frame.t, size, findings)
        evident = [track for track in seen if _score(track, rule)]
        sighted = set(seen)
        others = [track for track in self.tracks if track not in sighted]
        for track in others:
            if any(track.would_show_in(window, size) for window in findings.windows):
                track.scores.append(None)
                track.sought_t = frame.t
        self.tracks = seen + [track for track in others if not track.forgotten(frame.t)]
        return evident

    def take_still(self, frame: Frame, findings: Findings) -> list[Track]:
        """A photograph has no next frame to follow its tracks into. Gives them, best first."""
        seen = self._sighted(frame.t, size_of(frame.pixels), findings)
        return [track for track in seen if _score(track, Confirmation({}))]

    def _sighted(self, t: float, size: Size, findings: Findings) -> list[Track]:
        sightings = sorted(findings.found, key=lambda sighting: -sighting.score)
        corners = np.reshape([sighting.box for sighting in sightings], (-1, 4))
        boxes = (corners - np.tile(size, 2) / 2) / size[0]
        pairs = self._pairs(sightings, boxes)
        seen = []
        for row, (sighting, box) in enumerate(zip(sightings, boxes, strict=True)):
            window = findings.found[sighting]
            track = pairs.get(row) or Track(sighting, box, window, t, t)
            track.sighting = sighting
            track.box = box
            track.window = window
            track.seen_t = t
            track.sought_t = t
            track.doubt = 0.0
            seen.append(track)
        return seen

    def _pairs(self, sightings: list[Sighting], boxes: Array) -> dict[int, Track]:
        """For each sighting that has one, its track: one to one, the closest first."""
        if not (sightings and self.tracks):
            return {}
        known = np.array([track.box for track in self.tracks])
        reach = REACH + np.array([track.doubt for track in self.tracks])
        index = shapely.STRtree(np.asarray(shapely.box(*boxes.T)))
        columns, rows = index.query(shapely.box(*known.T), "dwithin", reach)
        order = np.argsort(np.abs(boxes[rows] - known[columns]).sum(1), kind="stable")
        pairs: dict[int, Track] = {}
        taken: set[int] = set()
        for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
            track = self.tracks[column]
            if row in pairs or column in taken:
                continue
            if (sightings[row].label == "smoke") == (track.sighting.label == "smoke"):
                pairs[row] = track
                taken.add(column)
        return pairs


def _score(track: Track, rule: Confirmation) -> bool:
    """Count the look that has just sighted a track. False if the rule does not admit it."""
    admitted = rule.admit(track)
    track.sighting = admitted or track.sighting
    track.scores.append(admitted.score if admitted else 0)
    needed = rule.needed(track, rule.scores.get(track.sighting.label, 0))
    track.proven = bool(admitted) and track.held_score(rule.over_s) > needed
    return bool(admitted)


def _centre(box: Array) -> Array:
    centre: Array = (box[:2] + box[2:]) / 2
    return centre
