"""The journal of a scan or a survey, which is written in batches by the thread that works."""

from contextlib import suppress
from pathlib import Path

from emberhawk.fires.incident import Incident
from emberhawk.storage.database import naming
from emberhawk.storage.entries import Entry
from emberhawk.storage.folder import LOCK, FolderLock, latest_journal, next_journal
from emberhawk.storage.journal import is_over

ENTRIES_A_WRITE = 200


class BatchWriter:
    """Keeps the journal of one scan or survey. It touches the disk only from `open` on.

    Every `now` is UTC, or None if that is unknown.
    """

    def __init__(self, folder: Path, vehicle: str) -> None:
        self._folder = folder
        self._lock = FolderLock(folder, vehicle)
        self._made: list[Path] = []
        self._entries: list[Entry] = []

    def open(self, now: str | None) -> Incident:
        """Resume the folder's latest incident, or start a new one if that is over."""
        self._made = [path for path in (self._folder, *self._folder.parents) if not path.exists()]
        with naming(self._folder):
            self._lock.take()
        try:
            self._resume(now)
        except BaseException:
            self._release()
            raise
        return self._incident

    def record(self, entry: Entry) -> None:
        self._entries.append(entry)

    def write_if_due(self, now: str | None) -> None:
        if len(self._entries) >= ENTRIES_A_WRITE:
            self._write(now)

    def close(self, now: str | None, examined: bool) -> None:
        """Write what is left, unless nothing was `examined`: that would read as a clear flight."""
        try:
            if examined:
                self._write(now)
        finally:
            self._release()

    def _write(self, now: str | None) -> None:
        self._journal.write(self._entries, now, self._incident.reserved)
        self._entries.clear()

    def _release(self) -> None:
        """Give up the folder. If no journal is in it, leave nothing behind."""
        self._lock.release()
        if latest_journal(self._folder) is None:
            with suppress(OSError):
                (self._folder / LOCK).unlink(missing_ok=True)
                for path in self._made:
                    path.rmdir()

    def _resume(self, now: str | None) -> None:
        journal = latest_journal(self._folder)
        incident = journal.read() if journal else None
        if journal is None or incident is None or is_over(incident.last_active, now):
            journal = next_journal(self._folder)
            incident = Incident(journal.incident)
        self._journal = journal
        self._incident = incident
