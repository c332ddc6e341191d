"""The ground's own journal: one SQLite file with what it heard, and the operator's marks."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import shapely
from pydantic import ValidationError
from shapely.errors import ShapelyError

from emberhawk.errors import InputError
from emberhawk.ground.board import Fact
from emberhawk.ground.legs import Leg
from emberhawk.ground.records import Key, Mark, Report, Shot, check_fire
from emberhawk.messages import Fire, Picture

FORMAT = 1
NAME = "ground.sqlite"
APPLICATION_ID = int.from_bytes(b"EHgr", "big")
SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS links (
    vehicle TEXT, incident TEXT, endpoint TEXT, heard REAL NOT NULL,
    PRIMARY KEY (vehicle, incident, endpoint));
CREATE TABLE IF NOT EXISTS fires (
    incident TEXT, vehicle TEXT, id INTEGER, message TEXT NOT NULL,
    first_heard REAL, last_heard REAL, PRIMARY KEY (incident, vehicle, id));
CREATE TABLE IF NOT EXISTS pictures (
    incident TEXT, vehicle TEXT, fire INTEGER, camera TEXT, message TEXT NOT NULL,
    jpeg BLOB NOT NULL, PRIMARY KEY (incident, vehicle, fire, camera));
CREATE TABLE IF NOT EXISTS legs (
    incident TEXT, vehicle TEXT, boot TEXT, t REAL, path TEXT NOT NULL, covered TEXT NOT NULL,
    PRIMARY KEY (incident, vehicle, boot, t));
CREATE TABLE IF NOT EXISTS marks (
    incident TEXT, vehicle TEXT, fire INTEGER, revision INTEGER NOT NULL,
    verdict TEXT CHECK (verdict IN ('confirmed', 'false', 'out')), note TEXT NOT NULL,
    time REAL NOT NULL);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Link(NamedTuple):
    """When an incident was last heard on an endpoint."""

    vehicle: str
    incident: str
    endpoint: str
    heard: float


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Any trouble with the file becomes one line that names it."""
    try:
        yield
    except (ValidationError, json.JSONDecodeError, TypeError, LookupError, ShapelyError):
        raise InputError(f"{path}: a row is damaged") from None
    except (OSError, sqlite3.Error, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{path}: {cause}") from None


def check_format(db: sqlite3.Connection, known: int) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > known:
        raise ValueError(f"format {version} is newer than this release reads ({known})")
    return version


def is_ground_journal(db: sqlite3.Connection) -> bool:
    return bool(db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)


def read_marks(db: sqlite3.Connection) -> Iterator[Mark]:
    query = "SELECT vehicle, incident, fire, revision, verdict, note, time FROM marks"
    for vehicle, incident, number, *rest in db.execute(query):
        yield Mark(Key(vehicle, incident, number), *rest)


def read_heard(db: sqlite3.Connection, incident: str | None = None) -> Iterator[Fact]:
    """Of one incident, or of all."""

    def rows(columns: str, table: str) -> sqlite3.Cursor:
        query = f"SELECT {columns} FROM {table}"
        if incident is None:
            return db.execute(query)
        return db.execute(f"{query} WHERE incident = ?", [incident])

    for message, *heard in rows("message, first_heard, last_heard", "fires"):
        yield Report(check_fire(Fire.model_validate_json(message)), *heard)
    for message, jpeg in rows("message, jpeg", "pictures"):
        yield read_shot(message, jpeg)
    for vehicle, of, boot, t, path, covered in rows(
        "vehicle, incident, boot, t, path, covered", "legs"
    ):
        ground = shapely.MultiPolygon([(rings[0], rings[1:]) for rings in json.loads(covered)])
        yield Leg(vehicle, of, boot, t, tuple((x, y) for x, y in json.loads(path)), ground)


def read_shot(message: str, jpeg: bytes) -> Shot:
    return Shot.of(Picture.model_validate(json.loads(message) | {"jpeg": jpeg}))


class GroundJournal:
    """Each call has its own connection, so threads and other stations can share the file."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / NAME
        with naming(folder):
            if folder.is_file():
                raise ValueError("not a folder")
            folder.mkdir(parents=True, exist_ok=True)

    def marks(self) -> list[Mark]:
        with self._open() as db:
            return list(read_marks(db))

    def heard(self, incident: str) -> list[Fact]:
        with self._open() as db:
            return list(read_heard(db, incident))

    def links(self, since: float) -> list[Link]:
        with self._open() as db:
            rows = db.execute("SELECT * FROM links WHERE heard > ? ORDER BY heard", [since])
            return [Link(*row) for row in rows]

    def write(self, entries: Iterable[Fact | Link]) -> None:
        """All or nothing."""
        with self._open() as db, db:
            for entry in entries:
                table, row = _row(entry)
                db.execute(f"REPLACE INTO {table} VALUES ({','.join('?' * len(row))})", row)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with naming(self.path), closing(sqlite3.connect(self.path)) as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                db.executescript(SCHEMA)
            if not is_ground_journal(db):
                raise ValueError("not a ground station's journal")
            check_format(db, FORMAT)
            yield db


def _row(entry: Fact | Link) -> tuple[str, tuple[object, ...]]:
    if isinstance(entry, Link):
        return "links", entry
    if isinstance(entry, Leg):
        shapes = json.dumps(entry.path), json.dumps(entry.areas)
        return "legs", (entry.incident, entry.vehicle, entry.boot, entry.t, *shapes)
    if isinstance(entry, Shot):
        picture = entry.message
        assert isinstance(picture, Picture)
        contents = picture.camera, picture.model_dump_json(), picture.jpeg
        return "pictures", (picture.incident, picture.vehicle, picture.id, *contents)
    key = entry.key.incident, entry.key.vehicle, entry.key.id
    if isinstance(entry, Mark):
        return "marks", (*key, entry.revision, entry.verdict, entry.note, entry.time)
    return "fires", (*key, entry.fire.model_dump_json(), entry.first_heard, entry.last_heard)
