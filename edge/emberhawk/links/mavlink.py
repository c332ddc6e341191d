"""What we say in MAVLink, and when, within the radio's budget. Bytes and times in, bytes out."""

import math
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from emberhawk.links.codec import Codec
from emberhawk.links.records import Records
from emberhawk.links.streams import Streams
from emberhawk.links.texts import Texts
from emberhawk.messages import Fire, Message, Status
from emberhawk.settings import Settings
from emberhawk.telemetry.autopilot import is_autopilot

BYTES_PER_S = 95
# One packet may overdraw the savings: with a full TUNNEL and a heartbeat, a burst is 300 bytes.
MAX_SAVED_BYTES = 110
UNTIL_HEARD = 1  # the system id that autopilots have out of the box
MARKER_WITHIN_M = 100
OUTAGE_S = 3.5  # three heartbeats


class Conversation:
    """Speaks as component 191 of the autopilot's system."""

    def __init__(self, settings: Settings, key: bytes | None = None) -> None:
        self.codec = Codec(key)
        self._settings, self._system_id = settings, settings.mavlink.system_id
        self._streams = Streams(settings)
        self._heartbeat_t = self._autopilot_t = self._saved_t = -math.inf
        self._saved = 0.0
        self._turns: deque[Callable[[float], Any]] = deque(
            [self._text, self._record, self._request, self._marker]
        )
        self.begin("0", [])

    @property
    def has_news(self) -> bool:
        return self._texts.has_news or self._records.has_news

    def begin(self, incident: str, known: Iterable[Fire]) -> None:
        """The fires known from earlier flights keep cycling, but are not announced again."""
        self._texts, self._records = Texts(), Records(incident)
        self._marked: set[int] = set()
        self._unmarked: dict[int, Fire] = {}
        for fire in known:
            self._texts.knows(fire)
            self._records.knows(fire)
            self._marked.update([fire.id] if fire.position else [])

    def tell(self, message: Message) -> None:
        if isinstance(message, Status):
            self._texts.status(message)
            subjects = {problem.text.partition(":")[0] for problem in message.problems}
            self._records.troubled = subjects - {"mavlink"}
        elif isinstance(message, Fire):
            self._texts.fire(message)
            self._records.fire(message)
            placed = message.position and message.position.error_m <= MARKER_WITHIN_M
            if self._settings.mavlink.marker and placed and message.id not in self._marked:
                self._unmarked[message.id] = message

    def hear(self, data: bytes, now: float) -> list[Any]:
        """Gives the sound messages in the bytes."""
        messages = self.codec.parse(data)
        for message in messages:
            if is_autopilot(message) and self._system_id in (None, message.get_srcSystem()):
                self._meet(message.get_srcSystem(), now)
            if message.get_srcSystem() == self._system_id:
                self._streams.hear(message)
        return messages

    def speak(self, now: float) -> list[bytes]:
        """The packets that are due, and that the budget allows."""
        self._saved = min(self._saved + (now - self._saved_t) * BYTES_PER_S, MAX_SAVED_BYTES)
        self._saved_t, packets = now, []
        while message := self._heartbeat(now) or (self._saved > 0 and self._next(now)):
            packets.append(self.codec.pack(message, self._system_id or UNTIL_HEARD))
            self._saved -= len(packets[-1])
        return packets

    def _meet(self, system_id: int, now: float) -> None:
        if now - self._autopilot_t > OUTAGE_S:  # nobody forwarded what we said meanwhile
            self._texts.repeat_since(self._autopilot_t)
        self._system_id, self._autopilot_t = system_id, now

    def _next(self, now: float) -> Any:
        """Each kind of message takes its turn, so that none can starve another."""
        for _ in range(len(self._turns)):
            self._turns.rotate(-1)
            if message := self._turns[-1](now):
                return message
        return None

    def _heartbeat(self, now: float) -> Any:
        if now - self._heartbeat_t < 1:
            return None
        self._heartbeat_t = self._heartbeat_t + 1 if now - self._heartbeat_t < 1.5 else now
        kind, state = dialect.MAV_TYPE_ONBOARD_CONTROLLER, dialect.MAV_STATE_ACTIVE
        return dialect.MAVLink_heartbeat_message(
            kind, dialect.MAV_AUTOPILOT_INVALID, 0, 0, state, 3
        )

    def _text(self, now: float) -> Any:
        return self._texts.next(now)

    def _record(self, now: float) -> Any:
        return None if self._streams.urgent else self._records.next(now)

    def _request(self, now: float) -> Any:
        return (
            self._system_id
            and self._autopilot_t > -math.inf
            and self._streams.next(now, self._system_id)
        )

    def _marker(self, _: float) -> Any:
        """QGroundControl draws one icon for each, and never moves or removes it."""
        if not self._unmarked:
            return None
        fire = self._unmarked.pop(next(iter(self._unmarked)))
        self._marked.add(fire.id)
        assert fire.position
        where = (
            fire.position.lat * 1e7,
            fire.position.lon * 1e7,
            (fire.position.alt_msl_m or 0) * 1000,
        )
        return dialect.MAVLink_camera_image_captured_message(
            0, 0, 0, *map(round, where), 0, (1, 0, 0, 0), fire.id, 1, b""
        )
