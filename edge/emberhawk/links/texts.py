"""What the pilot reads: a line for each fire and each lasting problem."""

import math
from collections import deque
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as dialect

from emberhawk.geo.earth import offset
from emberhawk.messages import Fire, Status

TEXT_BYTES = 50  # one chunk: Mission Planner does not join more
TEXT_EVERY_S = 1.0
SPOKEN_EVERY_S = 30.0  # ground stations speak warnings; the pilot has other things to hear
PROBLEM_AFTER_S = 3.0
MOVED_M = 25.0
BLINDING = ("rgb", "thermal", "models")


def urgency(fire: Fire) -> tuple[bool, bool, float, float]:
    """Higher is worse."""
    return fire.state == "active", fire.labels != ["hotspot"], fire.peak_celsius or 0, fire.score


def fire_text(fire: Fire) -> str:
    name = f"{'HOTSPOT' if fire.labels == ['hotspot'] else 'FIRE'} {fire.id}"
    if fire.state in ("merged", "retracted"):
        return f"{name} is part of {fire.merged_into}" if fire.merged_into else f"{name} retracted"
    if place := fire.position:
        text = f"{name} {place.lat:.5f},{place.lon:.5f} +-{math.ceil(place.error_m)}m"
    elif line := fire.bearing:
        text = f"{name} brg {line.azimuth_deg:03.0f} from {line.lat:.4f},{line.lon:.4f}"
    else:
        text = f"{name} {'+'.join(fire.labels)}, no position"
    if fire.peak_celsius is None:
        return text
    hot = f"{text} {'>' * fire.peak_is_lower_bound}{fire.peak_celsius:.0f}C"
    return hot if len(hot) <= TEXT_BYTES else text


class Texts:
    def __init__(self) -> None:
        self._told: dict[int, Fire] = {}
        self._told_t: dict[int, float] = {}
        self._latest: dict[int, Fire] = {}
        self._waiting: dict[int, Fire] = {}
        self._problems: deque[tuple[str, bool]] = deque(maxlen=16)
        self._problem_since: dict[str, float] = {}
        self._lasting: set[str] = set()
        self._sent_t = self._spoken_t = -math.inf
        self._unspoken = 0

    @property
    def has_news(self) -> bool:
        return bool(self._waiting)

    def knows(self, fire: Fire) -> None:
        """A fire that the pilot was told of in an earlier flight."""
        self._told[fire.id] = fire

    def fire(self, fire: Fire) -> None:
        self._latest[fire.id] = fire
        self._waiting.pop(fire.id, None)
        if _is_news(self._told.get(fire.id), fire):
            self._waiting[fire.id] = fire

    def repeat_since(self, t: float) -> None:
        for number in [number for number, told_t in self._told_t.items() if told_t > t]:
            del self._told[number], self._told_t[number]
            self.fire(self._latest[number])
        self._lasting.clear()

    def status(self, status: Status) -> None:
        """The details, too long for one text, stay in `status`."""
        subjects = {
            f"Emberhawk {subject}: {problem.code.replace('_', ' ')}": subject
            for problem in status.problems
            if (subject := problem.text.partition(":")[0]) != "mavlink"
        }
        self._problem_since = {text: self._problem_since.get(text, status.t) for text in subjects}
        lasting = {
            text
            for text, since in self._problem_since.items()
            if status.t - since >= PROBLEM_AFTER_S
        }
        self._problems.extend(
            (text, subjects[text] in BLINDING) for text in sorted(lasting - self._lasting)
        )
        self._lasting = lasting

    def next(self, now: float) -> Any:
        may_speak = now - self._spoken_t >= SPOKEN_EVERY_S
        if now - self._sent_t < TEXT_EVERY_S or not (line := self._line(now, may_speak)):
            return None
        self._sent_t, severity = now, dialect.MAV_SEVERITY_INFO
        if line[1] and may_speak:
            self._spoken_t, severity = now, dialect.MAV_SEVERITY_WARNING
        return dialect.MAVLink_statustext_message(
            severity, line[0].encode("ascii", "replace")[:TEXT_BYTES]
        )

    def _line(self, now: float, may_speak: bool) -> tuple[str, bool] | None:
        """The next text, and whether it is worth speaking."""
        if self._problems:
            return self._problems.popleft()
        if self._waiting:
            fire = self._waiting.pop(max(self._waiting.values(), key=urgency).id)
            new, self._told[fire.id] = fire.id not in self._told, fire
            self._told_t[fire.id] = now
            self._unspoken += new and not may_speak
            return fire_text(fire), new
        if self._unspoken and may_speak:
            count, self._unspoken = self._unspoken, 0
            return f"Emberhawk: {count} more found, see messages", True
        return None


def _is_news(told: Fire | None, fire: Fire) -> bool:
    gone = fire.state in ("merged", "retracted")
    if told is None:
        return not gone
    if gone != (told.state in ("merged", "retracted")):
        return True
    old, new = told.position, fire.position
    if gone or not (old and new):
        return not gone and bool(new or (fire.bearing and not told.bearing))
    moved = math.hypot(*offset(old.lat, old.lon, (new.lat, new.lon)))
    return moved > max(MOVED_M, new.error_m) or old.error_m > max(MOVED_M, 4 * new.error_m)
