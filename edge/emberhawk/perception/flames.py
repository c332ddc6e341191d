"""The thermal classifier: its verdict on each hot peak, spread over the pixels of that peak."""

from dataclasses import dataclass

import cv2
import numpy as np

from emberhawk.frames import Array, Heat
from emberhawk.perception.patches import PATCH, HeatMap, keep_peaks
from emberhawk.runtime.backend import Backend
from emberhawk.runtime.bundle import Bundle

EDGE = 6  # a peak this near its cell's edge reaches into the next cell
# The rest were set on FireSentry's `train` and `val` frames, and on fire-free scenes from `val`.
LIKELY = 0.5
MANY = 4  # so many peaks that are each more likely flame than not make a front
BRIGHTEST_GROUND = 1 / 3  # but only where, as a front does, they have pushed the ground down
FRONT_SHARE = 0.66  # of the way from the ground to white: beside flame, this is flame too
FRONT_REACH = 48  # pixels
TOWERING = 100  # times the ground's detail; 1 in 200 fire-free scenes has a doubtful peak so high
RULED_OUT = 0.05  # a peak that scores less is no fire however it towers
SURELY_OVER = 1e-4  # so that rounding cannot put a score back under its threshold
COARSE = 8  # the reach is measured in steps of this many pixels


@dataclass(frozen=True)
class Verdicts:
    """The chance that each of a frame's peaks is flame."""

    heat_map: HeatMap
    peaks: Array
    scores: Array

    @property
    def best(self) -> float:
        return float(self.scores.max(initial=0))

    @property
    def many_likely(self) -> bool:
        dark_ground = self.heat_map.median <= BRIGHTEST_GROUND
        return bool(dark_ground and np.count_nonzero(self.scores >= LIKELY) >= MANY)

    def bright_near(self, flame: Array) -> Array:
        """A mask of the bright pixels near those of `flame`: the dimmer parts of a front."""
        heat_map = self.heat_map
        burning = keep_peaks((flame > 0).view(np.uint8), COARSE * heat_map.shrink)
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * FRONT_REACH // COARSE + 1,) * 2)
        near = cv2.dilate(burning, disc).repeat(COARSE, 0).repeat(COARSE, 1)
        height, width = heat_map.level.shape
        bright = heat_map.level >= heat_map.median + FRONT_SHARE * (1 - heat_map.median)
        return heat_map.enlarged(bright & near[:height, :width].view(bool), flame.shape)

    def painted(self, least: float, shape: tuple[int, ...]) -> Array:
        """For each pixel of the frame, the score of its peak if that is `least` or more; else 0."""
        heat_map = self.heat_map
        painted = np.zeros_like(heat_map.level)
        kept = self.scores >= least
        for peak, score in zip(self.peaks[kept], self.scores[kept], strict=True):
            area = _around(peak)
            level = heat_map.level[area]  # the peak may be only the flank of a hotter one
            hot = level >= heat_map.hot_from(level.max()) - 1e-6
            painted[area] = np.maximum(painted[area], score * hot)
        return heat_map.enlarged(painted, shape)


class FlameClassifier:
    """Runs the bundle's thermal network on the peaks that could be flame."""

    def __init__(self, bundle: Bundle, backend: Backend) -> None:
        self._spec = bundle.manifest.thermal
        self._network = backend.load(bundle, self._spec.graph, self._spec.weights)

    def __call__(self, heat: Heat, most: int | None = None) -> Verdicts:
        """With `most`, only that many of the hottest peaks are judged."""
        heat_map = HeatMap.of(heat)
        peaks = heat_map.promising(heat_map.peaks())
        peaks = peaks[np.argsort(-heat_map.level[tuple(peaks.T)], kind="stable")[:most]]
        scores = self._scores(heat_map.patches(peaks, self._spec.channels))
        if heat.unit != "celsius" and self._spec.hotspot_score < 1:
            scores = self._sure_if_towering(heat_map, peaks, scores)
        return Verdicts(heat_map, peaks, scores)

    def _sure_if_towering(self, heat_map: HeatMap, peaks: Array, scores: Array) -> Array:
        """Clipping takes a fire's shape away, but only fire leaves the ground so flat."""
        doubtful = (scores >= RULED_OUT) & (scores < self._spec.min_score)
        if not doubtful.any():
            return scores
        rise = heat_map.level[tuple(peaks.T)] - heat_map.median
        towering = rise >= TOWERING * heat_map.ground_detail()
        return np.where(doubtful & towering, self._spec.min_score + SURELY_OVER, scores)

    def _scores(self, patches: Array) -> Array:
        size = self._spec.batch
        padded = np.pad(patches, [(0, -len(patches) % size), (0, 0), (0, 0), (0, 0)])
        batches = padded.reshape(-1, size, *patches.shape[1:])
        scores = [self._network({"patches": batch})["scores"] for batch in batches]
        return np.ravel(scores)[: len(patches)]


def _around(peak: Array) -> tuple[slice, slice]:
    """The peak's cell, widened where the peak lies at its edge."""
    corner = peak - peak % PATCH
    top, left = np.minimum(corner, peak - EDGE).clip(0)
    bottom, right = np.maximum(corner + PATCH, peak + EDGE + 1)
    return slice(top, bottom), slice(left, right)
