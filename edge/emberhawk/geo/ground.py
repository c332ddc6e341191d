"""Where rays from the aircraft meet the ground. Rays are unit rows of east, north and up."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from emberhawk.frames import Array
from emberhawk.geo.earth import offset
from emberhawk.geo.poses import Location, PoseHistory
from emberhawk.geo.terrain import Relief
from emberhawk.settings import Settings

STEPS = 400  # along a ray, each a little longer than the last
STEP_SHARES = np.linspace(0, 1, STEPS)
BEYOND_RANGE_M = 500.0  # rays are followed this far past the range, so that their errors show
RAYS_AT_ONCE = 256
LEAST_DESCENT = 1e-3  # a flatter ray never meets level ground
HOLE_SLOPE = 3  # times the usual slope: what a hole hides is not known to be gentle
MAX_HOME_ERROR_M = 40.0  # of level ground at home's height, however far off home is
UNKNOWN_HOME_ERROR_M = 10.0
# In `errors.terrain_m`: an autopilot's grid is 30 to 100 m, and a rangefinder may hit a treetop.
ROUGH_HEIGHT_ERROR = 2
RANGE_FRESH_S = 0.5
NEAR_DATA_M = 200.0  # further than this from its data, a terrain file is not used


class Ground(Protocol):
    """A surface that rays can be cast at. Points are east and north of the aircraft."""

    @property
    def clearance_m(self) -> float:
        """The aircraft's height over the ground below it."""
        ...

    def distances(self, rays: Array, lift_m: ArrayLike = 0) -> Array:
        """Along each ray, from an aircraft higher by `lift_m`. NaN where it meets nothing."""
        ...

    def errors_m(self, east_north: Array) -> Array:
        """The standard deviation of the ground's height at each point."""
        ...

    def assumed_level_m(self, east_north: Array) -> Array:
        """For how far the ground is only assumed level, from a known height to each point."""
        ...


@dataclass(frozen=True)
class Level:
    """Flat ground, whose height is known best at `anchor`, east and north of the aircraft.

    That height was itself measured `measured_away_m` from there.
    """

    clearance_m: float
    error_m: float
    slope: float
    anchor: tuple[float, float] = (0, 0)
    measured_away_m: float = 0

    def distances(self, rays: Array, lift_m: ArrayLike = 0) -> Array:
        down = np.where(rays[:, 2] < -LEAST_DESCENT, -rays[:, 2], np.nan)
        distances: Array = np.maximum(np.add(self.clearance_m, lift_m), 0) / down
        return distances

    def errors_m(self, east_north: Array) -> Array:
        errors: Array = np.hypot(self.error_m, self.slope * self._from_anchor_m(east_north))
        return errors

    def assumed_level_m(self, east_north: Array) -> Array:
        return self._from_anchor_m(east_north) + self.measured_away_m

    def _from_anchor_m(self, east_north: Array) -> Array:
        metres: Array = np.hypot(*(east_north - self.anchor).T)
        return metres


@dataclass(frozen=True)
class Mapped:
    """The ground of a terrain file. The aircraft is at `origin` on the relief, and at `alt_m`."""

    relief: Relief
    origin: Array
    alt_m: float
    settings: Settings

    @cached_property
    def clearance_m(self) -> float:
        below = self.relief.sample(self.relief.heights, self.origin[None, None])
        return self.alt_m - float(below.item())

    def distances(self, rays: Array, lift_m: ArrayLike = 0) -> Array:
        altitudes = self.alt_m + np.broadcast_to(lift_m, len(rays))
        starts = range(0, len(rays), RAYS_AT_ONCE)
        batches = (np.s_[start : start + RAYS_AT_ONCE] for start in starts)
        return np.concatenate([self._march(rays[batch], altitudes[batch]) for batch in batches])

    def errors_m(self, east_north: Array) -> Array:
        gaps = self.relief.sample(self.relief.gaps, (east_north + self.origin)[None])[0]
        unknown = HOLE_SLOPE * self.settings.terrain.slope * gaps
        errors: Array = np.hypot(self.settings.errors.terrain_m, unknown)
        return errors

    def assumed_level_m(self, east_north: Array) -> Array:
        return np.zeros(len(east_north))

    @cached_property
    def _steps(self) -> Array:
        farthest = math.hypot(self.settings.fires.max_range_m, self.clearance_m) + BEYOND_RANGE_M
        steps: Array = farthest**STEP_SHARES
        return steps

    def _steps_near_ground(self, rays: Array, altitudes: Array) -> Array:
        """From the last step that is above all of the relief, to the first below all of it."""
        lowest_m, highest_m = self.relief.span_m
        descents = np.fmax(-rays[:, 2], 1e-9)
        first = np.searchsorted(self._steps, ((altitudes - highest_m) / descents).min())
        last = np.searchsorted(self._steps, ((altitudes - lowest_m) / descents).max())
        if not (altitudes > highest_m).all():
            return self._steps  # even a rising ray may meet a hill
        return self._steps[max(int(first) - 2, 0) : last + 2]

    def _march(self, rays: Array, altitudes: Array) -> Array:
        """Step along each ray until it is underground, and interpolate the last step."""
        steps = self._steps_near_ground(rays, altitudes)
        # A plane for each axis: NumPy is slow over a last axis of two or three.
        points = np.ascontiguousarray(rays.T)[..., None] * steps
        places = (points[:2] + self.origin[:, None, None]).transpose(1, 2, 0)
        over = altitudes[:, None] + points[2] - self.relief.sample(self.relief.heights, places)
        first = (over <= 0).argmax(1)  # 0 if it never lands, or starts underground
        rows = np.arange(len(rays))
        above = over[rows, first - 1]
        share = above / np.where(first > 0, above - over[rows, first], np.nan)
        distances: Array = steps[first - 1] + (steps[first] - steps[first - 1]) * share
        return distances


def ground_under(
    here: Location, t: float, poses: PoseHistory, relief: Relief | None, settings: Settings
) -> Ground:
    """The best of: the terrain file, the autopilot's report, a rangefinder, home's level."""
    if here.alt_msl_m is not None and relief and near_data(relief, here):
        origin = offset(relief.lat, relief.lon, (here.lat, here.lon))
        return Mapped(relief, origin, here.alt_msl_m, settings)
    error = settings.errors.terrain_m
    slope = settings.terrain.slope
    clearance = _measured_clearance_m(here, t, poses)
    if clearance is not None:
        return Level(clearance, ROUGH_HEIGHT_ERROR * error, slope)
    if poses.home is None:
        return Level(here.over_home_m, math.hypot(error, UNKNOWN_HOME_ERROR_M), slope)
    away_m = math.hypot(*offset(*poses.home, (here.lat, here.lon)))
    home_error = min(slope * away_m, MAX_HOME_ERROR_M)
    return Level(here.over_home_m, math.hypot(error, home_error), slope, measured_away_m=away_m)


def _measured_clearance_m(here: Location, t: float, poses: PoseHistory) -> float | None:
    """By the autopilot's own terrain, or else by a rangefinder."""
    reported_m = poses.terrain_heights.nearest(t)
    if here.alt_msl_m is not None and reported_m is not None:
        return here.alt_msl_m - reported_m
    range_m = poses.ranges.nearest(t, within=RANGE_FRESH_S)
    if range_m is None:
        return None
    body = poses.attitude(t)
    return range_m * body.rotation[2, 2] if body else None


def near_data(relief: Relief, here: Location) -> bool:
    """Whether the file holds real heights about here."""
    point = offset(relief.lat, relief.lon, (here.lat, here.lon))[None, None]
    return bool(relief.sample(relief.gaps, point).item() < NEAR_DATA_M)
