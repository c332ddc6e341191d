"""Which fires go into the next TUNNEL packet: the news, and then all of them in rounds."""

import math
from collections import deque
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from emberhawk.links import tunnel
from emberhawk.links.texts import urgency
from emberhawk.messages import Fire

ROUND_EVERY_S = 5.0
UPDATE_EVERY_S = 2.0


class Records:
    def __init__(self, incident: str) -> None:
        self.troubled: set[str] = set()
        self._incident = incident
        self._fires: dict[int, Fire] = {}
        self._unsent: set[int] = set()
        self._changed: set[int] = set()
        self._round: deque[int] = deque()
        self._round_t = self._update_t = -math.inf
        self._rounds_turn = False

    @property
    def has_news(self) -> bool:
        return bool(self._unsent or self._changed)

    def knows(self, fire: Fire) -> None:
        """A fire of an earlier flight, which waits for the round."""
        self.fire(fire)
        self._unsent.discard(fire.id)

    def fire(self, fire: Fire) -> None:
        if max(fire.id, fire.merged_into or 0) <= tunnel.MAX_ID:
            (self._changed if fire.id in self._fires else self._unsent).add(fire.id)
            self._fires[fire.id] = fire

    def next(self, now: float) -> Any:
        """Revisions take turns with the round, so that a busy fire cannot starve it."""
        if not self._round and now - self._round_t >= ROUND_EVERY_S and not self._unsent:
            self._round_t, self._round = now, deque(self._worst_first(set(self._fires)))
            if not self._fires:
                return self._packet([])
        if self._unsent:
            return self._packet(self._worst_first(self._unsent))
        if (
            self._changed
            and now - self._update_t >= UPDATE_EVERY_S
            and not (self._round and self._rounds_turn)
        ):
            self._update_t, self._rounds_turn = now, True
            return self._packet(self._worst_first(self._changed))
        if not self._round:
            return None
        self._rounds_turn = False
        return self._packet(
            [self._round.popleft() for _ in range(min(tunnel.PER_PACKET, len(self._round)))]
        )

    def _worst_first(self, numbers: set[int]) -> list[int]:
        return sorted(
            sorted(numbers), key=lambda number: urgency(self._fires[number]), reverse=True
        )

    def _packet(self, numbers: list[int]) -> Any:
        numbers = numbers[: tunnel.PER_PACKET]
        self._unsent.difference_update(numbers)
        self._changed.difference_update(numbers)
        fires = [self._fires[number] for number in numbers]
        payload = tunnel.pack(self._incident, len(self._fires), self.troubled, fires)
        return dialect.MAVLink_tunnel_message(
            0, 0, tunnel.PAYLOAD_TYPE, len(payload), payload.ljust(128, b"\0")
        )
