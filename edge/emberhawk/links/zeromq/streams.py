"""What goes out on the ZeroMQ socket, and when. Frames and times in, frames out.

The public stream is for any SUB socket. It cannot know how far behind a subscriber is, so `watch`
and `ground` each ask for a private one, and acknowledge it. docs/fleet.md describes how.
"""

import math
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable
from itertools import count

from emberhawk.links.holdings import Holdings, Lasting, Slot, slot_of
from emberhawk.links.outbox import Outbox
from emberhawk.messages import Fire, Message, WithJpeg

TOPICS = (b"coverage", b"detection", b"fire", b"picture", b"preview", b"status", b"summary")
PRIVATE = b"@"
REQUEST = re.compile(rb"(@[0-9a-f]{16})(?:/([0-9]{1,18}))?")
MAX_VIEWERS = 64
STALLED_AFTER_S = 3.0
REPLAY_EVERY_S = 0.1
REPLAYED_AT_ONCE = 4
REPEAT_EVERY_S = 30.0

Send = Callable[[list[bytes]], object]


def frames_of(message: Message) -> list[bytes]:
    """The JSON, and for pictures the JPEG."""
    jpeg = [message.jpeg] if isinstance(message, WithJpeg) else []
    return [message.model_dump_json().encode(), *jpeg]


class PublicStream:
    """Serves plain subscribers, who acknowledge nothing.

    Every message goes at once. A new subscriber gets every fire, and then the rest.
    """

    def __init__(self, send: Send, holdings: Holdings) -> None:
        self._send = send
        self._holdings = holdings
        self._asked_for: set[str] = set()
        self._repeats: deque[Slot] = deque()
        self._replay: deque[Slot] = deque()
        self._replayed_t = self._repeated_t = -math.inf

    def publish(self, message: Message) -> None:
        self._send([message.type.encode(), *frames_of(message)])

    def greet(self, prefix: bytes) -> None:
        """Someone has subscribed to this."""
        self._asked_for.update(topic.decode() for topic in TOPICS if topic.startswith(prefix))

    def add_missed(self, messages: Iterable[Lasting]) -> None:
        """What the journal gave after subscribers may have joined."""
        self._asked_for.update(message.type for message in messages)

    def send_due(self, now: float) -> None:
        """The fires also repeat slowly, for a subscriber that stalled and lost some."""
        if now - self._replayed_t < REPLAY_EVERY_S:
            return
        self._replayed_t = now
        if self._asked_for:
            self._answer(now)
        if not self._repeats and now - self._repeated_t >= REPEAT_EVERY_S:
            self._repeated_t = now
            self._repeats = deque(self._slots("fire"))
        for queue in (self._repeats, self._replay):
            for _ in range(min(REPLAYED_AT_ONCE, len(queue))):
                message = self._holdings.get(queue.popleft())
                if message:
                    self.publish(message)

    def _answer(self, now: float) -> None:
        if "fire" in self._asked_for:
            self._repeated_t = now
            for message in self._holdings.all():
                if isinstance(message, Fire):
                    self.publish(message)
        if self._asked_for & {"picture", "coverage"}:
            self._replay = deque(self._slots("picture")[::-1] + self._slots("coverage")[::-1])
        self._asked_for.clear()

    def _slots(self, kind: str) -> list[Slot]:
        return [slot_of(message) for message in self._holdings.all() if message.type == kind]


class PrivateStreams:
    """An outbox for each viewer, so that a slow one gets its fires first and holds nobody up."""

    def __init__(self, send: Send, holdings: Holdings) -> None:
        self._send = send
        self._holdings = holdings
        self._incident = holdings.incident
        self._outboxes: dict[bytes, Outbox] = {}
        self._unacknowledged: dict[bytes, deque[int]] = {}
        self._connections: Counter[bytes] = Counter()  # a dead one may outlast its successor
        self._numbers = count(1)

    def has_news(self, now: float) -> bool:
        return any(
            outbox.has_news and outbox.pace.waiting_s(now) < STALLED_AFTER_S
            for outbox in self._outboxes.values()
        )

    def hear(self, request: re.Match[bytes], subscribes: bool, now: float) -> None:
        """`@TOKEN` opens a stream, and `@TOKEN/N` acknowledges its messages up to N."""
        token, number = request.groups()
        if number is not None:
            self._acknowledge(token, int(number), now)
        elif subscribes:
            self._open(token, now)
        else:
            self._connections[token] -= 1
            if self._connections[token] <= 0:
                self._close(token)

    def publish(self, message: Message, now: float, alarming: bool) -> None:
        self._follow_incident()
        for outbox in self._outboxes.values():
            outbox.add(message, now, alarming)
        self.send_due(now)

    def add_missed(self, messages: list[Lasting]) -> None:
        self._follow_incident()
        for outbox in self._outboxes.values():
            outbox.add_missed(messages)

    def send_due(self, now: float) -> None:
        for token, outbox in self._outboxes.items():
            while parcel := outbox.next(now):
                number = next(self._numbers)
                self._send([token, b"%d" % number, *parcel.frames])
                self._unacknowledged[token].append(number)
                outbox.pace.sent(number, parcel.size, now)

    def _follow_incident(self) -> None:
        if self._incident != self._holdings.incident:
            self._incident = self._holdings.incident
            for outbox in self._outboxes.values():
                outbox.end_incident()

    def _open(self, token: bytes, now: float) -> None:
        if token not in self._outboxes and len(self._outboxes) >= MAX_VIEWERS:
            self._close(max(self._outboxes, key=lambda t: self._outboxes[t].pace.waiting_s(now)))
        self._connections[token] += 1
        self._outboxes[token] = Outbox(frames_of, now)
        self._outboxes[token].add_missed(self._holdings.all())
        self._unacknowledged[token] = deque()

    def _close(self, token: bytes) -> None:
        self._outboxes.pop(token, None)
        self._unacknowledged.pop(token, None)
        del self._connections[token]

    def _acknowledge(self, token: bytes, up_to: int, now: float) -> None:
        numbers = self._unacknowledged.get(token)
        while numbers and numbers[0] <= up_to:
            self._outboxes[token].pace.acknowledged(numbers.popleft(), now)
