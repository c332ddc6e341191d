"""A point as crews, pilots and dispatchers write it. All are WGS 84."""

import warnings
from functools import cache
from threading import Lock
from typing import NamedTuple

from mgrs import MGRS

CONVERTING = Lock()  # the C library keeps its projection in global variables


class Coordinates(NamedTuple):
    """One point, written in degrees, in degrees and minutes, and on the military grid."""

    decimal: str
    ddm: str
    mgrs: str

    @classmethod
    def of(cls, lat: float, lon: float) -> "Coordinates":
        ddm = f"{_minutes(lat, 'NS', 2)} {_minutes(lon, 'EW', 3)}"
        return cls(f"{lat:.5f}, {lon:.5f}", ddm, _grid(lat, lon))


def _minutes(degrees: float, sides: str, width: int) -> str:
    whole, thousandths = divmod(round(abs(degrees) * 60_000), 60_000)
    return f"{sides[degrees < 0]} {whole:0{width}d}° {thousandths / 1000:06.3f}'"


def _grid(lat: float, lon: float) -> str:
    with CONVERTING:
        code: str = _converter().toMGRS(lat, lon).strip()
    return f"{code[:-12]} {code[-12:-10]} {code[-10:-5]} {code[-5:]}"


@cache
def _converter() -> MGRS:
    warnings.filterwarnings("ignore", module="mgrs")
    return MGRS()
