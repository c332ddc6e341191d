"""Reads a ground folder of format 1, and moves one to the present format."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from hashlib import sha256
from itertools import groupby

from emberhawk.geo.legs import Leg, LegKey
from emberhawk.ground.job.checks import check_fire
from emberhawk.ground.job.marks import Evidence, Mark, Verdict
from emberhawk.ground.job.reports import FireKey, Report
from emberhawk.ground.job.spans import Span, job_name
from emberhawk.ground.job.state import JobState
from emberhawk.ground.store import tables
from emberhawk.messages import Examined, Fire

POINT_STEP_S = 0.001  # its paths had no times, and no gaps within a leg


def read_reports(db: sqlite3.Connection) -> list[Report]:
    """The first seen comes first, since that one gave a place its name."""
    reports = []
    for message, first_heard, last_heard in db.execute(
        "SELECT message, first_heard, last_heard FROM fires"
    ):
        fire = check_fire(Fire.model_validate_json(message))
        by_radio = fire.time is None
        reports.append(Report(FireKey.of(fire), fire, first_heard, last_heard, "", by_radio))
    return sorted(reports, key=lambda report: report.first.time if report.first else math.inf)


def read_legs(db: sqlite3.Connection) -> Iterator[Leg]:
    query = "SELECT incident, boot, t, path, covered FROM legs"
    for incident, boot, t, path, covered in db.execute(query):
        fixes = [(t + index * POINT_STEP_S, *point) for index, point in enumerate(json.loads(path))]
        polygons = json.loads(covered)
        examined = [Examined(smallest_fire_m=None, polygons=polygons)] if polygons else []
        yield Leg.of(LegKey(incident, boot, t), fixes, examined)


def read_marks(db: sqlite3.Connection) -> list[Mark]:
    """Each tap wrote the whole verdict and note, in a row for each report of the place."""
    reports = {report.key.number: report for report in read_reports(db)}
    query = """SELECT time, verdict, note, vehicle, incident, fire, revision FROM marks
        ORDER BY time, rowid"""
    marks = []
    before: dict[FireKey, tuple[str | None, str]] = {}
    for (time, verdict, note), rows in groupby(db.execute(query), key=lambda row: row[:3]):
        about = tuple(_evidence(FireKey(*row[3:6]), row[6], time, reports) for row in rows)
        old_verdict, old_note = before.get(about[0].key, (None, ""))
        before.update({seen.key: (verdict, note) for seen in about})
        undone = Verdict.UNDO if old_verdict else None
        mark = Mark(
            id=sha256(f"{about[0].key} {time}".encode()).hexdigest()[:16],
            time=time,
            verdict=Verdict(verdict) if verdict else undone,
            note="" if note == old_note else note,
            about=about,
        )
        marks.append(mark)
    return marks


def migrate(db: sqlite3.Connection) -> None:
    """Call it within a transaction. Incidents within 12 hours of one another become a job."""
    reports = read_reports(db)
    legs = list(read_legs(db))
    marks = read_marks(db)
    links = db.execute("SELECT vehicle, incident, endpoint, heard FROM links ORDER BY heard")
    aircraft = [tables.AircraftRow(row[0], row[2], row[1], row[3], None) for row in links]
    for table in ("fires", "legs", "marks", "links"):
        db.execute(f"DROP TABLE {table}")
    tables.create(db)
    for mark in marks:
        tables.put(db, 0, mark)
    for span, incidents in _jobs(reports, legs, aircraft):
        job = tables.add_job(db, job_name(span.first), span.first, span.last)
        state = JobState()
        entries: list[tables.Entry | None] = [
            *(state.add_report(each) for each in reports if each.key.incident in incidents),
            *(leg for leg in legs if leg.key.incident in incidents),
            *(row for row in aircraft if row.incident in incidents),
        ]
        for entry in filter(None, entries):
            tables.put(db, job.id, entry)


def _evidence(
    key: FireKey, revision: int, time: float, reports: dict[tuple[str, int], Report]
) -> Evidence:
    """What was seen was not kept. The fire's last report shows it, unless that has more to say."""
    report = reports.get(key.number)
    if report is None or _was_sighted_after(report, revision, time):
        return Evidence(key=key, revision=revision, is_recorded=False)
    return Evidence.of(report).model_copy(update={"key": key, "revision": revision, "name": ""})


def _was_sighted_after(report: Report, revision: int, time: float) -> bool:
    """`last_heard` is on the same clock as the mark's time, however wrong that was."""
    if report.fire.revision <= revision:
        return False
    return report.active or report.last_heard is None or report.last_heard > time


def _jobs(
    reports: list[Report], legs: list[Leg], aircraft: list[tables.AircraftRow]
) -> list[tuple[Span, set[str]]]:
    """The span and the incidents of each. An incident with no time goes with the last job."""
    times = defaultdict(list)
    for row in aircraft:
        times[row.incident].append(row.heard)
    for report in reports:
        times[report.key.incident] += filter(None, (report.first_heard, report.last_heard))
    spans = sorted((Span(min(own), max(own)), incident) for incident, own in times.items() if own)
    jobs: list[tuple[Span, set[str]]] = []
    for span, incident in spans:
        if jobs and jobs[-1][0].adjoins(span):
            jobs[-1] = (jobs[-1][0].joined(span), jobs[-1][1] | {incident})
        else:
            jobs.append((span, {incident}))
    named = {*times, *(leg.key.incident for leg in legs)}
    undated = named - {incident for _, incident in spans}
    if undated:
        jobs = jobs or [(Span(0, 0), set())]
        jobs[-1][1].update(undated)
    return jobs
