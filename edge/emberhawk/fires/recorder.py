"""The thread that writes the journal, so that a slow or full disk never holds up an alert."""

import time
from collections.abc import Hashable
from pathlib import Path
from threading import Event, Lock, Thread

from emberhawk.errors import InputError
from emberhawk.fires.journal import (
    Entry,
    FireEntry,
    Incident,
    Journal,
    latest_journal,
    next_journal,
)
from emberhawk.messages import Picture, Problem

EVERY_S = 1.0
ALIVE_EVERY_S = 60.0
MAX_WAITING = 5000  # past this only fires are kept, and each of those only once


class Recorder(Thread):
    """The service keeps `now`, in UTC, up to date. `incident` is the one found on the disk."""

    def __init__(self, folder: Path) -> None:
        super().__init__(name="journal", daemon=True)
        self.now: str | None = None
        self.problem: Problem | None = None
        self._folder, self._lock, self._woken, self._closing = folder, Lock(), Event(), False
        self._waiting: dict[Journal, dict[Hashable, Entry]] = {}
        self._next: tuple[Journal, Incident] | None = None
        self._aged, self._alive_t = False, -ALIVE_EVERY_S
        self._unreadable: Problem | None = None
        self._journal, self.incident = self._load(latest_journal(folder))

    def record(self, entry: Entry) -> None:
        key: Hashable = entry.id if isinstance(entry, FireEntry) else object()
        if isinstance(entry, Picture):
            key = (entry.id, entry.camera)
        with self._lock:
            waiting = self._waiting.setdefault(self._journal, {})
            if isinstance(entry, FireEntry) or len(waiting) < MAX_WAITING:
                waiting[key] = entry
        if isinstance(entry, FireEntry):
            self._woken.set()

    def new_incident(self) -> Incident | None:
        """One that has begun since the last call. From now on entries go to its journal."""
        with self._lock:
            if self._next is None:
                return None
            (self._journal, self.incident), self._next = self._next, None
        return self.incident

    def close(self) -> None:
        self._closing = True
        self._woken.set()

    def run(self) -> None:
        while True:
            closing = self._closing
            try:
                self._look_for_next()
                self._flush()
                self.problem = self._unreadable
            except InputError as error:
                self.problem = Problem(code="journal_failed", text=f"journal: {error}")
            if closing:
                return
            self._woken.wait(EVERY_S)
            self._woken.clear()

    def _load(self, journal: Journal | None) -> tuple[Journal, Incident]:
        try:
            if journal:
                incident, self._unreadable = journal.read(), None
                return journal, incident
        except InputError as error:
            text = f"journal: {error}; it is left as it is, and numbers start again"
            self._unreadable = Problem(code="journal_unreadable", text=text)
        journal = next_journal(self._folder)
        return journal, Incident(journal.incident, [], [])

    def _look_for_next(self) -> None:
        if self._next:
            return
        latest = latest_journal(self._folder)
        if latest and latest.path.name > self._journal.path.name:
            self._next = self._load(latest)
        elif self.now and not self._aged:
            if self._journal.is_over(self.now):
                self._next = self._load(None)
            self._aged = True

    def _flush(self) -> None:
        with self._lock:
            batches = {
                journal: dict(entries) for journal, entries in self._waiting.items() if entries
            }
            current, now = self._journal, self.now if self._aged and not self._next else None
        if time.monotonic() - self._alive_t >= ALIVE_EVERY_S or not current.path.exists():
            batches.setdefault(current, {})
        for journal, entries in batches.items():
            journal.write(entries.values(), now if journal == current else None)
            self._alive_t = time.monotonic()
            with self._lock:
                waiting = self._waiting.get(journal, {})
                self._waiting[journal] = {
                    k: e for k, e in waiting.items() if entries.get(k) is not e
                }
