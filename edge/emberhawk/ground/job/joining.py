"""Which reports of different aircraft are one fire, by the aircraft's own rule."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emberhawk.fires import observation
from emberhawk.fires.association import Join, New, associate, search_radius_m
from emberhawk.frames import Array
from emberhawk.ground.job.geometry import in_space, neighbours
from emberhawk.ground.job.reports import SAME_DAY_S, Report
from emberhawk.messages import FireState
from emberhawk.settings.policy import MOP_UP, PATROL

MAX_ERROR_M = 100.0  # a wider circle could hold another fire, and must not hide in it
# Hotspots a few metres apart are separate work. Mop-up matches one aircraft's by their pattern;
# between aircraft there is none, so their errors decide.
HOTSPOTS = replace(MOP_UP, unmatched_reach_m=PATROL.unmatched_reach_m)
# What a report's neighbours are found by. It is packed, since there may be tens of thousands.
ROW = np.dtype(
    [
        ("point", float, 2),
        ("reach_m", float),
        ("error_m", float),
        ("source", int),
        ("first", float),
        ("last", float),
    ]
)


class Groups(NamedTuple):
    """The reports of each place, in their given order; and for some, one that it may be."""

    joined: list[tuple[Report, ...]]
    perhaps_same: dict[Report, Report]


class _Match(NamedTuple):
    """Two reports that are one fire, or if it is not `sure`, may be."""

    sure: bool
    apart_m: float


class ReportJoiner:
    """Groups the reports that are one fire.

    Remembers what it has worked out for as long as a report stays the same.
    """

    def __init__(self) -> None:
        self._sources: dict[tuple[str, str], int] = {}
        self._rows: dict[Report, bytes | None] = {}
        self._matches: dict[tuple[Report, Report], _Match | None] = {}

    def groups(self, reports: list[Report]) -> Groups:
        """Joins the closest first, and only reports that all fit one another.

        Two fires of one aircraft's incident never join: it has seen them apart.
        """
        matches = self._find_matches(reports)
        sure = sorted((pair for pair in matches if matches[pair].sure), key=matches.__getitem__)
        fitting = {*sure, *((other, one) for one, other in sure)}
        joined: dict[Report, list[Report]] = {}
        for one, other in sure:
            ours = joined.setdefault(one, [one])
            theirs = joined.setdefault(other, [other])
            if ours is not theirs and all((a, b) in fitting for a in ours for b in theirs):
                ours += theirs
                joined.update(dict.fromkeys(theirs, ours))
        ordered: dict[Report, tuple[Report, ...]] = {}
        for report in reports:
            first = joined[report][0] if report in joined else report
            ordered[first] = (*ordered.get(first, ()), report)
        unsure = (pair for pair, match in matches.items() if not match.sure)
        alone = {one: other for one, other in unsure if len(joined.get(one, ())) < 2}
        return Groups(list(ordered.values()), alone)

    def _find_matches(self, reports: list[Report]) -> dict[tuple[Report, Report], _Match]:
        """In each pair the vaguer report is first."""
        if len({(report.fire.vehicle, report.key.incident) for report in reports}) < 2:
            return {}
        known = self._rows
        self._rows = {r: known[r] if r in known else self._row(r) for r in reports}
        listed = [report for report, row in self._rows.items() if row]
        rows = np.frombuffer(b"".join(filter(None, self._rows.values())), ROW)
        before = self._matches
        self._matches = {}
        for one, other in _candidates(rows):
            pair = (listed[one], listed[other])
            self._matches[pair] = before[pair] if pair in before else _match(*pair)
        return {pair: match for pair, match in self._matches.items() if match}

    def _row(self, report: Report) -> bytes | None:
        """None if it can join no other."""
        place = observation.Place.of_report(report.fire)
        if place is None or place.error_m > MAX_ERROR_M or report.fire.state == FireState.RETRACTED:
            return None
        incident = (report.fire.vehicle, report.key.incident)
        source = self._sources.setdefault(incident, len(self._sources))
        first = report.first.time if report.first else -math.inf
        last = report.last.time if report.last else math.inf
        reach_m = search_radius_m(place, PATROL) + place.size_m + place.error_m
        row = ((place.lon, place.lat), reach_m, place.error_m, source, first, last)
        return np.array(row, ROW).tobytes()


def _candidates(rows: Array) -> list[list[int]]:
    """Pairs of indices that are near, of the same day, and from different sources."""
    error, source, first, last = (rows[name] for name in ("error_m", "source", "first", "last"))
    one, other = neighbours(in_space(rows["point"]), rows["reach_m"])
    foreign = source[one] != source[other]
    same_day = np.maximum(first[one] - last[other], first[other] - last[one]) <= SAME_DAY_S
    pairs = np.sort(np.column_stack([one, other])[foreign & same_day])
    swap = error[pairs[:, 0]] <= error[pairs[:, 1]]
    pairs[swap] = pairs[swap, ::-1]
    found: list[list[int]] = np.unique(pairs, axis=0).tolist()
    return found


def _match(vaguer: Report, other: Report) -> _Match | None:
    seen = observation.Observation.of_report(vaguer.fire)
    place = seen.place
    known = observation.Place.of_report(other.fire)
    assert place and known
    hotspots = ["hotspot"] in (vaguer.fire.labels, other.fire.labels)
    decision = associate(seen, [observation.KnownFire(0, known)], HOTSPOTS if hotspots else PATROL)
    if isinstance(decision, New) and decision.perhaps_same_as is None:
        return None
    return _Match(isinstance(decision, Join), math.hypot(*place.step_to(known)))
