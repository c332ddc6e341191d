"""Whether a camera can see, and how small a fire each part of a look would have shown."""

import math
from dataclasses import dataclass

from emberhawk.frames import Camera, Frame
from emberhawk.geo.coverage import Part, surely_found_px
from emberhawk.geo.windows import Findings, size_of
from emberhawk.messages import Problem
from emberhawk.perception.blindness import Detail
from emberhawk.perception.models import Models
from emberhawk.perception.repeats import Repeats
from emberhawk.perception.thermal import ThermalFinder
from emberhawk.settings.cameras import Kind

BLIND_AFTER_S = 2.5  # a wisp of cloud or a change of exposure passes sooner
LONGEST_GAP_S = 2.0  # between looks; a longer one is a silent camera, and not a blind one
JUDGE_EVERY_S = 0.3
BLIND = {
    "rgb": "the picture shows nothing: a lens cap, cloud, glare or darkness",
    "thermal": "the picture shows nothing: a lens cap, cloud, or a closed shutter",
}


@dataclass
class _Verdict:
    """Which parts of the picture showed anything, and when that was judged."""

    detail: Detail
    t: float


class Sight:
    """Judges whether one camera can see, and keeps count of the time in which it could not."""

    def __init__(self, camera: Camera, kind: Kind, repeats: Repeats) -> None:
        self.smallest_px: float | None = None  # a fire this wide would be found anywhere in it
        self._camera = camera
        self._kind = kind
        self._repeats = repeats
        self._unvouched_s = 0.0
        self._verdict: _Verdict | None = None
        self._doubts: list[Problem] = []
        self._looked_t = math.inf
        self._blind_from_t = math.inf

    @property
    def blind_s(self) -> float:
        """In all, for how long it was frozen or could not vouch for what it showed."""
        return self._unvouched_s + self._repeats.lost_s

    def parts(self, frame: Frame, findings: Findings, models: Models) -> list[Part]:
        """Take one look. Gives the parts of it in which finding nothing means something."""
        if self._verdict is None or abs(frame.t - self._verdict.t) >= JUDGE_EVERY_S:
            self._verdict = _Verdict(Detail(frame.pixels), frame.t)
        detail = self._verdict.detail
        finder = models.finders[self._camera]
        self._doubts = finder.problems(self._camera) if isinstance(finder, ThermalFinder) else []
        blind = detail.blind and not (self._kind == "thermal" and findings.found)
        self._count(frame.t, blind)
        if self._doubts or blind:
            return []
        parts = examined_parts(frame, findings, models)
        if findings.windows[0].whole and parts[0].smallest_px != math.inf:
            self.smallest_px = parts[0].smallest_px
        if detail.blind:
            return parts
        return [Part(box, part.smallest_px) for part in parts for box in detail.seen(part.box)]

    def problems(self) -> list[Problem]:
        if self._looked_t - self._blind_from_t >= BLIND_AFTER_S:
            return [Problem.critical(self._camera, "camera_blind", BLIND[self._kind])]
        return self._doubts

    def _count(self, t: float, blind: bool) -> None:
        if blind or self._doubts:
            self._unvouched_s += min(max(t - self._looked_t, 0), LONGEST_GAP_S)
        self._blind_from_t = min(self._blind_from_t, t) if blind else math.inf
        self._looked_t = t


def examined_parts(frame: Frame, findings: Findings, models: Models) -> list[Part]:
    """Each examined window, with the width of the smallest fire that it would have shown."""
    least_px = surely_found_px(models.curve(frame.camera))
    size = size_of(frame.pixels)
    return [
        Part(window.inner(size), least_px and least_px * max(window.shrink, 1))
        for window in findings.windows
    ]
