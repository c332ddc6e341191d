"""What we say in MAVLink, and when, within the radio's budget. Bytes and times in, bytes out."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from emberhawk.links.codec import Codec, Refusal
from emberhawk.links.mavlink.markers import Markers
from emberhawk.links.mavlink.radio_sender import RadioSender
from emberhawk.links.mavlink.texts import FireLines, Texts
from emberhawk.links.streams import Streams
from emberhawk.messages import Fire, Message, Picture, Problem, Status
from emberhawk.settings import Settings
from emberhawk.telemetry.autopilot import is_autopilot

BYTES_PER_S = 95
# One packet may overdraw the savings: with a full TUNNEL and a heartbeat, a burst is 300 bytes.
MAX_SAVED_BYTES = 105
PICTURE_NEEDS_BYTES = 95  # so that the debt which it leaves holds a new fire up very little
UNTIL_HEARD = 1  # the system id that autopilots have out of the box
NO_INCIDENT = "00000000"
HEARTBEAT_EVERY_S = 1.0
OUTAGE_S = 3.5  # three heartbeats
STALLED_AFTER_S = 10.0
STALLED = Problem.critical("service", "stalled", "it has stopped examining frames")
REFUSALS = {
    Refusal.UNSIGNED: "the autopilot does not sign, so it is ignored; give it the signing key",
    Refusal.WRONG_SIGNATURE: "the autopilot signs with another key, so it is ignored",
}


class Conversation:
    """Speaks as component 191 of the autopilot's system."""

    def __init__(self, settings: Settings, key: bytes | None = None) -> None:
        self.codec = Codec(key)
        self.system_id = settings.mavlink.system_id
        self._settings = settings.mavlink
        self._streams = Streams(settings)
        self._texts = Texts()
        self._radio = RadioSender(NO_INCIDENT)
        self._markers = Markers()
        self._problems: list[Problem] = []
        self._status_t = math.inf
        self._heartbeat_t = self._autopilot_t = self._saved_t = -math.inf
        self._saved = 0.0
        self._turns: deque[Callable[[float], Any]] = deque(
            [self._texts.next, self._record, self._request, self._detail, self._marker]
        )

    @property
    def has_news(self) -> bool:
        return self._texts.fires.has_news or self._radio.has_news

    def hears_autopilot(self, now: float) -> bool:
        return now - self._autopilot_t <= OUTAGE_S

    def signing_problem(self, now: float) -> Problem | None:
        refusal = self.codec.refused.get(dialect.MAVLINK_MSG_ID_HEARTBEAT)
        if refusal is None or self.hears_autopilot(now):
            return None
        return Problem.warning("mavlink", "signature_refused", REFUSALS[refusal])

    def begin(self, incident: str, fires: Sequence[Fire], pictures: Sequence[Picture] = ()) -> None:
        """The fires known from earlier flights keep cycling, but are not announced again."""
        untold = [fire for fire in fires if self._texts.fires.is_waiting(fire)]
        self._follow(incident)
        for fire in untold:
            self.tell(fire)
        self._radio.knows(fires, pictures if self._settings.pictures else ())
        for fire in fires:
            self._texts.fires.knows(fire)
            self._markers.knows(fire)

    def tell(self, message: Message) -> None:
        if isinstance(message, Status):
            self._take_status(message)
        elif isinstance(message, Fire):
            self._follow(message.incident)
            self._texts.fires.add(message)
            self._radio.add_fire(message)
            if self._settings.marker:
                self._markers.add(message)
        elif isinstance(message, Picture) and self._settings.pictures:
            self._follow(message.incident)
            self._radio.add_picture(message)

    def hear(self, data: bytes, now: float) -> list[Any]:
        """Gives the sound messages in the bytes."""
        messages = self.codec.parse(data)
        for message in messages:
            if is_autopilot(message) and self._is_ours(message.get_srcSystem()):
                self._meet(message.get_srcSystem(), now)
            if message.get_srcSystem() == self.system_id:
                self._streams.hear(message)
        return messages

    def speak(self, now: float) -> list[bytes]:
        """The packets that are due, and that the budget allows."""
        self._saved = min(self._saved + (now - self._saved_t) * BYTES_PER_S, MAX_SAVED_BYTES)
        self._saved_t = now
        if now - self._status_t > STALLED_AFTER_S:  # this thread alone must not say all is well
            self._problems = [STALLED]
            self._texts.problems.update(self._problems, now)
        packets = []
        while message := self._heartbeat(now) or self._next(now):
            packets.append(self.codec.pack(message, self.system_id or UNTIL_HEARD))
            self._saved -= len(packets[-1])
        return packets

    def _follow(self, incident: str) -> None:
        if incident != self._radio.incident:
            self._radio = RadioSender(incident)
            self._texts.fires = FireLines()
            self._markers = Markers()

    def _take_status(self, status: Status) -> None:
        """Whoever hears us need not be told that a port is down."""
        self._problems = [each for each in status.problems if each.code != "mavlink_down"]
        self._texts.problems.update(self._problems, status.t)
        self._status_t = status.t

    def _is_ours(self, system_id: int) -> bool:
        return self.system_id in (None, system_id)

    def _meet(self, system_id: int, now: float) -> None:
        if not self.hears_autopilot(now):  # nobody forwarded what we said meanwhile
            self._texts.fires.repeat_since(self._autopilot_t)
            self._texts.problems.repeat()
        self.system_id = system_id
        self._autopilot_t = now

    def _next(self, now: float) -> Any:
        """Each kind takes its turn, so that none can starve another. Pictures get what is left."""
        if self._saved <= 0:
            return None
        for _ in range(len(self._turns)):
            self._turns.rotate(-1)
            message = self._turns[-1](now)
            if message:
                return message
        return self._radio.next_picture(now) if self._saved >= PICTURE_NEEDS_BYTES else None

    def _heartbeat(self, now: float) -> Any:
        late_s = now - self._heartbeat_t - HEARTBEAT_EVERY_S
        if late_s < 0:
            return None
        self._heartbeat_t = now - late_s if late_s < HEARTBEAT_EVERY_S / 2 else now
        return dialect.MAVLink_heartbeat_message(
            type=dialect.MAV_TYPE_ONBOARD_CONTROLLER,
            autopilot=dialect.MAV_AUTOPILOT_INVALID,
            base_mode=0,
            custom_mode=0,
            system_status=dialect.MAV_STATE_ACTIVE,
            mavlink_version=3,
        )

    def _record(self, now: float) -> Any:
        return None if self._streams.urgent else self._radio.next_record(now, self._problems)

    def _detail(self, now: float) -> Any:
        return self._radio.next_detail(now)

    def _request(self, now: float) -> Any:
        if self.system_id is None or self._autopilot_t == -math.inf:
            return None
        return self._streams.next(now, self.system_id)

    def _marker(self, _: float) -> Any:
        return self._markers.next()
