"""Flights that `emberhawk run` recorded, in folders by class."""

import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from emberhawk.capture.thermal import decode_heat, standard_pixels
from emberhawk.errors import InputError
from emberhawk.frames import Array, Frame
from emberhawk.recordings import open_flight
from emberhawk.settings.cameras import ThermalSettings
from emberhawk.storage.recording import SUFFIX
from emberhawk_models.datasets.importing.classes import ClassNames
from emberhawk_models.datasets.importing.items import (
    AERIAL_CLEAR,
    AERIAL_FIRE,
    Item,
    folders_under,
    split_by_folder,
)
from emberhawk_models.datasets.pairs import CLEAR_PAIRS, FIRE_PAIRS

GAP_S = 1.0  # frames closer than this teach the same thing
JPEG_QUALITY = 95


def flights(source: Path, wanted: ClassNames, scratch: Path) -> list[Item]:
    """The frames are written into `scratch`. Those of one flight stay in one split."""
    paths = sorted(path for each in folders_under(source) for path in each.glob(f"[!.]*{SUFFIX}"))
    if not paths:
        raise InputError(f"{source}: no {SUFFIX} recordings")
    burning = wanted.burning_by_folder(paths, source)
    items = []
    for number, path in enumerate(paths):
        folder = scratch / str(number)
        folder.mkdir()
        split = split_by_folder(path, source)
        for file, kind in _written_frames(path, folder, burning[path]):
            items.append(Item(file, kind, burning[path], split, group=str(path)))
    return items


def _written_frames(path: Path, folder: Path, burning: bool) -> Iterator[tuple[Path, str]]:
    """Each frame's file, and its folder in our layout."""
    flight = open_flight(path)
    for camera, source in flight.sources.items():
        own = flight.settings.camera(camera)
        for frame in _spaced(source.frames):
            stem = f"{path.stem}-{camera}-{frame.index:06d}"
            if not isinstance(own, ThermalSettings):
                file = _write(folder / f"{stem}.jpg", frame.pixels)
                yield file, AERIAL_FIRE if burning else AERIAL_CLEAR
                continue
            try:
                pixels = standard_pixels(decode_heat(frame.pixels, own))
            except InputError as error:
                raise InputError(f"{path}: thermal frame {frame.index}: {error}") from None
            in_degrees = pixels.dtype == np.float32
            if in_degrees or not burning:  # only degrees can say which pixels burn
                file = _write(folder / f"{stem}{'.tiff' if in_degrees else '.png'}", pixels)
                yield file, FIRE_PAIRS if burning else CLEAR_PAIRS


def _spaced(frames: Iterator[Frame]) -> Iterator[Frame]:
    kept_t = -math.inf
    for frame in frames:
        if frame.t - kept_t >= GAP_S:
            kept_t = frame.t
            yield frame


def _write(path: Path, pixels: Array) -> Path:
    options = [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY] if path.suffix == ".jpg" else []
    path.write_bytes(cv2.imencode(path.suffix, pixels, options)[1].tobytes())
    return path
