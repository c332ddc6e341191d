"""What the ground knows of one aircraft's fire. Times are UTC, in seconds since 1970."""

import math
from base64 import b64encode
from dataclasses import dataclass
from datetime import datetime, timezone
from functools import cached_property
from io import BytesIO
from typing import Literal, NamedTuple

from PIL import Image

from emberhawk.messages import Fire, Picture, WithJpeg, instant

MAX_NAME, MAX_NUMBER, MAX_JPEG_BYTES = 255, 2**53, 2_000_000
MAX_ERROR_M, LAST_SECOND = 1e7, 2**33

Verdict = Literal["confirmed", "false", "out"]


class Key(NamedTuple):
    vehicle: str
    incident: str
    id: int

    @classmethod
    def of(cls, message: Fire | Picture) -> "Key":
        return cls(message.vehicle, message.incident, message.id)

    def __str__(self) -> str:
        return f"{self.vehicle}/{self.incident}/{self.id}"


@dataclass(frozen=True)
class Mark:
    """The operator's word on a fire, as it was at `revision`. No verdict takes one back."""

    key: Key
    revision: int
    verdict: Verdict | None
    note: str
    time: float


@dataclass(frozen=True, eq=False)
class Shot:
    """A picture or a preview, with its size."""

    message: WithJpeg
    width: int
    height: int

    @classmethod
    def of(cls, message: WithJpeg) -> "Shot":
        numbers = [n for found in message.objects for n in (found.score, *found.box)]
        if len(message.jpeg) > MAX_JPEG_BYTES or not all(map(math.isfinite, numbers)):
            raise ValueError("a picture is too large, or its boxes are not numbers")
        try:
            return cls(message, *Image.open(BytesIO(message.jpeg), formats=["JPEG"]).size)
        except (OSError, Image.DecompressionBombError):
            raise ValueError("a picture is not a JPEG") from None

    @property
    def data_url(self) -> str:
        return f"data:image/jpeg;base64,{b64encode(self.message.jpeg).decode()}"

    @property
    def score(self) -> float:
        return max((found.score for found in self.message.objects), default=0)


class Moment(NamedTuple):
    """`heard` means that the aircraft gave no time, and this is when the news arrived."""

    time: float
    heard: bool


@dataclass(frozen=True, eq=False)
class Report:
    """It was never heard, if it comes from an aircraft's journal."""

    fire: Fire
    first_heard: float | None = None
    last_heard: float | None = None
    shots: tuple[Shot, ...] = ()
    mark: Mark | None = None

    @cached_property
    def key(self) -> Key:
        return Key.of(self.fire)

    @property
    def active(self) -> bool:
        """A state that this release does not know must not hide a fire."""
        return self.fire.state not in ("unseen", "retracted", "merged")

    @cached_property
    def first(self) -> Moment | None:
        return _moment(self.fire.first_seen, self.first_heard) or self.last

    @cached_property
    def last(self) -> Moment | None:
        return _moment(self.fire.last_seen or self.fire.time, self.last_heard)


def _moment(seen: str | None, heard: float | None) -> Moment | None:
    if seen:
        return Moment(seconds(seen), heard=False)
    return None if heard is None else Moment(heard, heard=True)


def seconds(time: str) -> float:
    moment = instant(time)
    if moment.tzinfo is None or not 0 <= moment.timestamp() < LAST_SECOND:
        raise ValueError(f"{time} is not a time in UTC")
    return moment.timestamp()


def iso(time: float) -> str:
    return datetime.fromtimestamp(time, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def check_point(lon: float, lat: float) -> None:
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise ValueError(f"{lat}, {lon} is not on Earth")


def check_key(key: Key) -> Key:
    if max(len(key.vehicle), len(key.incident)) > MAX_NAME or not 0 <= key.id < MAX_NUMBER:
        raise ValueError("a fire's name or number is out of range")
    return key


def check_fire(fire: Fire) -> Fire:
    """Refuses what fits the message's types, and yet could not be drawn or stored."""
    check_key(Key.of(fire))
    numbers = [fire.score, fire.peak_celsius or 0]
    if place := fire.position:
        check_point(place.lon, place.lat)
        numbers += [place.alt_msl_m or 0, place.error_m if place.error_m >= 0 else math.nan]
    if line := fire.bearing:
        check_point(line.lon, line.lat)
        numbers += [line.azimuth_deg, line.error_deg]
    if not (0 <= fire.revision < MAX_NUMBER and all(abs(n) < MAX_ERROR_M for n in numbers)):
        raise ValueError(f"fire {fire.id} has a number out of range")
    for time in filter(None, (fire.time, fire.first_seen, fire.last_seen)):
        seconds(time)
    return fire
