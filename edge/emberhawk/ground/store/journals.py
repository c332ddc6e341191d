"""Journals that the user names: an aircraft's, or a ground station's. None is ever written to."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from emberhawk.errors import InputError
from emberhawk.geo.legs import Leg, LegBuilder
from emberhawk.ground.job.checks import check_fire
from emberhawk.ground.job.marks import Mark, MarkHistory
from emberhawk.ground.job.reports import Report, seconds
from emberhawk.ground.job.situation import Situation
from emberhawk.ground.job.spans import Span
from emberhawk.ground.job.state import JobState
from emberhawk.ground.store import format_1, tables
from emberhawk.ground.store.database import FILE_NAME, read_marks
from emberhawk.ground.store.other_folders import MarksElsewhere, marks_in
from emberhawk.ground.store.pictures import PictureArchive
from emberhawk.storage.database import check_whole, read_only
from emberhawk.storage.reader import JournalReader

log = logging.getLogger(__name__)


class EmptyJournal(InputError):
    """A file of no bytes: a copy that failed, or a flight that lost power at its first write."""


@dataclass
class IncidentRecord:
    """What one file holds of one incident, apart from pictures."""

    incident: str
    picture_files: list[Path]
    reports: list[Report] = field(default_factory=list)
    legs: list[Leg] = field(default_factory=list)
    flown: Span | None = None

    @property
    def span(self) -> Span | None:
        moments = (moment for report in self.reports for moment in (report.first, report.last))
        return Span.of([*(moment.time for moment in moments if moment), *(self.flown or ())])


class JournalContents(NamedTuple):
    """What one file holds."""

    incidents: list[IncidentRecord]
    marks: list[Mark]


def find_journals(paths: Iterable[Path]) -> list[Path]:
    """Each path is a journal, or a folder with journals in it or in its subfolders."""
    return list(dict.fromkeys(file for path in paths for file in _journals_under(path)))


def read_journal(path: Path, job: str | None = None) -> JournalContents:
    """`job` is the name or number of the only job to read from a ground station's folder."""
    if not path.stat().st_size:
        raise EmptyJournal(f"{path}: the journal is empty; if it held a flight, copy it again")
    with read_only(path) as db:
        check_whole(db, path)
        if tables.is_ground_database(db):
            return JournalContents(_ground_incidents(db, path, job), read_marks(db))
        return JournalContents([_aircraft_incident(JournalReader(db), path)], [])


def read_together(
    paths: Iterable[Path],
    marks_from: Path | None = None,
    job: str | None = None,
    elsewhere: MarksElsewhere | None = None,
) -> tuple[Situation, PictureArchive]:
    """The journals as one job. `marks_from` is a ground station's folder."""
    files = find_journals(paths)
    if job is not None and not any(file.name == FILE_NAME for file in files):
        raise InputError(f"--job {job}: only a ground station's folder has jobs")
    own = [marks_from / FILE_NAME] if marks_from and (marks_from / FILE_NAME).is_file() else []
    state = JobState(MarkHistory(marks_in(marks_from) if marks_from else ()))
    pictures = PictureArchive(always=own)
    for journal in _read_all(files, job):
        for mark in journal.marks:
            state.marks.add(mark)
        for record in journal.incidents:
            for mark in elsewhere.take(record.incident) if elsewhere else ():
                state.marks.add(mark)
            for report in record.reports:
                state.add_report(report)
            for leg in record.legs:
                state.add_leg(leg)
            for path in record.picture_files:
                pictures.add(record.incident, path)
    return state.situation(), pictures


def _read_all(files: list[Path], job: str | None) -> Iterator[JournalContents]:
    """A ground station's first, since the crew knows the fires by the names that it gave."""
    for file in sorted(files, key=lambda file: file.name != FILE_NAME):
        try:
            yield read_journal(file, job)
        except EmptyJournal as error:
            log.warning("%s", error)


def _journals_under(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such journal or folder")
    files = [path]
    if path.is_dir():
        found = path.rglob("*.sqlite")
        files = sorted(file for file in found if not _is_hidden(file.relative_to(path)))
    if not files or not all(file.is_file() for file in files):
        raise InputError(f"{path}: expected journals, with names like 0001-5b1e77c0.sqlite")
    if not any(file.stat().st_size for file in files):  # a failed copy is not a flight with no fire
        raise InputError(f"{files[0]}: the journal is empty; copy it again")
    return files


def _is_hidden(path: Path) -> bool:
    """As a drive's rubbish bin is, and the files that macOS puts beside each one."""
    return any(part.startswith((".", "$")) for part in path.parts)


def _aircraft_incident(reader: JournalReader, path: Path) -> IncidentRecord:
    record = IncidentRecord(reader.incident(), [path])
    record.reports = [Report.of(check_fire(fire)) for fire in reader.fires()]
    builders: dict[str, LegBuilder] = {}

    def builder(boot: str) -> LegBuilder:
        if boot not in builders:
            builders[boot] = LegBuilder(record.incident, boot)
        return builders[boot]

    times = []
    for fix in reader.path():
        builder(fix.boot).flew(fix.t, fix.lon, fix.lat)
        times += [fix.time] if fix.time else []
    for look in reader.coverage():
        builder(look.boot).examined(look.t, look.outline, look.smallest_fire_m)
    record.legs = [leg for each in builders.values() for leg in each.take()]
    record.flown = Span(seconds(min(times)), seconds(max(times))) if times else None
    return record


def _ground_incidents(db: sqlite3.Connection, path: Path, job: str | None) -> list[IncidentRecord]:
    records: dict[str, IncidentRecord] = {}

    def record(incident: str) -> IncidentRecord:
        return records.setdefault(incident, IncidentRecord(incident, [path]))

    is_old = tables.checked_format(db) == 1
    job_id = None if job is None else _job_id([] if is_old else tables.read_jobs(db), job)
    for report in format_1.read_reports(db) if is_old else tables.read_reports(db, job_id):
        record(report.key.incident).reports.append(report)
    for leg in format_1.read_legs(db) if is_old else tables.read_legs(db, job_id):
        record(leg.key.incident).legs.append(leg)
    for row in [] if is_old else tables.read_journals(db):
        if row.incident in records:
            records[row.incident].picture_files.append(Path(row.path))
    return list(records.values())


def _job_id(jobs: list[tables.JobRow], wanted: str) -> int:
    """A name goes before a number, and the later of two jobs with one name."""
    for job in jobs:
        if job.name.casefold() == wanted.casefold():
            return job.id
    if wanted in (str(job.id) for job in jobs):
        return int(wanted)
    names = ", ".join(f"{job.id} ({job.name})" for job in jobs) or "none"
    raise ValueError(f"no job is called {wanted}; it has {names}")
