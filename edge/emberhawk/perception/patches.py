"""Heat to the thermal classifier's patches. Training calls this too."""

from dataclasses import dataclass

import cv2
import numpy as np

from emberhawk.frames import Array, Heat

PATCH = 32
CHANNELS = 3  # level, contrast, and the mask for the local branch
WIDE_CHANNELS = 6  # those, then the wide view's contrast and roughness, and whether it is 8-bit
WIDE = 4  # the wide view covers this many patches' widths
SMOOTHEST = 0.25 / 255  # rounding to 8 bits leaves about this much roughness
LONGEST_SIDE = 800  # larger frames are upscaled ones; they shrink to about the sensor's size
# A cell is worth a look if its peak is in the upper half of the range, or stands far out.
MIN_LEVEL = 0.5
FAR_OUT = 25
# In flight it must also rise this far over the median or, on bright ground, most of the way to
# white. That spares six in seven HIT-UAV peaks, and lost 1 of 6,743 flames in the training data.
MIN_RISE = 0.4
MIN_SHARE_TO_WHITE = 0.8
HEADROOM = 8  # about five sigma, so that a scene with nothing hot is not stretched to white


@dataclass(frozen=True)
class HeatMap:
    """A thermal frame on one scale, whatever its camera, from which patches are cut.

    `level` runs from 0 to 1 as auto-gain would show it. One of its pixels is `shrink` wide.
    """

    level: Array
    median: float
    spread: float
    shrink: int
    auto_gain: bool

    @classmethod
    def of(cls, heat: Heat) -> "HeatMap":
        shrink = -(-max(heat.values.shape) // LONGEST_SIDE)
        values = keep_peaks(heat.values, shrink)
        coldest, low, median, high = percentiles(values[::3, ::3], [1, 25, 50, 75])
        hottest = max(float(values.max()), median + HEADROOM * (median - low))
        black, white = (0, 255) if heat.unit == "level" else (coldest, hottest)
        span = max(white - black, 1e-6)
        level = values - black
        np.divide(level, span, out=level).clip(0, 1, out=level)  # fresh memory costs more than this
        spread = max((high - low) / span, 1 / 255)
        return cls(level, (median - black) / span, spread, shrink, heat.unit == "level")

    def peaks(self) -> Array:
        """The row and column of the hottest pixel in each cell that is worth a look."""
        cells = cells_of(self.level)
        hottest = cells.max(2)
        worth = (hottest >= MIN_LEVEL) | (hottest - self.median >= FAR_OUT * self.spread)
        within = np.divmod(cells[worth].argmax(1), PATCH)
        corners = np.argwhere(worth) * PATCH
        peaks: Array = np.minimum(corners + np.stack(within, 1), np.array(self.level.shape) - 1)
        return peaks

    def promising(self, peaks: Array) -> Array:
        enough = min(MIN_RISE, MIN_SHARE_TO_WHITE * (1 - self.median), FAR_OUT * self.spread)
        chosen: Array = peaks[self.level[tuple(peaks.T)] - self.median >= enough]
        return chosen

    def patches(self, peaks: Array, channels: int = WIDE_CHANNELS) -> Array:
        """One patch centred on each peak. Every channel comes from the thermal frame alone."""
        if not len(peaks):
            return np.zeros((0, channels, PATCH, PATCH), np.float32)
        level = _windows(self.level, peaks)
        mask = level >= self.hot_from(self.level[tuple(peaks.T)])[:, None, None]
        planes = [level, self._contrast(level), mask]
        if channels == WIDE_CHANNELS:
            planes += self._wide_view(peaks)
        return np.stack(planes, 1, dtype=np.float32)

    def _wide_view(self, peaks: Array) -> list[Array]:
        """What lies round each peak. Fire flattens the ground's detail; a warm thing does not."""
        brightest = _windows(keep_peaks(self.level, WIDE), peaks // WIDE)
        detail = cv2.absdiff(self.level, cv2.blur(self.level, (5, 5)))
        detail = cv2.blur(detail, (WIDE, WIDE), anchor=(0, 0))[::WIDE, ::WIDE]
        roughness = np.log1p(_windows(detail, peaks // WIDE) / SMOOTHEST) / 4
        return [self._contrast(brightest), roughness, np.full_like(roughness, self.auto_gain)]

    def _contrast(self, level: Array) -> Array:
        contrast: Array = np.arcsinh((level - self.median) / self.spread) / 4
        return contrast

    def ground_detail(self) -> float:
        """How rough the rougher parts of the frame are, so that sky and water do not count."""
        half = np.ascontiguousarray(self.level[::2, ::2])
        detail = cv2.absdiff(half, cv2.blur(half, (9, 9)))
        return max(percentiles(detail[::2, ::2], [90])[0], 2 * SMOOTHEST)

    def enlarged(self, values: Array, shape: tuple[int, ...]) -> Array:
        """From this map's pixels back to the frame's."""
        if self.shrink == 1:
            return values
        return values.repeat(self.shrink, 0).repeat(self.shrink, 1)[: shape[0], : shape[1]]

    def hot_from(self, peak_levels: Array) -> Array:
        """The level from which a pixel belongs to each peak."""
        cut: Array = 0.7 * peak_levels + 0.3 * self.median
        return cut


def _windows(values: Array, centres: Array) -> Array:
    half = PATCH // 2
    padded = cv2.copyMakeBorder(values, half, half, half, half, cv2.BORDER_REFLECT)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (PATCH, PATCH))
    chosen: Array = windows[tuple(centres.T)]
    return chosen


def percentiles(values: Array, percents: list[float]) -> list[float]:
    """As `np.percentile`, but one vectorised sort is quicker than its several selections."""
    ordered = np.sort(values, axis=None)
    ranks = np.array(percents) / 100 * (len(ordered) - 1)
    return list(map(float, np.interp(ranks, np.arange(len(ordered)), ordered)))


def keep_peaks(values: Array, factor: int) -> Array:
    """Shrink by the maximum, so that an ember of a few pixels survives."""
    if factor == 1:
        return values
    return cv2.dilate(values, np.ones((factor, factor), np.uint8), anchor=(0, 0))[
        ::factor, ::factor
    ]


def cells_of(values: Array) -> Array:
    """Row of cells, column of cells, pixel in the cell."""
    padded = np.pad(values, [(0, -side % PATCH) for side in values.shape])
    rows, columns = (side // PATCH for side in padded.shape)
    return padded.reshape(rows, PATCH, columns, PATCH).swapaxes(1, 2).reshape(rows, columns, -1)
