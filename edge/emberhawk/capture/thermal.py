"""Thermal pictures, in whatever encoding, to heat."""

from typing import Literal, get_args

import cv2
import numpy as np

from emberhawk.capture.palettes import palette_levels
from emberhawk.capture.pictures import to_8_bits, to_bgr
from emberhawk.capture.units import NO_DATA
from emberhawk.errors import InputError
from emberhawk.frames import Array, Heat
from emberhawk.settings.cameras import Palette, ThermalSettings

ZERO_CELSIUS = 273.15
IMPOSSIBLE = (-90, 200)  # no scene is colder than the first, or hotter than the second, all over
FLOAT_SCALES = {"celsius": (1, 0), "kelvin": (1, -ZERO_CELSIUS), "fahrenheit": (1 / 1.8, -32 / 1.8)}
CELSIUS_PER_COUNT = {"decicelsius": 0.1, "centicelsius": 0.01}
STANDARD_UNITS: dict[str, Literal["celsius", "count", "level"]] = {
    "float32": "celsius",
    "uint16": "count",
    "uint8": "level",
}
# Lepton 2 and 3, Boson 320 and 640.
TELEMETRY_ROWS = {(63, 80): 3, (122, 160): 2, (258, 320): 2, (514, 640): 2}
NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
# Optics spread any real spot: the best neighbour of a FLAME-T fire has 48% of its rise or more.
DEAD_PIXEL_SHARE = 0.15
GREY_TOLERANCE = 20  # leaves room for chroma noise
COLOURED_SHARE = 0.25  # and this for coloured overlays


class StandardThermal(ThermalSettings):
    """The settings of frames that are `standard_pixels` already, each in a unit of its own."""


def standard_pixels(heat: Heat) -> Array:
    """Celsius as floats, counts as 16 bits, or white-hot as 8: the type tells the unit."""
    if heat.unit == "count":
        return (heat.values % 65_536).astype(np.uint16)  # black-hot counts are negative
    return heat.values.astype(np.float32 if heat.unit == "celsius" else np.uint8, copy=False)


def decode_heat(pixels: Array, settings: ThermalSettings) -> Heat:
    if isinstance(settings, StandardThermal):
        return Heat(pixels.astype(np.float32, copy=False), STANDARD_UNITS[pixels.dtype.name])
    encoding = settings.encoding or _default_encoding(pixels, settings)
    if encoding in get_args(Palette):
        if pixels.ndim == 2:
            raise InputError(f"it is grey, but encoding {encoding} is false colour")
        return Heat(_repair(palette_levels(to_bgr(pixels), encoding)), "level")
    grey = _grey(pixels, encoding)
    if encoding in ("white-hot", "black-hot"):
        sign = 1 if encoding == "white-hot" else -1
        if grey.dtype != np.uint8:
            return Heat(_repair(sign * grey.astype(np.float32)), "count")
        return Heat(_repair(grey if sign > 0 else ~grey), "level")
    _check_depth(grey, encoding)
    if encoding in FLOAT_SCALES:
        gaps = np.abs(grey) >= NO_DATA
        grey = grey if gaps.all() else np.where(gaps, np.nan, grey)
    values = _repair(grey)
    if encoding == "raw" and not settings.kelvin_scale:
        return Heat(values, "count")
    values = _in_celsius(values, encoding, settings)
    coldest = float(values.min())
    hottest = float(values.max())
    if hottest < IMPOSSIBLE[0] or coldest > IMPOSSIBLE[1]:
        raise InputError(
            f"as {encoding} all of it reads {coldest:.0f} to {hottest:.0f} °C; check the scale"
        )
    return Heat(values, "celsius")


def _in_celsius(values: Array, encoding: str, settings: ThermalSettings) -> Array:
    if settings.kelvin_scale:
        return values * settings.kelvin_scale - ZERO_CELSIUS
    scale, shift = FLOAT_SCALES.get(encoding) or (CELSIUS_PER_COUNT[encoding], 0)
    return values if encoding == "celsius" else values * scale + shift


def _default_encoding(pixels: Array, settings: ThermalSettings) -> str:
    if settings.kelvin_per_count:
        return "raw"
    if pixels.dtype.kind == "f":
        return "celsius"
    return "white-hot" if pixels.dtype == np.uint8 else "raw"


def _check_depth(grey: Array, encoding: str) -> None:
    floats = grey.dtype.kind == "f"
    if floats != (encoding in FLOAT_SCALES) or grey.dtype.itemsize == 1:
        wanted = "floats" if encoding in FLOAT_SCALES else "16 bits"
        came = "floats" if floats else f"{8 * grey.dtype.itemsize} bits"
        raise InputError(f"encoding {encoding} needs {wanted}, but {came} came")


def _grey(pixels: Array, encoding: str) -> Array:
    if pixels.ndim == 2:
        return pixels
    if (np.ptp(to_8_bits(pixels[::8, ::8]), axis=2) > GREY_TOLERANCE).mean() > COLOURED_SHARE:
        raise InputError(
            f"it is in false colour, but encoding {encoding} is grey; "
            f"name its palette: {', '.join(get_args(Palette))}"
        )
    return pixels[..., 1]


def _repair(grey: Array) -> Array:
    """As floats, less what the scene did not cause: NaNs, telemetry rows and lone dead pixels."""
    values = grey.astype(np.uint8 if grey.dtype == np.uint8 else np.float32, "C")  # bytes are quick
    valid = np.isfinite(values)
    if not valid.all():
        if not valid.any():
            raise InputError("no pixel holds a number")
        values[~valid] = np.median(values[valid][::7])
    count = TELEMETRY_ROWS.get((len(values), values.shape[1]))
    if count:
        # They may be at either end: they are at the one that least resembles its next row.
        ends = (values, values[::-1])
        rows = max(ends, key=lambda rows: np.abs(rows[:count] - rows[count].astype(float)).mean())
        rows[:count] = rows[count]
    _paint_dead_pixels(values)
    return values.astype(np.float32, copy=False)


def _paint_dead_pixels(values: Array) -> None:
    neighbours = cv2.dilate(values, NEIGHBOURS)
    medians = cv2.medianBlur(values, 5)
    peaks = np.flatnonzero(values > neighbours)
    peak, around, ground = (
        each.take(peaks).astype(float) for each in (values, neighbours, medians)
    )
    dead = around - ground < DEAD_PIXEL_SHARE * (peak - ground)
    values.put(peaks[dead], np.maximum(around, ground)[dead])
