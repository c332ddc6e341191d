"""The thread that owns the MAVLink port, and reopens it when it fails."""

import time
from contextlib import closing
from threading import Event, Lock, Thread

from emberhawk.links.mavlink import Conversation
from emberhawk.links.transports import WAIT_S, Transport, open_transport
from emberhawk.messages import Message, Problem

RETRY_S = 1.0


class MavlinkLink(Thread):
    def __init__(self, endpoint: str, system_id: int | None, stop: Event) -> None:
        super().__init__(name="mavlink", daemon=True)
        self.conversation = Conversation(system_id)
        self.problem: Problem | None = None
        self._endpoint, self._stopping, self._lock = endpoint, stop, Lock()
        self._unsent: list[bytes] = []

    def send(self, message: Message) -> None:
        with self._lock:
            self.conversation.tell(message)

    def drain(self, timeout_s: float) -> None:
        """Give the waiting texts time to go out."""
        deadline = time.monotonic() + timeout_s
        while self.conversation.has_news and time.monotonic() < deadline:
            if self._stopping.wait(WAIT_S):
                return

    def run(self) -> None:
        while not self._stopping.is_set():
            try:
                with closing(open_transport(self._endpoint)) as transport:
                    while not self._stopping.is_set():
                        self._exchange(transport)
            except OSError as error:
                text = f"mavlink: {self._endpoint}: {error.strerror or error}"
                self.problem = Problem(code="mavlink_down", text=text)
                self._stopping.wait(RETRY_S)

    def _exchange(self, transport: Transport) -> None:
        data = transport.read()
        with self._lock:
            self.conversation.hear(data, time.monotonic())
            if transport.has_peer and not self._unsent:
                self._unsent = self.conversation.speak(time.monotonic())
        while transport.has_peer and self._unsent:  # what a failed write left goes first
            transport.write(self._unsent[0])
            del self._unsent[0]
        self.problem = None
