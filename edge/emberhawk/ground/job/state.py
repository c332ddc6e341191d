"""All that one job knows of fires, from any source and in any order. It has no clock."""

from collections import defaultdict
from dataclasses import replace

from emberhawk.geo.legs import Leg, LegKey, add_leg
from emberhawk.ground.job.heat_sources import reports_on_sources
from emberhawk.ground.job.joining import ReportJoiner
from emberhawk.ground.job.marks import Mark, MarkHistory
from emberhawk.ground.job.places import Place
from emberhawk.ground.job.reports import SAME_DAY_S, FireKey, Report, is_radio_name
from emberhawk.ground.job.situation import Situation
from emberhawk.ground.job.zones import Zone, ZonePlanner
from emberhawk.messages import FireState

INCIDENT_LETTERS = 4  # of an incident's id, to tell two uses of a number apart


class JobState:
    """Gathers a job's reports and marks, and works out its situation.

    Reports keep the order in which they came, which is what keeps every name fixed.
    """

    def __init__(self, marks: MarkHistory | None = None) -> None:
        self.marks = MarkHistory() if marks is None else marks
        self._reports: dict[FireKey, Report] = {}
        self._keys: dict[tuple[str, int], list[FireKey]] = {}
        self._open_count = 0
        self._owners: dict[str, str] = {}
        self._sources: dict[str, str] = {}
        self._legs: dict[LegKey, Leg] = {}
        self._joiner = ReportJoiner()
        self._planner = ZonePlanner()
        self._places: dict[tuple[object, ...], Place] = {}
        self._ranked: list[Place] = []
        self._zones: list[Zone] = []
        self._ranked_at_marks: int | None = None

    def name_aircraft(self, vehicle: str, incident: str) -> None:
        """The radio carries no name, so its fires go under the aircraft that names the incident."""
        if not is_radio_name(vehicle):
            self._owners.setdefault(incident, vehicle)

    def add_report(self, report: Report) -> Report | None:
        """Gives the report as it is now kept, or None if it told nothing new."""
        self.name_aircraft(report.fire.vehicle, report.key.incident)
        old = self.report(FireKey.of(report.fire))
        new = old.updated(report) if old else self._admitted(report)
        if new is old:
            return None
        new.fire.model_fields_set.clear()  # unused, and larger than all the rest of the message
        self._reports[new.key] = new
        self._planner.add(new)
        self._ranked_at_marks = None
        return new

    def add_leg(self, piece: Leg) -> Leg:
        """Gives the whole leg."""
        return add_leg(self._legs, piece)

    def report(self, key: FireKey) -> Report | None:
        """By the name that it has on any link."""
        for known in self._keys.get(key.number, ()):
            report = self._reports[known]
            if key == known or key.is_same(FireKey.of(report.fire)):
                return report
        return None

    def place(self, key: FireKey) -> Place | None:
        report = self.report(key)
        return next((place for place in self.situation().places if report in place.members), None)

    def situation(self) -> Situation:
        """Its list of places is the same object for as long as nothing in it changes."""
        if self._ranked_at_marks != len(self.marks):
            places = self._find_places()
            self._zones = self._planner.zones(places)
            self._ranked = sorted(places, key=lambda place: place.rank)
            self._open_count = sum(place.open for place in places)
            self._ranked_at_marks = len(self.marks)
        return Situation(self._ranked, self._zones, list(self._legs.values()))

    @property
    def open_count(self) -> int:
        self.situation()
        return self._open_count

    def _admitted(self, report: Report) -> Report:
        """A new report, with the key and the name that it will keep."""
        key = report.key
        if not report.source and is_radio_name(key.vehicle):
            key = key._replace(vehicle=self._owners.get(key.incident, key.vehicle))
            report = replace(report, fire=report.fire.model_copy(update={"vehicle": key.vehicle}))
        self._keys.setdefault(key.number, []).append(key)
        return replace(report, key=key, source=self._source(report.source or key.vehicle, key))

    def _source(self, wanted: str, key: FireKey) -> str:
        """Every incident counts from 1, so an aircraft's later ones are named with their id."""
        short = f"{key.vehicle} ({key.incident[:INCIDENT_LETTERS]})"
        for source in (wanted, short):
            if self._sources.setdefault(source, key.incident) == key.incident:
                return source
        return f"{key.vehicle} ({key.incident})"

    def _find_places(self) -> list[Place]:
        """A place that has not changed is the same object as before."""
        standing = []
        absorbed = defaultdict(list)
        for report in self._reports.values():
            survivor = self._survivor(report)
            if survivor is report:
                standing.append(report)
            else:
                absorbed[survivor].append(report)
        on_source = reports_on_sources(standing, self.marks.heat_sources())
        newest = max((report.last.time for report in standing if report.last), default=0)
        known = self._places
        self._places = {}
        groups = self._joiner.groups(standing)
        for reports in groups.joined:
            parts = tuple(part for report in reports for part in absorbed.get(report, ()))
            marks = self.marks.about(reports + parts) if self.marks else ()
            fields = (
                reports,
                parts,
                marks,
                self.marks.revoked(marks) if marks else (),
                _shared_source(reports, on_source) if reports[0] in on_source else None,
                *self._relatives(reports, groups.perhaps_same.get(reports[0])),
                all(report.last and newest - report.last.time > SAME_DAY_S for report in reports),
            )
            self._places[fields] = known.get(fields) or Place(*fields)
        return list(self._places.values())

    def _survivor(self, report: Report) -> Report:
        """The report that it lives on in. It stands by itself until that one is heard."""
        passed = [report]
        while passed[-1].fire.state == FireState.MERGED:
            following = self._sibling(passed[-1], passed[-1].fire.merged_into)
            if following is None:
                break
            if following in passed:
                return report
            passed.append(following)
        return passed[-1]

    def _sibling(self, report: Report, number: int | None) -> Report | None:
        if number is None:
            return None
        return self.report(FireKey(report.fire.vehicle, report.key.incident, number))

    def _relatives(
        self, reports: tuple[Report, ...], similar: Report | None
    ) -> tuple[str | None, str | None]:
        """The names of the fire that it spotted from, and of one that it may be."""
        parent = twin = None
        for report in reports:
            parent = parent or self._name_of(report, report.fire.spot_of)
            twin = twin or self._name_of(report, report.fire.perhaps_same_as)
        return parent, twin or (similar.name if similar else None)

    def _name_of(self, report: Report, number: int | None) -> str | None:
        if number is None:
            return None
        other = self._sibling(report, number)
        return other.name if other else f"Fire {number} {report.source}"


def _shared_source(reports: tuple[Report, ...], on_source: dict[Report, Mark]) -> Mark | None:
    """The known heat source that every one of the reports lies on."""
    if all(report in on_source for report in reports):
        return on_source[reports[0]]
    return None
