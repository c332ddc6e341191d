"""The jobs in the ground's folder: opening, starting, and filing journals under them."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from emberhawk.errors import InputError
from emberhawk.geo.legs import Leg
from emberhawk.ground.job.marks import Mark, MarkHistory
from emberhawk.ground.job.pictures import SizedPicture
from emberhawk.ground.job.reports import SAME_DAY_S, FireKey, Report
from emberhawk.ground.job.situation import Situation
from emberhawk.ground.job.spans import Span, job_name
from emberhawk.ground.job.state import JobState
from emberhawk.ground.store import tables
from emberhawk.ground.store.database import EarlierWork, GroundDatabase
from emberhawk.ground.store.journals import IncidentRecord, read_journal
from emberhawk.ground.store.other_folders import MarksElsewhere
from emberhawk.ground.store.pictures import PictureArchive
from emberhawk.ground.store.tables import AircraftRow, Entry, JobRow, JournalRow
from emberhawk.messages import FireState, Picture

log = logging.getLogger(__name__)


class Job:
    """An open job: what it knows, and what of that is yet to be written."""

    def __init__(self, row: JobRow, folder: "GroundFolder") -> None:
        self.row = row
        self.state = JobState(folder.marks)
        self.unsaved: dict[object, Entry] = {}
        self.pictures_heard = 0
        self.left_behind: dict[str, set[int]] = defaultdict(set)
        self._folder = folder
        self._earlier: dict[str, EarlierWork] = {}
        with folder.database.connect() as db:
            for report in tables.read_reports(db, row.id):
                self._gather_marks(report.key.incident)
                self.state.add_report(report)
            for leg in tables.read_legs(db, row.id):
                self.state.add_leg(leg)
            self.aircraft = list(tables.read_aircraft(db, row.id))

    def hear_report(self, report: Report) -> None:
        """An aircraft repeats the fires of earlier jobs. They stay there until seen again."""
        key = report.key
        earlier = self._earlier_work(key.incident).revisions.get(key.id)
        is_news = earlier is None or _was_seen_since(report, earlier)
        if is_news or self.state.report(key):
            self.left_behind[key.incident].discard(key.id)
            self.add_report(report)
        elif report.active:
            self.left_behind[key.incident].add(key.id)

    def hear_leg(self, leg: Leg) -> None:
        """The aircraft's own account, which also repeats."""
        if leg.key not in self._earlier_work(leg.key.incident).legs:
            self.add_leg(leg)

    def add_report(self, report: Report) -> None:
        self._gather_marks(report.key.incident)
        kept = self.state.add_report(report)
        if kept:
            self.unsaved[kept.key] = kept

    def add_leg(self, piece: Leg) -> None:
        self.unsaved[piece.key] = self.state.add_leg(piece)

    def add_picture(self, picture: SizedPicture) -> None:
        assert isinstance(picture.message, Picture)
        key = (FireKey.of(picture.message), picture.message.camera)
        waiting = self.unsaved.get(key)
        if not isinstance(waiting, SizedPicture) or picture.merit >= waiting.merit:
            self.unsaved[key] = picture
            self.pictures_heard += 1

    def add_aircraft(self, row: AircraftRow) -> None:
        self.unsaved[row.vehicle, row.endpoint] = row

    def set_active(self, time: float) -> None:
        self.row = self.row._replace(active=time)
        self.unsaved[JobRow] = self.row

    def bring(self, other: Situation, keys: Collection[str]) -> None:
        """Copies these places from another job, with their names and their incidents' flights."""
        places = [place for place in other.places if str(place.key) in keys]
        reports = [report for place in places for report in place.members]
        for report in reports:
            self.add_report(report)
        incidents = {report.key.incident for report in reports}
        for leg in other.legs:
            if leg.key.incident in incidents:
                self.add_leg(leg)

    def resume(self, time: float) -> None:
        """It becomes the current job, and the others may have grown since it last was."""
        self._earlier.clear()
        self.left_behind.clear()
        self.set_active(time)

    def unsaved_pictures(self) -> list[SizedPicture]:
        return [entry for entry in self.unsaved.values() if isinstance(entry, SizedPicture)]

    def forget_saved(self, saved: dict[object, Entry]) -> None:
        """Keeps whatever has changed since that copy of `unsaved` was taken."""
        for key, entry in saved.items():
            if self.unsaved.get(key) is entry:
                del self.unsaved[key]

    def _gather_marks(self, incident: str) -> None:
        """Those that were given in another folder are copied, so that this one holds them all."""
        for mark in self._folder.elsewhere.take(incident):
            if mark.id not in self.state.marks:
                self.state.marks.add(mark)
                self.unsaved[mark] = mark

    def _earlier_work(self, incident: str) -> EarlierWork:
        if incident not in self._earlier:
            try:
                self._earlier[incident] = self._folder.database.earlier_work(incident, self.row.id)
            except InputError as error:  # a failing disk must not cost a live fire
                log.warning("%s", error)
                self._earlier[incident] = EarlierWork({}, set())
        return self._earlier[incident]


def _was_seen_since(report: Report, revision: int) -> bool:
    """It takes one revision to say that a fire was not found. Any more were sightings."""
    is_missed = report.fire.state in (FireState.UNSEEN, FireState.RETRACTED)
    return report.fire.revision > revision + is_missed


class GroundFolder:
    """All the jobs, with the marks and the pictures that they share."""

    def __init__(self, path: Path, elsewhere: MarksElsewhere | None = None) -> None:
        self.elsewhere = elsewhere or MarksElsewhere()
        self.database = GroundDatabase(path)
        self.pictures = PictureArchive(always=[self.database.path])
        with self.database.connect() as db:
            self.marks = MarkHistory(tables.read_marks(db))
            for row in tables.read_journals(db):
                self.pictures.add(row.incident, Path(row.path))

    def open(self, job_id: int) -> Job | None:
        with self.database.connect() as db:
            row = next((row for row in tables.read_jobs(db) if row.id == job_id), None)
        return Job(row, self) if row else None

    def start(self, name: str, span: Span) -> Job:
        with self.database.connect() as db:
            row = tables.add_job(db, name or job_name(span.first), *span)
        return Job(row, self)

    def resume_or_start(self, now: float) -> Job:
        """A job in which nothing has been heard for 12 hours is over."""
        with self.database.connect() as db:
            recent = [row for row in tables.read_jobs(db) if now - row.active <= SAME_DAY_S]
        if recent:
            return Job(recent[0], self)
        return self.start("", Span(now, now))

    def latest_or_start(self, now: float) -> Job:
        """The last one that holds anything."""
        held = (each.job for each in self.database.summaries() if not each.is_empty)
        latest = next(held, None)
        return Job(latest, self) if latest else self.resume_or_start(now)

    def save(self, job: Job) -> None:
        """For when no other thread has the job."""
        self.database.write(job.row.id, job.unsaved.values())
        job.unsaved.clear()


class JournalFiler:
    """Copies journals into jobs. Their pictures, which are most of their size, stay in them.

    Each incident goes to `into` if that is given; else to the job that holds it already, or to
    one with the other incidents of its day.
    """

    def __init__(self, folder: GroundFolder, into: Job | None, now: float) -> None:
        self.problems: list[str] = []
        self._folder = folder
        self._into = into
        self._now = now
        self._jobs: dict[int, Job] = {}
        self._spans: dict[int, Span] = {}

    def file(self, paths: Iterable[Path]) -> list[Job]:
        """Gives the jobs that they went to, the newest first."""
        undated = []
        for path in paths:
            for record in self._read(path):
                if record.span is None:
                    undated.append(record)
                else:
                    self._add(record, self._job_for(record, record.span))
        for record in undated:
            newest = max(self._spans.values(), default=Span(self._now, self._now))
            self._add(record, self._job_for(record, newest))
        return sorted(self._jobs.values(), key=lambda job: -self._spans[job.row.id].last)

    def _read(self, path: Path) -> list[IncidentRecord]:
        try:
            journal = read_journal(path)
        except InputError as error:
            self.problems.append(str(error))
            return []
        self._add_marks(journal.marks)
        return journal.incidents

    def _add_marks(self, marks: list[Mark]) -> None:
        self._folder.database.write(0, marks)
        for mark in marks:
            self._folder.marks.add(mark)

    def _job_for(self, record: IncidentRecord, span: Span) -> Job:
        job = self._into or self._holder(record.incident) or self._same_day(span)
        job = job or self._folder.start("", span)
        self._jobs[job.row.id] = job
        self._spans[job.row.id] = self._spans.get(job.row.id, span).joined(span)
        return job

    def _holder(self, incident: str) -> Job | None:
        job_id = self._folder.database.job_of(incident)
        return None if job_id is None else self._jobs.get(job_id) or self._folder.open(job_id)

    def _same_day(self, span: Span) -> Job | None:
        return next((self._jobs[id] for id, own in self._spans.items() if own.adjoins(span)), None)

    def _add(self, record: IncidentRecord, job: Job) -> None:
        for report in record.reports:
            job.add_report(report)
        for leg in record.legs:
            job.add_leg(leg)
        for path in record.picture_files:
            self._folder.pictures.add(record.incident, path)
            job.unsaved[path] = JournalRow(record.incident, str(path.resolve()))
        self._folder.save(job)
