"""A photograph's tags, as the pose history of the one instant at which it was taken."""

import math
from dataclasses import dataclass

from emberhawk.capture.tags import Tags
from emberhawk.frames import Array, Camera
from emberhawk.geo.earth import rotation
from emberhawk.geo.lens import Zoom
from emberhawk.geo.poses import Aim, Location, PoseHistory
from emberhawk.settings import Settings
from emberhawk.settings.location import MountSettings

FOCAL_TOLERANCE = 1.02  # equivalent focal lengths are rounded to a millimetre
WIDEST_SENSOR = 1.55  # a picture of a wider shape is a crop, perhaps of a 4:3 sensor
WIDTH_OF_4_BY_3 = 0.8  # as a share of its diagonal
# Thermal cameras that write no equivalent focal length: their true one if they do not write that
# either, and their sensor's diagonal, in millimetres.
THERMAL_LENSES = {
    "MAVIC2-ENTERPRISE-ADVANCED": (9.0, 9.84),
    "FLIR": (None, 13.93),
    "XT2": (None, 13.93),
}
THERMAL_SENSOR = (640, 512)
TALLEST_TREES_M = 30.0
UNCHECKED_ALTITUDE_M = 20.0  # one standard deviation, with no height over take-off to check it by

NO_POSITION = "no position"
NO_GIMBAL = "the gimbal's angles are missing, so fires get the aircraft's place"
NO_HEIGHT = (
    "the height over the ground is missing, so fires get the aircraft's place; "
    "set terrain.file or terrain.home_alt_m"
)
NO_GROUND = (
    "it looks level or up, or was taken too low over the ground that is known, so fires get only "
    "a bearing and no ground is counted; below the take-off, set terrain.file"
)
NO_LENS = "the focal length is missing, so radii are wide; set hfov_deg"


@dataclass(frozen=True)
class Optics:
    """What a picture's pixels, as against its tags, say of its lens."""

    camera: Camera
    size: tuple[int, int]
    whole_sensor: bool  # a sensor's own readings are never zoomed
    hfov_deg: float | None


def poses_of(
    tags: Tags, optics: Optics, t: float, settings: Settings
) -> tuple[PoseHistory, str | None]:
    """The poses at `t`, and what is missing to place a fire well, if anything is."""
    poses = PoseHistory()
    if tags.place is None:
        return poses, NO_POSITION
    over_home_m = _over_home_m(tags, settings)
    poses.locations.add(t, _location(tags, over_home_m))
    zoom = _zoom(tags, optics)
    poses.zooms[optics.camera].add(t, zoom)
    aim = _aim(tags, settings.mount_of(optics.camera))
    if aim is None:
        return poses, NO_GIMBAL
    if tags.laser_drop_m:
        poses.ranges.add(t, tags.laser_drop_m)
        poses.attitudes.add(t, rotation(0))  # the drop is vertical already
    elif over_home_m is None and not (settings.terrain.file and tags.alt_m is not None):
        return poses, NO_HEIGHT
    poses.aims.add(t, Aim(aim, "earth"))
    own = settings.camera(optics.camera)
    return poses, None if zoom.hfovs_deg or own.has_lens else NO_LENS


def _over_home_m(tags: Tags, settings: Settings) -> float | None:
    home_alt_m = settings.terrain.home_alt_m
    if tags.over_home_m is None and tags.alt_m is not None and home_alt_m is not None:
        return tags.alt_m - home_alt_m
    return tags.over_home_m


def _location(tags: Tags, over_home_m: float | None) -> Location:
    assert tags.place
    error_m = 0.0
    if tags.over_home_m is None:
        error_m = 0 if tags.laser_drop_m else UNCHECKED_ALTITUDE_M
    elif tags.laser_drop_m:  # where the laser finds less height, it has met a hill or a treetop
        error_m = min(max(tags.over_home_m - tags.laser_drop_m, 0), TALLEST_TREES_M) / 2
    return Location(
        *tags.place,
        over_home_m=over_home_m or 0,
        alt_msl_m=tags.alt_m,
        height_error_m=error_m,
        alt_is_barometric=tags.over_home_m is not None,
    )


def _aim(tags: Tags, mount: MountSettings) -> Array | None:
    if tags.gimbal:
        return rotation(*tags.gimbal)
    if tags.aircraft and mount.stated and mount.kind == "fixed":
        return rotation(*tags.aircraft) @ rotation(mount.yaw_deg, mount.pitch_deg, mount.roll_deg)
    return None


def _zoom(tags: Tags, optics: Optics) -> Zoom:
    """The widest and narrowest fields of view that the tags allow."""
    ratio = 1 if optics.whole_sensor else tags.digital_zoom
    if optics.hfov_deg:
        return Zoom(1, (optics.hfov_deg, optics.hfov_deg))
    focal = tags.focal_share or _known_focal_share(tags, optics)
    if focal is None:
        return Zoom(ratio)
    # Whether the focal length counts the digital zoom in depends on the camera.
    shortest = focal / tags.digital_zoom if optics.whole_sensor else focal
    longest = shortest * tags.digital_zoom
    width, height = optics.size
    widest = width / math.hypot(width, height)
    narrowest = WIDTH_OF_4_BY_3 if width / height > WIDEST_SENSOR else widest
    hfovs_deg = (
        _hfov_deg(widest, shortest / FOCAL_TOLERANCE),
        _hfov_deg(narrowest, longest * FOCAL_TOLERANCE),
    )
    return Zoom(ratio, hfovs_deg)


def _known_focal_share(tags: Tags, optics: Optics) -> float | None:
    if optics.camera != "thermal" or optics.size != THERMAL_SENSOR:
        return None
    focal_mm, diagonal_mm = THERMAL_LENSES.get(tags.model, (None, None))
    focal_mm = tags.focal_mm or focal_mm
    return focal_mm / diagonal_mm if focal_mm and diagonal_mm else None


def _hfov_deg(width: float, focal: float) -> float:
    return 2 * math.degrees(math.atan(width / 2 / focal))
