"""One photograph, read and examined."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import numpy as np

from emberhawk.capture.stills import Still, read_still
from emberhawk.capture.thermal import standard_pixels
from emberhawk.errors import InputError
from emberhawk.examiner import StillExaminer, doubts_about
from emberhawk.frames import Array
from emberhawk.geo.coverage import surely_found_px
from emberhawk.messages import Sighting
from emberhawk.perception.models import Finder
from emberhawk.perception.thermal import ThermalFinder
from emberhawk.settings import Settings
from emberhawk.settings.cameras import Palette
from emberhawk.survey.card import Photograph, is_filed_as_thermal
from emberhawk.survey.pose import Optics

PICTURE_ENCODINGS = ("white-hot", "black-hot", *get_args(Palette))
NO_DEGREES = "holds no temperatures, so only its picture is examined; expect false hotspots"
LARGEST_THERMAL_SIDE = 1280


@dataclass(frozen=True)
class Examined:
    """What was found in one photograph."""

    file: Path
    optics: Optics
    pixels: Array | None  # a thermal picture's standard ones, or an RGB picture's with a sighting
    sightings: list[Sighting]
    note: str | None
    doubts: list[str]  # why finding nothing here does not mean that nothing burns
    smallest_px: float | None  # the width from which a fire would have been found


@dataclass(frozen=True)
class Unreadable:
    """A photograph that cannot be used. `cause` names its file."""

    cause: str


class PhotographExaminer:
    """Reads and examines one photograph at a time.

    One that cannot be used is `Unreadable`. Models that cannot be used raise InputError.
    """

    def __init__(self, settings: Settings) -> None:
        self._examiner = StillExaminer(settings)
        self._settings = settings

    def __call__(self, photograph: Photograph) -> Examined | Unreadable:
        try:
            file, still = self._read(photograph)
        except InputError as error:
            return Unreadable(str(error))
        try:
            still.check_reader(self._settings.thermal)
        except InputError as error:  # it would be the same for the whole card
            raise InputError(f"{file}: {error}") from None
        models = self._examiner.models(still.camera, still.encoding)
        find = self._examiner.finder_for(still)
        try:
            sightings = find(still.pixels)
        except InputError as error:
            return Unreadable(f"{file}: {error}")
        doubts = doubts_about(still, find, sightings)
        height, width = still.pixels.shape[:2]
        whole_sensor = still.radiometric or file == photograph.converted
        return Examined(
            file=file,
            optics=Optics(still.camera, (width, height), whole_sensor, still.hfov_deg),
            pixels=_pixels_to_keep(still, find, sightings),
            sightings=sightings,
            note=_note(still),
            doubts=doubts,
            smallest_px=math.inf if doubts else surely_found_px(models.curve(still.camera)),
        )

    def _read(self, photograph: Photograph) -> tuple[Path, Still]:
        """A JPEG's own degrees come first, then its TIFF's readings, and last its picture."""
        if photograph.converted is None:
            return photograph.path, self._as_set(_read_as_filed(photograph.path))
        with suppress(InputError):
            still = read_still(photograph.path, thermal=True)
            if still.encoding == "celsius":
                return photograph.path, still
        return photograph.converted, self._as_set(read_still(photograph.converted, thermal=True))

    def _as_set(self, still: Still) -> Still:
        """A card mixes kinds of file, so a palette that is set describes only the 8-bit ones."""
        is_set = self._settings.thermal.encoding in PICTURE_ENCODINGS
        if is_set and still.encoding is None and still.pixels.dtype != np.uint8:
            return replace(still, encoding="celsius" if still.pixels.dtype.kind == "f" else "raw")
        return still


def _read_as_filed(path: Path) -> Still:
    """A small picture in a folder called thermal is thermal. RGB pictures there are larger."""
    still = read_still(path)
    small = max(still.pixels.shape) <= LARGEST_THERMAL_SIDE
    if still.camera == "rgb" and small and is_filed_as_thermal(path):
        return read_still(path, thermal=True)
    return still


def _note(still: Still) -> str | None:
    only_a_picture = still.camera == "thermal" and still.pixels.dtype == np.uint8
    return NO_DEGREES if only_a_picture else still.note


def _pixels_to_keep(still: Still, find: Finder, sightings: list[Sighting]) -> Array | None:
    if isinstance(find, ThermalFinder):
        return standard_pixels(find.heat)
    return still.pixels if sightings else None
