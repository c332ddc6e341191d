"""The fires that wait for one connection."""

import heapq
from collections import deque

from emberhawk.links.urgency import urgency
from emberhawk.messages import Fire


class FireQueue:
    """Fires that wait to be sent, the worst first. A later revision replaces an earlier."""

    def __init__(self) -> None:
        self.fires: dict[int, Fire] = {}
        self._heap: list[tuple[tuple[float, ...], int]] = []

    def add(self, fire: Fire) -> None:
        if fire.id not in self.fires:
            heapq.heappush(self._heap, (tuple(-part for part in urgency(fire)), fire.id))
        self.fires[fire.id] = fire

    def pop(self) -> Fire | None:
        while self._heap:
            _, number = heapq.heappop(self._heap)
            if number in self.fires:
                return self.fires.pop(number)
        return None


class FireQueues:
    """Chooses which fire a connection sends next.

    Alarms go first. Revisions and missed fires take turns, so that neither starves the other.
    """

    def __init__(self) -> None:
        self.alarms = FireQueue()
        self._revised = FireQueue()
        self._missed = FireQueue()
        self._turns = deque([self._revised, self._missed])

    @property
    def untold(self) -> int:
        """Those of which the listener may never have heard."""
        return len(self.alarms.fires) + len(self._missed.fires)

    @property
    def waiting(self) -> int:
        return self.untold + len(self._revised.fires)

    def add(self, fire: Fire, alarming: bool) -> None:
        self._missed.fires.pop(fire.id, None)
        if alarming or fire.id in self.alarms.fires:
            self._revised.fires.pop(fire.id, None)
            self.alarms.add(fire)
        else:
            self._revised.add(fire)

    def add_missed(self, fire: Fire) -> None:
        if fire.id not in self.alarms.fires and fire.id not in self._revised.fires:
            self._missed.add(fire)

    def pop_other(self) -> Fire | None:
        """The next that is not an alarm."""
        self._turns.rotate()
        return self._turns[0].pop() or self._turns[1].pop()
