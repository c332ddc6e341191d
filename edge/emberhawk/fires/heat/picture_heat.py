"""Which of a picture's pixels burn. Finders give boxes, and a front fills little of its own."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from emberhawk.frames import Array, Heat
from emberhawk.messages import Sighting
from emberhawk.settings.cameras import ThermalSettings

INTENSE_CELSIUS = 200.0
# Ground counts as burnt from this much over the warmest fire-free ground of the last looks.
BURNT_RISE_CELSIUS = 10.0
LEAST_BURNT_CELSIUS = 45.0
FIRST_BURNT_CELSIUS = 60.0  # until any fire-free ground has been seen
AMBIENT_LOOKS = 120
WARMEST_PERCENTILE = 99.5  # of one picture
USUAL_PERCENTILE = 90  # of those looks
GROUND_PERCENTILE = 25  # of a picture with fire in it
WIDEST_RGB = 640
# The colour of a flame, and the share of a box that must have it.
LEAST_FLAME_RED = 190
RED_OVER_BLUE = 70
LEAST_FLAME_SHARE = 0.02


@dataclass(frozen=True)
class PictureHeat:
    """The heat in one picture, perhaps made smaller. `celsius` is None without temperatures."""

    flame: Array  # the burning pixels inside sightings
    celsius: Array | None = None
    burnt_from: float = np.inf
    intense_from: float = np.inf

    def corners(self) -> Array:
        """Of the rectangle round all that burns or is warm, as shares of the picture's sides."""
        heat = self.flame
        if self.celsius is not None:
            heat = heat | (self.celsius >= self.burnt_from)
        left, top, width, height = cv2.boundingRect(heat.view(np.uint8))
        pixels = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (width, height) + (left, top)
        shares: Array = pixels / heat.shape[::-1]
        return shares


class Ambient:
    """How warm ground gets today without a fire, so that a sunlit field is not mapped as burnt."""

    def __init__(self, settings: ThermalSettings) -> None:
        self._ceiling = settings.warm_celsius
        self._warmest: deque[float] = deque(maxlen=AMBIENT_LOOKS)

    def learn(self, celsius: Array) -> None:
        """Take a picture with no fire in it or near it."""
        self._warmest.append(float(np.percentile(celsius[::4, ::4], WARMEST_PERCENTILE)))

    def burnt_from(self) -> float:
        """The temperature from which ground counts as burnt."""
        level = FIRST_BURNT_CELSIUS
        if self._warmest:
            level = float(np.percentile(self._warmest, USUAL_PERCENTILE)) + BURNT_RISE_CELSIUS
        return min(max(level, LEAST_BURNT_CELSIUS), self._ceiling)


def thermal_heat(
    heat: Heat, flames: Sequence[Sighting], settings: ThermalSettings, ambient: Ambient
) -> PictureHeat:
    """In each box, the pixels that are nearer its peak than the ground, or read as fire."""
    values = heat.values
    in_degrees = heat.unit == "celsius"
    ground = float(np.percentile(values[::8, ::8], GROUND_PERCENTILE))
    mask = np.zeros(values.shape, bool)
    for sighting in flames:
        area = box_slices(sighting.box, 1, 1)
        if values[area].size:
            halfway = (max(float(values[area].max()), ground) + ground) / 2
            burning_from = min(halfway, settings.fire_celsius) if in_degrees else halfway
            mask[area] |= values[area] >= burning_from
    if not in_degrees:
        return PictureHeat(mask)
    clipped = [each.peak_celsius for each in flames if each.peak_is_lower_bound]
    intense_from = min([INTENSE_CELSIUS, *(peak - 1 for peak in clipped if peak)])
    return PictureHeat(mask, values, ambient.burnt_from(), intense_from)


def rgb_heat(pixels: Array, flames: Sequence[Sighting]) -> PictureHeat:
    """In each box, the pixels of a flame's colour; or all of them, if it has none such."""
    scale = min(WIDEST_RGB / pixels.shape[1], 1)
    small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST)
    small = small.reshape(*small.shape[:2], -1)
    mask = np.zeros(small.shape[:2], bool)
    for sighting in flames:
        area = box_slices(sighting.box, scale, scale)
        red = small[area][..., -1].astype(np.int16)
        fiery = (red >= LEAST_FLAME_RED) & (red - small[area][..., 0] >= RED_OVER_BLUE)
        mask[area] |= fiery if fiery.sum() > LEAST_FLAME_SHARE * fiery.size else True
    return PictureHeat(mask)


def box_slices(box: Iterable[float], x_scale: float, y_scale: float) -> tuple[slice, slice]:
    """The rows and columns that a box touches, in a picture scaled by so much."""
    left, top, right, bottom = box
    rows = slice(max(int(top * y_scale), 0), max(int(np.ceil(bottom * y_scale)), 0))
    columns = slice(max(int(left * x_scale), 0), max(int(np.ceil(right * x_scale)), 0))
    return rows, columns
