"""Rays cast at the ground, and how far each landing point may be from the truth."""

import math
from dataclasses import dataclass

import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.ground import Ground, Level
from emberhawk.geo.poses import Location
from emberhawk.settings import Settings

MIN_CLEARANCE_M = 2.0
PIXEL_NOISE = 0.003  # radians: a box's jitter from frame to frame
MAX_STRETCH = 0.7  # a range that is this unsure, as a share of itself, makes only a bearing
# Each ray is cast as it is, two sigma flatter and steeper, and from two sigma higher and lower.
# On real terrain that shows slopes and ridges, which a derivative would not.
DIP_SIGMAS = np.array([0, -2, 2, 0, 0])
LIFT_SIGMAS = np.array([0, 0, 0, 2, -2])
STEEPER = 2  # the place of the steeper ray in those rows
STEEPEST = 3  # times `terrain.slope`: the hillside that a stated radius allows for
DEEPEST_VALLEY_M = 150.0  # that it allows for, unless the aircraft is higher than this


@dataclass(frozen=True)
class Heights:
    """For each ray, how far below the aircraft it ends, give or take; NaN leaves it to the ground.

    `solved` marks those that the target's own rays gave. The others were solved for something
    else, `assumed_level_m` away.
    """

    clearances: Array
    errors: Array
    solved: Array
    assumed_level_m: Array


@dataclass(frozen=True)
class Casts:
    """Where rays land, a row for each. If it is not `sure`, only `tilts` and `least_reaches` hold.

    `hillside_shifts` is how far each would move if the ground that is assumed level were steep.
    """

    sure: Array
    distances: Array
    reaches: Array  # along the level
    least_reaches: Array
    tilts: Array
    covariances: Array
    solved_errors: Array
    hillside_shifts: Array


def cast(
    rays: Array,
    tilts: Array,
    here: Location,
    ground: Ground,
    heights: Heights | None,
    settings: Settings,
) -> Casts:
    """Land each ray on the ground or at its given height. `tilts` is its error in radians."""
    errors = settings.errors
    unknown = np.full(len(rays), np.nan)
    heights = heights or Heights(unknown, unknown, np.zeros(len(rays), bool), unknown)
    given = np.isfinite(heights.clearances)
    azimuths = np.arctan2(rays[:, 0], rays[:, 1])
    along = np.column_stack([np.sin(azimuths), np.cos(azimuths)])
    dips = np.arcsin(np.clip(-rays[:, 2:], -1, 1)) + tilts[:, None] * DIP_SIGMAS

    distances = _distances(along, dips[:, :1], np.zeros((len(rays), 1)), ground, heights)[:, 0]
    landings = np.nan_to_num(distances)[:, None] * rays[:, :2]
    terrain_errors = np.where(given, heights.errors, ground.errors_m(landings))
    height_errors = np.hypot(math.hypot(errors.height_m, here.height_error_m), terrain_errors)
    lifts = height_errors[:, None] * LIFT_SIGMAS
    reaches = _distances(along, dips, lifts, ground, heights) * np.cos(dips)
    shifts = np.abs(reaches[:, 1:] - reaches[:, :1]).reshape(-1, 2, 2).max(2)

    along_errors = np.linalg.norm(shifts, axis=1) / 2
    across_errors = np.hypot(distances * tilts, reaches[:, 0] * math.radians(errors.heading_deg))
    covariances = _covariances(along, along_errors, across_errors, here, settings)
    sure = shifts.max(1) < MAX_STRETCH * distances
    sure &= reaches[:, 0] <= settings.fires.max_range_m
    clearances = np.where(given, heights.clearances, ground.clearance_m)
    sure &= clearances >= MIN_CLEARANCE_M
    # Half the steeper ray's reach, since the ground may rise where it is not mapped.
    least = np.fmin(reaches[:, STEEPER] / 2, settings.fires.max_range_m).clip(0)
    solved_errors = np.where(heights.solved, heights.errors, np.nan)
    runs = np.where(given, heights.assumed_level_m, ground.assumed_level_m(landings))
    hillside = _hillside_shifts(dips[:, 0], runs, clearances, STEEPEST * settings.terrain.slope)
    return Casts(sure, distances, reaches[:, 0], least, tilts, covariances, solved_errors, hillside)


def _hillside_shifts(dips: Array, runs: Array, clearances: Array, slope: float) -> Array:
    """Downhill is the worst case, since the ground goes on falling as the ray chases it."""
    leans = 1 / np.tan(dips.clip(1e-3))
    drops = slope * runs / np.maximum(1 - slope * leans, 1e-3)
    shifts: Array = leans * np.minimum(drops, np.maximum(clearances, DEEPEST_VALLEY_M))
    return shifts


def _distances(along: Array, dips: Array, lifts: Array, ground: Ground, heights: Heights) -> Array:
    """For each direction `along`, the distance at each of its dips and lifts."""
    level = np.cos(dips)[..., None] * along[:, None]
    rays = np.dstack([level, -np.sin(dips)]).reshape(-1, 3)
    to_ground = ground.distances(rays, lifts.ravel()).reshape(dips.shape)
    clearances = heights.clearances[:, None]
    to_given = Level(0, 0, 0).distances(rays, (clearances + lifts).ravel()).reshape(dips.shape)
    return np.where(np.isfinite(clearances), to_given, to_ground)


def _covariances(
    along: Array, along_errors: Array, across_errors: Array, here: Location, settings: Settings
) -> Array:
    """Each landing's own errors, and those of the aircraft's position and timing."""
    errors = settings.errors
    lengthwise = along * along_errors[:, None]
    sideways = along[:, ::-1] * [1, -1] * across_errors[:, None]
    timing = np.multiply(here.velocity, errors.timing_s)
    common = np.outer(timing, timing) + np.eye(2) * (errors.position_m**2 + here.error_m**2)
    own = sum(each[:, :, None] * each[:, None] for each in (lengthwise, sideways))
    covariances: Array = common + own
    return covariances
