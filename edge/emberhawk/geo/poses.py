"""Where the aircraft was, and where its cameras pointed, at any recent instant."""

import math
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np

from emberhawk.frames import Array, Camera
from emberhawk.geo.earth import moved, offset, rotation, turn, turn_between
from emberhawk.geo.lens import Zoom

KEPT_S = 30.0
FRESH_S = 1.5  # a sample further than this from an instant says nothing about it
SLOW_FRESH_S = 4.0  # for what changes slowly: the ground's height, the zoom, the GPS's accuracy
EXTRAPOLATE_S = 0.2
SAME_INSTANT_S = 1e-3
ON_GROUND_M = 2.0  # a position this near the height of home is taken for home
# What the aircraft may do between samples, as one standard deviation.
ACCELERATION = 2.0
TURN_RATE = math.radians(8)
TURN_BUILDS_S = 0.5  # a turn takes this long to reach that rate
# A position further than this from where the last one led has jumped: no aircraft did that.
JUMP_M = 20.0
UNREPORTED_SPEED = 30.0
JUMP_DOUBTED_S = 5.0  # a jump that lasts this long was the GPS putting itself right

Value = TypeVar("Value")


class Series(Generic[Value]):
    """Timed samples of one quantity."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._values: list[Value] = []

    def add(self, t: float, value: Value) -> None:
        """Take a sample. It replaces any that claim to be as new."""
        stale = bisect_left(self._times, t - KEPT_S)
        newer = bisect_left(self._times, t - SAME_INSTANT_S)
        self._times = [*self._times[stale:newer], t]
        self._values = [*self._values[stale:newer], value]

    def nearest(self, t: float, within: float = SLOW_FRESH_S) -> Value | None:
        """The sample nearest to the instant, if one is near enough."""
        span = self.around(t, within)
        if span is None:
            return None
        return span.after if span.share > 0.5 else span.before

    def around(self, t: float, within: float = FRESH_S) -> "Span[Value] | None":
        """The samples to interpolate between, if one is near enough."""
        if not self._times:
            return None
        after = min(bisect_left(self._times, t), len(self._times) - 1)
        before = max(after - 1, 0)
        if self._times[after] - self._times[before] > 2 * within:  # a gap: take its nearer side
            before = min(before, after, key=lambda i: abs(self._times[i] - t))
            after = before
        start = self._times[before]
        end = self._times[after]
        age = min(abs(t - start), abs(t - end))
        if age > within:
            return None
        share = (min(t, end + EXTRAPOLATE_S) - start) / (end - start) if end > start else 0
        return Span(self._values[before], self._values[after], share, end - start, t - start, age)


@dataclass(frozen=True)
class Span(Generic[Value]):
    """Two samples round an instant, or the last two before it. `age_s` is to the nearer one."""

    before: Value
    after: Value
    share: float
    length_s: float
    elapsed_s: float
    age_s: float


@dataclass(frozen=True)
class Location:
    """Where the aircraft is. `velocity` is east and north; `error_m` is the source's own."""

    lat: float
    lon: float
    over_home_m: float
    alt_msl_m: float | None = None
    velocity: tuple[float, float] = (0, 0)
    error_m: float = 0
    height_error_m: float = 0
    alt_is_barometric: bool = False


@dataclass(frozen=True)
class Aim:
    """A gimbal's rotation, from the axes named by `frame`: earth, heading or body."""

    rotation: Array
    frame: str
    error: float = 0  # radians of doubt about the frame, the same in every look
    heading_known: bool = True


@dataclass(frozen=True)
class Turning:
    """A rotation to north-east-down, its rate, and the doubt that old samples leave. In radians."""

    rotation: Array
    rate: float = 0
    error: float = 0
    heading_known: bool = True


class JumpWatch:
    """Notices jumps in position, and widens the error over both places until one is right."""

    def __init__(self) -> None:
        self._last: tuple[float, Location] | None = None
        self._jumped = np.zeros(3)
        self._jumped_t = -math.inf

    def checked(self, t: float, location: Location) -> Location:
        """The location, with its error widened while a jump is in doubt."""
        if t - self._jumped_t > JUMP_DOUBTED_S:
            self._jumped = np.zeros(3)
        jump = self._jump(t, location)
        if jump is not None:
            self._jumped = self._jumped + jump
            self._jumped_t = t
        self._last = t, location
        if np.linalg.norm(self._jumped) <= JUMP_M:
            return location
        east, north, up = self._jumped
        return replace(
            location,
            error_m=math.hypot(location.error_m, east / 2, north / 2),
            height_error_m=math.hypot(location.height_error_m, up / 2),
        )

    def _jump(self, t: float, location: Location) -> Array | None:
        """The step east, north and up since the last location, if no aircraft could make it."""
        if self._last is None:
            return None
        last_t, last = self._last
        elapsed = t - last_t
        if not 0 <= elapsed <= 2 * FRESH_S:
            return None
        travel = offset(last.lat, last.lon, (location.lat, location.lon))
        unexplained = travel - np.multiply(last.velocity, elapsed)
        step = np.append(unexplained, location.over_home_m - last.over_home_m)
        return step if np.linalg.norm(step) > JUMP_M + UNREPORTED_SPEED * elapsed else None


@dataclass
class PoseHistory:
    """The last half minute of all that the telemetry says."""

    locations: Series[Location] = field(default_factory=Series)
    attitudes: Series[Array] = field(default_factory=Series)
    aims: Series[Aim] = field(default_factory=Series)
    gps_errors: Series[float] = field(default_factory=Series)
    terrain_heights: Series[float] = field(default_factory=Series)
    ranges: Series[float] = field(default_factory=Series)
    hfovs: dict[int, Series[float]] = field(default_factory=lambda: defaultdict(Series))
    zooms: dict[Camera, Series[Zoom]] = field(default_factory=lambda: defaultdict(Series))
    home: tuple[float, float] | None = None
    jumps: JumpWatch = field(default_factory=JumpWatch)

    def add_location(self, t: float, location: Location) -> None:
        self.locations.add(t, self.jumps.checked(t, location))
        if self.home is None and abs(location.over_home_m) < ON_GROUND_M:
            self.home = (location.lat, location.lon)

    def location(self, t: float) -> Location | None:
        """Where the aircraft was. Its error grows with the age of the nearest sample."""
        span = self.locations.around(t)
        if span is None:
            return None
        a = span.before
        b = span.after
        share = span.share
        velocity = np.array(a.velocity) + np.subtract(b.velocity, a.velocity) * min(share, 1)
        coasting_s = span.elapsed_s - share * span.length_s
        travel = offset(a.lat, a.lon, (b.lat, b.lon)) * share + velocity * coasting_s
        over_home = a.over_home_m + (b.over_home_m - a.over_home_m) * share
        alt = None if a.alt_msl_m is None else a.alt_msl_m + over_home - a.over_home_m
        error = math.hypot(max(a.error_m, b.error_m), ACCELERATION * span.age_s**2 / 2)
        lat, lon = moved(a.lat, a.lon, travel)
        return replace(
            b,
            lat=lat,
            lon=lon,
            over_home_m=over_home,
            alt_msl_m=alt,
            velocity=tuple(velocity),
            error_m=error,
            height_error_m=max(a.height_error_m, b.height_error_m),
        )

    def attitude(self, t: float) -> Turning | None:
        """How the airframe was turned."""
        span = self.attitudes.around(t)
        return _between(span.before, span.after, span) if span else None

    def gimbal(self, t: float) -> Turning | None:
        """How the gimbal was turned, whichever axes it reports in."""
        span = self.aims.around(t)
        if span is None:
            return None
        before = span.before if span.before.frame == span.after.frame else span.after
        aim = _between(before.rotation, span.after.rotation, span)
        if before.frame != "earth":
            body = self.attitude(t)
            if body is None:
                return None
            level = rotation(heading_deg(body.rotation))
            parent = body.rotation if before.frame == "body" else level
            aim = Turning(parent @ aim.rotation, aim.rate + body.rate, max(aim.error, body.error))
        error = math.hypot(aim.error, span.after.error)
        return replace(aim, error=error, heading_known=span.after.heading_known)


def heading_deg(attitude: Array) -> float:
    return math.degrees(math.atan2(attitude[1, 0], attitude[0, 0])) % 360


def _between(before: Array, after: Array, span: Span[Value]) -> Turning:
    step = turn_between(before, after)
    rate = float(np.linalg.norm(step)) / span.length_s if span.length_s else 0
    unsteered_s = abs(span.elapsed_s - span.share * span.length_s)
    error = TURN_RATE * span.age_s * min(span.age_s / TURN_BUILDS_S, 1) + rate * unsteered_s
    return Turning(before @ turn(step * span.share), rate, error)
