"""One frame's geometry: from its boxes to the ground, with the errors on the way."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.earth import moved
from emberhawk.geo.ground import Ground
from emberhawk.geo.lens import Lens
from emberhawk.geo.looks import Fix, Grade, Look, Sightline
from emberhawk.geo.poses import Location, Turning
from emberhawk.geo.sun import sun_direction
from emberhawk.messages import Sighting
from emberhawk.settings import Settings

MIN_CLEARANCE_M = 2.0
PIXEL_NOISE = 0.003  # radians: a box's jitter from frame to frame
# How far the fire may be from the point taken for it, as a share of the box.
FLAME_SLACK, BASE_SLACK, PLUME_SLACK = 0.1, 0.15, 0.35
FROM_ABOVE_DEG = 55.0  # steeper than this, a plume's box does not show which end is its base
LOW_SMOKE_DEG = 8.0  # flatter than this, a plume's base is likely behind something
MAX_STRETCH = 0.7  # a range that is this unsure, as a share of itself, makes only a bearing
SUNSET_DEG = 1.0  # refraction and height show the sun until it is this far below level
BOX_POINTS = np.array([[0.5, 0.5], [0.5, 1], [0.5, 0], [0, 0.5], [1, 0.5]])
FRAME_EDGE = np.array([[0, 0], [0.5, 0], [1, 0], [1, 0.5], [1, 1], [0.5, 1], [0, 1], [0, 0.5]])


@dataclass(frozen=True)
class Target:
    """A ray to a sighting, with its error and half the sighting's width, in radians."""

    ray: Array
    error: float
    half_size: float
    smoke: bool
    base_hidden: bool = False


@dataclass(frozen=True)
class View:
    """Without `heading_known`, only the tilt of `camera` is right. Without `camera`, nothing is."""

    here: Location
    camera: Turning | None
    heading_known: bool
    lens: Lens
    size: tuple[int, int]
    hfov_deg: float | None
    ground: Ground
    settings: Settings

    def locate(self, sighting: Sighting) -> Look:
        if self.camera is None:
            return self._near_aircraft(self.settings.fires.unaimed_radius_m)
        target = self._target(sighting)
        look = self._cast(target, self.camera)
        if self.heading_known:
            return look
        if isinstance(look, Sightline):
            return self._near_aircraft(self.settings.fires.unaimed_radius_m)
        return self._near_aircraft(look.range_m * math.hypot(*target.ray[:2]) + look.radius_m)

    def is_sun(self, sighting: Sighting, utc: float) -> bool:
        """Smoke across the sun is still smoke, and what lies below the horizon is never the sun."""
        if not self.heading_known or sighting.label == "smoke":
            return False
        ray, sun = self._target(sighting).ray, sun_direction(self.here.lat, self.here.lon, utc)
        near = math.dist(ray, sun) < math.radians(1 + 2 * self.settings.errors.heading_deg)
        return near and min(ray[2], sun[2]) > -math.radians(SUNSET_DEG)

    @cached_property
    def footprint(self) -> Array | None:
        """The ground in view and in range, as corners east and north of the aircraft."""
        if not self.heading_known or self.ground.clearance_m < MIN_CLEARANCE_M:
            return None
        rays = self._rays(FRAME_EDGE * self.size)[0]
        level = np.hypot(*rays[:, :2].T).clip(1e-9)
        reach = self.ground.distances(rays) * level
        if not (reach < self.settings.fires.max_range_m).any():
            return None
        corners: Array = (
            rays[:, :2] * (np.fmin(reach, self.settings.fires.max_range_m) / level)[:, None]
        )
        return corners

    def _rays(self, pixels: Array) -> tuple[Array, Array]:
        assert self.camera
        rays, zoom_errors = self.lens.rays(pixels, self.size, self.hfov_deg)
        return (rays @ self.camera.rotation.T)[:, [1, 0, 2]] * [1, 1, -1], zoom_errors

    def _target(self, sighting: Sighting) -> Target:
        low, high = np.reshape(sighting.box, (2, 2))
        pixels = low + BOX_POINTS * (high - low)
        rays, zoom_errors = self._rays(pixels)
        size = max(math.dist(rays[1], rays[2]), math.dist(rays[3], rays[4]))
        smoke, index, slack = sighting.label == "smoke", 0, FLAME_SLACK
        if smoke and -rays[0, 2] > math.sin(math.radians(FROM_ABOVE_DEG)):
            slack = PLUME_SLACK
        elif smoke:
            index, slack = int(rays[:, 2].argmin()), BASE_SLACK
        error = math.hypot(slack * size, zoom_errors[index] / 1.5)
        cut_off = min(*pixels[index], *(self.size - pixels[index])) < 0.01 * self.size[1]
        flat = -rays[index, 2] < math.sin(math.radians(LOW_SMOKE_DEG))
        return Target(rays[index], error, size / 2, smoke, smoke and (cut_off or flat))

    def _cast(self, target: Target, camera: Turning) -> Fix | Sightline:
        errors, ray = self.settings.errors, target.ray
        tilt = math.hypot(
            math.radians(errors.tilt_deg), target.error, camera.error, camera.rate * errors.timing_s
        )
        azimuth, dip = math.atan2(ray[0], ray[1]), math.asin(np.clip(-ray[2], -1, 1))
        along = np.array([math.sin(azimuth), math.cos(azimuth)])
        # The ray itself, then two sigma flatter and steeper, then from two sigma higher and lower:
        # on real terrain that shows slopes and ridges, which a derivative would not.
        dips = dip + 2 * tilt * np.array([0, -1, 1, 0, 0])
        rays = np.column_stack([np.outer(np.cos(dips), along), -np.sin(dips)])
        distance = float(self.ground.distances(rays[:1])[0])
        terrain = self.ground.errors_m(np.nan_to_num(distance) * rays[:1, :2])[0]
        lifts = 2 * math.hypot(errors.height_m, terrain) * np.array([0, 0, 0, 1, -1])
        reaches = self.ground.distances(rays, lifts) * np.cos(dips)
        shifts = np.abs(reaches[1:] - reaches[0]).reshape(2, 2)
        sure = (
            shifts.max() < MAX_STRETCH * distance and reaches[0] <= self.settings.fires.max_range_m
        )
        if not sure or target.base_hidden or self.ground.clearance_m < MIN_CLEARANCE_M:
            hidden_near = target.base_hidden and dip > math.radians(LOW_SMOKE_DEG)
            # Half the steeper ray's reach, since the ground may rise where it is not mapped.
            nearest = np.fmin(reaches[2] / 2, self.settings.fires.max_range_m).clip(0)
            return self._sightline(
                azimuth, tilt / max(math.cos(dip), 1e-3), 0 if hidden_near else nearest
            )
        across = np.array([along[1], -along[0]])
        sources = [
            along * np.linalg.norm(shifts.max(1)) / 2,
            across * math.hypot(distance * tilt, reaches[0] * math.radians(errors.heading_deg)),
            np.multiply(self.here.velocity, errors.timing_s),
        ]
        shared = sum((np.outer(s, s) for s in sources), np.eye(2) * self._position_error_m**2)
        noise = np.eye(2) * (PIXEL_NOISE * distance) ** 2
        alt = self._altitude(distance * math.sin(dip))
        lat, lon = moved(self.here.lat, self.here.lon, along * reaches[0])
        grade = Grade.SMOKE if target.smoke else Grade.FLAME
        return Fix(lat, lon, alt, shared, noise, grade, target.half_size * distance, distance)

    def _sightline(self, azimuth: float, aim_error: float, beyond_m: float) -> Sightline:
        return Sightline(
            lat=self.here.lat,
            lon=self.here.lon,
            azimuth_deg=math.degrees(azimuth) % 360,
            error_deg=min(
                math.hypot(self.settings.errors.heading_deg, math.degrees(aim_error)), 90
            ),
            beyond_m=beyond_m,
            ground_alt_m=self._altitude(self.ground.clearance_m),
        )

    def _near_aircraft(self, radius_m: float) -> Fix:
        shared = np.eye(2) * ((radius_m / 2.45) ** 2 + self._position_error_m**2)
        alt = self._altitude(self.ground.clearance_m)
        return Fix(self.here.lat, self.here.lon, alt, shared, np.zeros((2, 2)), Grade.AIRCRAFT)

    def _altitude(self, below_m: float) -> float | None:
        return None if self.here.alt_msl_m is None else self.here.alt_msl_m - below_m

    @property
    def _position_error_m(self) -> float:
        return math.hypot(self.settings.errors.position_m, self.here.error_m)
