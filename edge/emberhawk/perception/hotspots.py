"""Mop-up: small spots that are warm against their own surroundings."""

from dataclasses import dataclass

import cv2
import numpy as np

from emberhawk.frames import Array, Heat
from emberhawk.perception.patches import percentiles
from emberhawk.settings.cameras import ThermalSettings

WIDEST = 1 / 8  # of the frame; wider warmth is a roof or a sunlit slope
RING = 5
RING_PERCENTILE = 88  # a spot must lead nearly all of the ground round it
MAX_SPOTS = 500
# Without temperatures the ground's own texture is the only measure that no gain changes. A spot
# must rise by this many of its interquartile ranges, and by more than noise or compression can.
SPREADS = 4
LEAST_STEPS = 8
WHITE = 255
LEAST_TEXTURE = 1.5  # levels; with less, the gain has flattened the ground, and faint spots with it
MOST_WITHOUT_ROOM = 0.1  # of the frame


@dataclass(frozen=True)
class Hotspots:
    """What mop-up makes of one frame.

    `scores` is 0 outside the spots. Inside, it is 0.5 at the least rise, and nears 1.
    `doubt` says why the frame could be hiding spots, if it could.
    """

    scores: Array
    doubt: str | None


def find_hotspots(heat: Heat, settings: ThermalSettings) -> Hotspots:
    values = heat.values
    widest = max(int(WIDEST * values.shape[1]), 3) | 1
    if heat.unit == "celsius":
        return Hotspots(_scores_by_degrees(values, widest, settings), doubt=None)
    rise = _rise(values, widest)
    low, usual, high = percentiles(rise[::3, ::3], [25, 50, 75])
    least = max(SPREADS * (high - low), LEAST_STEPS)
    scores = _spot_scores(values, rise, rise >= usual + least, least)
    doubt = _doubt_about_gain(values, high - low, least) if heat.unit == "level" else None
    return Hotspots(scores, doubt)


def _rise(values: Array, widest: int) -> Array:
    return cv2.morphologyEx(values, cv2.MORPH_TOPHAT, np.ones((widest, widest), np.uint8))


def _scores_by_degrees(values: Array, widest: int, settings: ThermalSettings) -> Array:
    """Most of a frame is too cool for a spot, and too far from one to be its ground."""
    scores = np.zeros(values.shape, np.float32)
    hot = values >= settings.hotspot_celsius
    if hot.any():
        area = bounds(hot, margin=max(widest, RING))
        rise = _rise(values[area], widest)
        least = settings.hotspot_rise_celsius
        scores[area] = _spot_scores(values[area], rise, (rise >= least) & hot[area], least)
    return scores


def bounds(mask: Array, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns that hold all of a mask."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    rows = slice(max(y - margin, 0), y + height + margin)
    return rows, slice(max(x - margin, 0), x + width + margin)


def _doubt_about_gain(levels: Array, texture: float, least: float) -> str | None:
    if (levels[::3, ::3] + least > WHITE).mean() > MOST_WITHOUT_ROOM:
        return "the camera's gain shows the ground so bright that a hotspot cannot stand out"
    if texture < LEAST_TEXTURE:
        return "the camera's gain shows the ground so flat that a faint hotspot would vanish"
    return None


def _spot_scores(values: Array, rise: Array, warm: Array, least: float) -> Array:
    all_scores = np.zeros(values.shape, np.float32)
    near = bounds(warm, margin=RING)
    values = values[near]
    rise = rise[near]
    warm = warm[near]
    scores = all_scores[near]
    _, regions, stats, _ = cv2.connectedComponentsWithStats(warm.astype(np.uint8))
    by_rise = regions[warm][np.argsort(-rise[warm], kind="stable")]
    for region in list(dict.fromkeys(by_rise.tolist()))[:MAX_SPOTS]:
        x, y, width, height, _ = stats[region]
        area = np.s_[max(y - RING, 0) : y + height + RING, max(x - RING, 0) : x + width + RING]
        spot = regions[area] == region
        # The corner of a warm roof also rises, but not over what lies on all its sides.
        ground = rim(values[area])[~rim(warm[area])]
        if not len(ground):
            continue
        lead = values[area][spot].max() - percentiles(ground, [RING_PERCENTILE])[0]
        if lead >= least:
            scores[area][spot] = 1 - least / lead / 2
    return all_scores


def rim(area: Array) -> Array:
    """The outermost pixels."""
    return np.concatenate([area[0], area[-1], area[:, 0], area[:, -1]])
