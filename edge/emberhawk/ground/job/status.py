"""A place's status, from what its aircraft report and what the crew has said."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from emberhawk.ground.job.doubts import news_since
from emberhawk.ground.job.marks import Mark, Verdict
from emberhawk.ground.job.reports import Report
from emberhawk.messages import FireState


class PlaceStatus(str, Enum):
    """What the list calls a place. The one that needs most attention is first."""

    AGAIN = "again"
    UNCHECKED = "unchecked"
    CONFIRMED = "confirmed"
    UNSEEN = "unseen"
    OUT = "out"
    FALSE = "false"
    KNOWN = "known"
    RETRACTED = "retracted"

    def __str__(self) -> str:
        return self.value

    @property
    def text(self) -> str:
        return TEXTS[self]

    @property
    def open(self) -> bool:
        return self not in CLOSED

    @property
    def tier(self) -> int:
        """Confirming a fire does not move it down the list."""
        return ORDER[PlaceStatus.UNCHECKED if self is PlaceStatus.CONFIRMED else self]


ORDER = {status: index for index, status in enumerate(PlaceStatus)}
CLOSED = (PlaceStatus.OUT, PlaceStatus.FALSE, PlaceStatus.KNOWN, PlaceStatus.RETRACTED)
# Of verdicts that were given in ignorance of one another, the one that hides least counts.
SAFEST_FIRST = (Verdict.CONFIRMED, Verdict.UNDO, Verdict.OUT, Verdict.FALSE, Verdict.KNOWN)
TEXTS = {
    PlaceStatus.AGAIN: "Seen again",
    PlaceStatus.UNCHECKED: "Unchecked",
    PlaceStatus.CONFIRMED: "Confirmed",
    PlaceStatus.UNSEEN: "Not found again",
    PlaceStatus.OUT: "Put out",
    PlaceStatus.FALSE: "False alarm",
    PlaceStatus.KNOWN: "Known heat source",
    PlaceStatus.RETRACTED: "Retracted",
}


class Judgement(NamedTuple):
    """A place's status, with the reason for it.

    `mark` is the verdict that counts, and `doubt` says why another does not close the place.
    """

    status: PlaceStatus
    mark: Mark | None = None
    doubt: str | None = None


def judge(members: Sequence[Report], marks: Sequence[Mark], source: Mark | None) -> Judgement:
    """A place is closed only while a verdict covers every one of its reports.

    `marks` has the oldest first. `source` is the known heat source that it lies on.
    """
    verdicts = {report: _verdict_on(report, members, marks) or source for report in members}
    given = sorted(filter(None, verdicts.values()), key=lambda mark: mark.time)
    if not given:
        return Judgement(_unjudged_status(members))
    confirmed = [mark for mark in given if mark.verdict is Verdict.CONFIRMED]
    if confirmed:
        return Judgement(PlaceStatus.CONFIRMED, confirmed[-1], _dissent(marks))
    doubts = (_doubt(report, mark) for report, mark in verdicts.items())
    doubt = next(filter(None, doubts), None)
    if doubt:
        return Judgement(PlaceStatus.AGAIN, given[-1], doubt)
    return Judgement(PlaceStatus(given[-1].verdict), given[-1])


def _verdict_on(report: Report, members: Sequence[Report], marks: Sequence[Mark]) -> Mark | None:
    """A verdict on several reports leaves those that part from the one whose position was shown."""
    standing = _standing([mark for mark in marks if mark.evidence_of(report.key)])
    counted = min(standing[::-1], key=lambda mark: SAFEST_FIRST.index(mark.verdict), default=None)
    if counted is None or counted.verdict is Verdict.UNDO:
        return None
    shown = counted.about[0].key
    return counted if any(member.key.is_same(shown) for member in members) else None


def _standing(marks: Sequence[Mark]) -> list[Mark]:
    """The verdicts that no other has replaced."""
    verdicts = [mark for mark in marks if mark.verdict]
    return [mark for mark in verdicts if not any(other.replaces(mark) for other in verdicts)]


def _dissent(marks: Sequence[Mark]) -> str | None:
    """Why a verdict has not closed a confirmed fire."""
    for mark in _standing(marks):
        if mark.verdict and mark.verdict.closes:
            verdict = PlaceStatus(mark.verdict).text
            return f"{verdict} and Confirmed were marked apart, so it stays open."
    return None


def _doubt(report: Report, mark: Mark | None) -> str | None:
    if mark is None or mark.verdict is None:
        if report.fire.state == FireState.RETRACTED:
            return None
        return f"{report.name} has joined it, and nobody has judged that."
    return news_since(mark.verdict, mark.evidence_of(report.key) or mark.about[0], report)


def _unjudged_status(members: Sequence[Report]) -> PlaceStatus:
    states = [report.fire.state for report in members]
    if any(report.active for report in members):
        return PlaceStatus.UNCHECKED
    if FireState.UNSEEN in states:
        return PlaceStatus.UNSEEN
    if members[0].fire.state == FireState.MERGED:  # the fire that took it over is yet to be heard
        return PlaceStatus.UNCHECKED
    return PlaceStatus.RETRACTED
