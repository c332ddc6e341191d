"""Flame and smoke in an RGB frame: the detector proposes, and the verifier judges."""

from collections.abc import Sequence

from emberhawk.frames import Array
from emberhawk.geo.windows import Box, Findings, Size, Tiling, Window, area, shared_area, size_of
from emberhawk.messages import Sighting
from emberhawk.perception.detector import Detector
from emberhawk.perception.verifier import Verifier
from emberhawk.runtime.backend import Backend
from emberhawk.runtime.bundle import Bundle

# The most crops that the verifier judges for one window. Flight has deadlines, and stills do not.
CROPS_IN_FLIGHT = 3
CROPS_IN_A_STILL = 6
SAME_THING = 0.6  # a proposal that lies this much inside a sighting of its label is a part of it
CUT_PX = 3  # detector pixels: a box this near a tile's edge goes on beyond it


class RgbFinder:
    """Tiles need a verifier, since alone the detector would raise a false fire in every few."""

    def __init__(
        self, bundle: Bundle, backend: Backend, min_score: float | None, on_gpu: bool = False
    ) -> None:
        spec = bundle.manifest.verifier
        self.verifier = Verifier(bundle, spec, backend, on_gpu) if spec else None
        self.detector = Detector(bundle, backend, None if spec else min_score, batched=on_gpu)
        self.thresholds = spec or self.detector.spec
        self._min_score = self.thresholds.min_score if min_score is None else min_score

    def __call__(self, bgr: Array) -> list[Sighting]:
        """Examine all of a still."""
        windows = self.tiling(bgr).everything()
        return list(self.examine(bgr, windows, crops=CROPS_IN_A_STILL).found)

    def tiling(self, bgr: Array) -> Tiling:
        spec = self.detector.spec
        return Tiling(size_of(bgr), (spec.width, spec.height), tiled=self.verifier is not None)

    def examine(
        self,
        bgr: Array,
        windows: list[Window],
        wider: Sequence[Sighting] = (),
        crops: int = CROPS_IN_FLIGHT,
    ) -> Findings:
        """`wider` are sightings followed in the whole frame: tiles show only pieces of those."""
        windows = sorted(windows, key=lambda window: -window.shrink)
        found: dict[Sighting, Window] = {}
        for window, proposals in zip(windows, self.detector.in_windows(bgr, windows), strict=True):
            covering = self._covering(found, window)
            fresh = [
                proposal
                for proposal in proposals
                if not _is_part(proposal, covering, _is_cut(proposal.box, window, size_of(bgr)))
                and (window.whole or not _is_part(proposal, wider, cut=False))
            ]
            judged = self.verifier.judge(bgr, fresh, crops) if self.verifier else fresh
            passed = [each for each in judged if each.score >= self._min_score]
            found = _without_pieces_of(passed, found, size_of(bgr)) | dict.fromkeys(passed, window)
        return Findings(windows, dict(sorted(found.items(), key=lambda item: -item[0].score)))

    def usual_score(self, sighting: Sighting) -> float:
        """The score that usually confirms a fire with its label."""
        return self.thresholds.confirm_score.get(sighting.label, 0)

    def is_sure(self, sighting: Sighting) -> bool:
        return sighting.score > self.usual_score(sighting)

    def _covering(self, found: dict[Sighting, Window], window: Window) -> list[Sighting]:
        """What stands for its pieces in this window. A doubtful, coarser sighting hides none."""
        return [each for each in found if found[each].shrink == window.shrink or self.is_sure(each)]


def _without_pieces_of(
    newer: list[Sighting], found: dict[Sighting, Window], size: Size
) -> dict[Sighting, Window]:
    """What one tile's edge cut, the next may show whole."""
    return {
        sighting: window
        for sighting, window in found.items()
        if not (_is_cut(sighting.box, window, size) and _is_part(sighting, newer, cut=False))
    }


def _is_cut(box: Box, window: Window, size: Size) -> bool:
    inner = window.inner(size, CUT_PX)
    return shared_area(box, inner) < area(box)


def _is_part(proposal: Sighting, sightings: Sequence[Sighting], cut: bool) -> bool:
    """What a tile's edge cuts belongs to any sighting of its label that it touches."""
    least = 0 if cut else SAME_THING * area(proposal.box)
    alike = (each for each in sightings if each.label == proposal.label)
    return any(shared_area(proposal.box, each.box) > least for each in alike)
