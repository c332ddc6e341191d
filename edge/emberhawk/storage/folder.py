"""The folder of journals: where it is, what it holds, and who may write to it."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from emberhawk.errors import InputError
from emberhawk.fires.incident import Incident
from emberhawk.settings import Settings
from emberhawk.storage.journal import Journal

NAME = re.compile(r"(\d{4,})-([0-9a-f]{8})\.sqlite")
LOCK = ".lock"
HOLDER = ".holder"  # names the program that has the lock
LONGEST_FOLDER_NAME = 200


def journal_folder(settings: Settings) -> Path:
    """`storage.dir`, or else the vehicle's own folder where the platform keeps programs' state."""
    if settings.storage.dir:
        return Path(settings.storage.dir)
    from platformdirs import user_state_path

    name = quote(settings.vehicle, safe="", errors="replace").replace(".", "%2E")
    return user_state_path("emberhawk", appauthor=False) / name[:LONGEST_FOLDER_NAME]


def journals(folder: Path) -> list[Journal]:
    """The folder's journals, oldest first."""
    return [_journal(folder, number, incident) for number, incident in sorted(_numbered(folder))]


def latest_journal(folder: Path) -> Journal | None:
    """The newest journal. A file that a full disk or a power cut left empty is passed over."""
    return next((each for each in reversed(journals(folder)) if not _is_empty(each.path)), None)


def next_journal(folder: Path) -> Journal:
    """The journal for a new incident. It is not on the disk yet."""
    last = max((number for number, _ in _numbered(folder)), default=0)
    return _journal(folder, last + 1, Incident().id)


class FolderLock:
    """Keeps a second writer out, which would give the same numbers. It ends with its process."""

    def __init__(self, folder: Path, vehicle: str) -> None:
        from filelock import FileLock  # slow to import, and most commands write no journal

        self._folder = folder
        self._vehicle = vehicle
        self._lock = FileLock(folder / LOCK, timeout=0, thread_local=False)

    def take(self) -> None:
        """Raises InputError if another has it, and OSError if the folder cannot be written."""
        if self._lock.is_locked:
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire()
        except TimeoutError:
            raise InputError(
                f"{self._folder}: {self._holder()} keeps its journals here; "
                "stop it, or give each its own storage.dir"
            ) from None
        with suppress(OSError):  # a full disk costs only the name
            holder = f"{self._vehicle} (process {os.getpid()})"
            (self._folder / HOLDER).write_text(holder, "utf-8", "replace")

    def release(self) -> None:
        if self._lock.is_locked:
            with suppress(OSError):
                (self._folder / HOLDER).unlink()
            self._lock.release()

    def _holder(self) -> str:
        name = ""
        with suppress(OSError):
            name = (self._folder / HOLDER).read_text("utf-8", "replace")
        return " ".join(name.split()) or "another Emberhawk"


def _is_empty(path: Path) -> bool:
    try:
        return path.stat().st_size == 0
    except OSError:
        return False  # reading it will name the cause


def _journal(folder: Path, number: int, incident: str) -> Journal:
    return Journal(folder / f"{number:04d}-{incident}.sqlite", incident)


def _numbered(folder: Path) -> list[tuple[int, str]]:
    try:
        names = [NAME.fullmatch(path.name) for path in folder.iterdir()]
    except OSError:
        return []  # the first write will name the cause
    return [(int(name[1]), name[2]) for name in names if name]
