"""False colour back to levels of heat."""

from functools import cache

import cv2
import numpy as np

from emberhawk.errors import InputError
from emberhawk.frames import Array

# Level: RGB. Makers do not publish their tables; hot-iron was read off a DJI recording.
STOPS = {
    "ironbow": {
        0: (0, 0, 10), 30: (30, 0, 125), 65: (120, 0, 157), 105: (190, 15, 140),
        140: (228, 70, 30), 175: (245, 130, 0), 215: (254, 205, 10), 240: (255, 240, 120),
        255: (255, 255, 245),
    },
    "hot-iron": {
        0: (0, 0, 0), 64: (0, 100, 97), 105: (60, 150, 110), 145: (140, 205, 30),
        175: (205, 225, 30), 215: (235, 140, 10), 255: (225, 15, 5),
    },
}  # fmt: skip
BITS = 5
MAX_MISFIT = 25  # video of the right palette lies within 10 of it, at the median


def palette_colours(name: str) -> Array:
    """256 BGR colours, coldest first."""
    levels = np.arange(256, dtype=np.uint8)
    if name not in STOPS:
        return cv2.applyColorMap(levels[:, None], getattr(cv2, f"COLORMAP_{name.upper()}"))[:, 0]
    stops = np.array(list(STOPS[name].values()))
    channels = [np.interp(levels, list(STOPS[name]), stops[:, c]) for c in (2, 1, 0)]
    return np.stack(channels, 1).round().astype(np.uint8)


@cache
def _nearest_levels(name: str) -> Array:
    step = 256 >> BITS
    cube = np.indices((1 << BITS,) * 3, np.float32).reshape(3, -1).T * step + (step - 1) / 2
    colours = palette_colours(name).astype(np.float32)
    parts = [((colours**2).sum(1) - 2 * part @ colours.T).argmin(1) for part in np.split(cube, 8)]
    return np.concatenate(parts).astype(np.uint8).reshape((1 << BITS,) * 3)


def palette_levels(bgr: Array, name: str) -> Array:
    levels: Array = _nearest_levels(name)[tuple(np.moveaxis(bgr >> (8 - BITS), 2, 0))]
    error = palette_colours(name)[levels[::8, ::8]].astype(int) - bgr[::8, ::8]
    if np.median(np.linalg.norm(error, axis=2)) > MAX_MISFIT:
        raise InputError(f"its colours are not those of encoding {name}")
    return levels
