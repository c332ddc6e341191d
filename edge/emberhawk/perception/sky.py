"""The sun in a thermal frame, told by the picture alone: a flame has ground under it."""

import cv2
import numpy as np

from emberhawk.frames import Array, Heat

MAX_ELONGATION = 1.6
MIN_REACH = 8  # pixels
GROUND_FROM = 0.8  # the frame below this share of its height is taken for ground
# Even the sky's warm parts must be colder than the ground's cool ones.
SKY_PERCENTILE = 95
GROUND_PERCENTILE = 10
COLDER_CELSIUS = 10.0  # the sky, against the ground
WARMEST_SKY_CELSIUS = 10.0
SMOOTHER = 4.0  # how many times rougher the ground must be
ROUNDING = 0.15  # the roughness that whole numbers give to a smooth sky


def is_sun(heat: Heat, box: tuple[float, float, float, float]) -> bool:
    """Whether this is a disc with smooth, cold sky round it, and ground at the frame's foot."""
    x1, y1, x2, y2 = map(int, box)
    short, long = sorted((x2 - x1, y2 - y1))
    reach = max(long, MIN_REACH)
    values = heat.values
    ground_from = int(len(values) * GROUND_FROM)
    if long > MAX_ELONGATION * short + 1 or y2 + 2 * reach > ground_from:
        return False

    below = values[y2 + reach : y2 + 2 * reach, x1:x2]
    if below.mean() >= values[ground_from::4, ::4].mean():  # quick, as there may be 300 embers
        return False
    if heat.unit == "celsius" and below.min() > WARMEST_SKY_CELSIUS:
        return False

    around = np.zeros(values.shape, bool)
    around[: y2 + 2 * reach, max(x1 - 3 * reach, 0) : x2 + 3 * reach] = True
    around[max(y1 - reach, 0) : y2 + reach, max(x1 - reach, 0) : x2 + reach] = False  # its glare
    sky = np.percentile(values[around], SKY_PERCENTILE)
    ground = np.percentile(values[ground_from:], GROUND_PERCENTILE)
    if sky >= ground:
        return False
    if heat.unit == "celsius":
        return bool(sky <= min(ground - COLDER_CELSIUS, WARMEST_SKY_CELSIUS))
    rough = _roughness(values)
    return bool(SMOOTHER * (np.median(rough[around]) - ROUNDING) < np.median(rough[ground_from:]))


def _roughness(values: Array) -> Array:
    """Detail coarser than the sensor's noise, and finer than the sky's gradient."""
    return cv2.absdiff(cv2.blur(values, (3, 3)), cv2.blur(values, (15, 15)))
