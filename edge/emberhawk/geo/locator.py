"""From the pose history and the settings to a frame's view."""

import math
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from emberhawk.errors import InputError
from emberhawk.frames import Camera, Frame
from emberhawk.geo.earth import rotation
from emberhawk.geo.ground import ground_under, near_data
from emberhawk.geo.heights import HeightCheck
from emberhawk.geo.lens import ASPECT_TOLERANCE, Lens
from emberhawk.geo.poses import Location, PoseHistory, Turning
from emberhawk.geo.terrain import Relief, TerrainFile
from emberhawk.geo.view import View
from emberhawk.messages import Problem
from emberhawk.settings import Settings
from emberhawk.settings.cameras import section_of
from emberhawk.settings.location import MountSettings

AIRBORNE_M = 10.0
CALIBRATED_KEYS = {"delay_s", "yaw_offset_deg", "pitch_offset_deg", "roll_offset_deg"}
UNSTEADY_MOUNT_DEG = 8.0  # how far an aircraft tilts, where its attitude is unknown


class Locator:
    """Makes each frame's view, and says what keeps fires from being placed well.

    It does without a terrain or calibration file that is unusable, and says why in `faults`.
    """

    def __init__(self, settings: Settings, cameras: Collection[Camera]) -> None:
        self.poses = PoseHistory()
        self.gimbal_heard = False
        self.faults: dict[str, str] = {}
        self._settings = settings
        self._lenses = {camera: self._lens(camera) for camera in cameras}
        self._heights = HeightCheck(settings)
        self._first_sizes: dict[Camera, tuple[int, int]] = {}
        self._reshaped: dict[Camera, Problem] = {}
        self._terrain: TerrainFile | None = None
        file = settings.terrain.file
        if file:
            try:
                self._terrain = TerrainFile(
                    Path(file), settings.terrain.offset_m, settings.fires.max_range_m
                )
            except InputError as error:
                self.faults["terrain"] = str(error)

    def view(self, frame: Frame) -> View | None:
        """The frame's view; None while the aircraft's position is unknown."""
        own = self._settings.camera(frame.camera)
        t = frame.t - own.delay_s
        size = (frame.pixels.shape[1], frame.pixels.shape[0])
        reshaped_by = self._reshaping(frame.camera, size, t)
        here, relief = self._surroundings(t)
        if here is None:
            return None
        mount = self._settings.mount_of(frame.camera)
        calibrated = not CALIBRATED_KEYS.isdisjoint(own.model_fields_set)
        camera, heading_known = self._mount(mount, t)
        if camera:
            offsets = rotation(own.yaw_offset_deg, own.pitch_offset_deg, own.roll_offset_deg)
            camera = replace(camera, rotation=camera.rotation @ offsets)
        if not self._lenses[frame.camera].fits(size):
            fault = f"{own.calibration}: is for frames of another shape than {size[0]} x {size[1]}"
            self._lenses[frame.camera] = self._without_calibration(frame.camera, fault)
        return View(
            here=here,
            camera=camera,
            heading_known=heading_known,
            lens=self._zoomed_lens(frame.camera, t),
            size=size,
            hfov_deg=self._reported_hfov(frame.camera, t),
            ground=ground_under(here, t, self.poses, relief, self._settings),
            settings=self._settings,
            delay_measured="delay_s" in own.model_fields_set,
            mount_measured=calibrated or self._follows_gimbal(mount),
            reshaped_by=reshaped_by,
        )

    def problems(self, t: float) -> list[Problem]:
        """Why fires would not be placed well at this instant."""
        here, relief = self._surroundings(t)
        found = [
            Problem.warning(part, f"{part}_unusable", fault) for part, fault in self.faults.items()
        ]
        if here is None:
            detail = "no GPS fix or no telemetry; fires get no position"
            return [*found, Problem.warning("location", "no_position", detail)]
        placing = self._direction_problem(t) or self._terrain_problem(here, t, relief)
        found += filter(None, [placing, self._heights.problem, *self._reshaped.values()])
        for camera in self._lenses:
            if not (self._zoomed_lens(camera, t).known or self._reported_hfov(camera, t)):
                detail = f"{section_of(camera)}.hfov_deg is not set, so radii are wide"
                found.append(Problem.warning("location", "no_field_of_view", detail))
        return found

    def _direction_problem(self, t: float) -> Problem | None:
        for camera in self._lenses:
            mount = self._settings.mount_of(camera)
            if not self._mount(mount, t)[1]:
                return self._unaimed(camera, mount)
        return None

    def _unaimed(self, camera: Camera, mount: MountSettings) -> Problem:
        is_shared = mount is self._settings.mount
        section = "[mount]" if is_shared else f"[{section_of(camera)}.mount]"
        cause = f"the {'camera' if is_shared else camera + ' camera'}'s direction is unknown"
        if self.gimbal_heard and not self._follows_gimbal(mount):
            cause = f"{section} says fixed, so the gimbal's angles are ignored"
        elif not (self.gimbal_heard or mount.stated):
            cause += f": set pitch_deg under {section}, -90 for straight down"
        return Problem.warning(
            "location", "no_direction", f"{cause}; fires get the aircraft's place"
        )

    def _terrain_problem(self, here: Location, t: float, relief: Relief | None) -> Problem | None:
        if self._terrain and not (relief and near_data(relief, here)):
            return Problem.warning("terrain", "off_terrain", "the file does not cover this place")
        ground = ground_under(here, t, self.poses, relief, self._settings)
        if here.over_home_m > AIRBORNE_M and ground.clearance_m < 0:
            detail = "the aircraft is below it; check the height datum"
            return Problem.warning("terrain", "under_terrain", detail)
        return None

    def _reshaping(self, camera: Camera, size: tuple[int, int], t: float) -> float:
        """How much wider the frame is, for its height, than the camera's first.

        Nobody knows whether it was stretched, cropped or padded, unless it names its own lens.
        """
        width, height = self._first_sizes.setdefault(camera, size)
        ratio = size[0] / size[1] * height / width
        zoom = self.poses.zooms[camera].nearest(t)
        if abs(ratio - 1) <= ASPECT_TOLERANCE or (zoom and zoom.hfovs_deg):
            self._reshaped.pop(camera, None)
            return 1
        detail = f"was {width} x {height} and is now {size[0]} x {size[1]}, so radii are wider"
        self._reshaped[camera] = Problem.warning(camera, "frame_reshaped", detail)
        return ratio

    def _zoomed_lens(self, camera: Camera, t: float) -> Lens:
        return self._lenses[camera].zoomed(self.poses.zooms[camera].nearest(t))

    def _lens(self, camera: Camera) -> Lens:
        try:
            return Lens(self._settings.camera(camera))
        except InputError as error:
            return self._without_calibration(camera, str(error))

    def _without_calibration(self, camera: Camera, fault: str) -> Lens:
        self.faults["calibration"] = fault
        return Lens(self._settings.camera(camera).model_copy(update={"calibration": None}))

    def _surroundings(self, t: float) -> tuple[Location | None, Relief | None]:
        """Where the aircraft was, with its height checked, and the terrain round it."""
        here = self.poses.location(t)
        relief = None
        if here is None:
            return None, None
        try:
            relief = self._terrain.around(here.lat, here.lon) if self._terrain else None
        except InputError as error:
            self.faults["terrain"] = str(error)
        here = self._heights.reconciled(here, t, self.poses, relief)
        claimed = self.poses.gps_errors.nearest(t) or 0
        excess = math.sqrt(max(claimed**2 - self._settings.errors.position_m**2, 0))
        return replace(here, error_m=math.hypot(here.error_m, excess)), relief

    def _mount(self, mount: MountSettings, t: float) -> tuple[Turning | None, bool]:
        """The mount's rotation, and whether its heading is known too."""
        if self._follows_gimbal(mount):
            gimbal = self.poses.gimbal(t)
            return gimbal, gimbal is not None and gimbal.heading_known
        if not mount.stated:
            return None, False
        fixed = rotation(mount.yaw_deg, mount.pitch_deg, mount.roll_deg)
        body = self.poses.attitude(t)
        if body:
            return replace(body, rotation=body.rotation @ fixed), True
        return Turning(fixed, error=math.radians(UNSTEADY_MOUNT_DEG)), False

    def _follows_gimbal(self, mount: MountSettings) -> bool:
        return mount.kind == "gimbal" or (self.gimbal_heard and not mount.stated)

    def _reported_hfov(self, camera: Camera, t: float) -> float | None:
        """The field of view that this camera has reported over MAVLink."""
        if self._lenses[camera].known and self._settings.camera(camera).min_hfov_deg is None:
            return None  # a fixed lens
        for sender, series in self.poses.hfovs.items():
            hfov = series.nearest(t)
            if hfov and camera in self._cameras_of(sender):
                return hfov
        return None

    def _cameras_of(self, component: int) -> list[Camera]:
        """Those that name this MAVLink component, or else the likeliest RGB camera."""
        rig = self._settings.rig
        claimants = [camera for camera, own in rig.items() if own.component == component]
        if claimants:
            return claimants
        free = [c for c in self._lenses if rig[c].kind == "rgb" and rig[c].component is None]
        return sorted(free, key=lambda camera: rig[camera].min_hfov_deg is None)[:1]
