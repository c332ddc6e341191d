"""What the ground knows of one aircraft's fire. Times are UTC, in seconds since 1970."""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from functools import cached_property
from typing import NamedTuple

import shapely
from shapely.geometry import shape

from emberhawk.messages import Fire, FireState, Picture, Reading, instant

RADIO_NAME = re.compile(r"mavlink-\d+")
LAST_SECOND = 2**33
SAME_DAY_S = 12 * 3600  # after a longer pause, it is another day's work
SAME_PASS_S = 60.0  # sightings this close together are of the same state of the fire
KINDS = ("Fire", "Smoke", "Hotspot")  # the gravest first
# The radio sends these after the rest of a revision.
RADIO_PARTS = ("outline", "unseen_edge", "area_m2", "spot_of", "edge_distance_m", "perhaps_same_as")


class FireKey(NamedTuple):
    """What tells one aircraft's fire from every other."""

    vehicle: str
    incident: str
    id: int

    @classmethod
    def of(cls, message: Fire | Picture) -> "FireKey":
        return cls(message.vehicle, message.incident, message.id)

    def __str__(self) -> str:
        return f"{self.vehicle}/{self.incident}/{self.id}"

    @property
    def number(self) -> tuple[str, int]:
        """The part that is the same on every link."""
        return self.incident, self.id

    def is_same(self, other: "FireKey") -> bool:
        return self.number == other.number and may_be_one_aircraft(self.vehicle, other.vehicle)


class Moment(NamedTuple):
    """When a fire was seen.

    `heard` means that the aircraft gave no time, and this is when the news arrived.
    """

    time: float
    heard: bool


@dataclass(frozen=True, eq=False)
class Report:
    """One aircraft's latest word on a fire. It was never heard, if it comes from a journal.

    `key` and `source`, the aircraft's part of the fire's name, stay as they were first shown.
    """

    key: FireKey
    fire: Fire
    first_heard: float | None = None
    last_heard: float | None = None
    source: str = ""
    by_radio: bool = False

    @classmethod
    def of(cls, fire: Fire, heard: float | None = None) -> "Report":
        return cls(FireKey.of(fire), fire, heard, heard, by_radio=is_radio_name(fire.vehicle))

    @property
    def name(self) -> str:
        return f"{kind_of(self.fire.labels)} {self.key.id} {self.source}"

    @property
    def active(self) -> bool:
        """A state that this release does not know must not hide a fire."""
        return self.fire.state not in (FireState.UNSEEN, FireState.RETRACTED, FireState.MERGED)

    @cached_property
    def first(self) -> Moment | None:
        return _moment(self.fire.first_seen, self.first_heard) or self.last

    @cached_property
    def last(self) -> Moment | None:
        return _moment(self.fire.last_seen or self.fire.time, self.last_heard)

    @property
    def reading(self) -> Reading | None:
        """The latest."""
        fire = self.fire
        if fire.peak_celsius is None:
            return None
        return Reading(
            celsius=fire.peak_celsius, is_lower_bound=fire.peak_is_lower_bound, time=fire.peak_time
        )

    @property
    def highest(self) -> Reading | None:
        return hottest(self.fire.highest, self.reading)

    def updated(self, new: "Report") -> "Report":
        """With what another copy adds; the same object if that is nothing."""
        winner = new if new._replaces(self) else self
        kept = {
            "vehicle": new.fire.vehicle if is_radio_name(self.fire.vehicle) else self.fire.vehicle,
            "first_seen": winner.fire.first_seen or self.fire.first_seen or new.fire.first_seen,
        }
        if winner is self and all(getattr(self.fire, name) == kept[name] for name in kept):
            return self
        highest = hottest(winner.highest, self.highest, new.highest)
        sighted = new.fire.revision > self.fire.revision and new.active
        return replace(
            self,
            fire=winner.fire.model_copy(update=kept | {"highest": highest}),
            by_radio=winner.by_radio,
            first_heard=min(filter(None, (self.first_heard, new.first_heard)), default=None),
            last_heard=(new.last_heard if sighted else None) or self.last_heard,
        )

    def _replaces(self, old: "Report") -> bool:
        """The higher revision wins. The radio's copy is coarser, and a slow link's may be too."""
        if self.fire.revision != old.fire.revision:
            return self.fire.revision > old.fire.revision
        if old.by_radio != self.by_radio:
            return old.by_radio
        if not self.by_radio:
            return _detail(self.fire) > _detail(old.fire)
        return any(getattr(self.fire, name) != getattr(old.fire, name) for name in RADIO_PARTS)


def is_radio_name(vehicle: str) -> bool:
    """The radio carries no name, only a system id."""
    return RADIO_NAME.fullmatch(vehicle) is not None


def may_be_one_aircraft(one: str, other: str) -> bool:
    """Given that both names report the same incident."""
    return one == other or is_radio_name(one) or is_radio_name(other)


def kind_of(labels: list[str]) -> str:
    return next((kind for kind in KINDS if kind.lower() in labels), KINDS[0])


def hottest(*readings: Reading | None) -> Reading | None:
    return max(filter(None, readings), key=lambda reading: reading.celsius, default=None)


def seconds(time: str) -> float:
    moment = instant(time)
    if moment.tzinfo is None or not 0 <= moment.timestamp() < LAST_SECOND:
        raise ValueError(f"{time} is not a time in UTC")
    return moment.timestamp()


def iso(time: float) -> str:
    return datetime.fromtimestamp(time, timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def _detail(fire: Fire) -> tuple[bool, int]:
    corners = shapely.get_num_coordinates(shape(fire.outline)) if fire.outline else 0
    return fire.heat is not None, int(corners)


def _moment(seen: str | None, heard: float | None) -> Moment | None:
    if seen:
        return Moment(seconds(seen), heard=False)
    return None if heard is None else Moment(heard, heard=True)
