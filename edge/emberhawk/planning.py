"""What a rig will find from a height and a speed, over flat ground."""

import math
from dataclasses import dataclass, field

import numpy as np

from emberhawk.capture.sources import DEFAULT_FPS
from emberhawk.errors import InputError
from emberhawk.frames import Array, Camera, Frame
from emberhawk.geo.coverage import SIZES_M, surely_found_px, time_in_view_s
from emberhawk.geo.locator import Locator
from emberhawk.geo.poses import Location
from emberhawk.geo.view import View
from emberhawk.geo.windows import Size, Tiling
from emberhawk.observing.budget import rig_tiles_per_s
from emberhawk.observing.curiosity import SHARE as STIRS_SHARE
from emberhawk.perception.schedule import LOOKS_IN_VIEW, SHORTEST_PATROL_S
from emberhawk.runtime.bundle import Curve, Manifest
from emberhawk.runtime.choice import CPU
from emberhawk.settings import Settings
from emberhawk.settings.cameras import CameraSettings, Kind, ThermalSettings
from emberhawk.settings.location import MountSettings, TerrainSettings

USUAL_SIZES: dict[Kind, Size] = {"rgb": (1920, 1080), "thermal": (640, 512)}
SIDE_OVERLAP = 0.2  # between lanes, for roll, wind and slopes
TILE_OVERHEAD = 1.25  # tiles overlap, and some follow sightings
HOUR_S = 3600
HECTARE_M2 = 10_000
ROWS = 200  # of the picture, that are tried for the nearest and furthest ground


@dataclass(frozen=True)
class CameraPlan:
    """What one camera covers and finds.

    A smallest fire is its width in metres, or None where none is sure to be found.
    """

    camera: Camera
    size: Size
    swath_m: float
    lane_spacing_m: float
    hectares_an_hour: float
    in_view_s: float
    near_m: float
    far_m: float
    smallest_near_m: float | None
    smallest_far_m: float | None
    warnings: list[str] = field(default_factory=list)


def plan(
    settings: Settings,
    manifest: Manifest,
    height_m: float,
    speed_mps: float,
    pitch_deg: float | None,
) -> list[CameraPlan]:
    """A plan for each camera whose lens the settings give.

    `pitch_deg` stands in for the tilt of `[mount]`, and of any other mount that states none.
    """
    cameras = [camera for camera, own in settings.rig.items() if own.has_lens]
    if not cameras:
        raise InputError("no camera has a field of view: set hfov_deg under [rgb] or [thermal]")
    aimed = {camera: _aimed(settings, camera, pitch_deg) for camera in cameras}
    tiles_per_s = _share_of_sweep(settings, manifest)
    return [
        _plan_camera(camera, _view(fixed, camera, height_m, speed_mps), manifest, tiles_per_s)
        for camera, fixed in aimed.items()
    ]


def _aimed(settings: Settings, camera: Camera, pitch_deg: float | None) -> Settings:
    """Settings with no terrain, and one fixed mount that points as this camera's will."""
    mount = settings.mount_of(camera)
    states_pitch = "pitch_deg" in mount.model_fields_set
    if states_pitch and (pitch_deg is None or mount is not settings.mount):
        pitch_deg = mount.pitch_deg
    if pitch_deg is None:
        raise InputError(f"{camera}: its tilt is unknown: give --pitch, -90 for straight down")
    fixed = MountSettings(pitch_deg=pitch_deg, yaw_deg=mount.yaw_deg, roll_deg=mount.roll_deg)
    unmounted = settings.with_cameras(lambda own: own.model_copy(update={"mount": None}))
    return unmounted.model_copy(update={"mount": fixed, "terrain": TerrainSettings()})


def _share_of_sweep(settings: Settings, manifest: Manifest) -> float:
    """Each RGB camera's tiles a second. Unless the settings name a back end, it is a CPU's."""
    backend = CPU if settings.models.backend == "auto" else settings.models.backend
    fitted = [own for own in settings.rig.values() if own.has_lens or own.source]
    sweeping = [own for own in fitted if own.kind == "rgb" and _tiling(own, manifest).shrinks]
    return rig_tiles_per_s(settings.schedule, backend) / max(len(sweeping), 1)


def _frame_size(own: CameraSettings) -> Size:
    return (own.width, own.height) if own.width and own.height else USUAL_SIZES[own.kind]


def _tiling(own: CameraSettings, manifest: Manifest) -> Tiling:
    detector = (manifest.detector.width, manifest.detector.height)
    return Tiling(_frame_size(own), detector, tiled=manifest.verifier is not None)


def _view(settings: Settings, camera: Camera, height_m: float, speed_mps: float) -> View:
    """What the camera sees of level ground while it flies north."""
    own = settings.camera(camera)
    width, height = _frame_size(own)
    locator = Locator(settings, [camera])
    locator.poses.add_location(0, Location(0, 0, height_m, None, velocity=(0, speed_mps)))
    locator.poses.attitudes.add(0, np.eye(3))
    view = locator.view(Frame(camera, 0, own.delay_s, np.broadcast_to(0, (height, width))))
    for fault in locator.faults.values():
        raise InputError(fault)
    assert view
    return view


def _plan_camera(camera: Camera, view: View, manifest: Manifest, tiles_per_s: float) -> CameraPlan:
    own = view.settings.camera(camera)
    speed = view.here.velocity[1]
    ground, pixel_m = _rows_on_ground(view)
    if not len(ground):
        raise InputError(f"{camera}: it sees no ground within fires.max_range_m from there")
    warnings = _too_brief(own, view)
    shrink = 1.0
    if own.kind == "rgb":
        shrink, behind = _finest_kept_up(view, _tiling(own, manifest), ground, tiles_per_s)
        warnings += behind
    least_px = surely_found_px(_curve(own, manifest))
    if least_px is None:
        warnings.append("the bundle does not say how small a fire this camera finds")
    if least_px == math.inf and own.kind == "thermal":
        warnings.append("it vouches for no ground without degrees; set its encoding if it has them")
    smallest = (least_px or math.inf) * shrink * pixel_m
    ranges = np.hypot(*ground.mean(1).T)
    examined = np.flatnonzero(smallest <= SIZES_M[-1])
    near = int(ranges.argmin())
    far = int(examined[ranges[examined].argmax()] if len(examined) else ranges.argmax())
    swath = _swath_m(ground, near)
    lane_spacing_m = swath * (1 - SIDE_OVERLAP)
    return CameraPlan(
        camera=camera,
        size=view.size,
        swath_m=round(swath, 1),
        lane_spacing_m=round(lane_spacing_m, 1),
        hectares_an_hour=round(lane_spacing_m * speed * HOUR_S / HECTARE_M2),
        in_view_s=round(time_in_view_s(view), 1),
        near_m=round(float(ranges[near])),
        far_m=round(float(ranges[far])),
        smallest_near_m=_stated(smallest[near]),
        smallest_far_m=_stated(smallest[far]),
        warnings=warnings,
    )


def _rows_on_ground(view: View) -> tuple[Array, Array]:
    """For rows of the picture that meet the ground: their two ends there, and a pixel's size."""
    rows = np.linspace(0, view.size[1], ROWS)
    ends = [np.column_stack([np.full(ROWS, x), rows]) for x in (0, view.size[0])]
    ground = np.stack([view.ground_points(end) for end in ends], 1)
    pixel_m = view.metres_per_pixel((ends[0] + ends[1]) / 2)
    seen = np.isfinite(ground).all((1, 2))
    return ground[seen], pixel_m[seen]


def _swath_m(ground: Array, near: int) -> float:
    """Across the track. A camera that looks ahead is held to its narrowest row."""
    sideways = np.abs(np.diff(ground[near], axis=0))[0].argmax() == 1
    return float(np.ptp(ground[..., 0] if sideways else ground[near, :, 0]))


def _too_brief(own: CameraSettings, view: View) -> list[str]:
    """A warning if the ground leaves the picture before a fire on it can be confirmed."""
    fps = own.fps or DEFAULT_FPS[own.kind]
    needed_s = LOOKS_IN_VIEW * max(1 / fps, SHORTEST_PATROL_S)
    in_view_s = time_in_view_s(view)
    if in_view_s >= needed_s:
        return []
    fastest = view.here.velocity[1] * in_view_s / needed_s
    return [
        f"ground is in view for {in_view_s:.2f} s, and confirming a fire takes {needed_s:.2f} s;"
        f" fly higher, or at {fastest:.0f} m/s at most"
    ]


def _finest_kept_up(
    view: View, tiling: Tiling, ground: Array, budget: float
) -> tuple[float, list[str]]:
    """The finest resolution at which the sweep reaches all the ground, and a warning if coarse."""
    pictures_per_s = view.here.velocity[1] / _picture_depth_m(ground)
    finest = max(tiling.whole.shrink, 1)
    needed = 0.0
    for shrink in tiling.shrinks[::-1]:
        needed += TILE_OVERHEAD * pictures_per_s * np.prod(view.size / tiling.inner_size(shrink))
        finest = shrink if needed <= budget else finest
    spare = budget * (1 - STIRS_SHARE)
    if needed <= spare:
        return finest, []
    if needed <= budget:
        return finest, [
            "the sweep keeps up only over quiet ground; over traffic or water, fly at"
            f" {view.here.velocity[1] * spare / needed:.1f} m/s"
        ]
    return finest, [
        f"the sweep cannot keep up at full resolution: it needs {needed:.0f} tiles a second and has"
        f" {budget:g}; fly higher, or at {view.here.velocity[1] * spare / needed:.1f} m/s, or"
        " raise schedule.tiles_per_s"
    ]


def _picture_depth_m(ground: Array) -> float:
    """How much ground along the track one picture holds, at the scale of its nearest part."""
    middles = ground.mean(1)
    near = int(np.hypot(*middles.T).argmin().clip(1))
    down_the_picture = abs(middles[near, 1] - middles[near - 1, 1]) * (ROWS - 1)
    return float(max(down_the_picture, np.ptp(ground[near, :, 1])))


def _curve(own: CameraSettings, manifest: Manifest) -> Curve:
    curves = manifest.sensitivity
    if not isinstance(own, ThermalSettings):
        return curves.rgb
    degrees = own.encoding == "celsius" or own.kelvin_scale
    return curves.thermal_with_degrees if degrees else curves.thermal_without_degrees


def _stated(width_m: float) -> float | None:
    return math.ceil(10 * width_m) / 10 if width_m <= SIZES_M[-1] else None
