"""A simulated autopilot that speaks real MAVLink, with a real one's errors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from pymavlink.dialects.v20 import ardupilotmega as dialect

from emberhawk.sim.flight import Flight
from emberhawk.sim.world import World

BOOTED_S_AGO = 90.0
STREAMS = ("HEARTBEAT", "GLOBAL_POSITION_INT", "ATTITUDE", "SYSTEM_TIME", "TERRAIN_REPORT")


@dataclass(frozen=True)
class Bias:
    """Errors that stay fixed through a flight, and the share of their usual size that is noise."""

    east: float = 0
    north: float = 0
    height: float = 0
    heading: float = 0
    pitch: float = 0
    roll: float = 0
    timing: float = 0
    noise: float = 0

    @classmethod
    def draw(cls, rng: Generator) -> "Bias":
        east, north, height, heading, pitch, roll, timing = rng.normal(0, USUAL_ERRORS).tolist()
        return cls(east, north, height, heading, pitch, roll, timing, noise=0.15)


USUAL_ERRORS = np.array([1.5, 1.5, 2, 2, 0.5, 0.5, 0.05])  # in the order of Bias


class Autopilot:
    """Like a real one on a fresh port, it sends only its heartbeat until asked for more."""

    def __init__(
        self, world: World, flight: Flight, bias: Bias, utc: float, system: int = 1
    ) -> None:
        self.intervals = {"HEARTBEAT": 1.0}
        self.heard: list[Any] = []
        self.bias = bias
        self.booted_s_ago = BOOTED_S_AGO
        self._world = world
        self._flight = flight
        self._utc = utc
        self._link = dialect.MAVLink(None, system, dialect.MAV_COMP_ID_AUTOPILOT1)
        self._link.robust_parsing = True
        self._due: dict[str, float] = {}
        self._answers: list[Any] = []
        self._rng = np.random.default_rng(0)

    def hear(self, data: bytes) -> None:
        for message in self._link.parse_buffer(data) or ():
            self.heard.append(message)
            is_command = message.get_type() == "COMMAND_LONG"
            if is_command and message.target_system == self._link.srcSystem:
                self._obey(message)

    def speak(self, t: float) -> bytes:
        due = {name for name in self.intervals if t >= self._due.get(name, -math.inf) - 1e-6}
        self._due |= {name: t + self.intervals[name] for name in due}
        messages = self._messages(t) if due else ()
        spoken = [*self._answers, *(each for each in messages if each.get_type() in due)]
        self._answers = []
        return b"".join(bytes(message.pack(self._link)) for message in spoken)

    def _obey(self, command: Any) -> None:
        if command.command == dialect.MAV_CMD_SET_MESSAGE_INTERVAL:
            self.intervals[dialect.mavlink_map[int(command.param1)].msgname] = command.param2 / 1e6
        elif command.command == dialect.MAV_CMD_GET_MESSAGE_INTERVAL:
            known = dialect.mavlink_map[int(command.param1)].msgname in STREAMS
            interval = -1 if known else 0  # off, or not one of its messages
            self._answers.append(self._link.message_interval_encode(int(command.param1), interval))

    def _messages(self, t: float) -> Iterator[Any]:
        bias = self.bias
        link = self._link
        boot_ms = round((t + self.booted_s_ago) * 1000)
        state = self._flight(t + bias.timing)
        later = self._flight(t + bias.timing + 0.01)
        noise = self._rng.normal(0, bias.noise * USUAL_ERRORS[:6])
        east, north, alt = np.add(state.position, [bias.east, bias.north, bias.height]) + noise[:3]
        angles = np.add(
            [state.heading, state.pitch, state.roll], [bias.heading, bias.pitch, bias.roll]
        )
        yaw, pitch, roll = np.radians(angles + noise[3:]).tolist()
        lat, lon = (round(degrees * 1e7) for degrees in self._world.lat_lon(east, north))
        speed_east, speed_north, climb = (
            round(cm) for cm in (later.position - state.position) * 1e4
        )
        heights = round(alt * 1000), round((alt - self._world.height(0, 0).item()) * 1000)
        ground = self._world.height(east, north).item()
        yield link.heartbeat_encode(
            dialect.MAV_TYPE_QUADROTOR,
            dialect.MAV_AUTOPILOT_ARDUPILOTMEGA,
            0,
            0,
            dialect.MAV_STATE_ACTIVE,
        )
        yield link.global_position_int_encode(
            boot_ms, lat, lon, *heights, speed_north, speed_east, -climb, 65_535
        )
        yield link.attitude_encode(boot_ms, roll, pitch, math.remainder(yaw, math.tau), 0, 0, 0)
        yield link.system_time_encode(round((self._utc + t) * 1e6), boot_ms)
        yield link.terrain_report_encode(lat, lon, 30, ground, alt - ground, 0, 1)
