"""The service's end of the autopilot link: alerts out, and poses in."""

import time
from threading import Event

from emberhawk.geo.locator import Locator
from emberhawk.links.codec import read_signing_key
from emberhawk.links.mavlink import Conversation
from emberhawk.links.mavlink_link import MavlinkLink
from emberhawk.messages import Fire, Message
from emberhawk.settings import Settings
from emberhawk.telemetry.autopilot import AutopilotFeed


class Vehicle:
    def __init__(self, endpoint: str, settings: Settings, locator: Locator, stop: Event) -> None:
        self._conversation = Conversation(
            settings, read_signing_key(settings.mavlink.signing_key_file)
        )
        self._feed = AutopilotFeed(locator, settings.mount, settings.mavlink.system_id)
        self.link = MavlinkLink(endpoint, self._conversation, stop)

    def listen(self) -> float | None:
        """Bring the pose history up to date. Gives UTC minus our clock, once that is known."""
        for message, t in self.link.take():
            self._feed.hear(message, t)
        if self._feed.utc_offset is not None:
            with self.link.lock:
                self._conversation.codec.set_time(time.monotonic() + self._feed.utc_offset)
        return self._feed.utc_offset

    def begin(self, incident: str, known: list[Fire]) -> None:
        with self.link.lock:
            self._conversation.begin(incident, known)

    def send(self, message: Message) -> None:
        with self.link.lock:
            self._conversation.tell(message)

    @property
    def has_news(self) -> bool:
        return self._conversation.has_news and self.link.problem is None
