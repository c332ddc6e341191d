"""Sightings followed through one camera's picture until they have proved themselves.

Lengths here are in frame widths, and positions count from the centre of the picture.
"""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from emberhawk.fires.matching import closest_pairs
from emberhawk.fires.motion import estimate_motion, thumbnail
from emberhawk.frames import Array, Frame
from emberhawk.messages import Sighting

HITS, OF_LOOKS, OVER_S = 3, 5, 0.35  # what confirms a track
REACH = 0.04  # how far from its track a sighting may lie
FOLLOW_EVERY_S = 0.09
# While a track goes unseen, doubt about its place grows with the camera's motion.
DOUBT_PER_TRAVEL, DOUBT_PER_LOST_S, MAX_DOUBT = 0.25, 0.5, 0.4
REMEMBER_S, REMEMBER_IN_DOUBT_S = 60.0, 10.0


@dataclass(eq=False)
class Track:
    sighting: Sighting
    box: Array
    first_t: float
    seen_t: float
    scores: deque[float] = field(default_factory=lambda: deque(maxlen=OF_LOOKS))  # 0 is a miss
    doubt: float = 0.0
    proven: bool = False  # by its recent looks alone
    fire_id: int | None = None

    def held_score(self) -> float:
        """The mean of the best recent looks, or 0 until there are enough of them."""
        best = sorted(filter(None, self.scores))[-HITS:]
        enough = len(best) == HITS and self.seen_t - self.first_t >= OVER_S
        return sum(best) / HITS if enough else 0.0

    def forgotten(self, t: float) -> bool:
        if self.fire_id is None:
            return self.scores.count(0) > OF_LOOKS - HITS
        return t - self.seen_t > (REMEMBER_S if self.doubt < MAX_DOUBT else REMEMBER_IN_DOUBT_S)


def gaps(box: Array, others: Array) -> Array:
    """The distance from a box to each of the others; 0 where they touch."""
    apart = np.maximum(others[:, :2] - box[..., 2:], box[..., :2] - others[:, 2:]).clip(0)
    distances: Array = np.hypot(apart[..., 0], apart[..., 1])
    return distances


class Tracker:
    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self._thumbnail: Array | None = None
        self._followed_t = -math.inf

    @property
    def not_before(self) -> float:
        """It has no need to follow earlier frames."""
        return self._followed_t + FOLLOW_EVERY_S if self.tracks else math.inf

    def follow(self, frame: Frame) -> None:
        """Between looks: keep the tracks on their spots as the camera moves."""
        if self.tracks and frame.t - self._followed_t >= FOLLOW_EVERY_S:
            self._move_to(frame)

    def update(
        self, frame: Frame, sightings: list[Sighting], confirm_scores: dict[str, float]
    ) -> list[Track]:
        """Take one look's sightings. Gives their tracks, best first."""
        if self.tracks or sightings:
            self._move_to(frame)
        height, width = frame.pixels.shape[:2]
        sightings = sorted(sightings, key=lambda sighting: -sighting.score)
        corners = np.reshape([sighting.box for sighting in sightings], (-1, 4))
        boxes = (corners - np.array([width, height] * 2) / 2) / width
        pairs, seen = self._pairs(sightings, boxes), []
        for row, (sighting, box) in enumerate(zip(sightings, boxes, strict=True)):
            track = (
                self.tracks[pairs[row]] if row in pairs else Track(sighting, box, frame.t, frame.t)
            )
            track.sighting, track.box, track.seen_t, track.doubt = sighting, box, frame.t, 0.0
            track.scores.append(sighting.score)
            track.proven = track.held_score() > confirm_scores.get(sighting.label, 0)
            seen.append(track)
        missed = [track for track in self.tracks if track not in seen]
        for track in missed:
            track.scores.append(0)
        self.tracks = seen + [track for track in missed if not track.forgotten(frame.t)]
        return seen

    def _pairs(self, sightings: list[Sighting], boxes: Array) -> dict[int, int]:
        if not (sightings and self.tracks):
            return {}
        known = np.array([track.box for track in self.tracks])
        reach = REACH + np.array([track.doubt for track in self.tracks])
        all_seen = np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)])
        near = np.flatnonzero(gaps(all_seen, known) <= reach).tolist()  # most are far behind
        smoke = np.array([self.tracks[index].sighting.label == "smoke" for index in near], bool)
        seen_smoke = np.array([[sighting.label == "smoke"] for sighting in sightings])
        allowed = (gaps(boxes[:, None], known[near]) <= reach[near]) & (smoke == seen_smoke)
        pairs = closest_pairs(np.abs(boxes[:, None] - known[near]).sum(2), allowed)
        return {row: near[column] for row, column in pairs.items()}

    def _move_to(self, frame: Frame) -> None:
        before, self._thumbnail = self._thumbnail, thumbnail(frame.pixels)
        elapsed, self._followed_t = frame.t - self._followed_t, frame.t
        if before is None or not self.tracks:
            return
        motion = estimate_motion(before, self._thumbnail)
        for track in self.tracks:
            doubt = DOUBT_PER_LOST_S * elapsed
            if motion is not None:
                centre, half = (
                    (track.box[:2] + track.box[2:]) / 2,
                    (track.box[2:] - track.box[:2]) / 2,
                )
                moved, half = motion @ [*centre, 1], half * np.hypot(*motion[0, :2])
                track.box = np.concatenate([moved - half, moved + half])
                doubt = DOUBT_PER_TRAVEL * math.dist(moved, centre)
            track.doubt = min(track.doubt + doubt, MAX_DOUBT)
