"""How much may be on its way over a link, so that a new fire never waits long behind it.

Sockets, modems and proxies all hold data that can no longer be overtaken, and say nothing of it.
Only the far end's acknowledgements show how fast it really goes.
"""

import math
from collections import deque
from dataclasses import dataclass

QUEUE_S = 1.0  # the wait that a new fire may have behind what has gone before it
LEAST_BYTES = 2000  # under a second at 19.2 kbit/s
MOST_BYTES = 4_000_000
# A shaper lets a short burst through at any speed, so a rate is trusted only this far.
GROWTH_TIMES = 3
RATE_OVER_S = 3.0
SHORTEST_TRIP_S = 0.001
FULL_SPEED_S = QUEUE_S / 3  # a message that took this much longer has met the link's real limit


@dataclass(frozen=True)
class Flight:
    """A message that is on its way.

    `load` counts its bytes and those still ahead of it, which have been moving since `load_t`.
    """

    size: int
    load: int
    load_t: float
    sent_t: float


class Pace:
    """Learns a link's speed from its acknowledgements, and limits what is on its way.

    It has no clock. Messages are known by numbers that the caller gives them.
    """

    def __init__(self) -> None:
        self.in_flight = 0
        self._flights: dict[int, Flight] = {}
        self._rates: deque[tuple[float, float]] = deque()  # when, and bytes a second; falling
        self._quickest_s = math.inf
        self._proven_bytes = 0.0
        self._load_t = 0.0

    @property
    def rate(self) -> float:
        """In bytes a second: what the link has lately shown that it can do, at the least."""
        return self._rates[0][1] if self._rates else 0

    @property
    def allowance(self) -> float:
        by_rate = self.rate * self._patience_s if self._rates else 0
        trusted = min(by_rate, GROWTH_TIMES * self._proven_bytes)
        return min(max(trusted, LEAST_BYTES), MOST_BYTES)

    def waiting_s(self, now: float) -> float:
        """How long the oldest message has gone unacknowledged."""
        oldest = next(iter(self._flights.values()), None)
        return now - oldest.sent_t if oldest else 0

    def is_behind(self, now: float) -> bool:
        """Whether a queue is building, so that nothing but fires and status should join it."""
        return self.waiting_s(now) > self._quickest_s + QUEUE_S / 2

    def sent(self, number: int, size: int, now: float) -> None:
        if not self.in_flight:
            self._load_t = now
        self.in_flight += size
        self._flights[number] = Flight(size, self.in_flight, self._load_t, now)

    def acknowledged(self, number: int, now: float) -> None:
        flight = self._flights.pop(number)
        self.in_flight -= flight.size
        self._load_t = now
        trip_s = max(now - flight.sent_t, SHORTEST_TRIP_S)
        self._quickest_s = min(self._quickest_s, trip_s)
        rate = flight.load / max(now - flight.load_t, SHORTEST_TRIP_S)
        if trip_s > self._quickest_s + FULL_SPEED_S:
            self._rates.clear()
            self._proven_bytes = rate * self._patience_s / GROWTH_TIMES
        else:
            self._proven_bytes = max(self._proven_bytes, flight.load)
        self._note_rate(rate, now)

    @property
    def _patience_s(self) -> float:
        return self._quickest_s + QUEUE_S

    def _note_rate(self, rate: float, now: float) -> None:
        while self._rates and self._rates[-1][1] <= rate:
            self._rates.pop()
        self._rates.append((now, rate))
        while now - self._rates[0][0] > RATE_OVER_S:
            self._rates.popleft()
