"""MAVLink telemetry, from ArduPilot or PX4, into the pose history."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

from emberhawk.geo.earth import rotation
from emberhawk.geo.locator import Locator
from emberhawk.geo.poses import Location, PoseHistory
from emberhawk.messages import Problem
from emberhawk.settings.location import MountSettings
from emberhawk.telemetry.gimbal import (
    AUTOPILOT_COMPONENT,
    MOUNT_TYPE_PARAMETER,
    REPORTS,
    GimbalReader,
)

NOT_AN_AUTOPILOT = 8
GROUND_STATION = 6
GROUND_STATION_SYSTEM = 255  # a heartbeat under this id would mask the loss of the real one
FACING_DOWN = 25
BAD_SIGNAL = 1
FIX_3D = 3
EARLIEST_UTC = 1_262_304_000  # 2010
LATEST_UTC = 4_102_444_800  # 2100
BELOW_WITHIN_DEG = 0.001
REBOOT_S = 2.0  # messages overtake each other by less than this
MAX_DELAY_S = 5.0


def is_autopilot(message: Any) -> bool:
    """Gimbals, radios and ground stations have heartbeats too."""
    return bool(
        message.get_type() == "HEARTBEAT"
        and message.autopilot != NOT_AN_AUTOPILOT
        and message.type != GROUND_STATION
        and 0 < message.get_srcSystem() < GROUND_STATION_SYSTEM
        and message.get_srcComponent() == AUTOPILOT_COMPONENT
    )


class BootClock:
    """The autopilot's clock on ours. The quickest recent message had the least delay."""

    def __init__(self) -> None:
        self._offsets: deque[float] = deque(maxlen=200)
        self._latest = -math.inf

    def restarted(self, boot_s: float, arrival: float) -> bool:
        """The clock went back, or stood still through a silence."""
        late_s = arrival - boot_s - min(self._offsets, default=math.inf)
        return boot_s < self._latest - REBOOT_S or late_s > MAX_DELAY_S

    def ours(self, boot_s: float, arrival: float) -> float:
        self._latest = max(self._latest, boot_s)
        self._offsets.append(arrival - boot_s)
        return boot_s + min(self._offsets)


class AutopilotFeed:
    """Takes every message of a link or a log, with its arrival time, and keeps our vehicle's."""

    def __init__(self, locator: Locator, mount: MountSettings, system_id: int | None) -> None:
        self.utc_offset: float | None = None
        self.system_id = system_id
        self._locator = locator
        self._gimbal = GimbalReader(mount)
        self._clock = BootClock()
        self._fix_lost = False
        self._readers: dict[str, Callable[[Any, float], None]] = {
            "GLOBAL_POSITION_INT": self._position,
            "ATTITUDE": self._attitude,
            "SYSTEM_TIME": self._system_time,
            "GPS_RAW_INT": self._gps,
            "HOME_POSITION": self._home,
            "TERRAIN_REPORT": self._terrain,
            "PARAM_VALUE": self._parameter,
        }

    @property
    def _poses(self) -> PoseHistory:
        return self._locator.poses

    def hear(self, message: Any, t: float) -> None:
        if self.system_id is None and is_autopilot(message):
            self.system_id = message.get_srcSystem()
        if message.get_srcSystem() != self.system_id:
            return
        kind = message.get_type()
        if is_autopilot(message):
            self._gimbal.autopilot = message.autopilot
        elif kind in REPORTS:
            self._aim(message, t)
        elif kind == "DISTANCE_SENSOR":
            self._range(message, t)
        elif kind == "CAMERA_FOV_STATUS":
            self._zoom(message, t)
        elif kind in self._readers and message.get_srcComponent() == AUTOPILOT_COMPONENT:
            self._readers[kind](message, self._sent_at(message, t))

    def problem(self, t: float) -> Problem | None:
        return self._gimbal.problem(t)

    def _sent_at(self, message: Any, arrival: float) -> float:
        if not hasattr(message, "time_boot_ms"):
            return arrival
        if self._clock.restarted(message.time_boot_ms / 1000, arrival):
            self._clock = BootClock()
            self._locator.poses = PoseHistory()
            self._fix_lost = False
        return self._clock.ours(message.time_boot_ms / 1000, arrival)

    def _position(self, m: Any, t: float) -> None:
        lat = m.lat / 1e7
        lon = m.lon / 1e7
        if (lat or lon) and abs(lat) < 90 and not self._fix_lost:
            velocity = (m.vy / 100, m.vx / 100)
            self._poses.add_location(
                t, Location(lat, lon, m.relative_alt / 1000, m.alt / 1000, velocity)
            )

    def _attitude(self, m: Any, t: float) -> None:
        if math.isfinite(m.yaw + m.pitch + m.roll):
            self._poses.attitudes.add(t, rotation(*map(math.degrees, (m.yaw, m.pitch, m.roll))))

    def _system_time(self, m: Any, t: float) -> None:
        if EARLIEST_UTC < m.time_unix_usec / 1e6 < LATEST_UTC:
            self.utc_offset = m.time_unix_usec / 1e6 - t

    def _gps(self, m: Any, t: float) -> None:
        """Without a fix, the autopilot goes on reporting a position that drifts."""
        self._fix_lost = m.fix_type < FIX_3D
        self._poses.gps_errors.add(t, m.h_acc / 1000)

    def _home(self, m: Any, _: float) -> None:
        if (m.latitude or m.longitude) and abs(m.latitude / 1e7) < 90:
            self._poses.home = (m.latitude / 1e7, m.longitude / 1e7)

    def _terrain(self, m: Any, t: float) -> None:
        """The autopilot also answers for places that are not below it."""
        here = self._poses.locations.nearest(t)
        if here is None or not m.spacing or not math.isfinite(m.terrain_height):
            return
        if abs(here.lat - m.lat / 1e7) + abs(here.lon - m.lon / 1e7) < BELOW_WITHIN_DEG:
            self._poses.terrain_heights.add(t, m.terrain_height)

    def _range(self, m: Any, t: float) -> None:
        in_range = m.min_distance < m.current_distance < m.max_distance
        if m.orientation == FACING_DOWN and in_range and m.signal_quality != BAD_SIGNAL:
            self._poses.ranges.add(t, m.current_distance / 100)

    def _parameter(self, m: Any, _: float) -> None:
        if m.param_id == MOUNT_TYPE_PARAMETER and math.isfinite(m.param_value):
            self._gimbal.mount_type = round(m.param_value)

    def _aim(self, m: Any, t: float) -> None:
        self._locator.gimbal_heard = True
        aim = self._gimbal.aim(m, t, self._poses.attitude(t))
        if aim:
            self._poses.aims.add(t, aim)

    def _zoom(self, m: Any, t: float) -> None:
        """Only a camera knows its zoom: ArduPilot fills the message from a fixed parameter."""
        if m.get_srcComponent() != AUTOPILOT_COMPONENT and 0 < m.hfov < 180:
            self._poses.hfovs[m.get_srcComponent()].add(t, m.hfov)
