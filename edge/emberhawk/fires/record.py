"""All that is known about one fire. Only the registry changes it."""

import math
from dataclasses import dataclass, field, replace

import shapely

from emberhawk.fires.observation import LARGEST_SPOT_M, SURE_M, KnownFire, Observation, Place
from emberhawk.geo.earth import wrapped
from emberhawk.geo.looks import Estimate, Fix, Grade, Sightline, cross
from emberhawk.geo.plane import Footprint
from emberhawk.messages import (
    Bearing,
    Fire,
    FireState,
    Geometry,
    Growth,
    HeatClasses,
    Position,
    Reading,
    Stamp,
)

MAX_SIGHTLINES = 24
SIGHTLINES_APART_DEG = 3.0
ESTABLISHED_LOOKS = 5  # after those that confirmed it
# A cooler reading replaces one this old, or one from before the fire was this long out of sight.
READING_HOLDS_S = 60.0
NEW_PASS_S = 10.0
# How much of an outline's error a new look decides. On the heat map, better looks overrule worse.
BETTER_LOOK_SHARE = 0.2
WORSE_LOOK_SHARE = 0.03


@dataclass(frozen=True)
class Shape:
    """What the heat map says of a fire that is wider than its error."""

    outline: Geometry
    area_m2: float
    marker: tuple[float, float]  # a latitude and longitude inside the outline
    unseen_edge: Geometry | None = None
    heat: HeatClasses | None = None
    growth: Growth | None = None


@dataclass
class FireRecord:
    """One fire, as all its observations have shown it.

    `extent` is the ground that it has burnt, padded to bridge the gaps within one fire.
    """

    id: int
    state: FireState = FireState.ACTIVE
    merged_into: int | None = None
    sensors: set[str] = field(default_factory=set)  # the kinds of the cameras that have seen it
    cameras: set[str] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)
    score: float = 0
    latest: Reading | None = None
    highest: Reading | None = None
    first_seen: str | None = None
    last_seen: str | None = None
    estimate: Estimate | None = None
    sightlines: list[Sightline] = field(default_factory=list)
    extent: Footprint | None = None
    edge_error_m: float = 0
    shape: Shape | None = None
    spot_of: int | None = None
    edge_distance_m: float | None = None
    perhaps_same_as: int | None = None
    looks: int = 0
    nearest_m: float | None = None  # the shortest range at which it was seen
    seen_whole: bool = False  # with clear ground all round it
    apart: set[int] = field(default_factory=set)  # fires that one frame showed beside it
    announced: Fire | None = None
    # On this boot's clock.
    seen_t: float = -math.inf
    read_t: float = -math.inf
    announced_t: float = -math.inf

    @property
    def standing(self) -> bool:
        """Whether it counts among the incident's fires."""
        return self.state in (FireState.ACTIVE, FireState.UNSEEN)

    def known(self) -> KnownFire:
        """What association may know of it."""
        return KnownFire(self.id, self._place(), tuple(self.sightlines), frozenset(self.apart))

    def become(self, state: FireState) -> None:
        """Change state, if that is an allowed move."""
        if not self.state.may_become(state):
            raise ValueError(f"fire {self.id} is {self.state}, and cannot become {state}")
        self.state = state

    def add(self, observation: Observation) -> None:
        """Take one more observation of this fire."""
        self.become(FireState.ACTIVE)
        self.sensors.add(observation.camera_kind)
        self.cameras.add(observation.camera)
        self.labels |= observation.labels
        self.score = max(self.score, observation.score)
        self.seen_whole |= not observation.cut_off
        if observation.reading and not self._may_be_neighbours(observation):
            self._add_reading(observation.reading, observation.t)
        self._add_times(observation.time)
        if observation.t != self.seen_t or observation.place:
            self._add_whereabouts(observation)
        self.looks += observation.t != self.seen_t
        self.seen_t = observation.t

    def absorb(self, other: "FireRecord") -> None:
        """Take over the evidence of a fire that has turned out to be this one."""
        other.become(FireState.MERGED)
        other.merged_into = self.id
        self.sensors |= other.sensors
        self.cameras |= other.cameras
        self.labels |= other.labels
        self.score = max(self.score, other.score)
        self.apart |= other.apart
        self.looks += other.looks
        self.seen_t = max(self.seen_t, other.seen_t)
        self.seen_whole |= other.seen_whole
        self._add_times(other.first_seen, other.last_seen)
        self.nearest_m = min(filter(None, (self.nearest_m, other.nearest_m)), default=None)
        self.highest = _hotter(self.highest, other.highest)
        self._absorb_reading(other)
        self._absorb_whereabouts(other)

    def not_found(self) -> None:
        """Become unseen, or retracted if it was a mere glimpse with no temperature."""
        weak = self.looks < ESTABLISHED_LOOKS and self.highest is None
        self.become(FireState.RETRACTED if weak else FireState.UNSEEN)

    def message(self, incident: str, stamp: Stamp) -> Fire:
        """Its next revision, as a message."""
        position, bearing = self.whereabouts()
        shape = self.shape
        latest = self.latest
        return Fire(
            **stamp,
            incident=incident,
            id=self.id,
            revision=self.announced.revision + 1 if self.announced else 1,
            state=self.state.value,
            merged_into=self.merged_into,
            sensors=sorted(self.sensors),
            cameras=sorted(self.cameras),
            labels=sorted(self.labels),
            score=self.score,
            position=position,
            bearing=bearing,
            outline=shape.outline if shape else None,
            area_m2=shape.area_m2 if shape else None,
            unseen_edge=shape.unseen_edge if shape else None,
            heat=shape.heat if shape else None,
            growth=shape.growth if shape else None,
            spot_of=self.spot_of,
            edge_distance_m=self.edge_distance_m,
            perhaps_same_as=self.perhaps_same_as,
            peak_celsius=latest.celsius if latest else None,
            peak_is_lower_bound=latest.is_lower_bound if latest else False,
            peak_time=latest.time if latest else None,
            highest=self.highest,
            first_seen=self.first_seen,
            last_seen=self.last_seen,
        )

    def whereabouts(self) -> tuple[Position | None, Bearing | None]:
        """Its position or else its bearing, as a message gives them."""
        placed = self.estimate and self.estimate.mean.grade > Grade.AIRCRAFT
        if self.sightlines and not placed:
            return None, self.sightlines[-1].bearing()
        if self.estimate is None:
            return None, None
        position = self.estimate.position()
        if self.shape:
            lat, lon = self.shape.marker
            pinned = {"lat": lat, "lon": lon, "error_m": round(self.edge_error_m, 1)}
            position = position.model_copy(update=pinned)
        return position, None

    def _place(self) -> Place | None:
        """Its place, unless that says no more than where the aircraft was."""
        estimate = self.estimate
        if self.merged_into or estimate is None or estimate.mean.grade == Grade.AIRCRAFT:
            return None
        if self.extent:
            outlined = Place.covering(self.extent, self.edge_error_m)
            solved = estimate.mean.height_error_m is not None
            return replace(outlined, drift=estimate.mean.drift, height_solved=solved)
        return replace(Place.of_fix(estimate.mean), error_m=estimate.radius_m)

    def _may_be_neighbours(self, observation: Observation) -> bool:
        """Whether this is a well-placed spot, and the look too vague to say whose heat it read."""
        known = self._place()
        if known is None or known.grade != Grade.FLAME or known.is_area or known.error_m > SURE_M:
            return False
        place = observation.place
        return place is None or (observation.is_front and place.error_m > SURE_M)

    def _add_reading(self, reading: Reading, t: float) -> None:
        outdated = t - self.read_t > READING_HOLDS_S or t - self.seen_t > NEW_PASS_S
        if outdated or _hotter(self.latest, reading) is reading:
            self.latest = reading
            self.read_t = t
        self.highest = _hotter(self.highest, reading)

    def _add_times(self, *times: str | None) -> None:
        known = [time for time in (self.first_seen, self.last_seen, *times) if time]
        self.first_seen = min(known, default=None)
        self.last_seen = max(known, default=None)

    def _add_whereabouts(self, observation: Observation) -> None:
        place = observation.place
        fix = observation.fix
        if place and place.footprint:
            margin_m = fix.margin_m if fix else 0
            self._add_footprint(place.footprint, math.hypot(place.error_m, margin_m))
        if observation.sightline:
            fix = self._add_sightline(observation.sightline)
        if fix is None:
            return
        self.nearest_m = min(self.nearest_m or math.inf, fix.range_m) or self.nearest_m
        if self.estimate is None:
            self.estimate = Estimate.of(fix)
        elif fix.grade > self.estimate.mean.grade or not self._stays_put(observation, fix):
            self.estimate = self.estimate.refined(fix)

    def _stays_put(self, observation: Observation, fix: Fix) -> bool:
        """Whether to leave the marker: the middle of a piece of front says nothing about it."""
        if self.extent:
            return observation.cut_off or self.extent.radius_m > LARGEST_SPOT_M
        return observation.cut_off and fix.size_m > LARGEST_SPOT_M

    def _add_footprint(self, footprint: Footprint, error_m: float) -> None:
        if self.extent is None:
            self.extent = footprint
            self.edge_error_m = error_m
        share = BETTER_LOOK_SHARE if error_m < self.edge_error_m else WORSE_LOOK_SHARE
        self.edge_error_m += share * (error_m - self.edge_error_m)

    def _add_sightline(self, line: Sightline) -> Fix | None:
        """Keeps the newest, and one for each direction before it. Gives their best crossing."""
        kept = self.sightlines
        if len(kept) > 1:
            turned = abs(wrapped(kept[-1].azimuth_deg - kept[-2].azimuth_deg))
            kept = kept[:-1] if turned < SIGHTLINES_APART_DEG else kept
        self.sightlines = [*kept, line][-MAX_SIGHTLINES:]
        crossings = filter(None, (cross(earlier, line) for earlier in kept))
        return min(crossings, key=lambda fix: fix.radius_m, default=None)

    def _absorb_reading(self, other: "FireRecord") -> None:
        """The later pass leads, and within one pass the hotter reading."""
        if other.latest is None:
            return
        later = self.latest is None or other.read_t > self.read_t + READING_HOLDS_S
        earlier = other.read_t < self.read_t - READING_HOLDS_S
        if later or (not earlier and _hotter(self.latest, other.latest) is other.latest):
            self.latest = other.latest
            self.read_t = other.read_t

    def _absorb_whereabouts(self, other: "FireRecord") -> None:
        if self.extent is None:
            estimates = filter(None, (self.estimate, other.estimate))
            self.estimate = max(estimates, key=_quality, default=None)
            self.extent = other.extent
            self.edge_error_m = other.edge_error_m
        elif other.extent:
            plane = self.extent.plane
            self.extent = Footprint(plane, shapely.union(self.extent.shape, other.extent.on(plane)))
        other.extent = None
        other.shape = None
        other.spot_of = None
        other.edge_distance_m = None
        other.perhaps_same_as = None


def _quality(estimate: Estimate) -> tuple[Grade, float]:
    return estimate.mean.grade, -estimate.radius_m


def _hotter(old: Reading | None, new: Reading | None) -> Reading | None:
    """The old one, unless the new one is higher."""
    if old is None or new is None:
        return old or new
    return new if (new.celsius, new.is_lower_bound) > (old.celsius, old.is_lower_bound) else old
