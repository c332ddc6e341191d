"""Opening SQLite files safely: an aircraft's journals and the ground station's."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from pydantic import ValidationError
from shapely.errors import ShapelyError

from emberhawk.errors import InputError


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Any trouble with the file becomes one line that names it."""
    try:
        yield
    except InputError:
        raise
    except (ValidationError, json.JSONDecodeError, TypeError, LookupError, ShapelyError):
        raise InputError(f"{path}: a row is damaged") from None
    except (OSError, sqlite3.Error, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{path}: {cause}") from None


def check_format(db: sqlite3.Connection, known: int) -> int:
    """The file's format, which is 0 if it is new. One newer than `known` is refused."""
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > known:
        raise ValueError(f"format {version} is newer than this release reads ({known})")
    return version


@contextmanager
def read_only(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a file without changing it. A write that was cut short is undone in a copy."""
    with naming(path), ExitStack() as stack:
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


def check_whole(db: sqlite3.Connection, path: Path) -> None:
    """Refuse a file that is cut short. SQLite would read its missing end as zeros."""
    (page_bytes,) = db.execute("PRAGMA page_size").fetchone()
    if path.stat().st_size % page_bytes and not Path(f"{path}-journal").exists():
        raise ValueError("the journal is cut short; copy it again")
