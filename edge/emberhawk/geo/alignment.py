"""Laying one camera's picture over another's, with no help from the ground."""

import math

from emberhawk.frames import Camera
from emberhawk.settings import Settings

ALIGNED_DEG = 10.0  # cameras that are turned further apart than this show different things
TURNS = ("yaw_offset_deg", "pitch_offset_deg", "roll_offset_deg")


def picture_scale(settings: Settings, camera: Camera, onto: Camera) -> float | None:
    """How wide `camera`'s picture is, in widths of `onto`'s. None if they look different ways.

    Unless both fields of view are given, they count as equally wide.
    """
    own = settings.camera(camera)
    other = settings.camera(onto)
    turned_deg = max(abs(getattr(own, turn) - getattr(other, turn)) for turn in TURNS)
    same_mount = vars(settings.mount_of(camera)) == vars(settings.mount_of(onto))
    if turned_deg > ALIGNED_DEG or not same_mount:
        return None
    if not (own.hfov_deg and other.hfov_deg):
        return 1.0
    return _half_width(own.hfov_deg) / _half_width(other.hfov_deg)


def _half_width(hfov_deg: float) -> float:
    return math.tan(math.radians(hfov_deg) / 2)
