"""All that is known about one fire. The journal stores it, so that it outlives a battery."""

import math

import numpy as np
from pydantic import BaseModel

from emberhawk.geo.earth import offset, wrapped
from emberhawk.geo.looks import Estimate, Fix, Grade, Look, Sightline, cross
from emberhawk.messages import Bearing, Fire, Position, Sighting, Stamp, instant

MAX_SIGHTLINES, SIGHTLINES_APART_DEG = 24, 3.0
ESTABLISHED_HITS = 5  # looks, after those that confirmed it
# Smaller changes are not worth a revision.
SCORE_STEP, CELSIUS_STEP, RADIUS_STEP = 0.05, 5.0, 0.1
AZIMUTH_STEP_DEG, BASELINE_STEP_M, SEEN_STEP_S = 2.0, 100.0, 30.0

Located = Position | Bearing | Estimate | Fix | Sightline


class FireRecord(BaseModel):
    id: int
    state: str = "active"
    merged_into: int | None = None
    sensors: set[str] = set()
    labels: set[str] = set()
    score: float = 0
    peak_celsius: float | None = None
    peak_is_lower_bound: bool = False
    first_seen: str | None = None
    last_seen: str | None = None
    estimate: Estimate | None = None
    sightlines: list[Sightline] = []
    hits: int = 0
    nearest_m: float | None = None  # the shortest range at which it was seen
    apart: set[int] = set()  # fires that one frame showed beside this one
    picture_scores: dict[str, float] = {}
    announced: Fire | None = None

    @property
    def place(self) -> Estimate | None:
        """The estimate, if it says more than where the aircraft was."""
        usable = self.estimate and self.estimate.grade > Grade.AIRCRAFT and not self.merged_into
        return self.estimate if usable else None

    def add_sighting(self, camera: str, sighting: Sighting) -> None:
        self.state = "active"
        self.sensors.add(camera)
        self.labels.add(sighting.label)
        self._add_readings(sighting)

    def seen_at(self, *times: str | None) -> None:
        known = [time for time in (self.first_seen, self.last_seen, *times) if time]
        self.first_seen, self.last_seen = min(known, default=None), max(known, default=None)

    def add_look(self, look: Look) -> None:
        self.hits += 1
        if isinstance(look, Sightline):
            look = self._add_sightline(look)
        if look:
            self.estimate = self.estimate.refined(look) if self.estimate else Estimate.of(look)
            self.nearest_m = min(self.nearest_m or math.inf, look.range_m) or self.nearest_m

    def not_found(self) -> None:
        """A glimpse that a second look does not bear out was a false alarm. A reading never is."""
        weak = self.hits < ESTABLISHED_HITS and self.peak_celsius is None
        self.state = "retracted" if weak else "unseen"

    def swallow(self, other: "FireRecord") -> None:
        other.state, other.merged_into, self.state = "merged", self.id, "active"
        self.sensors |= other.sensors
        self.labels |= other.labels
        self.apart |= other.apart
        self.hits += other.hits
        self.seen_at(other.first_seen, other.last_seen)
        self._add_readings(other)
        self.nearest_m = min(filter(None, (self.nearest_m, other.nearest_m)), default=None)
        estimates = filter(None, (self.estimate, other.estimate))
        self.estimate = max(estimates, key=lambda e: (e.grade, -e.radius_m), default=None)

    def has_news(self) -> bool:
        if (old := self.announced) is None:
            return True
        position, bearing = self._whereabouts()
        return (
            (old.state, {*old.sensors}, {*old.labels}, old.peak_is_lower_bound)
            != (self.state, self.sensors, self.labels, self.peak_is_lower_bound)
            or self.score >= old.score + SCORE_STEP
            or (self.peak_celsius or 0) >= (old.peak_celsius or 0) + CELSIUS_STEP
            or _position_differs(old.position, position)
            or _bearing_differs(old.bearing, bearing)
            or _time_differs(old.last_seen, self.last_seen)
        )

    def announce(self, incident: str, stamp: Stamp) -> Fire:
        position, bearing = self._whereabouts()
        self.announced = Fire(
            **stamp,
            incident=incident,
            id=self.id,
            revision=self.announced.revision + 1 if self.announced else 1,
            state=self.state,
            merged_into=self.merged_into,
            sensors=sorted(self.sensors),
            labels=sorted(self.labels),
            score=self.score,
            position=position,
            bearing=bearing,
            peak_celsius=self.peak_celsius,
            peak_is_lower_bound=self.peak_is_lower_bound,
            first_seen=self.first_seen,
            last_seen=self.last_seen,
        )
        return self.announced

    def _whereabouts(self) -> tuple[Position | None, Bearing | None]:
        if self.sightlines and not (self.estimate and self.estimate.grade > Grade.AIRCRAFT):
            return None, self.sightlines[-1].bearing()
        return self.estimate.position() if self.estimate else None, None

    def _add_readings(self, seen: "Sighting | FireRecord") -> None:
        self.score = max(self.score, seen.score)
        ours = (
            -math.inf if self.peak_celsius is None else self.peak_celsius,
            self.peak_is_lower_bound,
        )
        if seen.peak_celsius is not None and (seen.peak_celsius, seen.peak_is_lower_bound) > ours:
            self.peak_celsius, self.peak_is_lower_bound = (
                seen.peak_celsius,
                seen.peak_is_lower_bound,
            )

    def _add_sightline(self, line: Sightline) -> Fix | None:
        """Keeps the newest, and one for each direction before it. Gives their best crossing."""
        kept = self.sightlines
        if (
            len(kept) > 1
            and abs(wrapped(kept[-1].azimuth_deg - kept[-2].azimuth_deg)) < SIGHTLINES_APART_DEG
        ):
            kept.pop()
        crossings = [fix for earlier in kept if (fix := cross(earlier, line))]
        self.sightlines = [*kept, line][-MAX_SIGHTLINES:]
        return min(crossings, key=lambda fix: fix.radius_m, default=None)


def distance_m(a: Located, b: Located) -> float:
    return float(np.hypot(*offset(a.lat, a.lon, (b.lat, b.lon))))


def _position_differs(old: Position | None, new: Position | None) -> bool:
    if old is None or new is None:
        return old is not new
    return max(distance_m(old, new), abs(new.error_m - old.error_m)) > RADIUS_STEP * old.error_m


def _bearing_differs(old: Bearing | None, new: Bearing | None) -> bool:
    if old is None or new is None:
        return old is not new
    turned = abs(float(wrapped(new.azimuth_deg - old.azimuth_deg)))
    return turned > AZIMUTH_STEP_DEG or distance_m(old, new) > BASELINE_STEP_M


def _time_differs(old: str | None, new: str | None) -> bool:
    if old is None or new is None:
        return old is not new
    return (instant(new) - instant(old)).total_seconds() >= SEEN_STEP_S
