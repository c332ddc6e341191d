"""Asking the autopilot for its telemetry, and asking again when it stops or slows."""

import math
from collections import Counter, deque
from dataclasses import dataclass
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from emberhawk.settings import Settings
from emberhawk.telemetry.autopilot import is_autopilot
from emberhawk.telemetry.gimbal import MOUNT_TYPE_PARAMETER

CHECK_EVERY_S = 4.0
SLOW_SHARE = 0.4  # of the rate asked for
AUTOPILOT = dialect.MAV_COMP_ID_AUTOPILOT1
CAMERA = dialect.MAV_COMP_ID_CAMERA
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
ZOOM_HZ = 2.0
OPTIONAL_EVERY_S = 120.0
# Asked for a message that its version lacks, ArduPilot puts a complaint on the pilot's screen.
# Asked whether it has one, it answers only us.
NOT_IN_EVERY_ARDUPILOT = {"TERRAIN_REPORT", "TERRAIN_REQUEST", *GIMBAL}
NOT_AVAILABLE = 0
MOUNT_TYPE_TRIES = 3


@dataclass(frozen=True)
class Stream:
    """A message that we want, from whom, and how often."""

    name: str
    hz: float
    component: int = AUTOPILOT

    @property
    def id(self) -> int:
        return int(getattr(dialect, f"MAVLINK_MSG_ID_{self.name}"))


TERRAIN_REPORT = Stream("TERRAIN_REPORT", OPTIONAL["TERRAIN_REPORT"])
# Older ArduPilots send the report only along with this.
TERRAIN_REQUEST = Stream("TERRAIN_REQUEST", TERRAIN_REPORT.hz)


class Streams:
    """Counts what the autopilot sends, and gives the requests that would mend what is lacking."""

    def __init__(self, settings: Settings) -> None:
        self._wanted = _wanted(settings)
        self._heard: Counter[str] = Counter()
        self._alive = False
        self._flowed: set[Stream] = set()
        self._waiting: deque[Stream] = deque()
        self._checked_t = self._asked_all_t = -math.inf
        self._is_ardupilot = False
        self._available: dict[int, bool] = {}
        self._inquired: dict[int, Stream] = {}
        self._mount_type_tries = 0
        self._mount_type_due = False

    @property
    def urgent(self) -> bool:
        """Until this request is out, fires cannot be placed."""
        return bool(self._waiting) and self._waiting[0].name in ESSENTIAL

    def hear(self, message: Any) -> None:
        kind = message.get_type()
        self._heard[kind] += 1
        if is_autopilot(message):
            self._is_ardupilot = message.autopilot == dialect.MAV_AUTOPILOT_ARDUPILOTMEGA
        elif kind == "MESSAGE_INTERVAL" and message.message_id in self._inquired:
            self._available[message.message_id] = message.interval_us != NOT_AVAILABLE
            self._ask(self._inquired.pop(message.message_id))
        elif kind == "PARAM_VALUE" and message.param_id == MOUNT_TYPE_PARAMETER:
            self._mount_type_tries = 0

    def next(self, now: float, system_id: int) -> Any:
        if not self._waiting and now - self._checked_t >= CHECK_EVERY_S:
            self._check(now)
        if self._waiting:
            return self._request(self._waiting.popleft(), system_id)
        if self._mount_type_due:
            self._mount_type_due = False
            self._mount_type_tries -= 1
            name = MOUNT_TYPE_PARAMETER.encode()
            return dialect.MAVLink_param_request_read_message(system_id, AUTOPILOT, name, -1)
        return None

    def _request(self, stream: Stream, system_id: int) -> Any:
        command = dialect.MAV_CMD_SET_MESSAGE_INTERVAL
        interval_us = 1e6 / stream.hz
        in_doubt = self._is_ardupilot and stream.name in NOT_IN_EVERY_ARDUPILOT
        if in_doubt and stream.id not in self._available:
            command = dialect.MAV_CMD_GET_MESSAGE_INTERVAL
            interval_us = 0
            self._inquired[stream.id] = stream
        arguments = (stream.id, interval_us, 0, 0, 0, 0, 0)
        return dialect.MAVLink_command_long_message(
            system_id, stream.component, command, 0, *arguments
        )

    def _ask(self, stream: Stream) -> None:
        if self._available.get(stream.id, True):
            self._waiting.append(stream)
        elif stream == TERRAIN_REPORT:
            self._ask(TERRAIN_REQUEST)

    def _check(self, now: float) -> None:
        """A stream that has stopped is asked for at once; one that never came, now and then."""
        returned = bool(self._heard["HEARTBEAT"]) and not self._alive
        self._alive = bool(self._heard["HEARTBEAT"])
        if returned:  # it heard nothing meanwhile, and may have new firmware or parameters
            self._available.clear()
            self._mount_type_tries = MOUNT_TYPE_TRIES
        everything = returned or now - self._asked_all_t >= OPTIONAL_EVERY_S
        for stream in self._wanted:
            enough = self._heard[stream.name] >= SLOW_SHARE * stream.hz * (now - self._checked_t)
            stopped = stream in self._flowed and self._alive
            if enough:
                self._flowed.add(stream)
            elif everything or stopped or stream.name in ESSENTIAL:
                self._flowed.discard(stream)
                self._ask(stream)
        has_mount = self._is_ardupilot and self._heard["GIMBAL_DEVICE_ATTITUDE_STATUS"]
        self._mount_type_due = bool(has_mount) and self._mount_type_tries > 0
        self._heard.clear()
        self._checked_t = now
        if everything:
            self._asked_all_t = now


def _wanted(settings: Settings) -> list[Stream]:
    rates = ESSENTIAL | (GIMBAL if settings.gimbal_mount.kind == "gimbal" else {}) | OPTIONAL
    zooming = [camera for camera in settings.rig.values() if camera.min_hfov_deg]
    cameras = {camera.component or CAMERA for camera in zooming} - {AUTOPILOT}
    streams = [Stream(name, hz) for name, hz in rates.items()]
    return streams + [Stream("CAMERA_FOV_STATUS", ZOOM_HZ, camera) for camera in sorted(cameras)]
