"""Asking the autopilot for its telemetry, and asking again when it stops or slows."""

import math
from collections import Counter, deque
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from emberhawk.settings import Settings

CHECK_EVERY_S = 4.0
SLOW_SHARE = 0.4  # of the rate asked for
CAMERA_COMPONENT = 100
# Name, rate in Hz. Not every vehicle has the optional ones, so they are asked for less often.
ESSENTIAL = {"GLOBAL_POSITION_INT": 10.0, "ATTITUDE": 20.0}
OPTIONAL = {
    "SYSTEM_TIME": 1.0,
    "GPS_RAW_INT": 1.0,
    "TERRAIN_REPORT": 1.0,
    "DISTANCE_SENSOR": 5.0,
    "HOME_POSITION": 0.25,
}
GIMBAL = {"GIMBAL_DEVICE_ATTITUDE_STATUS": 10.0, "MOUNT_ORIENTATION": 10.0, "MOUNT_STATUS": 10.0}
OPTIONAL_EVERY_S = 120.0


class Streams:
    def __init__(self, settings: Settings) -> None:
        self._rates = ESSENTIAL | (GIMBAL if settings.mount.kind == "gimbal" else {}) | OPTIONAL
        zooming = [c for c in (settings.rgb, settings.thermal) if c.min_hfov_deg]
        self._cameras = {camera.component or CAMERA_COMPONENT for camera in zooming}
        self._heard: Counter[str] = Counter()
        self._alive = False
        self._flowed: set[str] = set()
        self._waiting: deque[tuple[str, float, int]] = deque()
        self._checked_t = self._asked_all_t = -math.inf

    @property
    def urgent(self) -> bool:
        """Until this request is out, fires cannot be placed."""
        return bool(self._waiting) and self._waiting[0][0] in ESSENTIAL

    def hear(self, message: Any) -> None:
        self._heard[message.get_type()] += 1

    def next(self, now: float, system_id: int) -> Any:
        if not self._waiting and now - self._checked_t >= CHECK_EVERY_S:
            self._check(now)
        if not self._waiting:
            return None
        name, rate, component = self._waiting.popleft()
        arguments = (getattr(dialect, f"MAVLINK_MSG_ID_{name}"), 1e6 / rate, 0, 0, 0, 0, 0)
        command = dialect.MAV_CMD_SET_MESSAGE_INTERVAL
        return dialect.MAVLink_command_long_message(system_id, component, command, 0, *arguments)

    def _check(self, now: float) -> None:
        """A stream that has stopped is asked for at once; one that never came, now and then."""
        wanted = [
            (name, rate, dialect.MAV_COMP_ID_AUTOPILOT1) for name, rate in self._rates.items()
        ]
        wanted += [("CAMERA_FOV_STATUS", 2.0, component) for component in sorted(self._cameras)]
        was_alive, self._alive = self._alive, bool(self._heard["HEARTBEAT"])
        # An autopilot that was off heard nothing of what we asked meanwhile.
        everything = now - self._asked_all_t >= OPTIONAL_EVERY_S or (self._alive and not was_alive)
        for name, rate, component in wanted:
            enough = self._heard[name] >= SLOW_SHARE * rate * (now - self._checked_t)
            stopped = name in self._flowed and self._alive
            if not enough and (everything or stopped or name in ESSENTIAL):
                self._waiting.append((name, rate, component))
                self._flowed.discard(name)
            elif enough:
                self._flowed.add(name)
        self._heard.clear()
        self._checked_t, self._asked_all_t = now, now if everything else self._asked_all_t
