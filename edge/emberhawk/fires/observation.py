"""What was seen and where, and what is known of a fire: the two things that are compared."""

import math
from dataclasses import dataclass

import shapely.geometry

from emberhawk.geo.earth import step
from emberhawk.geo.looks import Fix, Grade, Sightline
from emberhawk.geo.plane import Footprint, Plane
from emberhawk.messages import Fire, Reading

LARGEST_SPOT_M = 20.0  # the radius past which a fire is an area, with an inside and an outside
SURE_M = 25.0  # further from a fire than this, a wide error makes only "perhaps the same"


@dataclass(frozen=True)
class Place:
    """Where something burns. Its size and its error are two things.

    It covers its `footprint`, or without one a disc of radius `size_m`. `error_m` holds the truth
    95 times in 100. Where the video's delay is unmeasured, `drift` is how far east and north each
    second of delay has misplaced it, and `steady_error_m` is the error apart from that.
    """

    lat: float
    lon: float
    error_m: float
    grade: Grade = Grade.FLAME
    size_m: float = 0
    footprint: Footprint | None = None
    drift: tuple[float, float] = (0, 0)
    steady_error_m: float | None = None
    height_solved: bool = False  # from its own rays

    @classmethod
    def of_report(cls, fire: Fire) -> "Place | None":
        """Where a message puts its fire."""
        position = fire.position
        if position is None:
            return None
        grade = Grade.SMOKE if fire.labels == ["smoke"] else Grade.FLAME
        if fire.outline is None:
            return cls(position.lat, position.lon, position.error_m, grade)
        outline = shapely.geometry.shape(fire.outline)
        footprint = Footprint.of_degrees(outline, Plane(position.lat, position.lon))
        return cls.covering(footprint, position.error_m)

    @classmethod
    def of_fix(cls, fix: Fix) -> "Place":
        """The disc that a look, or the mean of several, gives."""
        return cls(
            lat=fix.lat,
            lon=fix.lon,
            error_m=fix.radius_m,
            grade=fix.grade,
            size_m=fix.size_m,
            drift=fix.drift,
            steady_error_m=fix.steady_radius_m,
            height_solved=fix.height_error_m is not None,
        )

    @classmethod
    def covering(cls, footprint: Footprint, error_m: float) -> "Place":
        """The place of heat that has a shape."""
        return cls(*footprint.centre, error_m, Grade.FLAME, footprint.radius_m, footprint)

    @property
    def is_area(self) -> bool:
        """Whether it has a shape with an inside and an outside."""
        return self.footprint is not None and self.size_m > LARGEST_SPOT_M

    def step_to(self, other: "Place") -> tuple[float, float]:
        """East and north from this centre to the other's."""
        return step(self.lat, self.lon, other.lat, other.lon)

    def gap_m(self, other: "Place") -> float:
        """The clear ground between the two; 0 where they touch."""
        if self.footprint and other.footprint:
            return self.footprint.shape.distance(other.footprint.on(self.footprint.plane))
        if self.footprint:
            return max(self.footprint.distance_m(other.lat, other.lon) - other.size_m, 0)
        if other.footprint:
            return other.gap_m(self)
        return max(math.hypot(*self.step_to(other)) - self.size_m - other.size_m, 0)


@dataclass(frozen=True)
class Observation:
    """One thing that one look saw: at a place, along a sightline, or only in the picture."""

    place: Place | None = None
    sightline: Sightline | None = None
    cut_off: bool = False  # it runs out of the view, so it may be part of something larger
    view: Footprint | None = None  # all the ground that the look saw
    frame_error_m: float = math.inf  # the most that all of the look's places are wrong together
    # What it adds to its fire. One that is not `confirmed` only shows that a fire is still there.
    confirmed: bool = True
    fix: Fix | None = None
    camera: str = ""
    camera_kind: str = ""
    labels: frozenset[str] = frozenset()
    score: float = 0
    reading: Reading | None = None
    t: float = 0
    time: str | None = None
    # What the picture says of its identity, as the numbers of fires.
    followed: tuple[int, ...] = ()  # its tracks had these, or its pattern matches them
    touching: tuple[int, ...] = ()  # their boxes touch its own
    beside: tuple[int, ...] = ()  # their boxes are near its own, the nearest first

    @classmethod
    def of_report(cls, fire: Fire) -> "Observation":
        """Another aircraft's fire, taken as one look at it."""
        return cls(Place.of_report(fire), cut_off=fire.unseen_edge is not None)

    @property
    def is_front(self) -> bool:
        """Whether it is large, or may be."""
        if self.place is None:
            return False
        runs_on = self.cut_off and self.place.footprint is not None
        return runs_on or self.place.size_m > LARGEST_SPOT_M


@dataclass(frozen=True)
class KnownFire:
    """All that decides whether an observation is of this fire."""

    id: int
    place: Place | None = None
    sightlines: tuple[Sightline, ...] = ()
    apart: frozenset[int] = frozenset()  # the fires that one frame has shown beside it
    claimed: bool = False  # something else in this same frame is the whole of it
