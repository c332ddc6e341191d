"""When the pilot is told of a fire or a problem, and which texts are spoken."""

import math
from dataclasses import dataclass
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from emberhawk.geo.earth import offset
from emberhawk.links.mavlink.wording import TEXT_BYTES, fire_text, problem_text
from emberhawk.links.urgency import is_hotspot, is_withdrawn, urgency
from emberhawk.messages import Fire, FireState, Problem

TEXT_EVERY_S = 1.0
SPOKEN_EVERY_S = 30.0  # ground stations speak warnings; the pilot has other things to hear
PROBLEM_AFTER_S = 3.0
FORGET_PROBLEM_S = 10.0  # one that is back sooner than this is not news
STARTING_S = 5.0  # while cameras open, even a critical problem may pass by itself
MOVED_M = 25.0
SHARPER_TIMES = 4


@dataclass(frozen=True)
class Line:
    """A text, and whether it is worth speaking."""

    text: str
    alarming: bool


class FireLines:
    """A line for each fire that is news, the worst first."""

    def __init__(self) -> None:
        self._told: dict[int, Fire] = {}
        self._told_t: dict[int, float] = {}
        self._latest: dict[int, Fire] = {}
        self._waiting: dict[int, Fire] = {}
        self._gone_out: set[int] = set()
        self._told_as_spots: set[int] = set()
        self._unspoken: set[int] = set()

    @property
    def has_news(self) -> bool:
        return bool(self._waiting)

    def is_waiting(self, fire: Fire) -> bool:
        """Whether this fire is still to be told, though perhaps under another incident's id."""
        waiting = self._waiting.get(fire.id)
        return waiting is not None and waiting.boot == fire.boot

    def knows(self, fire: Fire) -> None:
        """A fire that the pilot was told of in an earlier flight."""
        if fire.id not in self._latest:
            self._mark_told(fire)
            self.add(fire)

    def add(self, fire: Fire) -> None:
        self._latest[fire.id] = fire
        if fire.state in (FireState.UNSEEN, FireState.RETRACTED) and fire.id in self._told:
            self._gone_out.add(fire.id)
        if self._is_alarming(fire) or _has_changed(self._told.get(fire.id), fire):
            self._waiting[fire.id] = fire
        else:
            self._waiting.pop(fire.id, None)

    def repeat_since(self, t: float) -> None:
        for number in [number for number, told_t in self._told_t.items() if told_t > t]:
            del self._told[number], self._told_t[number]
            self.add(self._latest[number])

    def next(self, now: float, may_speak: bool) -> Line | None:
        if not self._waiting:
            return self._catch_up() if may_speak else None
        fire = max(self._waiting.values(), key=urgency)
        del self._waiting[fire.id]
        line = Line(fire_text(fire, self._burns_again(fire)), self._is_alarming(fire))
        if line.alarming and not may_speak:
            self._unspoken.add(fire.id)
        self._mark_told(fire)
        self._told_t[fire.id] = now
        return line

    def _catch_up(self) -> Line | None:
        """Of the fires that went unspoken, a spot fire is said in full, and the rest counted."""
        unspoken = [self._latest[number] for number in self._unspoken]
        standing = [fire for fire in unspoken if not is_withdrawn(fire)]
        self._unspoken = {fire.id for fire in standing}
        if not standing:
            return None
        worst = max(standing, key=urgency)
        if worst.spot_of is not None:
            self._unspoken.remove(worst.id)
            return Line(fire_text(worst), alarming=True)
        self._unspoken.clear()
        return Line(f"Emberhawk: {len(standing)} more found, see messages", alarming=True)

    def _mark_told(self, fire: Fire) -> None:
        self._told[fire.id] = fire
        if fire.state == FireState.ACTIVE:
            self._gone_out.discard(fire.id)
        if fire.spot_of is not None:
            self._told_as_spots.add(fire.id)

    def _burns_again(self, fire: Fire) -> bool:
        return fire.state == FireState.ACTIVE and fire.id in self._gone_out

    def _is_alarming(self, fire: Fire) -> bool:
        """It is new, burns again, or has turned out to be flame or a spot fire."""
        if is_withdrawn(fire):
            return False
        if fire.id not in self._told:
            return True
        flared = is_hotspot(self._told[fire.id]) and not is_hotspot(fire)
        new_spot = fire.spot_of is not None and fire.id not in self._told_as_spots
        return flared or new_spot or self._burns_again(fire)


@dataclass
class StandingProblem:
    """A problem's history, in the times of the statuses that held it."""

    critical: bool
    first_t: float
    last_t: float
    due: bool = False
    told: bool = False
    spoken: bool = False


class ProblemLines:
    """A line for each lasting problem. A critical one goes at once, and is always spoken."""

    def __init__(self) -> None:
        self._standing: dict[str, StandingProblem] = {}
        self._first_status_t = math.inf

    def update(self, problems: list[Problem], t: float) -> None:
        self._first_status_t = min(self._first_status_t, t)
        started = t - self._first_status_t >= STARTING_S
        present = {problem_text(problem): problem for problem in problems}
        for text, standing in list(self._standing.items()):
            standing.due = False
            gone = text not in present
            if gone and (not standing.told or t - standing.last_t > FORGET_PROBLEM_S):
                del self._standing[text]
        for text, problem in present.items():
            critical = problem.severity == "critical"
            standing = self._standing.setdefault(text, StandingProblem(critical, t, t))
            standing.critical = critical
            standing.last_t = t
            standing.due = (critical and started) or t - standing.first_t >= PROBLEM_AFTER_S

    def repeat(self) -> None:
        for standing in self._standing.values():
            standing.told = standing.spoken = False

    def next(self, critical: bool, may_speak: bool) -> Line | None:
        """A critical one that could only be shown goes again when it can be spoken."""
        for text, standing in self._standing.items():
            unspoken = critical and may_speak and not standing.spoken
            if standing.due and standing.critical == critical and (unspoken or not standing.told):
                standing.told = True
                standing.spoken = critical and may_speak
                return Line(text, alarming=critical)
        return None


class Texts:
    """Spaces the lines out, and lets few of them be warnings."""

    def __init__(self) -> None:
        self.fires = FireLines()
        self.problems = ProblemLines()
        self._sent_t = self._spoken_t = -math.inf

    def next(self, now: float) -> Any:
        if now - self._sent_t < TEXT_EVERY_S:
            return None
        may_speak = now - self._spoken_t >= SPOKEN_EVERY_S
        line = (
            self.problems.next(critical=True, may_speak=may_speak)
            or self.fires.next(now, may_speak)
            or self.problems.next(critical=False, may_speak=may_speak)
        )
        if line is None:
            return None
        self._sent_t = now
        severity = dialect.MAV_SEVERITY_INFO
        if line.alarming and may_speak:
            self._spoken_t = now
            severity = dialect.MAV_SEVERITY_WARNING
        text = line.text.encode("ascii", "replace")[:TEXT_BYTES]
        return dialect.MAVLink_statustext_message(severity, text)


def _has_changed(told: Fire | None, fire: Fire) -> bool:
    """Whether what the pilot was told of it is now misleading."""
    if told is None:
        return False
    if is_withdrawn(fire) or is_withdrawn(told):
        return is_withdrawn(fire) != is_withdrawn(told)
    if fire.position is None:
        return fire.bearing is not None and told.bearing is None
    if told.position is None:
        return True
    old = told.position
    new = fire.position
    moved_m = math.hypot(*offset(old.lat, old.lon, (new.lat, new.lon)))
    width_m = math.sqrt(fire.area_m2 or 0)
    sharper = old.error_m > max(MOVED_M, SHARPER_TIMES * new.error_m)
    return sharper or moved_m > max(MOVED_M, new.error_m, width_m)
