"""What a flight says of one camera: each glimpse of a spot, and the mount's path round it.

Points are metres north, east and down from the first place at which a spot was seen.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from emberhawk.frames import Array, Camera, Frame
from emberhawk.geo.earth import offset
from emberhawk.geo.locator import Locator
from emberhawk.geo.view import View

DELAYS_S = (-0.3, 2.0)  # the range that can be solved for
TICK_S = 0.05
# Telemetry's jitter would pass for motion, and so for evidence of the delay.
PLACE_SMOOTHING_S = 0.4
TURN_SMOOTHING_S = 0.1


@dataclass(frozen=True)
class Glimpse:
    """A candidate in the frame of time `t`. `ray` is in the camera's axes, by its present lens.

    `ground` is where the ray meets the ground with no delay and no offsets.
    """

    t: float
    ray: Array
    ground: Array
    range_m: float


@dataclass(frozen=True)
class MountPath:
    """The mount's place and rotation at some `times`, to interpolate between."""

    times: Array
    places: Array
    rotations: Array

    def at(self, times: Array) -> tuple[Array, Array]:
        after = np.searchsorted(self.times, times).clip(1, len(self.times) - 1)
        share = (times - self.times[after - 1]) / (self.times[after] - self.times[after - 1])
        places = self.places[after - 1] + np.diff(self.places, axis=0)[after - 1] * share[:, None]
        turns = np.diff(self.rotations, axis=0)[after - 1] * share[:, None, None]
        return places, self.rotations[after - 1] + turns


class Passes:
    """Collects one camera's glimpses. Its locator must apply no delay and no offsets."""

    def __init__(self, camera: Camera, locator: Locator) -> None:
        self.camera = camera
        self.glimpses: list[Glimpse] = []
        self.frames_with_spot = 0
        self._locator = locator
        self._origin: tuple[float, float] | None = None
        self._poses: dict[int, tuple[Array, Array] | None] = {}

    def add(self, frame: Frame, spots: Array) -> None:
        if not len(spots):
            return
        self.frames_with_spot += 1
        view = self._aimed_view(frame)
        if view is None:
            return
        self._origin = self._origin or (view.here.lat, view.here.lon)
        if not self._sample_path(frame):
            return
        own_rays = view.lens.rays(spots, view.size, view.hfov_deg)[0]
        rays = view.rays(spots)[0]
        for own, ray, range_m in zip(own_rays, rays, view.ground.distances(rays), strict=True):
            if range_m < view.settings.fires.max_range_m:
                ground = self._place(view) + ray[[1, 0, 2]] * [1, 1, -1] * range_m
                self.glimpses.append(Glimpse(frame.t, own, ground, float(range_m)))

    def path(self) -> MountPath:
        known = sorted((tick, pose) for tick, pose in self._poses.items() if pose)
        times = np.array([tick * TICK_S for tick, _ in known])
        places = np.array([place for _, (place, _) in known])
        rotations = np.array([rotation.ravel() for _, (_, rotation) in known])
        return MountPath(
            times,
            _smoothed(times, places, PLACE_SMOOTHING_S),
            _smoothed(times, rotations, TURN_SMOOTHING_S).reshape(-1, 3, 3),
        )

    def _aimed_view(self, frame: Frame) -> View | None:
        view = self._locator.view(frame)
        return view if view and view.heading_known else None

    def _place(self, view: View) -> Array:
        assert self._origin
        east, north = offset(*self._origin, (view.here.lat, view.here.lon))
        return np.array([north, east, -view.altitude_m])

    def _sample_path(self, frame: Frame) -> bool:
        """Whether the pose is known at every instant at which this frame may have been taken."""
        first = math.floor((frame.t - DELAYS_S[1]) / TICK_S)
        last = math.ceil((frame.t - DELAYS_S[0]) / TICK_S)
        ticks = range(first, last + 1)
        for tick in ticks:
            if tick not in self._poses:
                view = self._aimed_view(replace(frame, t=tick * TICK_S))
                aimed = view and view.camera
                self._poses[tick] = (self._place(view), aimed.rotation) if view and aimed else None
        return all(self._poses[tick] for tick in ticks)


def _smoothed(times: Array, rows: Array, sigma_s: float) -> Array:
    """By a straight line through each row's neighbours, which stays true at a pass's ends."""
    reach = round(3 * sigma_s / TICK_S)
    smooth = np.empty_like(rows)
    for index, t in enumerate(times):
        near = slice(max(index - reach, 0), index + reach + 1)
        lags = times[near] - t
        weights = np.exp(-((lags / sigma_s) ** 2) / 4)[:, None]
        line = np.column_stack([np.ones_like(lags), lags])
        smooth[index] = np.linalg.lstsq(line * weights, rows[near] * weights, rcond=None)[0][0]
    return smooth
