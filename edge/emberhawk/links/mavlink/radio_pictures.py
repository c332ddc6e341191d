"""Which fire's picture the radio carries next, a piece at a time."""

import math
from collections import Counter, deque

from emberhawk.links.mavlink import tunnel_picture
from emberhawk.links.mavlink.tunnel_extras import Extra, Kind
from emberhawk.links.urgency import is_hotspot, is_withdrawn, urgency
from emberhawk.messages import Fire, Picture

FIRST_PIECES = 8  # with one in five lost, four of eight arrive 99 times in 100
REPEAT_PIECES = 5
REPEAT_PIECE_EVERY_S = 5.0


class Pictures:
    """Sends one picture of each fire over the radio, the worst fire first.

    Then they come round slowly, for whoever missed one.
    """

    def __init__(self, incident: str) -> None:
        self._incident = incident
        self._fires: dict[int, Fire] = {}
        self._pictures: dict[int, dict[str, Picture]] = {}
        self._owed: dict[int, int] = {}  # pieces left of each first sending
        self._encoded: dict[int, bytes | None] = {}
        self._pieces_sent: Counter[int] = Counter()
        self._repeats: deque[int] = deque()  # a fire's number for each piece
        self._repeat_t = -math.inf

    @property
    def has_news(self) -> bool:
        return any(number in self._fires for number in self._owed)

    def add_fire(self, fire: Fire) -> None:
        self._fires[fire.id] = fire
        if is_withdrawn(fire):
            self._owed.pop(fire.id, None)

    def knows(self, picture: Picture) -> None:
        """A picture of an earlier flight, which waits for the repeats."""
        self._pictures.setdefault(picture.id, {}).setdefault(picture.camera_kind, picture)

    def add(self, picture: Picture) -> None:
        if picture.id not in self._pictures:
            self._owed[picture.id] = FIRST_PIECES
        self._pictures.setdefault(picture.id, {})[picture.camera_kind] = picture

    def next(self, now: float) -> Extra | None:
        number = self._next_owed() or self._next_repeat(now)
        if number is None:
            return None
        self._repeat_t = now
        if number not in self._encoded:
            self._encoded[number] = tunnel_picture.encode(self._best(number))
        whole = self._encoded[number]
        if whole is None:
            return None
        body = tunnel_picture.pack_piece(number, whole, self._pieces_sent[number])
        self._pieces_sent[number] += 1
        return Extra(Kind.PICTURE, self._incident, body)

    def _next_owed(self) -> int | None:
        """One that is begun is finished, unless a graver kind of fire has come."""
        waiting = [number for number in self._owed if number in self._fires]
        if not waiting:
            return None
        number = max(waiting, key=self._rank)
        self._owed[number] -= 1
        if not self._owed[number]:
            del self._owed[number]
        return number

    def _rank(self, number: int) -> tuple[float, ...]:
        own = urgency(self._fires[number])
        begun = self._owed[number] < FIRST_PIECES
        return own.active, own.spot, own.flame_or_smoke, begun, own.latest_celsius, own.score

    def _next_repeat(self, now: float) -> int | None:
        if now - self._repeat_t < REPEAT_PIECE_EVERY_S:
            return None
        if not self._repeats:
            self._encoded.clear()  # better pictures may have come since
            fires = [self._fires[number] for number in self._pictures if number in self._fires]
            for fire in sorted(fires, key=urgency, reverse=True):
                self._repeats.extend([] if is_withdrawn(fire) else [fire.id] * REPEAT_PIECES)
        return self._repeats.popleft() if self._repeats else None

    def _best(self, number: int) -> Picture:
        """Colour shows a person more than heat does, but a hotspot shows only in heat."""
        by_kind = self._pictures[number]
        wanted = "thermal" if is_hotspot(self._fires[number]) else "rgb"
        return by_kind.get(wanted) or next(iter(by_kind.values()))
