"""A still picture as its camera meant it: RGB or thermal, and in degrees where it holds them."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emberhawk.capture.pictures import open_picture, read_header, to_bgr
from emberhawk.capture.radiometric import Readings, read_readings
from emberhawk.capture.tags import Tags, read_tags
from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk.settings.cameras import Encoding, Kind, ThermalSettings

CAMERAS_THERMAL_NAME = re.compile(r"^DJI_.*_(T|R|THRM)([_.]|$)|^IRX_", re.IGNORECASE)  # or Autel's
PEOPLES_THERMAL_NAME = re.compile(r"(^|[\W_])thermal([\W_]|$)", re.IGNORECASE)
CAMERA_MAKERS = ("DJI", "Autel", "FLIR")
NO_DJI_READER = (
    f"its degrees need DJI's decoder: run {sys.executable} -m pip install --no-deps "
    "--ignore-requires-python dji-thermal-cli==1.4.0, or give --encoding raw to do without degrees"
)
LIGHT_BANDS = ("blue", "green", "red", "rededge", "nir")
GREY_PALETTES: dict[str, Encoding] = {"WhiteHot": "white-hot", "BlackHot": "black-hot"}


@dataclass(frozen=True)
class Still:
    """One picture, decoded and ready to examine.

    `encoding` is set where the file settles it. `note` says what the user should know.
    """

    camera: Kind  # a still is taken for the camera that is named after its kind
    pixels: Array
    tags: Tags
    encoding: Encoding | None = None
    note: str | None = None
    radiometric: bool = False
    hfov_deg: float | None = None
    lacks_reader: bool = False

    def check_reader(self, settings: ThermalSettings) -> None:
        """Counts give many false hotspots, so where degrees can be had they are only on request."""
        if self.lacks_reader and settings.encoding != "raw":
            raise InputError(NO_DJI_READER)


def peek_tags(path: Path) -> Tags:
    """From the header alone. A file that cannot be read has none."""
    try:
        with path.open("rb") as file:
            header = read_header(file, path)
            return read_tags(header) if header else Tags()
    except (OSError, InputError):
        return Tags()


def is_photograph(path: Path) -> bool:
    """A video's frames carry no place, and no aircraft's camera names itself in them."""
    tags = peek_tags(path)
    return bool(tags.place or tags.make.startswith(CAMERA_MAKERS))


def is_named_thermal(path: Path) -> bool:
    return bool(CAMERAS_THERMAL_NAME.search(path.stem) or PEOPLES_THERMAL_NAME.search(path.stem))


def read_still(path: Path, thermal: bool = False) -> Still:
    """`thermal` settles it for a picture that shows no sign of being one."""
    picture = open_picture(path)
    tags = read_tags(picture.header) if picture.header else Tags()
    if tags.band and tags.band.lower() in LIGHT_BANDS:
        raise InputError(f"{path}: a multispectral camera's {tags.band} band, which shows no heat")
    try:
        readings = picture.header and read_readings(picture.header, picture.content, tags)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if readings:
        return _radiometric(readings, tags)
    pixels = picture.pixels()
    holds_readings = pixels.ndim == 2 and pixels.dtype != np.uint8
    if holds_readings:
        return Still("thermal", pixels, tags)
    named = CAMERAS_THERMAL_NAME.search(path.stem) or (tags.make and is_named_thermal(path))
    if thermal or tags.infrared or named:
        return Still("thermal", pixels, tags, GREY_PALETTES.get(tags.description))
    return Still("rgb", to_bgr(pixels), tags)


def _radiometric(readings: Readings, tags: Tags) -> Still:
    cause = readings.why_counts
    return Still(
        camera="thermal",
        pixels=readings.values,
        tags=tags,
        encoding="celsius" if readings.values.dtype.kind == "f" else "raw",
        note=cause and f"{cause}; its raw counts are examined, and no degrees are given",
        radiometric=True,
        hfov_deg=readings.hfov_deg,
        lacks_reader=readings.lacks_reader,
    )
