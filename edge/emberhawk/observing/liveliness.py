"""An RGB track's change against the ground moves the score that it needs to be a fire."""

from collections import deque
from dataclasses import dataclass, field
from enum import IntEnum
from weakref import WeakKeyDictionary

import numpy as np

from emberhawk.fires.tracks import Track
from emberhawk.frames import Array
from emberhawk.perception.change import Change, Snapshot
from emberhawk.runtime.bundle import VerifierSpec

# Changes are in grey levels. Near smoke passes all of these within a second.
STILL_UNDER = 1.0
CHANGING_FROM = 2.0
SLIGHT_UNDER = 3.0  # compression and a little parallax do as much to all of a picture
LEAD = 1.5  # by this ratio a thing changes clearly more than its surroundings
AGREEING_LOOKS = 2  # one comparison alone may be a failed alignment


class Liveliness(IntEnum):
    """UNCLEAR is for a thing that changes along with its surroundings, as under parallax."""

    STILL = 0
    UNCLEAR = 1
    CHANGING = 2


def liveliness(change: Change | None) -> Liveliness:
    if change is None:
        return Liveliness.UNCLEAR
    if _keeps_still(change):
        return Liveliness.STILL
    if change.around is not None and change.inside >= max(CHANGING_FROM, LEAD * change.around):
        return Liveliness.CHANGING
    return Liveliness.UNCLEAR


def _keeps_still(change: Change) -> bool:
    if change.in_a_spot or change.adrift:
        return False
    shared = change.around is not None and change.inside < LEAD * change.around
    return change.inside < (SLIGHT_UNDER if shared else STILL_UNDER)


@dataclass
class _History:
    """A track's earliest snapshot that still shows it, so that slow change adds up."""

    snapshot: Snapshot
    travel: Array
    verdicts: deque[Liveliness] = field(default_factory=lambda: deque(maxlen=AGREEING_LOOKS))


class ChangeJudge:
    """A thing that keeps still needs a higher score, and one that alone changes a lower one."""

    def __init__(self) -> None:
        self._histories: WeakKeyDictionary[Track, _History] = WeakKeyDictionary()

    def needed(self, track: Track, usual: float, bgr: Array, spec: VerifierSpec) -> float:
        """The score that confirms a track which this frame has just shown."""
        if track.fire_id is not None:
            return usual
        verdict = self._judge(track, bgr)
        if verdict == Liveliness.STILL:
            return max(usual, spec.still_confirm_score)
        if verdict == Liveliness.CHANGING:
            return min(usual, spec.changing_confirm_score)
        return usual

    def _judge(self, track: Track, bgr: Array) -> Liveliness:
        history = self._histories.get(track)
        if history is None:
            self._histories[track] = _History(Snapshot(bgr, track.sighting.box), track.travel)
            return Liveliness.UNCLEAR
        motion = track.travel @ np.linalg.inv(history.travel)
        change = history.snapshot.change(bgr, motion)
        if change is None or not history.snapshot.shows(track.sighting.box, motion):
            history.snapshot = Snapshot(bgr, track.sighting.box)
            history.travel = track.travel
        history.verdicts.append(liveliness(change))
        return min(history.verdicts)
