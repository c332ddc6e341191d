"""What we say in MAVLink 2, and when. Bytes and times in, bytes out."""

import math
from collections import deque
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from emberhawk.messages import Fire, Message, Status

TEXT_BYTES = 50  # one chunk: Mission Planner does not join more
TEXT_EVERY_S = 1.0  # with the heartbeat, under 100 B/s
SPOKEN_EVERY_S = 30.0  # ground stations speak warnings; the pilot has other things to hear
PROBLEM_AFTER_S = 3.0
MAX_WAITING = 10_000
UNTIL_HEARD = 1  # the system id that autopilots have out of the box
EARLIEST_UTC, LATEST_UTC = 1_577_836_800, 4_102_444_800  # 2020 and 2100


class Conversation:
    """Sends only HEARTBEAT and STATUSTEXT, as component 191 of the autopilot's system."""

    def __init__(self, system_id: int | None = None) -> None:
        self.utc_offset: float | None = None
        self._system_id = system_id
        self._codec = dialect.MAVLink(None, UNTIL_HEARD, dialect.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._codec.robust_parsing = True
        self._waiting: deque[str] = deque(maxlen=MAX_WAITING)
        self._announced: dict[int, str] = {}
        self._problem_since: dict[str, float] = {}
        self._told: set[str] = set()
        self._heartbeat_t = self._text_t = self._spoken_t = -math.inf

    @property
    def has_news(self) -> bool:
        return bool(self._waiting)

    def tell(self, message: Message) -> None:
        if isinstance(message, Fire) and message.id not in self._announced:
            self._announced[message.id] = fire_text(message)
            self._waiting.append(self._announced[message.id])
        elif isinstance(message, Status):
            self._tell_problems(message)

    def hear(self, data: bytes, now: float) -> None:
        for message in self._codec.parse_buffer(data) or ():
            kind, sender = message.get_type(), message.get_srcSystem()
            if kind == "HEARTBEAT" and self._system_id is None and _from_autopilot(message):
                self._system_id = sender
                if sender != UNTIL_HEARD:  # ground stations dropped what went under the wrong id
                    self._waiting = deque(self._announced.values(), MAX_WAITING)
                    self._told.clear()
            elif kind == "SYSTEM_TIME" and sender == self._system_id:
                utc = message.time_unix_usec / 1e6
                if EARLIEST_UTC < utc < LATEST_UTC:
                    self.utc_offset = utc - now

    def speak(self, now: float) -> list[bytes]:
        """The packets that are due."""
        due = []
        if now - self._heartbeat_t >= 1:
            self._heartbeat_t = self._heartbeat_t + 1 if now - self._heartbeat_t < 1.5 else now
            kind, state = dialect.MAV_TYPE_ONBOARD_CONTROLLER, dialect.MAV_STATE_ACTIVE
            due.append(
                self._codec.heartbeat_encode(kind, dialect.MAV_AUTOPILOT_INVALID, 0, 0, state)
            )
        if self._waiting and now - self._text_t >= TEXT_EVERY_S:
            self._text_t, severity = now, dialect.MAV_SEVERITY_INFO
            if now - self._spoken_t >= SPOKEN_EVERY_S:
                self._spoken_t, severity = now, dialect.MAV_SEVERITY_WARNING
            text = self._waiting.popleft().encode("ascii", "replace")[:TEXT_BYTES]
            due.append(self._codec.statustext_encode(severity, text))
        return [self._pack(message) for message in due]

    def _pack(self, message: Any) -> bytes:
        self._codec.srcSystem = self._system_id or UNTIL_HEARD
        packet = bytes(message.pack(self._codec))
        self._codec.seq = (self._codec.seq + 1) % 256
        return packet

    def _tell_problems(self, status: Status) -> None:
        """Each lasting problem once. The details, too long for one text, stay in `status`."""
        texts = [
            f"Emberhawk {problem.text.partition(':')[0]}: {problem.code.replace('_', ' ')}"
            for problem in status.problems
            if problem.code != "mavlink_down"
        ]
        self._problem_since = {text: self._problem_since.get(text, status.t) for text in texts}
        lasting = {
            t for t, since in self._problem_since.items() if status.t - since >= PROBLEM_AFTER_S
        }
        self._waiting.extend(sorted(lasting - self._told - set(self._waiting)))
        self._told = lasting


def fire_text(fire: Fire) -> str:
    text = f"FIRE {fire.id}: {'+'.join(fire.labels)} {fire.score:.0%} {'+'.join(fire.sensors)}"
    if fire.peak_celsius is None:
        return text
    return f"{text} {'>' * fire.peak_is_lower_bound}{fire.peak_celsius:.0f}C"


def _from_autopilot(heartbeat: Any) -> bool:
    return bool(
        heartbeat.autopilot != dialect.MAV_AUTOPILOT_INVALID
        and heartbeat.type != dialect.MAV_TYPE_GCS
        and heartbeat.get_srcComponent() == dialect.MAV_COMP_ID_AUTOPILOT1
    )
