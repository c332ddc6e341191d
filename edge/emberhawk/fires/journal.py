"""One SQLite file for each incident: its fires, pictures, flight path and covered ground."""

import json
import re
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

from emberhawk.errors import InputError
from emberhawk.fires.record import FireRecord
from emberhawk.messages import Picture, instant

FORMAT = 1
IDLE_S = 12 * 3600
NAME = re.compile(r"(\d{4,})-([0-9a-f]{8})\.sqlite")
SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS incident (id TEXT PRIMARY KEY, last_active TEXT);
CREATE TABLE IF NOT EXISTS fires (
    id INTEGER PRIMARY KEY, message TEXT NOT NULL, state TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS pictures (
    fire INTEGER, camera TEXT, message TEXT NOT NULL, jpeg BLOB NOT NULL,
    PRIMARY KEY (fire, camera));
CREATE TABLE IF NOT EXISTS path (
    boot TEXT, t REAL, time TEXT, lat REAL, lon REAL, alt_msl_m REAL, heading_deg REAL);
CREATE TABLE IF NOT EXISTS coverage (boot TEXT, t REAL, time TEXT, camera TEXT, outline TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


@dataclass(frozen=True)
class FireEntry:
    id: int
    message: str
    state: str

    @classmethod
    def of(cls, record: FireRecord) -> "FireEntry":
        assert record.announced
        return cls(
            record.id,
            record.announced.model_dump_json(),
            record.model_dump_json(exclude={"announced"}),
        )


@dataclass(frozen=True)
class PathEntry:
    boot: str
    t: float
    time: str | None
    lat: float
    lon: float
    alt_msl_m: float | None
    heading_deg: float | None


@dataclass(frozen=True)
class CoverageEntry:
    """`outline` is JSON: the corners of the ground that was examined, as [lon, lat] pairs."""

    boot: str
    t: float
    time: str | None
    camera: str
    outline: str


Entry = FireEntry | Picture | PathEntry | CoverageEntry


@dataclass(frozen=True)
class Incident:
    id: str
    fires: list[FireRecord]
    pictures: list[Picture]

    @classmethod
    def fresh(cls) -> "Incident":
        return cls(secrets.token_hex(4), [], [])


@dataclass(frozen=True)
class Journal:
    """Nothing is on the disk until the first write."""

    path: Path
    incident: str

    def write(self, entries: Iterable[Entry], now: str | None = None) -> None:
        """All or nothing. `now` is UTC, if known."""
        with self._open(create=True) as db, db:
            db.execute("INSERT OR IGNORE INTO incident (id) VALUES (?)", [self.incident])
            db.execute(
                "UPDATE incident SET last_active = ?1 WHERE ?1 > coalesce(last_active, '')", [now]
            )
            for entry in entries:
                table, row = _row(entry)
                db.execute(
                    f"INSERT OR REPLACE INTO {table} VALUES ({','.join('?' * len(row))})", row
                )

    def read(self) -> Incident:
        with self._open() as db:
            fires = [
                FireRecord.model_validate(json.loads(state) | {"announced": json.loads(message)})
                for message, state in db.execute("SELECT message, state FROM fires ORDER BY id")
            ]
            pictures = [
                Picture.model_validate(json.loads(message) | {"jpeg": jpeg})
                for message, jpeg in db.execute("SELECT message, jpeg FROM pictures ORDER BY fire")
            ]
        return Incident(self.incident, fires, pictures)

    def delete_pictures(self, count: int) -> int:
        """The oldest ones. Gives how many there were to delete."""
        oldest = "SELECT rowid FROM pictures ORDER BY rowid LIMIT ?"
        with self._open() as db, db:
            return db.execute(f"DELETE FROM pictures WHERE rowid IN ({oldest})", [count]).rowcount

    def is_over(self, now: str) -> bool:
        if not self.path.exists():
            return False
        with self._open() as db:
            (last,) = db.execute("SELECT max(last_active) FROM incident").fetchone()
        return last is not None and abs((instant(now) - instant(last)).total_seconds()) > IDLE_S

    @contextmanager
    def _open(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path)) as db:
                (version,) = db.execute("PRAGMA user_version").fetchone()
                if version > FORMAT:
                    raise ValueError(
                        f"format {version} is newer than this release reads ({FORMAT})"
                    )
                if version == 0:
                    db.executescript(SCHEMA)
                yield db
        except (OSError, sqlite3.Error, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error).splitlines()[0]
            raise InputError(f"{self.path}: {cause}") from None


def journals(folder: Path) -> list[Journal]:
    """Oldest first."""
    numbered = sorted(_numbered(folder))
    return [Journal(folder / f"{n:04d}-{incident}.sqlite", incident) for n, incident in numbered]


def latest_journal(folder: Path) -> Journal | None:
    return next(reversed(journals(folder)), None)


def next_journal(folder: Path) -> Journal:
    number, incident = max(_numbered(folder), default=(0, ""))[0] + 1, Incident.fresh().id
    return Journal(folder / f"{number:04d}-{incident}.sqlite", incident)


def _numbered(folder: Path) -> list[tuple[int, str]]:
    try:
        names = [NAME.fullmatch(path.name) for path in folder.iterdir()]
    except OSError:
        return []  # the first write will name the cause
    return [(int(name[1]), name[2]) for name in names if name]


def _row(entry: Entry) -> tuple[str, tuple[object, ...]]:
    if isinstance(entry, Picture):
        return "pictures", (entry.id, entry.camera, entry.model_dump_json(), entry.jpeg)
    return {FireEntry: "fires", PathEntry: "path", CoverageEntry: "coverage"}[type(entry)], astuple(
        entry
    )
