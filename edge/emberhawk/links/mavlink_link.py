"""The aircraft's MAVLink ports: alerts out, and the autopilot's telemetry in."""

import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any

from emberhawk.geo.locator import Locator
from emberhawk.links.codec import read_signing_key
from emberhawk.links.mavlink.conversation import Conversation
from emberhawk.links.mavlink.port import Port
from emberhawk.messages import Fire, Message, Picture, Problem
from emberhawk.settings import Settings
from emberhawk.telemetry.autopilot import AutopilotFeed
from emberhawk.waiting import Flag

RATE_OVER_S = 2.0
CLOSE_S = 0.2


class MavlinkLink:
    """Tells the pilot and the radio on each endpoint, and keeps the pose history up to date."""

    name = "mavlink"

    def __init__(self, settings: Settings, locator: Locator) -> None:
        self.overhear: Callable[[Any, float], None] | None = None  # our aircraft's messages
        key = read_signing_key(settings.mavlink.signing_key_file)
        self._feed = AutopilotFeed(locator, settings.gimbal_mount, settings.mavlink.system_id)
        self._heard: deque[tuple[float, str]] = deque(maxlen=2000)
        self._closing = Flag()
        self._conversations: dict[Port, Conversation] = {}
        for endpoint in settings.mavlink.endpoints:
            conversation = Conversation(settings, key)
            only_sender = settings.mavlink.only_sender(endpoint)
            port = Port(endpoint, conversation, self._closing, only_sender)
            self._conversations[port] = conversation
            port.start()

    @property
    def alive_t(self) -> float:
        return min(port.alive_t for port in self._conversations)

    @property
    def has_news(self) -> bool:
        return any(
            conversation.has_news and port.problem is None
            for port, conversation in self._conversations.items()
        )

    def begin(self, incident: str, fires: Sequence[Fire], pictures: Sequence[Picture]) -> None:
        for port, conversation in self._conversations.items():
            with port.lock:
                conversation.begin(incident, fires, pictures)

    def publish(self, message: Message) -> None:
        for port, conversation in self._conversations.items():
            with port.lock:
                conversation.tell(message)

    def problems(self) -> list[Problem]:
        now = time.monotonic()
        found = [
            port.problem or conversation.signing_problem(now)
            for port, conversation in self._conversations.items()
        ]
        return [problem for problem in (*found, self._feed.problem(now)) if problem]

    def close(self) -> None:
        self._closing.set()
        for port in self._conversations:
            port.join(CLOSE_S)

    def listen(self) -> float | None:
        """Bring the pose history up to date. Gives UTC minus our clock, once that is known."""
        now = time.monotonic()
        source = self._telemetry_port(now)
        for port in self._conversations:
            heard = port.take()
            for message, t in heard if port is source else ():
                self._hear(message, t)
        self._share_identity_and_time(now)
        return self._feed.utc_offset

    def rates(self) -> dict[str, float]:
        """Of the autopilot's messages just now, in Hz."""
        since = time.monotonic() - RATE_OVER_S
        counts = Counter(name for t, name in self._heard if t > since)
        return {name: count / RATE_OVER_S for name, count in counts.items()}

    def _hear(self, message: Any, t: float) -> None:
        self._feed.hear(message, t)
        if message.get_srcSystem() == self._feed.system_id:
            self._heard.append((t, message.get_type()))
            if self.overhear:
                self.overhear(message, t)

    def _telemetry_port(self, now: float) -> Port:
        """Only one, since copies that come later by another way would undo the newer poses."""
        for port, conversation in self._conversations.items():
            if conversation.hears_autopilot(now):
                return port
        return next(iter(self._conversations))

    def _share_identity_and_time(self, now: float) -> None:
        """An endpoint that leads straight to the ground never hears the autopilot itself."""
        for port, conversation in self._conversations.items():
            with port.lock:
                conversation.system_id = self._feed.system_id or conversation.system_id
                if self._feed.utc_offset is not None:
                    conversation.codec.set_time(now + self._feed.utc_offset)
