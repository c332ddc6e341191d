"""What one sighting says about where a fire is, and what several say together."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.earth import heading_vector, moved, offset, radius_95, wrapped
from emberhawk.messages import Bearing, Position

MIN_CROSSING_DEG = 12.0
CROSSING_OVER_ERROR = 4  # two bearings cross if they differ by this many of their errors
MAX_CROSSING_M = 20_000.0
NEARER_SHARE = 0.25  # of `beyond_m`: an unmapped hillside can bring a fire nearer, but not so much
# Video whose delay nobody has measured is taken to be from 0 to this many seconds late.
LONGEST_DELAY_S = 0.7
DELAY_SIGMA_S = LONGEST_DELAY_S / 2
SIGMAS_95 = 1.96  # along one axis
SCATTER_95 = 3  # the square of a 95% radius, over the mean square distance
BETTER_PIN = 0.9  # the aircraft's own place replaces an earlier one with this share of its radius
WEIGHT_POWER = -3  # of a fix's variance, so that the best looks count far more than the rest


class Grade(IntEnum):
    """What a place rests on. A better grade replaces a worse one; equal grades are averaged."""

    AIRCRAFT = 0  # the camera's direction is unknown
    SMOKE = 1  # a plume's base, or crossed bearings
    FLAME = 2


@dataclass(frozen=True)
class Fix:
    """One look's place. Covariances are east and north, in square metres.

    Only `noise` is new with each look. `drift` is the aircraft's velocity, if the video's delay is
    unmeasured. `height_error_m` is set where the fire's own rays gave its height.

    `margin_m` is how much further out it may be on a hillside that was assumed level, or through a
    mount that was never calibrated. People are told the radius with the margin. Fires are told
    apart without it, since both mistakes move neighbours alike.
    """

    lat: float
    lon: float
    alt_msl_m: float | None
    shared: Array
    noise: Array
    grade: Grade
    size_m: float = 0
    range_m: float = 0
    drift: tuple[float, float] = (0, 0)
    height_error_m: float | None = None
    margin_m: float = 0

    @cached_property
    def covariance(self) -> Array:
        covariance: Array = self.shared + self.noise + _delay_covariance(self.drift)
        return covariance

    @cached_property
    def radius_m(self) -> float:
        """Of the circle that holds the truth 95 times in 100."""
        return radius_95(self.covariance)

    @cached_property
    def steady_radius_m(self) -> float:
        """The radius if the video had no delay."""
        return radius_95(self.shared + self.noise)


@dataclass(frozen=True)
class Sightline:
    """A direction to a fire that is at least `beyond_m` away. `error_deg` is one sigma."""

    lat: float
    lon: float
    azimuth_deg: float
    error_deg: float
    beyond_m: float
    ground_alt_m: float | None

    def bearing(self) -> Bearing:
        """As a message gives it."""
        return Bearing(
            lat=round(self.lat, 7),
            lon=round(self.lon, 7),
            azimuth_deg=round(self.azimuth_deg, 1) % 360,
            error_deg=round(SIGMAS_95 * self.error_deg, 1),
        )

    def loosened(self, factor: float, beyond_m: float) -> "Sightline":
        """With this many times the error, and another least range."""
        return replace(self, error_deg=factor * self.error_deg, beyond_m=beyond_m)

    def passes(self, lat: float, lon: float, radius_m: float) -> bool:
        """Whether it may point at something in this circle."""
        east, north = offset(self.lat, self.lon, (lat, lon))
        ahead = heading_vector(self.azimuth_deg)
        along = east * ahead[0] + north * ahead[1]
        across = abs(east * ahead[1] - north * ahead[0])
        width = math.hypot(2 * math.radians(self.error_deg) * along, radius_m)
        return bool(along + radius_m >= self.beyond_m and across <= width)


Look = Fix | Sightline | None


def cross(a: Sightline, b: Sightline) -> Fix | None:
    """Where two bearings meet, if they differ by well more than their errors."""
    angle = abs(float(wrapped(a.azimuth_deg - b.azimuth_deg)))
    errors = math.hypot(a.error_deg, b.error_deg)
    if min(angle, 180 - angle) < max(MIN_CROSSING_DEG, CROSSING_OVER_ERROR * errors):
        return None
    u = heading_vector(a.azimuth_deg)
    v = heading_vector(b.azimuth_deg)
    ranges = np.linalg.solve(np.column_stack([u, -v]), offset(a.lat, a.lon, (b.lat, b.lon)))
    least = NEARER_SHARE * np.array([a.beyond_m, b.beyond_m])
    if (ranges <= least).any() or ranges.max() > MAX_CROSSING_M:
        return None
    # An error in one bearing slides the crossing along the other.
    slides = ranges * np.radians([a.error_deg, b.error_deg]) / math.sin(math.radians(angle))
    shared = np.outer(v, v) * slides[0] ** 2 + np.outer(u, u) * slides[1] ** 2
    lat, lon = moved(a.lat, a.lon, u * ranges[0])
    return Fix(lat, lon, b.ground_alt_m, shared, np.zeros((2, 2)), Grade.SMOKE, 0, ranges.min())


@dataclass(frozen=True)
class Estimate:
    """A weighted mean of fixes, which leans hard on the best of them.

    Noise averages away. Shared errors do not: their mean covariance bounds the mean's error
    however they are correlated, so no number of looks claims more than one good pass can give.
    """

    mean: Fix
    weight: float
    scatter: float = 0  # the mean square distance of the fixes from their mean

    @classmethod
    def of(cls, fix: Fix) -> "Estimate":
        return cls(fix, _weight(fix))

    @property
    def radius_m(self) -> float:
        """Fixes that disagree by more than the error model allows have the last word."""
        return max(self.mean.radius_m, math.sqrt(SCATTER_95 * self.scatter))

    def refined(self, fix: Fix) -> "Estimate":
        """With one more look."""
        if self._gives_way_to(fix):
            return Estimate.of(fix)
        if fix.grade < self.mean.grade or fix.grade == Grade.AIRCRAFT:
            return self
        weight = self.weight + _weight(fix)
        share = 1 - self.weight / weight
        step = offset(self.mean.lat, self.mean.lon, (fix.lat, fix.lon))
        scatter = (1 - share) * (self.scatter + share * float(step @ step))
        return Estimate(_blend(self.mean, fix, step, share), weight, scatter)

    def position(self) -> Position:
        """As a message gives it."""
        mean = self.mean
        return Position(
            lat=round(mean.lat, 7),
            lon=round(mean.lon, 7),
            alt_msl_m=None if mean.alt_msl_m is None else round(mean.alt_msl_m, 1),
            error_m=round(math.hypot(self.radius_m, mean.margin_m), 1),
        )

    def _gives_way_to(self, fix: Fix) -> bool:
        """Whether the fix is so much better that the earlier looks should be forgotten."""
        if fix.grade != self.mean.grade:
            return fix.grade > self.mean.grade
        if fix.grade == Grade.AIRCRAFT:
            return fix.radius_m < BETTER_PIN * self.radius_m
        newly_solved = fix.height_error_m is not None and self.mean.height_error_m is None
        if not newly_solved:
            return False
        moves_m = math.hypot(*offset(self.mean.lat, self.mean.lon, (fix.lat, fix.lon)))
        return moves_m > math.hypot(fix.radius_m, self.mean.radius_m)


def _blend(old: Fix, new: Fix, step: Array, share: float) -> Fix:
    """The fix that lies this share of the `step` from the old one to the new."""

    def between(before: float, after: float) -> float:
        return before + share * (after - before)

    lat, lon = moved(old.lat, old.lon, share * step)
    alt = new.alt_msl_m
    if old.alt_msl_m is not None and alt is not None:
        alt = between(old.alt_msl_m, alt)
    height_errors = filter(None, (old.height_error_m, new.height_error_m))
    return Fix(
        lat=lat,
        lon=lon,
        alt_msl_m=alt,
        shared=(1 - share) * old.shared + share * new.shared,
        noise=(1 - share) ** 2 * old.noise + share**2 * new.noise,
        grade=old.grade,
        size_m=between(old.size_m, new.size_m),
        drift=(between(old.drift[0], new.drift[0]), between(old.drift[1], new.drift[1])),
        height_error_m=min(height_errors, default=None),
        margin_m=between(old.margin_m, new.margin_m),
    )


def _delay_covariance(drift: tuple[float, float]) -> Array:
    east, north = (DELAY_SIGMA_S * speed for speed in drift)
    return np.array([[east * east, east * north], [east * north, north * north]])


def _weight(fix: Fix) -> float:
    return float(fix.covariance[0, 0] + fix.covariance[1, 1]) ** WEIGHT_POWER
