"""Fires and hotspots in a thermal frame, and whether the frame could have shown them."""

import cv2
import numpy as np

from emberhawk.capture.thermal import decode_heat
from emberhawk.frames import Array, Heat
from emberhawk.messages import Problem, Sighting
from emberhawk.perception.flames import LIKELY, FlameClassifier, Verdicts
from emberhawk.perception.flicker import glow
from emberhawk.perception.hotspots import bounds, find_hotspots
from emberhawk.perception.points import point_scores
from emberhawk.perception.sky import is_sun
from emberhawk.runtime.backend import Backend
from emberhawk.runtime.bundle import Bundle
from emberhawk.settings.cameras import ThermalSettings
from emberhawk.settings.policy import PATROL, Policy

CLIPPED_PIXELS = 3  # this many at exactly the frame's maximum is no coincidence
CLIP_TOLERANCE = 0.5  # clipped readings scatter a little under the top
TAIL_CELSIUS = 2.0  # readings pile up at a clip, and tail off towards a warm roof's hottest
# A fire pushes the ground towards the cold end of the range, which in black-hot video is white.
# Of the frame's median level.
MAYBE_BLACK_HOT = 110
SURELY_BLACK_HOT = 190
BLACK_HOT_LOOKS = 60  # how long that problem outlasts its evidence
BLACK_HOT = (
    'a dark patch looks like fire in black-hot video; set encoding to "black-hot" or "white-hot"'
)


class ThermalFinder:
    """Gives a thermal frame's sightings.

    Without degrees, `fire` needs the classifier to be sure. What it only suspects is a `hotspot`.
    `has_degrees`, `vouches`, `problems` and `glow` speak of the last frame that it was given.
    """

    def __init__(
        self,
        bundle: Bundle,
        backend: Backend,
        settings: ThermalSettings,
        policy: Policy = PATROL,
    ) -> None:
        self.may_see_sky = True  # while it does, a fire amid cold water can pass for the sun
        self._spec = bundle.manifest.thermal
        self._settings = settings
        self._policy = policy
        self._suspects_on_patrol = self._spec.hotspot_score < 1 and not policy.finds_hotspots
        self._classify = FlameClassifier(bundle, backend)
        self._min_score = self._spec.min_score if settings.min_score is None else settings.min_score
        self._heat = Heat(np.zeros((1, 1), np.float32), "level")
        self._black_hot_looks = 0
        self._doubt: str | None = None

    def __call__(self, pixels: Array) -> list[Sighting]:
        self._black_hot_looks = max(self._black_hot_looks - 1, 0)
        heat = decode_heat(pixels, self._settings)
        if heat.unit == "celsius":
            flame = self._flame_by_degrees(heat)
            suspects = np.zeros_like(flame)
        else:
            heat, verdicts = self._right_way_up(pixels, heat)
            flame = self._fronts(verdicts, heat)
            suspects = self._suspects(verdicts, heat)
        if self._policy.finds_hotspots:
            hotspots = find_hotspots(heat, self._settings)
            suspects = hotspots.scores
            self._doubt = hotspots.doubt
        self._heat = heat
        found = self._sightings(np.where(flame > 0, flame, suspects), flame, heat)
        least = self._settings.min_score or 0
        return [each for each in found if each.score >= least and not self._is_sun(heat, each)]

    @property
    def heat(self) -> Heat:
        """The last frame, as it was examined."""
        return self._heat

    @property
    def has_degrees(self) -> bool:
        return self._heat.unit == "celsius"

    @property
    def vouches(self) -> bool:
        """Whether finding nothing in that frame means that nothing burns there."""
        return not self.problems()

    def problems(self, camera: str = "thermal") -> list[Problem]:
        problems = []
        if self._black_hot_looks:
            problems.append(Problem.critical(camera, "thermal_black_hot", BLACK_HOT))
        if self._doubt:
            detail = f"{self._doubt}; use a feed with temperatures"
            problems.append(Problem.critical(camera, "thermal_gain", detail))
        return problems

    def glow(self, sighting: Sighting) -> float:
        """For `flicker.flickers`."""
        return glow(self._heat, sighting.box)

    def _is_sun(self, heat: Heat, sighting: Sighting) -> bool:
        return self.may_see_sky and is_sun(heat, sighting.box)

    def _right_way_up(self, pixels: Array, heat: Heat) -> tuple[Heat, Verdicts]:
        """Grey video is taken as white-hot, unless only its negative shows a fire."""
        verdicts = self._classify(heat)
        ground = 255 * verdicts.heat_map.median
        assumed = self._settings.encoding is None and heat.unit == "level"
        if not assumed or ground < MAYBE_BLACK_HOT:
            return heat, verdicts
        negative = decode_heat(pixels, self._settings.model_copy(update={"encoding": "black-hot"}))
        best = self._classify(negative, most=self._spec.batch).best
        if best < max(self._spec.min_score, verdicts.best):
            return heat, verdicts
        self._black_hot_looks = BLACK_HOT_LOOKS
        if ground < SURELY_BLACK_HOT:  # it may as well be a pond, or a roof that mirrors the sky
            return heat, verdicts
        return negative, self._classify(negative)

    def _flame_by_degrees(self, heat: Heat) -> Array:
        """A reading settles it, except in the band where a small fire and warm ground meet."""
        fire_from = min(self._settings.fire_celsius, self._low_clip(heat.values))
        scores: Array = (heat.values >= fire_from).astype(np.float32)
        warm = heat.values >= self._settings.warm_celsius
        if not warm.any():
            return scores
        likely = self._likely(self._classify(heat), heat) * warm
        return self._joined_to_sure(np.maximum(scores, likely))

    def _fronts(self, verdicts: Verdicts, heat: Heat) -> Array:
        """Flame without degrees. One fire shows that white means hot, so the rest need less."""
        sure = self._joined_to_sure(self._likely(verdicts, heat))
        if not self._suspects_on_patrol or heat.unit != "level":
            return sure
        if verdicts.many_likely:
            sure = np.maximum(sure, verdicts.painted(LIKELY, heat.values.shape))
        if all(self._is_sun(heat, each) for each in self._sightings(sure, sure, heat)):
            return sure
        flame = np.maximum(sure, verdicts.painted(self._spec.hotspot_score, heat.values.shape))
        return np.maximum(flame, self._spec.hotspot_score * verdicts.bright_near(flame))

    def _likely(self, verdicts: Verdicts, heat: Heat) -> Array:
        if verdicts.best < self._min_score:
            return np.zeros_like(heat.values)
        return verdicts.painted(min(self._spec.join_score, self._min_score), heat.values.shape)

    def _joined_to_sure(self, flame: Array) -> Array:
        """A doubtful peak counts only in one sighting with a sure one, as the rest of its front."""
        hot = flame > 0
        if not hot.any():
            return flame
        regions = self._regions(hot)
        scores = flame[hot]
        flame[hot] = scores * np.isin(regions, regions[scores >= self._min_score])
        return flame

    def _suspects(self, verdicts: Verdicts, heat: Heat) -> Array:
        """On patrol: what is no fire by itself, but that flicker or colour could show to be one."""
        if not self._suspects_on_patrol:
            return np.zeros_like(heat.values)
        scores = verdicts.painted(self._spec.hotspot_score, heat.values.shape)
        if heat.unit == "count":
            scores = np.maximum(scores, point_scores(heat.values))
        return scores

    def _regions(self, hot: Array) -> Array:
        """For each hot pixel, the number of its sighting."""
        side = self._policy.join_px + 1
        hot = hot[bounds(hot, margin=side)]
        joined = cv2.dilate(hot.view(np.uint8), np.ones((side, side), np.uint8))
        regions: Array = cv2.connectedComponents(joined)[1][hot]
        return regions

    def _sightings(self, scores: Array, flame: Array, heat: Heat) -> list[Sighting]:
        hot = scores > 0
        if not hot.any():
            return []
        rows, columns = np.divmod(np.flatnonzero(hot), hot.shape[1])  # far quicker than nonzero
        regions = self._regions(hot)
        order = np.argsort(regions, kind="stable")
        clips_at = self._clips_at(heat.values)
        found = []
        for members in np.split(order, np.flatnonzero(np.diff(regions[order])) + 1):
            y = rows[members]
            x = columns[members]
            peak = float(heat.values[y, x].max()) if heat.unit == "celsius" else None
            found.append(
                Sighting(
                    label="fire" if flame[y, x].any() else "hotspot",
                    score=round(float(scores[y, x].max()), 4),
                    box=(int(x.min()), int(y.min()), int(x.max()) + 1, int(y.max()) + 1),
                    peak_celsius=None if peak is None else round(peak, 1),
                    peak_is_lower_bound=peak is not None and peak >= clips_at,
                )
            )
        return sorted(found, key=lambda sighting: (-sighting.score, -(sighting.peak_celsius or 0)))

    def _clip_setting(self) -> float:
        clip = self._settings.clip_celsius
        return np.inf if clip is None else clip - CLIP_TOLERANCE

    def _low_clip(self, values: Array) -> float:
        """What is too hot for the camera to measure is fire, even if it reads under a fire's."""
        top = values.max()
        if self._settings.warm_celsius <= top < self._settings.fire_celsius:
            at_top = np.count_nonzero(values == top)
            in_tail = np.count_nonzero(values > top - TAIL_CELSIUS) - at_top
            if at_top > in_tail:
                return self._clips_at(values)
        return self._clip_setting()

    def _clips_at(self, values: Array) -> float:
        top = float(values.max())
        flat_top = np.count_nonzero(values == top) >= CLIPPED_PIXELS
        return min(top - CLIP_TOLERANCE if flat_top else np.inf, self._clip_setting())
