"""Mop-up: small spots that are warm against their own surroundings."""

import cv2
import numpy as np

from emberhawk.frames import Array, Heat
from emberhawk.perception.patches import HeatMap
from emberhawk.settings import ThermalSettings

WIDEST = np.ones((25, 25), np.uint8)
RING = 5
MAX_SPOTS = 500
# Without temperatures, a spot must rise by this share of the range, and this many spreads.
LEVEL_RISE, SPREADS = 0.25, 5


def hotspot_scores(heat: Heat, settings: ThermalSettings) -> Array:
    """For each pixel of a spot, a score that is 0.5 at the least rise and nears 1; otherwise 0."""
    values, least, floor = heat.values, settings.hotspot_rise_celsius, settings.hotspot_celsius
    if heat.unit != "celsius":
        heat_map = HeatMap.of(heat)
        values = heat_map.enlarged(heat_map.level, values.shape)
        least, floor = max(LEVEL_RISE, SPREADS * heat_map.spread), 0
    rise = cv2.morphologyEx(values, cv2.MORPH_TOPHAT, WIDEST)
    warm = (rise >= least) & (values >= floor)
    _, regions, stats, _ = cv2.connectedComponentsWithStats(warm.astype(np.uint8))
    scores = np.zeros_like(values)
    for region, (x, y, width, height, _) in enumerate(stats[1 : MAX_SPOTS + 1], 1):
        area = np.s_[max(y - RING, 0) : y + height + RING, max(x - RING, 0) : x + width + RING]
        around, spot = values[area], regions[area] == region
        # The corner of a warm roof also rises, but not over what lies on all its sides.
        rim = np.concatenate([around[0], around[-1], around[:, 0], around[:, -1]])
        if (lead := around[spot].max() - np.percentile(rim, 88)) >= least:
            scores[area][spot] = 1 - least / lead / 2
    return scores
