"""Makes sense of what a broker delivers: whose it is, whether it is live, and what is missing."""

import math
from dataclasses import dataclass, field

from pydantic import ValidationError

from emberhawk.links.heard import DelayMeter, Heading, Heard
from emberhawk.links.mqtt.topics import GONE, ROOT, split_jpeg
from emberhawk.messages import FireState, Problem, Status

SHORT_FOR_S = 5.0
FIRST_REPEAT_S = 10.0
COMPLAINT_S = 60.0
UNCOUNTED = (FireState.MERGED, FireState.RETRACTED)  # by a status


@dataclass
class Tally:
    """The fires of one aircraft's incident that have come, against the count in its status."""

    numbers: set[str] = field(default_factory=set)
    whole_t: float = math.inf  # when it was last whole, or still gaining
    repeat_after_s: float = FIRST_REPEAT_S


class BrokerReader:
    """Checks and counts what a broker delivers. It has no socket and no clock."""

    def __init__(self, endpoint: str) -> None:
        self.has_heard = False
        self._endpoint = endpoint
        self._delays = DelayMeter()
        self._tallies: dict[tuple[str, str], Tally] = {}
        self._to_repeat: list[str] = []
        self._complaints: dict[str, tuple[Problem, float]] = {}

    def read(self, topic: str, payload: bytes, retained: bool, now: float) -> Heard | None:
        """None for a deletion, and for what cannot be trusted."""
        if not payload:
            return None
        _, vehicle, kind, *rest = topic.split("/")
        heading = Heading.of(payload)
        if heading is None:
            self._complain(vehicle, "a message is not Emberhawk's", now)
            return None
        if heading.vehicle != vehicle or heading.type != kind:
            # The broker guards only the topic, so one aircraft could claim to be another inside.
            self._complain(vehicle, "a message does not belong under its topic", now)
            return None
        self.has_heard = True
        heard = Heard(self._endpoint, payload, live=not retained)
        if kind == "fire" and len(rest) == 2:
            self._count(heading, rest[0], rest[1], now)
        elif kind == "status":
            return self._status(heard, heading, now)
        elif kind in ("picture", "preview"):
            return self._with_jpeg(heard, vehicle, now)
        return heard

    def delay_of(self, payload: bytes, now: float) -> float:
        """Of a status. The last will was written long ago, and does not count."""
        heading = Heading.of(payload)
        if heading is None or GONE.encode() in payload:
            return 0
        return self._delays.measure(heading, now)

    def take_topics_to_repeat(self) -> list[str]:
        """Subscribing to one again makes the broker send what it retains there."""
        topics = self._to_repeat
        self._to_repeat = []
        return topics

    def problems(self, now: float) -> list[Problem]:
        return [problem for problem, t in self._complaints.values() if now - t < COMPLAINT_S]

    def _complain(self, vehicle: str, cause: str, now: float) -> None:
        detail = f"{ROOT}/{vehicle}: {cause}, and was skipped"
        self._complaints[vehicle] = (Problem.warning("mqtt", "message_skipped", detail), now)

    def _with_jpeg(self, heard: Heard, vehicle: str, now: float) -> Heard | None:
        try:
            text, jpeg = split_jpeg(heard.text)
        except ValueError:
            self._complain(vehicle, "a picture is not base64", now)
            return None
        return heard._replace(text=text, jpeg=jpeg)

    def _count(self, fire: Heading, incident: str, number: str, now: float) -> None:
        tally = self._tallies.setdefault((fire.vehicle, incident), Tally())
        if fire.state in UNCOUNTED:
            tally.numbers.discard(number)
        elif number not in tally.numbers:
            tally.numbers.add(number)
            tally.whole_t = now

    def _status(self, heard: Heard, heading: Heading, now: float) -> Heard:
        try:
            status = Status.model_validate_json(heard.text)
        except ValidationError:
            return heard
        if not heard.live or any(problem.code == GONE for problem in status.problems):
            return heard._replace(live=False)
        heard = heard._replace(delay_s=self._delays.measure(heading, now))
        problem = self._shortfall(status, now)
        if problem:
            short = status.model_copy(update={"ok": False, "problems": [*status.problems, problem]})
            return heard._replace(text=short.model_dump_json().encode())
        return heard

    def _shortfall(self, status: Status, now: float) -> Problem | None:
        """A broker drops what is past its limit for one viewer, and tells nobody."""
        if status.incident is None:
            return None
        tally = self._tallies.setdefault((status.vehicle, status.incident), Tally())
        still_sending = any(problem.code == "incomplete" for problem in status.problems)
        if len(tally.numbers) >= status.fires or still_sending or tally.whole_t > now:
            tally.whole_t = now
        short_s = now - tally.whole_t
        if short_s > tally.repeat_after_s:
            tally.repeat_after_s *= 2
            self._to_repeat.append(f"{ROOT}/{status.vehicle}/fire/{status.incident}/+")
        if short_s < SHORT_FOR_S:
            return None
        detail = f"the broker has delivered {len(tally.numbers)} of {status.fires} fires"
        return Problem.warning("link", "incomplete", detail)
