"""Thermal files whose unit is in doubt, which are refused unless the encoding is set.

The files of one recording are judged together: one frame over burnt ground is hot all over, and
must be looked at, but no flight is.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from emberhawk.capture.pictures import read_picture
from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk.settings.cameras import ThermalSettings

WARMEST_GROUND = 45  # °C, for a scene's coolest fiftieth; in Fahrenheit that is only 7 °C
LEAST_RAW_COUNTS = 700  # sensors' medians are over 2,000; tenths of a degree are under this
NO_DATA = 9000  # files mark a gap with -9999, or the largest float
SAMPLES = 8
DEEP_SUFFIXES = (".tif", ".tiff", ".png", ".pgm")


def check_unit(frames: Iterable[Array], settings: ThermalSettings) -> None:
    """Raises if the default encoding is in doubt for every frame that shows a unit."""
    if settings.encoding or settings.kelvin_per_count:
        return
    doubt = None
    for sample in filter(len, map(_readings, frames)):
        doubt = _doubt(sample)
        if doubt is None:
            return
    if doubt:
        raise InputError(doubt)


def check_files_unit(paths: Sequence[Path], settings: ThermalSettings) -> None:
    """Each folder is judged alone, since each may come from another converter."""
    folders: dict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        if path.suffix.lower() in DEEP_SUFFIXES:
            folders[path.parent].append(path)
    for folder, deep in folders.items():
        try:
            check_unit(_readable(sampled(deep)), settings)
        except InputError as error:
            raise InputError(f"{folder}: {error}") from None


def sampled(paths: Sequence[Path]) -> Sequence[Path]:
    """A few, from the first to the last."""
    return paths[:: max(len(paths) // SAMPLES, 1)]


def _readable(paths: Sequence[Path]) -> Iterable[Array]:
    for path in paths:
        with suppress(InputError):  # it is named when its turn comes
            yield read_picture(path)


def _readings(pixels: Array) -> Array:
    """A sorted sample. It is empty for a picture, or a blank frame, since they show no unit."""
    if pixels.ndim != 2 or pixels.dtype == np.uint8:
        return np.empty(0)
    sample = np.sort(pixels[::8, ::8], axis=None)
    sample = sample[np.abs(sample) < NO_DATA] if pixels.dtype.kind == "f" else sample
    return sample if len(sample) and sample[0] < sample[-1] else np.empty(0)


def _doubt(sample: Array) -> str | None:
    floats = sample.dtype.kind == "f"
    coolest = sample[len(sample) // 50]
    median = sample[len(sample) // 2]
    if floats and coolest > WARMEST_GROUND:
        return (
            f"even its coolest ground reads {coolest:.0f}, so check the scale: "
            "set the encoding to fahrenheit, kelvin or celsius"
        )
    if not floats and median < LEAST_RAW_COUNTS:
        return (
            f"its values lie around {median:.0f}, like tenths of a degree: "
            "set the encoding to decicelsius or raw"
        )
    return None
