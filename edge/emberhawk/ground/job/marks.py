"""The crew's verdicts and notes, as a history, each with what was seen when it was given."""

from collections import defaultdict
from collections.abc import Iterable
from enum import Enum
from typing import Annotated

from pydantic import ConfigDict, Field

from emberhawk.ground.job.reports import FireKey, Moment, Report
from emberhawk.messages import Position, Record

MAX_NOTE = 1000


class Verdict(str, Enum):
    """What a person says of a fire."""

    CONFIRMED = "confirmed"
    FALSE = "false"
    OUT = "out"
    KNOWN = "known"  # a chimney or a pump, which holds for every job
    UNDO = "undo"

    @property
    def closes(self) -> bool:
        return self in (Verdict.FALSE, Verdict.OUT, Verdict.KNOWN)


class Evidence(Record):
    """What one report said when a person judged it. `celsius` is its highest reading.

    Unless it `is_recorded`, only the key and the revision are known.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    key: FireKey
    revision: int
    is_recorded: bool = True
    name: str = ""
    position: Position | None = None
    celsius: float | None = None
    is_lower_bound: bool = False
    latest_celsius: float | None = None
    area_m2: float | None = None
    labels: tuple[str, ...] = ()
    sensors: tuple[str, ...] = ()
    last: Moment | None = None

    @classmethod
    def of(cls, report: Report) -> "Evidence":
        highest = report.highest
        return cls(
            key=report.key,
            revision=report.fire.revision,
            name=report.name,
            position=report.fire.position,
            celsius=highest.celsius if highest else None,
            is_lower_bound=bool(highest and highest.is_lower_bound),
            latest_celsius=report.fire.peak_celsius,
            area_m2=report.fire.area_m2,
            labels=tuple(report.fire.labels),
            sensors=tuple(report.fire.sensors),
            last=report.last,
        )


class Mark(Record):
    """A verdict, a note, or both. `about` starts with the report whose position was shown.

    `revokes` names the marks of known heat sources that it takes back. `follows` names the marks
    that its author knew of. Format 1 did not keep that, so its marks follow all earlier ones.
    """

    id: str
    time: float
    verdict: Verdict | None
    note: Annotated[str, Field(max_length=MAX_NOTE)]
    about: Annotated[tuple[Evidence, ...], Field(min_length=1)]
    revokes: tuple[str, ...] = ()
    follows: tuple[str, ...] | None = None

    def __hash__(self) -> int:
        return hash(self.id)

    def replaces(self, other: "Mark") -> bool:
        """Neither clocks nor the order of arrival can say that its author knew of the other."""
        return other.time < self.time if self.follows is None else other.id in self.follows

    def evidence_of(self, key: FireKey) -> Evidence | None:
        return next((seen for seen in self.about if seen.key.is_same(key)), None)


class MarkHistory:
    """Every mark of every job: a mark follows its report wherever that is shown."""

    def __init__(self, marks: Iterable[Mark] = ()) -> None:
        self.latest_time = 0.0
        self._marks: dict[str, Mark] = {}
        self._by_number: dict[tuple[str, int], list[Mark]] = defaultdict(list)
        self._revoked: set[str] = set()
        for mark in marks:
            self.add(mark)

    def __len__(self) -> int:
        return len(self._marks)

    def __contains__(self, mark_id: str) -> bool:
        return mark_id in self._marks

    def add(self, mark: Mark) -> None:
        if mark.id in self._marks:
            return
        self._marks[mark.id] = mark
        self._revoked.update(mark.revokes)
        self.latest_time = max(self.latest_time, mark.time)
        for seen in mark.about:
            self._by_number[seen.key.number].append(mark)

    def about(self, reports: Iterable[Report]) -> tuple[Mark, ...]:
        """The oldest first."""
        marks = {
            mark
            for report in reports
            for mark in self._by_number.get(report.key.number, ())
            if mark.evidence_of(report.key)
        }
        return tuple(sorted(marks, key=lambda mark: (mark.time, mark.id)))

    def revoked(self, marks: Iterable[Mark]) -> tuple[Mark, ...]:
        return tuple(mark for mark in marks if mark.id in self._revoked)

    def heat_sources(self) -> list[Mark]:
        known = (mark for mark in self._marks.values() if mark.verdict is Verdict.KNOWN)
        return [mark for mark in known if mark.id not in self._revoked]
