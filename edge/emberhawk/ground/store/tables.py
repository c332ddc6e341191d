"""The tables of the ground's folder, format 2, and the rows that they hold.

docs/exports.md describes them for other programs.
"""

import json
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from pydantic import TypeAdapter

from emberhawk.geo.legs import Leg, LegKey
from emberhawk.ground.job.checks import check_fire
from emberhawk.ground.job.marks import Mark
from emberhawk.ground.job.pictures import SizedPicture
from emberhawk.ground.job.reports import FireKey, Report, may_be_one_aircraft
from emberhawk.messages import Aircraft, Examined, Fire, Picture

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"EHgr", "big")
SCHEMA = (
    """CREATE TABLE jobs (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, started REAL NOT NULL, active REAL NOT NULL)""",
    """CREATE TABLE fires (
        job INTEGER, incident TEXT, vehicle TEXT, id INTEGER, source TEXT NOT NULL,
        message TEXT NOT NULL, by_radio INTEGER NOT NULL, first_heard REAL, last_heard REAL,
        PRIMARY KEY (job, incident, vehicle, id))""",
    "CREATE INDEX fires_by_incident ON fires (incident)",
    """CREATE TABLE legs (
        job INTEGER, incident TEXT, boot TEXT, start_t REAL, path TEXT NOT NULL,
        examined TEXT NOT NULL, PRIMARY KEY (job, incident, boot, start_t))""",
    "CREATE INDEX legs_by_incident ON legs (incident)",
    """CREATE TABLE aircraft (
        job INTEGER, vehicle TEXT, endpoint TEXT, incident TEXT NOT NULL, heard REAL NOT NULL,
        position TEXT, PRIMARY KEY (job, vehicle, endpoint))""",
    "CREATE TABLE marks (id TEXT PRIMARY KEY, mark TEXT NOT NULL)",
    "CREATE TABLE journals (incident TEXT, path TEXT, PRIMARY KEY (incident, path))",
    """CREATE TABLE IF NOT EXISTS pictures (
        incident TEXT, vehicle TEXT, fire INTEGER, camera TEXT, message TEXT NOT NULL,
        jpeg BLOB NOT NULL, PRIMARY KEY (incident, vehicle, fire, camera))""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
# An update keeps the row's place in the table, which is the order in which fires were heard.
PUT_FIRE = """INSERT INTO fires VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (job, incident, vehicle, id) DO UPDATE SET message = excluded.message,
    by_radio = excluded.by_radio, first_heard = excluded.first_heard,
    last_heard = excluded.last_heard"""
EXAMINED = TypeAdapter(list[Examined])


class JobRow(NamedTuple):
    """A job, as it is stored. `active` is when an aircraft was last heard in it."""

    id: int
    name: str
    started: float
    active: float


class AircraftRow(NamedTuple):
    """When an aircraft was last heard on an endpoint, and where it was."""

    vehicle: str
    endpoint: str
    incident: str
    heard: float
    position: Aircraft | None


class JournalRow(NamedTuple):
    """A journal that holds an incident's pictures."""

    incident: str
    path: str


Entry = JobRow | AircraftRow | JournalRow | Report | Leg | Mark | SizedPicture


def is_ground_database(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)


def checked_format(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if not is_ground_database(db):
        raise ValueError("not a ground station's record")
    if version > FORMAT:
        raise ValueError(f"format {version} is newer than this release reads ({FORMAT})")
    return version


def create(db: sqlite3.Connection) -> None:
    for statement in SCHEMA:
        db.execute(statement)


def put(db: sqlite3.Connection, job: int, entry: Entry) -> None:
    if isinstance(entry, Report):
        key = (job, entry.key.incident, entry.key.vehicle, entry.key.id)
        contents = (entry.source, entry.fire.model_dump_json(), entry.by_radio)
        db.execute(PUT_FIRE, (*key, *contents, entry.first_heard, entry.last_heard))
    elif isinstance(entry, Leg):
        shapes = (json.dumps(entry.path), EXAMINED.dump_json(entry.areas()).decode())
        _replace(db, "legs", job, *entry.key, *shapes)
    elif isinstance(entry, SizedPicture):
        _put_picture(db, entry)
    elif isinstance(entry, Mark):
        _replace(db, "marks", entry.id, entry.model_dump_json())
    elif isinstance(entry, AircraftRow):
        position = entry.position.model_dump_json() if entry.position else None
        _replace(db, "aircraft", job, *entry[:-1], position)
    else:
        _replace(db, "jobs" if isinstance(entry, JobRow) else "journals", *entry)


def add_job(db: sqlite3.Connection, name: str, started: float, active: float) -> JobRow:
    cursor = db.execute("INSERT INTO jobs VALUES (NULL, ?, ?, ?)", (name, started, active))
    return JobRow(cursor.lastrowid or 0, name, started, active)


def read_jobs(db: sqlite3.Connection) -> list[JobRow]:
    """The last one worked on comes first."""
    return [JobRow(*row) for row in db.execute("SELECT * FROM jobs ORDER BY active DESC, id DESC")]


def read_reports(db: sqlite3.Connection, job: int | None) -> Iterator[Report]:
    """Of one job, or of all, in the order in which they were heard."""
    query = """SELECT vehicle, message, first_heard, last_heard, source, by_radio FROM fires
        WHERE job = coalesce(?, job) ORDER BY rowid"""
    for vehicle, message, first_heard, last_heard, source, by_radio in db.execute(query, [job]):
        fire = check_fire(Fire.model_validate_json(message))
        key = FireKey(vehicle, fire.incident, fire.id)
        yield Report(key, fire, first_heard, last_heard, source, bool(by_radio))


def read_legs(db: sqlite3.Connection, job: int | None) -> Iterator[Leg]:
    query = "SELECT incident, boot, start_t, path, examined FROM legs WHERE job = coalesce(?, job)"
    for *key, path, examined in db.execute(query, [job]):
        yield Leg.of(LegKey(*key), json.loads(path), EXAMINED.validate_json(examined))


def read_marks(db: sqlite3.Connection) -> list[Mark]:
    return [Mark.model_validate_json(mark) for (mark,) in db.execute("SELECT mark FROM marks")]


def read_aircraft(db: sqlite3.Connection, job: int) -> Iterator[AircraftRow]:
    query = "SELECT vehicle, endpoint, incident, heard, position FROM aircraft WHERE job = ?"
    for vehicle, endpoint, incident, heard, position in db.execute(query, [job]):
        where = Aircraft.model_validate_json(position) if position else None
        yield AircraftRow(vehicle, endpoint, incident, heard, where)


def read_journals(db: sqlite3.Connection) -> list[JournalRow]:
    return [JournalRow(*row) for row in db.execute("SELECT incident, path FROM journals")]


def read_pictures(db: sqlite3.Connection, key: FireKey) -> list[SizedPicture]:
    query = "SELECT vehicle, message, jpeg FROM pictures WHERE incident = ? AND fire = ?"
    return [
        SizedPicture.of(Picture.model_validate(json.loads(message) | {"jpeg": jpeg}))
        for vehicle, message, jpeg in db.execute(query, key.number)
        if may_be_one_aircraft(vehicle, key.vehicle)
    ]


def _put_picture(db: sqlite3.Connection, picture: SizedPicture) -> None:
    """Unless a better one is there."""
    message = picture.message
    assert isinstance(message, Picture)
    kept = read_pictures(db, FireKey.of(message))
    if any(old.message.camera == message.camera and old.merit > picture.merit for old in kept):
        return
    key = (message.incident, message.vehicle, message.id, message.camera)
    _replace(db, "pictures", *key, message.model_dump_json(), message.jpeg)


def _replace(db: sqlite3.Connection, table: str, *row: object) -> None:
    db.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", row)
