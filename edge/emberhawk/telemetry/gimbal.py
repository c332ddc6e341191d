"""A gimbal's reports as aims, allowing for the senders whose flags do not tell the truth.

A gimbal that reports for itself is believed. An autopilot that drives plain servos reports the
servos' angles, which are from the airframe, under flags that say horizon or north.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.earth import quaternion_rotation, rotation, turn, turn_between
from emberhawk.geo.poses import Aim, Turning, heading_deg
from emberhawk.messages import Problem
from emberhawk.settings.location import MountSettings

REPORTS = ("GIMBAL_DEVICE_ATTITUDE_STATUS", "MOUNT_ORIENTATION", "MOUNT_STATUS")  # best first
PREFER_FOR_S = 3.0
AUTOPILOT_COMPONENT = 1
ARDUPILOT = 3
PX4 = 12
NEUTRAL = 2
YAW_LOCK = 16
YAW_FROM_HEADING = 32
YAW_FROM_NORTH = 64
# At the roll, pitch or yaw stop, or with no manager, a gimbal still knows where it points.
HARMLESS_FAILURES = 1 | 2 | 4 | 512
SHORTEST_QUATERNION = 0.5  # a rotation's is 1 long; a gimbal that does not know sends 0 or NaN
LONGEST_QUATERNION = 2.0
MOUNT_TYPE_PARAMETER = "MNT1_TYPE"
SERVO_MOUNT = 1
ASK_AFTER_S = 10.0  # the autopilot may yet say what kind of mount it has


@dataclass(frozen=True)
class Reading:
    """A reported rotation, its likely frame, and what about that frame is unsure."""

    rotation: Array
    frame: str
    tilt_may_be_from_body: bool = False
    yaw_may_be_from_north: bool = False


class GimbalReader:
    """Chooses the best kind of report that is coming, and says what it means."""

    def __init__(self, mount: MountSettings) -> None:
        self.autopilot: int | None = None
        self.mount_type: int | None = None
        self._mount = mount
        self._heard_t: dict[tuple[int, bool], float] = {}
        self._doubt_since_t = math.inf
        self._doubt_t = -math.inf

    def aim(self, message: Any, t: float, attitude: Turning | None) -> Aim | None:
        """None for a report that is unsound, or that a better one makes needless."""
        by_autopilot = message.get_srcComponent() == AUTOPILOT_COMPONENT
        if not self._is_best(message.get_type(), by_autopilot, t):
            return None
        reading = self._read(message, by_autopilot)
        if reading is None:
            return None
        if self._mount.gimbal_frame:
            return Aim(reading.rotation, self._mount.gimbal_frame)
        if not reading.tilt_may_be_from_body:
            return Aim(reading.rotation, reading.frame)
        if t - self._doubt_t > PREFER_FOR_S:
            self._doubt_since_t = t
        self._doubt_t = t
        return _between_frames(reading, attitude) if attitude else None

    def problem(self, t: float) -> Problem | None:
        if t - self._doubt_t > PREFER_FOR_S or t - self._doubt_since_t < ASK_AFTER_S:
            return None
        detail = (
            "the gimbal's angles can be read two ways, so radii are wide; set mount.gimbal_frame"
        )
        return Problem.warning("location", "gimbal_frame_unknown", detail)

    def _is_best(self, kind: str, by_autopilot: bool, t: float) -> bool:
        rank = (REPORTS.index(kind), by_autopilot)
        self._heard_t[rank] = t
        return rank == min(r for r, heard_t in self._heard_t.items() if t - heard_t < PREFER_FOR_S)

    def _read(self, message: Any, by_autopilot: bool) -> Reading | None:
        if message.get_type() == "MOUNT_STATUS":
            return self._mount_status(message)
        if message.get_type() == "MOUNT_ORIENTATION":
            return self._mount_orientation(message, by_autopilot)
        return self._device_status(message, by_autopilot)

    def _mount_status(self, message: Any) -> Reading:
        """The message names no frame."""
        angles = (message.pointing_c, message.pointing_a, message.pointing_b)
        turned = rotation(*(centidegrees / 100 for centidegrees in angles))
        if "mount_status_frame" not in self._mount.model_fields_set:
            return Reading(turned, "heading", tilt_may_be_from_body=True)
        return Reading(turned, "body" if self._mount.mount_status_frame == "body" else "heading")

    def _mount_orientation(self, message: Any, by_autopilot: bool) -> Reading | None:
        """An absent yaw_absolute reads as north, so it comes second."""
        from_nose = math.isfinite(message.yaw) and self._mount.gimbal_frame != "earth"
        yaw = message.yaw if from_nose else message.yaw_absolute
        if not math.isfinite(yaw + message.pitch + message.roll):
            return None
        turned = rotation(yaw, message.pitch, message.roll)
        if not from_nose:
            return Reading(turned, "earth")
        return Reading(turned, "heading", by_autopilot and self.autopilot == PX4)

    def _device_status(self, message: Any, by_autopilot: bool) -> Reading | None:
        if message.failure_flags & ~HARMLESS_FAILURES:
            return None
        if not SHORTEST_QUATERNION < math.hypot(*message.q) < LONGEST_QUATERNION:
            return None
        turned = quaternion_rotation(*message.q)
        flags = message.flags
        if flags & YAW_FROM_NORTH and not flags & YAW_FROM_HEADING:
            return Reading(turned, "earth")
        locked = bool(flags & YAW_LOCK) and not flags & YAW_FROM_HEADING
        if not by_autopilot:
            return Reading(turned, "earth" if locked else "heading")
        if self.autopilot == ARDUPILOT:
            # Always from the nose. For servos, whether from the horizon differs by version.
            return Reading(turned, "heading", self.mount_type in (None, SERVO_MOUNT))
        # Older PX4 always says neutral and locked at once, and gives yaw from the nose. Of the
        # later ones, which say only locked, some give it from the nose and some from north.
        unsure_of_yaw = locked and not flags & NEUTRAL
        return Reading(turned, "heading", True, yaw_may_be_from_north=unsure_of_yaw)


def _between_frames(reading: Reading, attitude: Turning) -> Aim:
    """Halfway between the horizon and the airframe, with an error that reaches both."""
    level = rotation(heading_deg(attitude.rotation))
    half_lean = turn_between(level, attitude.rotation) / 2
    return Aim(
        turn(half_lean) @ reading.rotation,
        "heading",
        error=float(np.linalg.norm(half_lean)) / 2,  # so that either end is two sigma away
        heading_known=not reading.yaw_may_be_from_north,
    )
