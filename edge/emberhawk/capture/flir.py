"""The temperatures inside a FLIR camera's JPEG, which DJI's XT and XT2 also write.

Its APP1 segments join into an "FFF" file: a directory of records, one of them the sensor's counts
and another the constants of its Planck curve. ExifTool's table of FLIR tags documents the layout.
"""

import math
import struct
from dataclasses import dataclass

import cv2
import numpy as np

from emberhawk.capture.pictures import check_size
from emberhawk.capture.thermal import ZERO_CELSIUS
from emberhawk.frames import Array

SEGMENT_MARK = b"FLIR\0"
SEGMENT_HEADER_BYTES = 8
COUNTS_RECORD = 1
CAMERA_RECORD = 32
ENTRY_BYTES = COUNTS_HEADER_BYTES = 32
PLAUSIBLE_HFOVS_DEG = (3, 120)
# The share of the air's moisture at saturation, as a polynomial in its temperature in °C.
LOG_MOISTURE = (6.8455e-7, -2.7816e-4, 6.939e-2, 1.5587)


@dataclass(frozen=True)
class FlirPicture:
    """A FLIR sensor's readings. `celsius` is None where the camera has no calibration."""

    counts: Array
    celsius: Array | None
    hfov_deg: float | None


def read_flir(segments: list[bytes]) -> FlirPicture:
    """Raises ValueError, LookupError or struct.error on a damaged file."""
    records = _records(b"".join(segment[SEGMENT_HEADER_BYTES:] for segment in segments))
    counts = _counts(records[COUNTS_RECORD])
    camera = records[CAMERA_RECORD]
    (hfov_deg,) = _fields(camera, 0x1B4, "f")
    plausible = PLAUSIBLE_HFOVS_DEG[0] < hfov_deg < PLAUSIBLE_HFOVS_DEG[1]
    curve = _celsius(np.arange(int(counts.max()) + 1), camera)  # far fewer values than pixels
    celsius = None if curve is None else curve.take(counts)
    return FlirPicture(counts, celsius, hfov_deg if plausible else None)


def _records(content: bytes) -> dict[int, bytes]:
    order = ">" if content[20] == 0 else "<"  # the version, 100, shows the byte order
    start, count = struct.unpack_from(f"{order}II", content, 24)
    records = {}
    for index in range(count):
        entry = start + ENTRY_BYTES * index
        kind, offset, length = struct.unpack_from(f"{order}H10xII", content, entry)
        records[kind] = content[offset : offset + length]
    return records


def _order(record: bytes) -> str:
    """Each record starts with the number 2, in its own byte order."""
    return ">" if record[0] == 0 else "<"


def _fields(record: bytes, offset: int, layout: str) -> tuple[float, ...]:
    return struct.unpack_from(_order(record) + layout, record, offset)


def _counts(record: bytes) -> Array:
    width, height = map(int, _fields(record, 2, "HH"))
    check_size(width, height, "its temperatures")
    body = record[COUNTS_HEADER_BYTES:]
    if not body.startswith(b"\x89PNG"):
        stored = np.frombuffer(body, f"{_order(record)}u2", width * height)
        return stored.reshape(height, width).astype(np.uint16)
    picture = cv2.imdecode(np.frombuffer(body, np.uint8), cv2.IMREAD_UNCHANGED)
    if picture is None or picture.dtype != np.uint16 or picture.shape != (height, width):
        raise ValueError("its PNG is damaged")
    # Most cameras write this PNG with its bytes swapped. The right way round is the smooth one.
    return min(picture, picture.byteswap(), key=lambda each: np.abs(np.diff(each / 1)).mean())


def _celsius(counts: Array, camera: bytes) -> Array | None:
    """What the object gave off, less what it reflected and what air and window added."""
    emissivity, _, reflected_k, air_k, window_k, window = _fields(camera, 0x20, "6f")
    r1, b, f = _fields(camera, 0x58, "3f")
    o, r2 = _fields(camera, 0x308, "if")
    if not all(
        value > 0 for value in (emissivity, reflected_k, air_k, window_k, window, r1, r2, b)
    ):
        return None

    def signal(kelvin: float) -> float:
        return r1 / (r2 * (math.exp(b / kelvin) - f)) - o

    air = _half_path_transmission(camera)  # the window is taken to stand half way
    behind_window = (counts - (1 - air) * signal(air_k)) / air
    before_window = (behind_window - (1 - window) * signal(window_k)) / window
    leaving = (before_window - (1 - air) * signal(air_k)) / air
    emitted = (leaving - (1 - emissivity) * signal(reflected_k)) / emissivity
    with np.errstate(all="ignore"):  # a count under the curve's foot has no temperature
        kelvin: Array = b / np.log(r1 / (r2 * (emitted + o)) + f)
    return (kelvin - ZERO_CELSIUS).astype(np.float32)


def _half_path_transmission(camera: bytes) -> float:
    distance_m, _, air_k = _fields(camera, 0x24, "3f")
    (humidity,) = _fields(camera, 0x3C, "f")
    alpha1, alpha2, beta1, beta2, mix = _fields(camera, 0x70, "5f")
    share = humidity / 100 if humidity > 2 else humidity  # some cameras store per cent
    water = math.sqrt(share * math.exp(np.polyval(LOG_MOISTURE, air_k - ZERO_CELSIUS)))
    path = math.sqrt(distance_m / 2)
    first = math.exp(-path * (alpha1 + beta1 * water))
    second = math.exp(-path * (alpha2 + beta2 * water))
    return mix * first + (1 - mix) * second
