"""A place is one fire, however many aircraft have reported it."""

import math
from dataclasses import dataclass
from functools import cached_property

from emberhawk.ground.job.coordinates import Coordinates
from emberhawk.ground.job.marks import Evidence, Mark, Verdict
from emberhawk.ground.job.reports import (
    KINDS,
    SAME_PASS_S,
    FireKey,
    Moment,
    Report,
    hottest,
    kind_of,
    seconds,
)
from emberhawk.ground.job.shapes import FireShape
from emberhawk.ground.job.status import Judgement, PlaceStatus, judge
from emberhawk.messages import Bearing, Position, Reading


@dataclass(frozen=True, eq=False)
class Place:
    """One fire on the ground, with its reports and the crew's marks.

    `reports` are in the order in which they were heard, and the first gives the name.
    """

    reports: tuple[Report, ...]
    absorbed: tuple[Report, ...] = ()  # those that their aircraft merged into these
    marks: tuple[Mark, ...] = ()  # the oldest first
    revoked: tuple[Mark, ...] = ()  # those of them that were taken back from another place
    heat_source: Mark | None = None
    spot_of: str | None = None  # the names of other fires
    perhaps_same_as: str | None = None
    earlier: bool = False  # last seen a day's work before the job's newest sighting

    @property
    def key(self) -> FireKey:
        return self.reports[0].key

    @property
    def members(self) -> tuple[Report, ...]:
        return self.reports + self.absorbed

    @property
    def source(self) -> str:
        return self.reports[0].source

    @property
    def name(self) -> str:
        return f"{self.kind} {self.key.id} {self.source}"

    @property
    def other_names(self) -> list[str]:
        return [report.name for report in self.members[1:]]

    @property
    def sensors(self) -> list[str]:
        return sorted({sensor for report in self.reports for sensor in report.fire.sensors})

    @property
    def labels(self) -> list[str]:
        return sorted({label for report in self.reports for label in report.fire.labels})

    @cached_property
    def kind(self) -> str:
        return kind_of(self.labels)

    @property
    def score(self) -> float:
        return max(report.fire.score for report in self.reports)

    @cached_property
    def lead(self) -> Report:
        """The one whose position is shown: the latest outline, or else the most precise point."""
        outlined = [report for report in self.reports if report.fire.outline]
        if outlined:
            return max(outlined, key=_last_time)
        return min(self.reports, key=_error_m)

    @property
    def position(self) -> Position | None:
        return self.lead.fire.position

    @property
    def bearing(self) -> Bearing | None:
        return None if self.position else self.lead.fire.bearing

    @cached_property
    def shape(self) -> FireShape | None:
        return FireShape.of(self.lead.fire)

    @property
    def edge_distance_m(self) -> float | None:
        """A spot fire's distance from the edge of the fire that it came from."""
        spots = (report.fire for report in self.reports if report.fire.spot_of is not None)
        return next((fire.edge_distance_m for fire in spots), None)

    @property
    def coordinates(self) -> Coordinates | None:
        return Coordinates.of(self.position.lat, self.position.lon) if self.position else None

    @property
    def reading(self) -> Reading | None:
        """The hottest of the latest pass."""
        read = [report for report in self.reports if report.fire.peak_celsius is not None]
        latest = max(map(_reading_time, read), default=0)
        return hottest(*(r.reading for r in read if _reading_time(r) >= latest - SAME_PASS_S))

    @property
    def highest(self) -> Reading | None:
        return hottest(*(report.highest for report in self.reports))

    @property
    def first(self) -> Moment | None:
        return min((report.first for report in self.members if report.first), default=None)

    @property
    def last(self) -> Moment | None:
        return max((report.last for report in self.reports if report.last), default=None)

    @property
    def evidence(self) -> tuple[Evidence, ...]:
        """What a verdict given now would be about."""
        others = (report for report in self.members if report is not self.lead)
        return tuple(map(Evidence.of, (self.lead, *others)))

    @property
    def history(self) -> tuple[Mark, ...]:
        return (self.heat_source, *self.marks) if self.heat_source else self.marks

    @property
    def notes(self) -> list[str]:
        return [mark.note for mark in self.history if mark.note]

    @cached_property
    def judgement(self) -> Judgement:
        marks = [
            mark.model_copy(update={"verdict": Verdict.UNDO}) if mark in self.revoked else mark
            for mark in self.marks
        ]
        return judge(self.members, marks, self.heat_source)

    @property
    def status(self) -> PlaceStatus:
        return self.judgement.status

    @property
    def open(self) -> bool:
        return self.status.open

    @property
    def withdrawn(self) -> bool:
        """A glimpse that its aircraft took back, and that nobody marked."""
        return self.status is PlaceStatus.RETRACTED and not self.marks

    @cached_property
    def rank(self) -> tuple[float, ...]:
        """Lower comes first: today's, spot fires, flame before smoke and hotspots, the hottest."""
        reading = self.reading
        return (
            int(not self.open),
            int(self.earlier),
            self.status.tier,
            int(self.spot_of is None),
            KINDS.index(self.kind),
            -reading.celsius if reading else 0,
            -self.score,
            self.key.id,
        )


def _error_m(report: Report) -> float:
    return report.fire.position.error_m if report.fire.position else math.inf


def _last_time(report: Report) -> float:
    return report.last.time if report.last else 0


def _reading_time(report: Report) -> float:
    return seconds(report.fire.peak_time) if report.fire.peak_time else _last_time(report)
