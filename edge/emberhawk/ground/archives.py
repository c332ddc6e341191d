"""Journals that the user names: an aircraft's, or a ground station's. None is ever written to."""

import json
import logging
import os
import shutil
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from heapq import merge
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from emberhawk.errors import InputError
from emberhawk.fires import journal as aircraft
from emberhawk.ground import journal as ground
from emberhawk.ground.board import Board, Fact
from emberhawk.ground.legs import Leg, Trail
from emberhawk.ground.records import Report, check_fire
from emberhawk.messages import Fire

log = logging.getLogger(__name__)


def open_board(paths: Iterable[Path], marks_from: Path | None = None) -> Board:
    """Each path is a journal or a folder of them. `marks_from` is a ground station's folder."""
    board = Board()
    for file in [file for path in paths for file in _journals(path)]:
        with read_only(file) as db:
            for fact in _facts(db):
                board.add(fact)
            _check_whole(db, file)
    if marks_from and (own := marks_from / ground.NAME).exists():
        with read_only(own) as db:
            if ground.check_format(db, ground.FORMAT):
                for mark in ground.read_marks(db):
                    board.add(mark)
    return board


@contextmanager
def read_only(path: Path) -> Iterator[sqlite3.Connection]:
    """A write that a pulled battery cut short must be undone first, which is done in a copy."""
    with ground.naming(path), ExitStack() as stack:
        if path.is_dir():
            raise ValueError("expected a file, and this is a folder")
        address = f"file:{quote(os.fsencode(path.resolve(strict=True)))}?mode=ro"
        db = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        try:
            db.execute("PRAGMA schema_version")
        except sqlite3.OperationalError:
            if not Path(f"{path}-journal").exists():
                raise
            copy = Path(stack.enter_context(TemporaryDirectory()), "copy")
            for suffix in ("", "-journal"):
                shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
            db = stack.enter_context(closing(sqlite3.connect(copy)))
        yield db


def _journals(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path}: no such journal or folder")
    files = sorted(path.glob("[!.]*.sqlite")) if path.is_dir() else [path]
    if not files or not all(file.is_file() for file in files):
        raise InputError(f"{path}: expected journals, with names like 0001-5b1e77c0.sqlite")
    if not any(file.stat().st_size for file in files):  # a failed copy is not a flight with no fire
        raise InputError(f"{files[0]}: the journal is empty; copy it again")
    return files


def _check_whole(db: sqlite3.Connection, file: Path) -> None:
    """SQLite reads the missing end of its last page as zeros, and says nothing."""
    (page_bytes,) = db.execute("PRAGMA page_size").fetchone()
    size = file.stat().st_size
    if size % page_bytes and not Path(f"{file}-journal").exists():
        raise ValueError("the journal is cut short; copy it again")
    if not size:
        log.warning("%s: the journal is empty; if it held a flight, copy it again", file)


def _facts(db: sqlite3.Connection) -> Iterator[Fact]:
    if ground.is_ground_journal(db):
        ground.check_format(db, ground.FORMAT)
        yield from ground.read_heard(db)
        yield from ground.read_marks(db)
    elif tables := {name for (name,) in db.execute("SELECT name FROM sqlite_master")}:
        ground.check_format(db, aircraft.FORMAT)
        if "incident" not in tables:
            raise ValueError("not an Emberhawk journal")
        yield from _aircraft_facts(db)


def _aircraft_facts(db: sqlite3.Connection) -> Iterator[Fact]:
    for (message,) in db.execute("SELECT message FROM fires").fetchall():
        yield Report(check_fire(Fire.model_validate_json(message)))
    for message, jpeg in db.execute("SELECT message, jpeg FROM pictures").fetchall():
        yield ground.read_shot(message, jpeg)
    yield from _legs(db)


def _legs(db: sqlite3.Connection) -> Iterator[Leg]:
    """The path does not name its aircraft."""
    (incident,) = db.execute("SELECT max(id) FROM incident").fetchone()
    path = db.execute("SELECT t, boot, lon, lat FROM path ORDER BY t").fetchall()
    coverage = db.execute("SELECT t, boot, outline FROM coverage ORDER BY t").fetchall()
    rows = defaultdict(list)
    for t, boot, *rest in merge(path, coverage, key=lambda row: row[0]):
        rows[boot].append((t, rest))
    for boot, flight in rows.items():
        trail = Trail("", incident, boot)
        for t, rest in flight:
            if len(rest) == 2:
                trail.flew(t, *rest)
            else:
                trail.examined(t, json.loads(rest[0]))
        yield from trail.take()
