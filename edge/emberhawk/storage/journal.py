"""One SQLite file for each incident: its fires, pictures, heat map, path and examined ground."""

import base64
import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

from emberhawk.fires.heat.heat_map import unpack
from emberhawk.fires.incident import Incident
from emberhawk.geo.plane import Plane
from emberhawk.messages import FireState, Picture, instant
from emberhawk.storage.database import check_format, naming, read_only
from emberhawk.storage.entries import FORMAT, CoverageEntry, Entry, FireEntry, HeatEntry
from emberhawk.storage.evidence import from_format_1, record_of
from emberhawk.storage.reader import JournalReader

IDLE_S = 12 * 3600
HEAT_TABLE = """CREATE TABLE heat (
    east INTEGER, north INTEGER, origin_lat REAL, origin_lon REAL, cells BLOB NOT NULL,
    PRIMARY KEY (east, north))"""
SCHEMA = [
    """CREATE TABLE incident (
    id TEXT PRIMARY KEY, last_active TEXT, reserved INTEGER NOT NULL DEFAULT 0)""",
    "CREATE TABLE fires (id INTEGER PRIMARY KEY, message TEXT NOT NULL, evidence TEXT NOT NULL)",
    """CREATE TABLE pictures (
    fire INTEGER, camera TEXT, message TEXT NOT NULL, jpeg BLOB NOT NULL, tiff BLOB,
    PRIMARY KEY (fire, camera))""",
    """CREATE TABLE path (
    boot TEXT, t REAL, time TEXT, lat REAL, lon REAL, alt_msl_m REAL, heading_deg REAL)""",
    """CREATE TABLE coverage (
    boot TEXT, t REAL, time TEXT, camera TEXT, outline TEXT, smallest_fire_m REAL)""",
    HEAT_TABLE,
]
FROM_FORMAT_1 = [
    "ALTER TABLE incident ADD COLUMN reserved INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE fires RENAME COLUMN state TO evidence",
    "UPDATE fires SET evidence = from_format_1(evidence)",
    "ALTER TABLE pictures ADD COLUMN tiff BLOB",
    "ALTER TABLE coverage ADD COLUMN smallest_fire_m REAL",
    HEAT_TABLE,
]
# Pictures of fires that are closed, and then the earliest of a fire's several.
SPARE_PICTURES = f"""
    SELECT pictures.rowid, 0 AS worth FROM pictures JOIN fires ON fires.id = fire
    WHERE json_extract(fires.message, '$.state') = '{FireState.RETRACTED}'
        OR json_extract(fires.message, '$.merged_into') IN (SELECT fire FROM pictures)
    UNION ALL
    SELECT min(rowid), 1 FROM pictures GROUP BY fire HAVING count(*) > 1
    ORDER BY worth, 1"""


@dataclass(frozen=True)
class Journal:
    """The file of one incident.

    Nothing is on the disk until the first write, which also migrates an older format.
    """

    path: Path
    incident: str

    def write(self, entries: Iterable[Entry], now: str | None = None, reserved: int = 0) -> None:
        """Write all of these entries, or none.

        `now` is UTC, if known. Numbers up to `reserved` are not given again.
        """
        with naming(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as db:
            _bring_up_to_date(db)
            db.execute("INSERT OR IGNORE INTO incident (id) VALUES (?)", [self.incident])
            db.execute("UPDATE incident SET reserved = ?", [reserved])
            db.execute(
                "UPDATE incident SET last_active = ?1 WHERE ?1 > coalesce(last_active, '')", [now]
            )
            for entry in entries:
                table, row = _row(entry)
                marks = ",".join("?" * len(row))
                db.execute(f"INSERT OR REPLACE INTO {table} VALUES ({marks})", row)

    def read(self) -> Incident | None:
        """The incident, to resume it. None if its first write never came to the disk."""
        if not self.path.exists():
            return None
        with read_only(self.path) as db:
            if not check_format(db, FORMAT):
                return None
            reader = JournalReader(db)
            tiles = list(reader.heat())
            plane = Plane(tiles[0].origin_lat, tiles[0].origin_lon) if tiles else None
            return Incident(
                id=self.incident,
                fires=[record_of(entry, plane) for entry in _fire_entries(db, reader)],
                pictures=list(reader.pictures()),
                heat_plane=plane,
                heat_tiles={(tile.east, tile.north): _checked(tile.cells) for tile in tiles},
                reserved=reader.reserved(),
                last_active=reader.last_active(),
            )

    def successor(self) -> "Journal":
        """The journal for a new incident, with the next number."""
        number = int(self.path.name.partition("-")[0]) + 1
        incident = Incident().id
        return Journal(self.path.with_name(f"{number:04d}-{incident}.sqlite"), incident)

    def delete_pictures(self, count: int, only_spare: bool) -> int:
        """Delete the oldest, and say how many. With `only_spare`, an open fire keeps one."""
        choice = SPARE_PICTURES if only_spare else "SELECT rowid FROM pictures ORDER BY rowid"
        with self._transaction() as db:
            if not check_format(db, FORMAT):
                return 0
            rows = [row[:1] for row in db.execute(f"{choice} LIMIT ?", [count])]
            db.executemany("DELETE FROM pictures WHERE rowid = ?", rows)
            return len(rows)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with naming(self.path), closing(sqlite3.connect(self.path, isolation_level=None)) as db, db:
            if not check_format(db, FORMAT):
                db.execute("PRAGMA auto_vacuum = FULL")
            db.execute("BEGIN IMMEDIATE")
            yield db


def is_over(last_active: str | None, now: str | None) -> bool:
    """Whether an incident has been idle for too long. Without both times, it has not."""
    if last_active is None or now is None:
        return False
    return abs((instant(now) - instant(last_active)).total_seconds()) > IDLE_S


def _bring_up_to_date(db: sqlite3.Connection) -> None:
    version = check_format(db, FORMAT)
    if version == FORMAT:
        return
    db.create_function("from_format_1", 1, from_format_1)
    for statement in FROM_FORMAT_1 if version else SCHEMA:
        db.execute(statement)
    db.execute(f"PRAGMA user_version = {FORMAT}")


def _fire_entries(db: sqlite3.Connection, reader: JournalReader) -> Iterator[FireEntry]:
    rows = db.execute("SELECT * FROM fires ORDER BY id").fetchall()
    for fire, (_, _, evidence) in zip(reader.fires(), rows, strict=True):
        yield FireEntry(fire, from_format_1(evidence) if reader.format == 1 else evidence)


def _checked(cells: bytes) -> bytes:
    try:
        unpack(cells)
    except (zlib.error, ValueError):
        raise ValueError("a row is damaged") from None
    return cells


def _row(entry: Entry) -> tuple[str, tuple[object, ...]]:
    if isinstance(entry, FireEntry):
        return "fires", (entry.message.id, entry.message.model_dump_json(), entry.evidence)
    if isinstance(entry, Picture):
        message = entry.model_dump_json(exclude={"tiff"})
        tiff = base64.b64decode(entry.tiff) if entry.tiff else None
        return "pictures", (entry.id, entry.camera, message, entry.jpeg, tiff)
    if isinstance(entry, CoverageEntry):
        when = entry.boot, entry.t, entry.time
        return "coverage", (*when, entry.camera, json.dumps(entry.outline), entry.smallest_fire_m)
    return "heat" if isinstance(entry, HeatEntry) else "path", astuple(entry)
