"""One frame's geometry: from its pixels and boxes to the ground, with the errors on the way."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.casting import MIN_CLEARANCE_M, PIXEL_NOISE, Casts, Heights, cast
from emberhawk.geo.earth import moved, radius_95
from emberhawk.geo.ground import Ground
from emberhawk.geo.lens import Lens
from emberhawk.geo.looks import DELAY_SIGMA_S, SCATTER_95, Fix, Grade, Look, Sightline
from emberhawk.geo.poses import Location, Turning
from emberhawk.geo.sun import sun_direction
from emberhawk.messages import Sighting
from emberhawk.settings import Settings

# How far the fire may be from the point taken for it, as a share of the box.
FLAME_SLACK = 0.1
BASE_SLACK = 0.15  # of a plume that is seen from the side
PLUME_SLACK = 0.35  # of one that is seen from above
FROM_ABOVE_DEG = 55.0  # steeper than this, a plume's box does not show which end is its base
LOW_SMOKE_DEG = 8.0  # flatter than this, a plume's base is likely behind something
SUNSET_DEG = 1.0  # refraction and height show the sun until it is this far below level
EDGE_SHARE = 0.01  # of the picture's height: a point this near its edge is cut off
WORST_CASE_SIGMAS = 1.5  # a lens's doubt is given as its worst case
UNCALIBRATED_MOUNT_DEG = 3.7  # 95 in 100 fixed mounts that nobody has measured are out by less
SIGMAS_IN_DISC = 2.45  # the 95% radius of a round error
SUN_RADIUS_DEG = 1.0  # with its glare
# As shares of a box: its middle, bottom, top, left and right.
BOX_POINTS = np.array([[0.5, 0.5], [0.5, 1], [0.5, 0], [0, 0.5], [1, 0.5]])
FRAME_EDGE = np.array([[0, 0], [0.5, 0], [1, 0], [1, 0.5], [1, 1], [0.5, 1], [0, 1], [0, 0.5]])


@dataclass(frozen=True)
class Targets:
    """A row for each sighting: its ray, and in radians the ray's error and half its size."""

    rays: Array
    errors: Array
    half_sizes: Array
    smoke: Array
    base_hidden: Array


@dataclass(frozen=True)
class View:
    """Where a camera was and how it pointed, for one frame.

    Without `heading_known`, only the tilt of `camera` is right. Without `camera`, nothing is.
    Points on the ground are metres east and north of the aircraft.
    """

    here: Location
    camera: Turning | None
    heading_known: bool
    lens: Lens
    size: tuple[int, int]
    hfov_deg: float | None
    ground: Ground
    settings: Settings
    delay_measured: bool = True
    mount_measured: bool = True
    reshaped_by: float = 1  # how much wider the frame is than the camera's own shape

    @property
    def altitude_m(self) -> float:
        """Above sea level if that is known, and otherwise above the take-off point."""
        return self.here.over_home_m if self.here.alt_msl_m is None else self.here.alt_msl_m

    @property
    def drift(self) -> tuple[float, float]:
        """How far each second of unmeasured delay moves all that is seen."""
        return (0, 0) if self.delay_measured else self.here.velocity

    @property
    def turning_error(self) -> float:
        """The angle by which doubt about the frame's time puts out all of its rays."""
        assert self.camera
        delay_s = 0 if self.delay_measured else DELAY_SIGMA_S
        return self.camera.rate * math.hypot(self.settings.errors.timing_s, delay_s)

    def locate(self, sighting: Sighting) -> Look:
        """The place of one sighting, or its direction."""
        return self.locate_all([sighting])[0]

    def locate_all(
        self, sightings: Sequence[Sighting], heights: Heights | None = None
    ) -> list[Fix | Sightline]:
        """Each sighting's place or direction. `heights` stands in for the ground under some."""
        unaimed_m = self.settings.fires.unaimed_radius_m
        if self.camera is None or not sightings:
            return [self._near_aircraft(unaimed_m)] * len(sightings)
        targets = self.targets(sightings)
        casts = self._cast(targets.rays, targets.errors, heights)
        looks = [self._look(targets, casts, row) for row in range(len(sightings))]
        if self.heading_known:
            return looks
        return [
            self._near_aircraft(reach + look.radius_m if isinstance(look, Fix) else unaimed_m)
            for look, reach in zip(looks, casts.reaches.tolist(), strict=True)
        ]

    def is_sun(self, sighting: Sighting, utc: float) -> bool:
        """Whether it lies where the sun is. Smoke never does, nor anything below the horizon."""
        if not self.heading_known or sighting.label == "smoke" or not self.shows_sky:
            return False
        ray = self.targets([sighting]).rays[0]
        sun = sun_direction(self.here.lat, self.here.lon, utc)
        near = math.dist(ray, sun) < math.radians(
            SUN_RADIUS_DEG + 2 * self.settings.errors.heading_deg
        )
        return near and min(ray[2], sun[2]) > -math.radians(SUNSET_DEG)

    @cached_property
    def footprint(self) -> Array | None:
        """The corners of the ground that is in view and in range."""
        if not self.heading_known or self.ground.clearance_m < MIN_CLEARANCE_M:
            return None
        rays = self.rays(FRAME_EDGE * self.size)[0]
        level = np.hypot(*rays[:, :2].T).clip(1e-9)
        reach = self.ground.distances(rays) * level
        if not (reach < self.settings.fires.max_range_m).any():
            return None
        corners: Array = (
            rays[:, :2] * (np.fmin(reach, self.settings.fires.max_range_m) / level)[:, None]
        )
        return corners

    @cached_property
    def middle_error_m(self) -> float:
        """The radius of the picture's middle, apart from any delay; infinite if it has no place.

        It bounds the error that all of the frame's places have in common.
        """
        rays, lens_errors = self.rays(np.array([self.size]) / 2)
        casts = self._cast(rays, lens_errors / WORST_CASE_SIGMAS, None)
        return radius_95(casts.covariances[0]) if casts.sure[0] else math.inf

    @cached_property
    def looks_from_side(self) -> bool:
        """Whether plumes stand upright in the picture, with their bases lowest."""
        if self.camera is None:
            return False
        middle = self.rays(np.array([self.size]) / 2)[0][0]
        return bool(-middle[2] <= math.sin(math.radians(FROM_ABOVE_DEG)))

    def ground_points(self, pixels: Array) -> Array:
        """Where each pixel meets the ground; NaN where it does not, or only out of range."""
        if not self.heading_known or self.ground.clearance_m < MIN_CLEARANCE_M:
            return np.full((len(pixels), 2), np.nan)
        rays = self.rays(pixels)[0]
        points = rays[:, :2] * self.ground.distances(rays)[:, None]
        in_range = np.hypot(*points.T) <= self.settings.fires.max_range_m
        return np.where(in_range[:, None], points, np.nan)

    def ground_errors_m(self, pixels: Array) -> Array:
        """For each pixel, about the radius that a flame there would get; NaN for a bearing."""
        rays, lens_errors = self.rays(pixels)
        casts = self._cast(rays, lens_errors / WORST_CASE_SIGMAS, None)
        delay_variance = (DELAY_SIGMA_S * math.hypot(*self.drift)) ** 2
        variances = np.trace(casts.covariances, axis1=1, axis2=2) + delay_variance
        return np.where(casts.sure, np.sqrt(SCATTER_95 * variances), np.nan)

    def metres_per_pixel(self, pixels: Array) -> Array:
        """Each pixel's width at the ground, at the widest that the lens may be."""
        if self.camera is None:
            return np.full(len(pixels), np.nan)
        rays, lens_errors = self.rays(pixels)
        outward = np.where(pixels[:, :1] < self.size[0] / 2, [-1, 0], [1, 0])
        next_rays, next_errors = self.rays(pixels + outward)
        angles = np.linalg.norm(next_rays - rays, axis=1) + np.abs(next_errors - lens_errors)
        metres: Array = self.ground.distances(rays) * angles
        return metres

    def rays(self, pixels: Array) -> tuple[Array, Array]:
        """Unit rays east, north and up, and the angle by which the lens could put each out."""
        assert self.camera
        rays, errors = self.lens.rays(pixels, self.size, self.hfov_deg)
        if self.reshaped_by != 1:
            middle = np.divide(self.size, 2)
            unstretched = middle + (pixels - middle) * self.reshaped_by
            others = self.lens.rays(unstretched, self.size, self.hfov_deg)[0]
            errors = errors + np.linalg.norm(others - rays, axis=1)
        return (rays @ self.camera.rotation.T)[:, [1, 0, 2]] * [1, 1, -1], errors

    def targets(self, sightings: Sequence[Sighting]) -> Targets:
        """The rays to sightings: a box's centre, or the base of a plume seen from the side."""
        boxes = np.reshape([sighting.box for sighting in sightings], (-1, 2, 1, 2))
        pixels = boxes[:, 0] + BOX_POINTS * (boxes[:, 1] - boxes[:, 0])
        rays, lens_errors = self.rays(pixels.reshape(-1, 2))
        rays = rays.reshape(-1, len(BOX_POINTS), 3)
        heights = np.linalg.norm(rays[:, 1] - rays[:, 2], axis=1)
        widths = np.linalg.norm(rays[:, 3] - rays[:, 4], axis=1)
        sizes = np.maximum(widths, heights)

        smoke = np.array([sighting.label == "smoke" for sighting in sightings])
        from_side = smoke & (-rays[:, 0, 2] <= math.sin(math.radians(FROM_ABOVE_DEG)))
        chosen = np.arange(len(rays)), np.where(from_side, rays[..., 2].argmin(1), 0)
        slack = np.select([from_side, smoke], [BASE_SLACK, PLUME_SLACK], FLAME_SLACK)
        lens_errors = lens_errors.reshape(len(rays), -1)[chosen] / WORST_CASE_SIGMAS
        to_edge = np.minimum(pixels[chosen], self.size - pixels[chosen]).min(1)
        flat = -rays[chosen][:, 2] < math.sin(math.radians(LOW_SMOKE_DEG))
        return Targets(
            rays=rays[chosen],
            errors=np.hypot(slack * sizes, lens_errors),
            half_sizes=np.where(from_side, BASE_SLACK * widths, sizes / 2),
            smoke=smoke,
            base_hidden=smoke & (flat | (to_edge < EDGE_SHARE * self.size[1])),
        )

    @cached_property
    def shows_sky(self) -> bool:
        highest = self.rays(FRAME_EDGE * self.size)[0][:, 2].max()
        return bool(highest > -math.sin(math.radians(LOW_SMOKE_DEG)))

    def _cast(self, rays: Array, ray_errors: Array, heights: Heights | None) -> Casts:
        assert self.camera
        stated = math.radians(self.settings.errors.tilt_deg)
        tilts = np.hypot(ray_errors, math.hypot(stated, self.camera.error, self.turning_error))
        return cast(rays, tilts, self.here, self.ground, heights, self.settings)

    def _look(self, targets: Targets, casts: Casts, row: int) -> Fix | Sightline:
        if not casts.sure[row] or targets.base_hidden[row]:
            return self._sightline(targets, casts, row)
        ray = targets.rays[row]
        distance = float(casts.distances[row])
        lat, lon = moved(self.here.lat, self.here.lon, ray[:2] * distance)
        solved_to = float(casts.solved_errors[row])
        return Fix(
            lat=lat,
            lon=lon,
            alt_msl_m=self._altitude(-float(ray[2]) * distance),
            shared=casts.covariances[row],
            noise=np.eye(2) * (PIXEL_NOISE * distance) ** 2,
            grade=Grade.SMOKE if targets.smoke[row] else Grade.FLAME,
            size_m=float(targets.half_sizes[row]) * distance,
            range_m=distance,
            drift=self.drift,
            height_error_m=None if math.isnan(solved_to) else solved_to,
            margin_m=self._margin_m(ray, distance, float(casts.hillside_shifts[row])),
        )

    def _margin_m(self, ray: Array, distance: float, hillside_shift_m: float) -> float:
        if self.mount_measured:
            return hillside_shift_m
        descent = max(-float(ray[2]), math.sin(math.radians(LOW_SMOKE_DEG)))
        mount_shift_m = math.radians(UNCALIBRATED_MOUNT_DEG) * distance / descent
        return math.hypot(hillside_shift_m, mount_shift_m)

    def _sightline(self, targets: Targets, casts: Casts, row: int) -> Sightline:
        east, north, up = targets.rays[row].tolist()
        aim_error = math.degrees(casts.tilts[row] / max(math.hypot(east, north), 1e-3))
        hidden_near = targets.base_hidden[row] and -up > math.sin(math.radians(LOW_SMOKE_DEG))
        return Sightline(
            lat=self.here.lat,
            lon=self.here.lon,
            azimuth_deg=math.degrees(math.atan2(east, north)) % 360,
            error_deg=min(math.hypot(self.settings.errors.heading_deg, aim_error), 90),
            beyond_m=0 if hidden_near else float(casts.least_reaches[row]),
            ground_alt_m=self._altitude(self.ground.clearance_m),
        )

    def _near_aircraft(self, radius_m: float) -> Fix:
        """For want of a direction: the aircraft's own place, with this radius."""
        position_error = math.hypot(self.settings.errors.position_m, self.here.error_m)
        shared = np.eye(2) * ((radius_m / SIGMAS_IN_DISC) ** 2 + position_error**2)
        alt = self._altitude(self.ground.clearance_m)
        return Fix(self.here.lat, self.here.lon, alt, shared, np.zeros((2, 2)), Grade.AIRCRAFT)

    def _altitude(self, below_m: float) -> float | None:
        return None if self.here.alt_msl_m is None else self.here.alt_msl_m - below_m
