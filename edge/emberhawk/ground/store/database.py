"""The one SQLite file in the ground's folder, which holds every job and every mark."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from emberhawk.geo.legs import LegKey
from emberhawk.ground.job.marks import Mark
from emberhawk.ground.store import format_1, tables
from emberhawk.ground.store.tables import Entry, JobRow
from emberhawk.storage.database import naming

FILE_NAME = "ground.sqlite"


class JobSummary(NamedTuple):
    """A job, with how much it holds."""

    job: JobRow
    reports: int
    minutes_flown: int

    @property
    def is_empty(self) -> bool:
        return not self.reports and not self.minutes_flown


class EarlierWork(NamedTuple):
    """What other jobs hold of an incident: each fire's highest revision, and the legs."""

    revisions: dict[int, int]
    legs: set[LegKey]


class GroundDatabase:
    """Reads and writes `ground.sqlite`.

    Each call has its own connection, so threads and other stations can share the file.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        with naming(folder):
            if folder.is_file():
                raise ValueError("not a folder")
            folder.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        """In the present format. What is written through it is kept whole or not at all."""
        with naming(self.path), closing(sqlite3.connect(self.path)) as db:
            if _format(db) < tables.FORMAT:
                _upgrade(db)
            with db:
                yield db

    def write(self, job: int, entries: Iterable[Entry]) -> None:
        with self.connect() as db:
            for entry in entries:
                tables.put(db, job, entry)

    def summaries(self) -> list[JobSummary]:
        """The last one worked on comes first."""
        count = "SELECT job, count(*) FROM {} GROUP BY job"
        with self.connect() as db:
            reports = dict(db.execute(count.format("fires")))
            legs = dict(db.execute(count.format("legs")))
            jobs = tables.read_jobs(db)
        return [JobSummary(job, reports.get(job.id, 0), legs.get(job.id, 0)) for job in jobs]

    def job_of(self, incident: str) -> int | None:
        """The latest that holds any of it."""
        query = """SELECT max(job) FROM (SELECT job FROM fires WHERE incident = :id
            UNION SELECT job FROM legs WHERE incident = :id)"""
        with self.connect() as db:
            job: int | None = db.execute(query, {"id": incident}).fetchone()[0]
        return job

    def earlier_work(self, incident: str, job: int) -> EarlierWork:
        fires = """SELECT id, max(json_extract(message, '$.revision')) FROM fires
            WHERE incident = ? AND job != ? GROUP BY id"""
        legs = "SELECT incident, boot, start_t FROM legs WHERE incident = ? AND job != ?"
        with self.connect() as db:
            revisions = dict(db.execute(fires, (incident, job)))
            return EarlierWork(revisions, {LegKey(*r) for r in db.execute(legs, (incident, job))})


def read_marks(db: sqlite3.Connection) -> list[Mark]:
    """From a folder of any format, which is left as it is."""
    return format_1.read_marks(db) if tables.checked_format(db) == 1 else tables.read_marks(db)


def _format(db: sqlite3.Connection) -> int:
    """0 for a new file."""
    is_new = not db.execute("SELECT 1 FROM sqlite_master").fetchone()
    return 0 if is_new else tables.checked_format(db)


def _upgrade(db: sqlite3.Connection) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        found = _format(db)  # another station may have been quicker
        if found == 0:
            tables.create(db)
        elif found == 1:
            format_1.migrate(db)
