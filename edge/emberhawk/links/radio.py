"""The ground's end of the telemetry radio: TUNNEL payloads back into messages."""

import math
import time
from dataclasses import dataclass
from threading import Event
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from emberhawk.links import tunnel
from emberhawk.links.codec import Codec, Refusal
from emberhawk.links.heard import Heard
from emberhawk.links.mavlink import tunnel_extras
from emberhawk.links.mavlink.port import Port
from emberhawk.links.mavlink.radio_aircraft import RadioAircraft
from emberhawk.messages import Aircraft, Fire, Picture, Problem, Stamper, Status
from emberhawk.telemetry.autopilot import is_autopilot

SILENT_AFTER_S = 15.0  # three rounds of records
KNOCK_EVERY_S = 2.0
RECORDS_OVERDUE_S = 7.0
POSITION_FRESH_S = 5.0
OUR_SYSTEM = 253  # not 255, the ground station's, nor 254, which a second one often takes
OUR_COMPONENT = dialect.MAV_COMP_ID_USER1
NO_HEADING = 65_535
BOTH_HEARD_S = 3.0  # longer than one aircraft's old and new incidents can overlap on two paths
SHARING_REMEMBERED_S = 60.0
CLOSE_S = 0.2
REFUSALS = {
    Refusal.UNSIGNED: "records arrive without signatures, so they are ignored. QGroundControl "
    "strips them when it forwards: let it check them, and leave out --signing-key-file",
    Refusal.WRONG_SIGNATURE: "records are signed with another key than --signing-key-file, or "
    "the aircraft does not know the time yet, so they are ignored",
}
NO_RECORDS = (
    "the autopilot of system {} is heard, but Emberhawk is not: check that it runs, and that the "
    "autopilot forwards MAVLink 2 between its ports"
)


@dataclass
class Span:
    """When something was first and last heard."""

    first_t: float
    last_t: float


class SystemIds:
    """Notices two aircraft under one system id, by two incidents that go on side by side."""

    def __init__(self) -> None:
        self._incidents: dict[int, dict[str, Span]] = {}

    def is_shared(self, system: int, incident: str, t: float) -> bool:
        """Also notes that this incident was heard."""
        incidents = self._incidents.setdefault(system, {})
        own = incidents.setdefault(incident, Span(t, t))
        own.last_t = t
        return any(
            other.last_t - max(own.first_t, other.first_t) > BOTH_HEARD_S
            for other in incidents.values()
            if other is not own and t - other.last_t < SHARING_REMEMBERED_S
        )


class Listener:
    """Turns what one radio carries back into messages, for every aircraft on it.

    It never sends a heartbeat, which an autopilot could take for its ground station's.
    """

    def __init__(self, key: bytes | None, knock: bool, ids: SystemIds | None = None) -> None:
        """`knock` is for a UDP server, which says nothing until it has had a datagram."""
        self._codec = Codec(key, OUR_COMPONENT)
        self._knock = knock
        self._knocked_t = -math.inf
        self._ids = ids or SystemIds()
        self._stampers: dict[int, Stamper] = {}
        self._aircraft: dict[tuple[int, str], RadioAircraft] = {}
        self._autopilots: dict[int, Span] = {}
        self._records_t: dict[int, float] = {}
        self._positions: dict[int, tuple[float, Any]] = {}

    def hear(self, data: bytes, now: float) -> list[Any]:
        """Gives the packets that are to be decoded."""
        ours = []
        for message in self._codec.parse(data):
            system = message.get_srcSystem()
            if is_autopilot(message):
                self._autopilots.setdefault(system, Span(now, now)).last_t = now
            elif _is_position(message):
                self._positions[system] = (now, message)
            elif _is_ours(message):
                self._records_t[system] = now
                ours.append(message)
        return ours

    def speak(self, now: float) -> list[bytes]:
        """An autopilot forwards only to a port on which it has heard someone since it started.

        So while one is heard with no records, it gets an empty TUNNEL, which means nothing to it.
        """
        if now - self._knocked_t < KNOCK_EVERY_S:
            return []
        if self._without_records(now, RECORDS_OVERDUE_S):
            self._knocked_t = now
            empty = tunnel.message_of(tunnel_extras.PAYLOAD_TYPE, b"")
            system = OUR_SYSTEM - 1 if OUR_SYSTEM in self._autopilots else OUR_SYSTEM
            return [self._codec.pack(empty, system)]
        if self._knock:
            self._knocked_t = now
            return [b"\0"]
        return []

    def problems(self, now: float) -> list[Problem]:
        refusal = self._codec.refused.get(dialect.MAVLINK_MSG_ID_TUNNEL)
        heard_t = max(self._records_t.values(), default=-math.inf)
        if refusal and now - heard_t > RECORDS_OVERDUE_S:
            return [Problem.critical("radio", "signature_refused", REFUSALS[refusal])]
        return [
            Problem.critical("radio", "no_records", NO_RECORDS.format(system))
            for system in self._without_records(now, SILENT_AFTER_S)
            if now - self._autopilots[system].first_t > SILENT_AFTER_S
        ]

    def decode(self, packet: Any, t: float) -> list[Fire | Picture | Status]:
        system = packet.get_srcSystem()
        payload = bytes(packet.payload[: packet.payload_length])
        is_record = packet.payload_type == tunnel.PAYLOAD_TYPE
        content = tunnel.unpack(payload) if is_record else tunnel_extras.unpack(payload)
        if content is None:
            return []
        aircraft = self._aircraft_of(system, content.incident)
        messages: list[Fire | Picture | Status] = []
        if isinstance(content, tunnel.Report):
            messages += aircraft.take_report(content, t)
        else:
            messages += aircraft.take_extra(content, t)
        if self._ids.is_shared(system, content.incident, t):
            detail = f"two aircraft use system id {system}; give each autopilot its own"
            status = aircraft.status(
                t, None, [Problem.warning("radio", "shared_system_id", detail)]
            )
        else:
            status = aircraft.status(t, self._position(system, t), [])
        return [*messages, status] if status else messages

    def _aircraft_of(self, system: int, incident: str) -> RadioAircraft:
        if system not in self._stampers:
            self._stampers[system] = Stamper(f"mavlink-{system}")
        if (system, incident) not in self._aircraft:
            self._aircraft[system, incident] = RadioAircraft(self._stampers[system], incident)
        return self._aircraft[system, incident]

    def _without_records(self, now: float, for_s: float) -> list[int]:
        """The systems whose autopilot is heard, and nothing of ours."""
        return [
            system
            for system, heard in self._autopilots.items()
            if now - heard.last_t < RECORDS_OVERDUE_S
            and now - self._records_t.get(system, -math.inf) > for_s
        ]

    def _position(self, system: int, t: float) -> Aircraft | None:
        heard_t, message = self._positions.get(system, (-math.inf, None))
        if t - heard_t > POSITION_FRESH_S:
            return None
        return Aircraft(
            lat=message.lat / tunnel.UNITS_PER_DEGREE,
            lon=message.lon / tunnel.UNITS_PER_DEGREE,
            alt_msl_m=message.alt / 1000,
            heading_deg=None if message.hdg == NO_HEADING else message.hdg / 100,
        )


class RadioSource:
    """A MAVLink endpoint that the ground listens to."""

    def __init__(self, endpoint: str, key: bytes | None, ids: SystemIds) -> None:
        self._endpoint = endpoint
        self._stop = Event()
        self._listener = Listener(key, endpoint.startswith("udpout:"), ids)
        self._port = Port(endpoint, self._listener, self._stop)
        self._port.start()

    def take(self) -> list[Heard]:
        return [
            Heard(self._endpoint, message.model_dump_json().encode(), getattr(message, "jpeg", b""))
            for packet, t in self._port.take()
            for message in self._listener.decode(packet, t)
        ]

    def problems(self) -> list[Problem]:
        problem = self._port.problem
        if problem:
            return [problem]
        with self._port.lock:
            return self._listener.problems(time.monotonic())

    def close(self) -> None:
        self._stop.set()
        self._port.join(CLOSE_S)


def _is_ours(message: Any) -> bool:
    """An empty one is another listener's knock."""
    return bool(
        message.get_type() == "TUNNEL"
        and message.payload_type in (tunnel.PAYLOAD_TYPE, tunnel_extras.PAYLOAD_TYPE)
        and message.payload_length
    )


def _is_position(message: Any) -> bool:
    """Before its first fix, an autopilot says 0, 0."""
    return bool(
        message.get_type() == "GLOBAL_POSITION_INT"
        and message.get_srcComponent() == dialect.MAV_COMP_ID_AUTOPILOT1
        and (message.lat or message.lon)
        and tunnel.is_on_earth(message.lat, message.lon)
    )
