"""Which fires go into the next TUNNEL packet: the news, and then all of them in rounds."""

import math
from collections import deque
from collections.abc import Iterable
from typing import Any

from emberhawk.links import tunnel
from emberhawk.links.urgency import urgency
from emberhawk.messages import Fire

ROUND_EVERY_S = 5.0
UPDATE_EVERY_S = 2.0
SPARING_EVERY_S = 5.0  # the ground counts an aircraft as lost after three of these


class Records:
    """Chooses the fires for each TUNNEL packet.

    Nothing on a radio is acknowledged, so every fire's record keeps coming round.
    """

    def __init__(self, incident: str) -> None:
        self._incident = incident
        self._fires: dict[int, Fire] = {}
        self._unsent: set[int] = set()
        self._changed: set[int] = set()
        self._round: deque[int] = deque()
        self._rounds_turn = False
        self._sent_troubled: set[str] = set()
        self._round_t = self._update_t = self._sent_t = -math.inf

    @property
    def has_news(self) -> bool:
        return bool(self._unsent or self._changed)

    @property
    def has_unsent(self) -> bool:
        return bool(self._unsent)

    def knows(self, fire: Fire) -> None:
        """A fire of an earlier flight, which waits for the round."""
        self._fires.setdefault(fire.id, fire)

    def add(self, fire: Fire) -> None:
        old = self._fires.get(fire.id)
        is_news = old is None or urgency(fire).is_graver_than(urgency(old))
        (self._unsent if is_news else self._changed).add(fire.id)
        self._fires[fire.id] = fire

    def next(self, now: float, troubled: set[str], sparing: bool) -> Any:
        """While `sparing`, what is not news leaves most of the budget to a picture."""
        numbers = None
        if self._unsent:
            numbers = self._worst_first(self._unsent)
        elif not sparing or now - self._sent_t >= SPARING_EVERY_S:
            numbers = self._revised_or_repeated(now)
        if numbers is None and troubled == self._sent_troubled:
            return None
        self._sent_t = now
        self._sent_troubled = troubled
        return self._packet((numbers or [])[: tunnel.PER_PACKET], troubled)

    def _revised_or_repeated(self, now: float) -> list[int] | None:
        """Revisions take turns with the round, so that a busy fire cannot starve it."""
        if not self._round and now - self._round_t >= ROUND_EVERY_S:
            self._round_t = now
            self._round = deque(self._worst_first(self._fires))
            if not self._round:
                return []
        round_is_owed = self._round and self._rounds_turn
        if self._changed and now - self._update_t >= UPDATE_EVERY_S and not round_is_owed:
            self._update_t = now
            self._rounds_turn = True
            return self._worst_first(self._changed)
        if not self._round:
            return None
        self._rounds_turn = False
        return [self._round.popleft() for _ in range(min(tunnel.PER_PACKET, len(self._round)))]

    def _worst_first(self, numbers: Iterable[int]) -> list[int]:
        oldest_first = sorted(numbers)
        return sorted(oldest_first, key=lambda number: urgency(self._fires[number]), reverse=True)

    def _packet(self, numbers: list[int], troubled: set[str]) -> Any:
        self._unsent.difference_update(numbers)
        self._changed.difference_update(numbers)
        fires = [self._fires[number] for number in numbers]
        payload = tunnel.pack(self._incident, len(self._fires), troubled, fires)
        return tunnel.message_of(tunnel.PAYLOAD_TYPE, payload)
