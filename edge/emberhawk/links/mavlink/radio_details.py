"""When the radio carries what a record cannot hold: problems by name, spot fires and outlines."""

import math
from dataclasses import dataclass, field

from emberhawk.links.mavlink import tunnel_extras, tunnel_outline
from emberhawk.links.mavlink.tunnel_extras import Extra, Kind
from emberhawk.links.urgency import is_withdrawn
from emberhawk.messages import Fire, Problem

PROBLEMS_REPEAT_S = 15.0
RELATION_REPEAT_S = 15.0
OUTLINE_REPEAT_S = 30.0
OUTLINE_UPDATE_S = 10.0
OLD_NEWS_EVERY_S = 5.0  # so that updates and repeats take at most a third of the budget
SPARING_EVERY_S = 20.0


@dataclass
class Schedule:
    """For each fire that has had a detail, when that is next to be sent."""

    repeat_s: float
    fresh: set[int] = field(default_factory=set)
    due_t: dict[int, float] = field(default_factory=dict)

    @property
    def first_due_t(self) -> float:
        return min(self.due_t.values(), default=math.inf)

    def take(self, count: int, now: float) -> list[int]:
        """The fresh ones if there are any, and else the longest due."""
        numbers = sorted(self.fresh) or sorted(self.due_t, key=self.due_t.__getitem__)
        for number in numbers[:count]:
            self.fresh.discard(number)
            self.due_t[number] = now + self.repeat_s
        return numbers[:count]


class Details:
    """Schedules the problems, spot fires and outlines that go beside the records.

    Each goes when it is new, and again from time to time, since any packet may be lost.
    """

    def __init__(self, incident: str) -> None:
        self._incident = incident
        self._fires: dict[int, Fire] = {}
        self._relations = Schedule(RELATION_REPEAT_S)
        self._outlines = Schedule(OUTLINE_REPEAT_S)
        self._outline_sent_t: dict[int, float] = {}
        self._sent_problems = b""
        self._problems_t = self._old_news_t = -math.inf

    @property
    def has_news(self) -> bool:
        return bool(self._relations.fresh or self._outlines.fresh)

    def knows(self, fire: Fire) -> None:
        """A fire of an earlier flight, whose details wait for the repeats."""
        if fire.id in self._fires:
            return
        self._fires[fire.id] = fire
        if any(_ties(fire)):
            self._relations.due_t[fire.id] = -math.inf
        if fire.outline and not is_withdrawn(fire):
            self._outlines.due_t[fire.id] = -math.inf

    def add(self, fire: Fire) -> None:
        old = self._fires.get(fire.id)
        self._fires[fire.id] = fire
        if _ties(fire) != _ties(old):
            self._relations.fresh.add(fire.id)
        if is_withdrawn(fire):
            self._outlines.fresh.discard(fire.id)
            self._outlines.due_t.pop(fire.id, None)
        elif fire.id not in self._outlines.due_t:
            self._outlines.fresh.update([fire.id] if fire.outline else [])
        elif old and fire.outline != old.outline:
            update_t = self._outline_sent_t.get(fire.id, -math.inf) + OUTLINE_UPDATE_S
            self._outlines.due_t[fire.id] = min(self._outlines.due_t[fire.id], update_t)

    def ahead_of_records(self, now: float, problems: list[Problem]) -> Extra | None:
        """What the ground should already hold when the record that it explains arrives."""
        body = tunnel_extras.pack_problems(problems)
        if body and (body != self._sent_problems or now - self._problems_t >= PROBLEMS_REPEAT_S):
            self._sent_problems = body
            self._problems_t = now
            return Extra(Kind.PROBLEMS, self._incident, body)
        self._sent_problems = body
        return self._next_relations(now) if self._relations.fresh else None

    def next(self, now: float, sparing: bool) -> Extra | None:
        """While `sparing`, what is not news leaves most of the budget to a picture."""
        if self._outlines.fresh:
            self._old_news_t = now
            return self._next_outline(now)
        if now - self._old_news_t < (SPARING_EVERY_S if sparing else OLD_NEWS_EVERY_S):
            return None
        relations_t = self._relations.first_due_t
        outlines_t = self._outlines.first_due_t
        if min(relations_t, outlines_t) > now:
            return None
        self._old_news_t = now
        return self._next_relations(now) if relations_t <= outlines_t else self._next_outline(now)

    def _next_relations(self, now: float) -> Extra:
        numbers = self._relations.take(tunnel_extras.RELATIONS_PER_PACKET, now)
        body = b"".join(tunnel_extras.pack_relation(self._fires[number]) for number in numbers)
        return Extra(Kind.RELATIONS, self._incident, body)

    def _next_outline(self, now: float) -> Extra:
        (number,) = self._outlines.take(1, now)
        self._outline_sent_t[number] = now
        return Extra(Kind.OUTLINE, self._incident, tunnel_outline.pack(self._fires[number]))


def _ties(fire: Fire | None) -> tuple[int | None, int | None]:
    return (fire.spot_of, fire.perhaps_same_as) if fire else (None, None)
