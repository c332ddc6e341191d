"""All that the ground knows of fires, from any source and in any order. It has no clock."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from emberhawk.ground.legs import Leg
from emberhawk.ground.places import Place, group
from emberhawk.ground.records import Key, Mark, Report, Shot
from emberhawk.ground.zones import Zone, zones_of
from emberhawk.messages import Picture

RADIO_NAME = re.compile(r"mavlink-\d+")

Fact = Report | Shot | Mark | Leg


@dataclass(frozen=True)
class Situation:
    """One instant, safe to read from any thread. The most urgent place is first."""

    places: list[Place]
    zones: list[Zone]
    legs: list[Leg]

    @cached_property
    def zone_of(self) -> dict[Place, Zone]:
        return {place: zone for zone in self.zones for place in zone.places}


class Board:
    """The radio carries no name, so its fires go under the aircraft that names their incident."""

    def __init__(self) -> None:
        self._owners: dict[str, str] = {}
        self._reports: dict[Key, Report] = {}
        self._shots: dict[Key, dict[str, Shot]] = defaultdict(dict)
        self._marks: dict[tuple[str, int], list[Mark]] = defaultdict(list)
        self._legs: dict[str, Leg] = {}
        self._places: dict[tuple[object, ...], Place] = {}
        self._zones: dict[Zone, Zone] = {}
        self._ranked: list[Place] | None = None

    def add(self, fact: Fact) -> None:
        if isinstance(fact, Report):
            self._add_report(fact)
        elif isinstance(fact, Shot):
            self._add_shot(fact)
        elif isinstance(fact, Mark):
            self._marks[fact.key.incident, fact.key.id].append(fact)
            self._refresh(self._named(fact.key))
        else:
            self._legs[fact.key] = fact

    def owner(self, vehicle: str, incident: str) -> str:
        return self._owners.get(incident, vehicle) if RADIO_NAME.fullmatch(vehicle) else vehicle

    def report(self, key: Key) -> Report | None:
        return self._reports.get(self._named(key))

    def shot(self, key: Key, camera: str) -> Shot | None:
        return self._shots.get(key, {}).get(camera)

    def situation(self) -> Situation:
        if self._ranked is None:
            places = self._find_places()
            self._zones = {zone: self._zones.get(zone, zone) for zone in zones_of(places)}
            self._ranked = sorted(places, key=lambda place: place.rank)
        return Situation(self._ranked, list(self._zones.values()), list(self._legs.values()))

    def _named(self, key: Key) -> Key:
        return Key(self.owner(key.vehicle, key.incident), key.incident, key.id)

    def _add_report(self, report: Report) -> None:
        key = self._named(report.key)
        if key.incident not in self._owners and not RADIO_NAME.fullmatch(key.vehicle):
            self._owners[key.incident] = key.vehicle
            for unnamed in [k for k in self._reports if k.incident == key.incident]:
                self._add_report(self._reports.pop(unnamed))
        if key != report.key:
            report = replace(report, fire=report.fire.model_copy(update={"vehicle": key.vehicle}))
        old = self._reports.get(key)
        if (new := _newer(old, report) if old else report) is not old:
            self._reports[key] = new
            self._refresh(key)

    def _add_shot(self, shot: Shot) -> None:
        assert isinstance(shot.message, Picture)
        key, camera = Key.of(shot.message), shot.message.camera
        old = self.shot(key, camera)
        if old is None or (shot.score >= old.score and shot.message != old.message):
            self._shots[key][camera] = shot
            self._refresh(key)

    def _refresh(self, key: Key) -> None:
        if report := self._reports.get(key):
            marks = (m for m in self._marks.get(key[1:], ()) if self._named(m.key) == key)
            mark = max(marks, key=lambda mark: mark.time, default=None)
            shots = tuple(self._shots.get(key, {}).values())
            self._reports[key], self._ranked = replace(report, shots=shots, mark=mark), None

    def _find_places(self) -> list[Place]:
        """The oldest first. A place that has not changed is the same object as before."""
        absorbed, standing = defaultdict(list), []
        for report in self._reports.values():
            if report.fire.state != "merged":
                standing.append(report)
            elif survivor := self._survivor(report):
                absorbed[survivor].append(report)
        standing.sort(key=lambda r: (r.first.time if r.first else math.inf, r.key))
        groups = group(standing)
        numbers = Counter((reports[0].key.vehicle, reports[0].key.id) for reports in groups)
        known, self._places = self._places, {}
        for reports in groups:
            parts = tuple(part for report in reports for part in absorbed.get(report, ()))
            fields = reports, parts, numbers[reports[0].key.vehicle, reports[0].key.id] > 1
            self._places[fields] = known.get(fields) or Place(*fields)
        return list(self._places.values())

    def _survivor(self, merged: Report) -> Report | None:
        report: Report | None = merged
        passed = set()
        while report and report.fire.state == "merged" and report not in passed:
            passed.add(report)
            report = self._reports.get(report.key._replace(id=report.fire.merged_into or -1))
        return report


def _newer(old: Report, new: Report) -> Report:
    """The higher revision wins. The radio's copy of one is coarser, and has no times."""
    winner = max(old, new, key=lambda report: (report.fire.revision, bool(report.fire.time)))
    first_seen = winner.fire.first_seen or old.fire.first_seen or new.fire.first_seen
    if winner is old and first_seen == old.fire.first_seen:
        return old
    sighted = new.fire.revision > old.fire.revision and new.active
    return Report(
        winner.fire.model_copy(update={"first_seen": first_seen}),
        min(filter(None, (old.first_heard, new.first_heard)), default=None),
        (new.last_heard if sighted else None) or old.last_heard,
    )
