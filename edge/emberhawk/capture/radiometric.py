"""The sensor's own readings inside a thermal camera's JPEG."""

import struct
from dataclasses import dataclass

import numpy as np
from PIL import Image

from emberhawk.capture.flir import SEGMENT_MARK, read_flir
from emberhawk.capture.tags import Tags
from emberhawk.errors import InputError
from emberhawk.frames import Array

DJI_SHAPES = {height * width * 2: (height, width) for height, width in [(512, 640), (1024, 1280)]}


@dataclass(frozen=True)
class Readings:
    """What the sensor measured at each pixel.

    The `values` are floats in °C, or else raw counts, and then `why_counts` says why.
    """

    values: Array
    why_counts: str | None = None
    hfov_deg: float | None = None
    lacks_reader: bool = False  # the degrees are there, but DJI's decoder is not installed


def read_readings(header: Image.Image, content: bytes, tags: Tags) -> Readings | None:
    """None for an ordinary picture."""
    segments = getattr(header, "applist", [])
    flir = [body for name, body in segments if name == "APP1" and body.startswith(SEGMENT_MARK)]
    if flir:
        return _flir(flir)
    counts = b"".join(body for name, body in segments if name == "APP3")
    if tags.make == "DJI" and len(counts) in DJI_SHAPES:
        return _dji(content, counts, tags)
    return None


def _flir(segments: list[bytes]) -> Readings:
    try:
        picture = read_flir(segments)
    except (ValueError, LookupError, ArithmeticError, struct.error):
        raise InputError("its FLIR temperatures are damaged") from None
    if picture.celsius is None:
        return Readings(picture.counts, "this FLIR camera has no calibration", picture.hfov_deg)
    return Readings(picture.celsius, hfov_deg=picture.hfov_deg)


def _dji(content: bytes, counts: bytes, tags: Tags) -> Readings:
    raw = np.frombuffer(counts, "<u2").reshape(DJI_SHAPES[len(counts)])
    try:
        from dji_thermal_cli import tsdk
    except ImportError:
        return Readings(raw, lacks_reader=True)
    try:
        picture = tsdk.open(content)
        if tags.laser_range_m:  # the distance that the camera stores is only a default
            nearest, farthest = picture.get_measurement_params_range()["distance"]
            conditions = picture.get_measurement_params()
            conditions.distance = min(max(tags.laser_range_m, nearest), farthest)
            picture.set_measurement_params(conditions)
        return Readings(picture.measure_temperature_c())
    except (tsdk.TsdkError, ValueError, LookupError, struct.error):
        return Readings(raw, f"the calibration of this {tags.model} cannot be read")
