"""What the ground's end of every link gives."""

import math
from collections import deque
from threading import Event
from typing import NamedTuple, Protocol

from pydantic import BaseModel, FiniteFloat, ValidationError

from emberhawk.messages import Problem

MAX_BATCH = 2000  # from one endpoint, so that none can starve another
MAX_WAITING = 5000
CLOCK_DRIFT = 2e-4  # more than two cheap crystals differ by


class Heard(NamedTuple):
    """One message as it came, and from where.

    One that is not `live` was kept by a broker, and does not show that its aircraft is there.
    `delay_s` is how late a status is, on links where that can be measured.
    """

    endpoint: str
    text: bytes
    jpeg: bytes = b""
    live: bool = True
    delay_s: float | None = None


class Source(Protocol):
    """One endpoint that the ground listens to, on a thread of its own."""

    def take(self) -> list[Heard]:
        """What has come since the last call. It never waits."""

    def problems(self) -> list[Problem]:
        """Why the endpoint is silent, or may be missing something."""

    def close(self) -> None: ...


class Inbox:
    """Between a source's thread and its reader. While it is full, the source must stop reading."""

    def __init__(self, arrived: Event) -> None:
        self._arrived = arrived
        self._waiting: deque[Heard] = deque()

    @property
    def is_full(self) -> bool:
        return len(self._waiting) >= MAX_WAITING

    def put(self, heard: Heard) -> None:
        self._waiting.append(heard)
        if not self._arrived.is_set():
            self._arrived.set()

    def take(self) -> list[Heard]:
        batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), MAX_BATCH))]
        if self._waiting:
            self._arrived.set()
        return batch


class Heading(BaseModel):
    """The little that a link must know of a message in order to pass it on."""

    type: str
    vehicle: str
    boot: str
    t: FiniteFloat
    state: object = None  # of a fire

    @classmethod
    def of(cls, text: bytes) -> "Heading | None":
        try:
            return cls.model_validate_json(text)
        except ValidationError:
            return None


class DelayMeter:
    """How much later a status is than the quickest of its boot. No wall clock comes into it."""

    def __init__(self) -> None:
        self._quickest: dict[tuple[str, str], tuple[float, float]] = {}

    def measure(self, status: Heading, now: float) -> float:
        key = (status.vehicle, status.boot)
        quickest_offset, measured_t = self._quickest.get(key, (math.inf, now))
        offset = now - status.t
        quickest_offset = min(quickest_offset + CLOCK_DRIFT * (now - measured_t), offset)
        self._quickest[key] = (quickest_offset, now)
        return offset - quickest_offset
