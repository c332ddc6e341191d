"""The delay, angles and focal length under which all glimpses point at one spot.

It is a robust least-squares fit of the angles between where the spot was seen and where it should
have been. The fit's covariance tells whether the flight could tell the unknowns apart.
"""

import math
from dataclasses import dataclass

import numpy as np

from emberhawk.calibrate.passes import DELAYS_S, Glimpse, MountPath
from emberhawk.frames import Array
from emberhawk.geo.earth import rotation

# The unknowns: seconds, degrees, the focal length's logarithm, the spot, and each pass's drift.
DELAY = 0
ANGLES = slice(1, 4)
ZOOM = 4
SPOT = slice(5, 8)
DRIFTS = slice(8, None)
AIM = slice(0, 5)
LOOSE_PRIORS = [2.0, 30.0, 30.0, 30.0, 1.0]  # they only keep a hopeless flight's fit finite
FIXED_LENS_PRIOR = 1e-4
LOOSE_SPOT_M = 1000.0
GPS_DRIFT_M = 0.3  # between one pass and the next; it does not average away within a pass
LEAST_NOISE = 0.003  # radians
PASS_GAP_S = 2.0
SAME_SPOT_SHARE = 0.3  # of the range: how far an uncalibrated rig may scatter one spot
TOLERANCES = (0.3, 0.1, 0.03, 0.01)  # radians; each round of the fit trusts fewer strays
STEPS_A_ROUND = 8
STRAY_FROM = 0.03  # radians
NUDGE = 1e-4
DELAY_NUDGE_S = 0.15  # it steps over what jitter is left


@dataclass(frozen=True)
class Aim:
    """A camera's delay and angles. `zoom` is the true focal length over the assumed one."""

    delay_s: float
    yaw_deg: float
    pitch_deg: float
    roll_deg: float
    zoom: float = 1

    def unknowns(self) -> Array:
        angles = [self.yaw_deg, self.pitch_deg, self.roll_deg]
        return np.array([self.delay_s, *angles, math.log(self.zoom)])


@dataclass(frozen=True)
class Solution:
    """The best fit. `doubts` are the standard deviations of its unknowns; misses are medians."""

    aim: Aim
    doubts: Array
    sightings: int
    passes: int
    stray_share: float
    miss_before_m: float
    miss_after_m: float


def solve(
    glimpses: list[Glimpse], path: MountPath, start: Aim, height_error_m: float, free_lens: bool
) -> Solution:
    """Fit the aim. The focal length rests on the ground's height, known to `height_error_m`."""
    problem = _Problem(_of_one_spot(glimpses), path, start, height_error_m, free_lens)
    unknowns = problem.start
    for tolerance in TOLERANCES:
        for _ in range(STEPS_A_ROUND):
            unknowns, covariance = problem.step(unknowns, tolerance)
    delay_s, yaw, pitch, roll, log_zoom = unknowns[AIM].tolist()
    errors = problem.errors(unknowns)
    chosen = problem.best_of_each_frame(errors)
    fitting = chosen[errors[chosen] < STRAY_FROM]
    measured = fitting if len(fitting) else chosen
    return Solution(
        aim=Aim(delay_s, yaw, pitch, roll, math.exp(log_zoom)),
        doubts=np.sqrt(np.diag(covariance)[AIM]),
        sightings=len(fitting),
        passes=len(set(problem.passes[fitting])),
        stray_share=1 - len(fitting) / len(chosen),
        miss_before_m=float(np.median(problem.misses_m(start.unknowns(), unknowns)[measured])),
        miss_after_m=float(np.median(problem.misses_m(unknowns[AIM], unknowns)[measured])),
    )


def _of_one_spot(glimpses: list[Glimpse]) -> list[Glimpse]:
    """Those round the place that was seen most."""
    points = np.array([glimpse.ground[:2] for glimpse in glimpses])
    reach_m = SAME_SPOT_SHARE * np.median([glimpse.range_m for glimpse in glimpses])
    samples = points[:: max(len(points) // 200, 1)]
    distances = np.linalg.norm(samples[:, None] - points, axis=2)
    busiest = np.exp(-((2 * distances / reach_m) ** 2)).sum(1).argmax()
    return [each for each, gap in zip(glimpses, distances[busiest], strict=True) if gap < reach_m]


class _Problem:
    """The glimpses as arrays, with what is known of each unknown beforehand."""

    def __init__(
        self,
        glimpses: list[Glimpse],
        path: MountPath,
        aim: Aim,
        height_error_m: float,
        free_lens: bool,
    ) -> None:
        self._path = path
        self._times = np.array([glimpse.t for glimpse in glimpses])
        self._rays = np.array([glimpse.ray for glimpse in glimpses])
        self.passes = np.cumsum(np.diff(self._times, prepend=self._times[0]) > PASS_GAP_S)
        drifts = 2 * (self.passes[-1] + 1)
        spot = np.median([glimpse.ground for glimpse in glimpses], axis=0)
        self.start = np.concatenate([aim.unknowns(), spot, np.zeros(drifts)])
        spot_priors = [LOOSE_SPOT_M, LOOSE_SPOT_M, height_error_m]
        self._priors = np.array([*LOOSE_PRIORS, *spot_priors, *[GPS_DRIFT_M] * drifts])
        if not free_lens:
            self._priors[ZOOM] = FIXED_LENS_PRIOR

    def step(self, unknowns: Array, tolerance: float) -> tuple[Array, Array]:
        """One step of Gauss and Newton under Cauchy's weights, and the covariance there."""
        residuals = self._residuals(unknowns)
        errors = np.linalg.norm(residuals, axis=1)
        chosen = self.best_of_each_frame(errors)
        sizes = [DELAY_NUDGE_S, *[NUDGE] * (len(unknowns) - 1)]
        changes = [
            self._residuals(unknowns + nudge) - self._residuals(unknowns - nudge)
            for nudge in np.diag(sizes)
        ]
        slopes = np.stack(changes, -1) / sizes / 2
        noise = max(float(np.median(errors[chosen])), LEAST_NOISE)
        weights = 1 / (noise * np.hypot(1, errors[chosen] / tolerance))
        rows = (slopes[chosen] * weights[:, None, None]).reshape(-1, len(unknowns))
        wanted = -(residuals[chosen] * weights[:, None]).ravel()
        covariance = np.linalg.inv(rows.T @ rows + np.diag(self._priors**-2))
        pull = rows.T @ wanted + (self.start - unknowns) / self._priors**2
        moved = unknowns + covariance @ pull
        moved[DELAY] = np.clip(moved[DELAY], *DELAYS_S)
        moved[ZOOM] = np.clip(moved[ZOOM], -2, 2)
        return moved, covariance

    def errors(self, unknowns: Array) -> Array:
        errors: Array = np.linalg.norm(self._residuals(unknowns), axis=1)
        return errors

    def best_of_each_frame(self, errors: Array) -> Array:
        order = np.lexsort((errors, self._times))
        rows: Array = order[np.unique(self._times[order], return_index=True)[1]]
        return rows

    def misses_m(self, aim: Array, solved: Array) -> Array:
        """How far from the solved spot each glimpse meets the ground, under this aim."""
        places, rays = self._sightlines(aim)
        ranges = (self.start[SPOT][2] - places[:, 2]) / rays[:, 2]
        misses: Array = np.hypot(*(places + rays * ranges[:, None] - solved[SPOT])[:, :2].T)
        return misses

    def _sightlines(self, aim: Array) -> tuple[Array, Array]:
        places, mounts = self._path.at(self._times - aim[DELAY])
        own = self._rays * [math.exp(aim[ZOOM]), 1, 1]
        return places, np.einsum("nij,nj->ni", mounts @ rotation(*aim[ANGLES]), _unit(own))

    def _residuals(self, unknowns: Array) -> Array:
        places, rays = self._sightlines(unknowns)
        places[:, :2] += unknowns[DRIFTS].reshape(-1, 2)[self.passes]
        residuals: Array = rays - _unit(unknowns[SPOT] - places)
        return residuals


def _unit(vectors: Array) -> Array:
    unit: Array = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit
