"""The thread that writes the journal, so that alerts go out even with a slow or full disk."""

import math
import time
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock, Thread

from emberhawk.errors import InputError
from emberhawk.fires.incident import Incident
from emberhawk.messages import Picture, Problem
from emberhawk.storage.database import naming
from emberhawk.storage.entries import CoverageEntry, Entry, FireEntry, HeatEntry, PathEntry
from emberhawk.storage.folder import FolderLock, latest_journal, next_journal
from emberhawk.storage.journal import Journal
from emberhawk.storage.space import make_room
from emberhawk.waiting import Flag

EVERY_S = 1.0
ALIVE_EVERY_S = 60.0
LONGEST_WAIT_S = 1.0  # for a new number to reach the disk
SLOW_WRITE_S = 0.25
NUMBERS_AHEAD = 100  # a slow disk reserves these, so that alerts need not wait for it
STALLED_AFTER_S = 10.0
MAX_WAITING = 5000  # past this only fires and heat are kept, and each of those only once


@dataclass
class _Pending:
    """One journal, and what is still to go into it."""

    journal: Journal
    on_disk: bool
    last_number: int = 0
    # A later start could not give these numbers again. With no file, it could resume nothing.
    safe_up_to: float = math.inf
    failing: bool = False
    now: str | None = None
    written_t: float = -math.inf
    entries: dict[Hashable, Entry] = field(default_factory=dict)


class BackgroundWriter(Thread):
    """Writes the service's journal on a thread of its own, and says when a number is safe.

    `incident` is the one found on the disk. It raises InputError if the folder is another's.
    """

    def __init__(self, folder: Path, vehicle: str, min_free_mb: float) -> None:
        super().__init__(name="journal", daemon=True)
        self._folder = folder
        self._min_free_mb = min_free_mb
        self._folder_lock = FolderLock(folder, vehicle)
        with suppress(OSError):  # each write tries again, and names the cause
            self._folder_lock.take()
        self._lock = Lock()
        self._woken = Flag()
        self._flushed = Flag()
        self._closing = False
        self._slow = False
        self._turn_t = time.monotonic()
        self._problem: Problem | None = None
        self._unreadable: Problem | None = None
        self._next: tuple[_Pending, Incident] | None = None
        self._current, self.incident = self._load(latest_journal(folder))
        self._earlier: list[_Pending] = []
        self._in_use = {self.incident.id}
        self._known = {latest_journal(folder), self._current.journal}

    @property
    def problem(self) -> Problem | None:
        if time.monotonic() - self._turn_t > STALLED_AFTER_S:
            return Problem.warning("journal", "journal_failed", "the disk does not answer")
        return self._problem

    def mark_active(self, now: str | None) -> None:
        """Note that the incident goes on at this UTC."""
        self._current.now = now or self._current.now

    def record(self, entry: Entry) -> None:
        """Queue an entry. A fire wakes the thread at once."""
        with self._lock:
            pending = self._current
            if isinstance(entry, FireEntry | HeatEntry) or len(pending.entries) < MAX_WAITING:
                pending.entries[_key(entry)] = entry
            if isinstance(entry, FireEntry):
                pending.last_number = max(pending.last_number, entry.message.id)
                self._woken.set()

    def secure(self) -> bool:
        """Whether the fires recorded so far may be announced under this incident.

        They may not if a later start could resume it, and give one of their keys again.
        """
        pending = self._current
        deadline = time.monotonic() + LONGEST_WAIT_S
        while True:
            self._flushed.clear()
            if pending.failing and pending.on_disk:
                return False
            if pending.last_number <= pending.safe_up_to:
                return True
            if not self._flushed.wait(deadline - time.monotonic()):
                self._slow = True
                return False

    def branch(self, ended: bool) -> str:
        """Go on in a new incident's journal, and give its id.

        The fires, pictures and heat that go with it must be recorded again. Unless the incident
        before has `ended`, its open fires' pictures stay safe too.
        """
        with self._lock:
            before = self._current
            # The disk may not answer, so the name is counted on from this one's.
            self._current = _Pending(before.journal.successor(), on_disk=False)
            incident = self._current.journal.incident
            self._known.add(self._current.journal)
            self._in_use = {incident} if ended else {incident, *self._in_use}
            self._current.entries = {
                key: entry
                for key, entry in before.entries.items()
                if isinstance(entry, PathEntry | CoverageEntry)
            }
        return incident

    def new_incident(self) -> Incident | None:
        """One that another program has begun in the folder. From now on entries go to it."""
        with self._lock:
            if self._next is None:
                return None
            self._earlier.append(self._current)
            self._current, incident = self._next
            self._next = None
            self._in_use = {incident.id}
        return incident

    def close(self) -> None:
        """Have the thread end after one more write."""
        self._closing = True
        self._woken.set()
        if self.ident is None:
            self._folder_lock.release()

    def run(self) -> None:
        while True:
            closing = self._closing
            self._turn_t = time.monotonic()
            self._take_turn(closing)
            self._flushed.set()
            if closing:
                self._folder_lock.release()
                return
            self._woken.wait(EVERY_S)
            self._woken.clear()

    def _take_turn(self, closing: bool) -> None:
        """Make room, look for a new incident, and write all that waits."""
        current = self._current
        try:
            with naming(self._folder):
                self._folder_lock.take()
            short = make_room(self._folder, self._min_free_mb, self._in_use)
            self._look_for_next()
            self._flush(current, closing)
        except InputError as error:
            current.failing = True
            self._problem = Problem.warning("journal", "journal_failed", str(error))
            return
        current.failing = False
        self._problem = short or self._unreadable
        for pending in list(self._earlier):
            with suppress(InputError):  # it is tried again
                self._flush(pending, closing=True)
                self._earlier.remove(pending)

    def _load(self, journal: Journal | None) -> tuple[_Pending, Incident]:
        """Resume this journal, or start a new one if there is none or it cannot be read."""
        try:
            incident = journal.read() if journal else None
            if journal and incident:
                self._unreadable = None
                last = max([incident.reserved, *(record.id for record in incident.fires)])
                return _Pending(journal, True, last_number=last, safe_up_to=last), incident
        except InputError as error:
            detail = f"{error}; it is left as it is, and numbers start again"
            self._unreadable = Problem.warning("journal", "journal_unreadable", detail)
        journal = next_journal(self._folder)
        return _Pending(journal, on_disk=False), Incident(journal.incident)

    def _look_for_next(self) -> None:
        """Notice a journal that `emberhawk incident new` has made."""
        latest = latest_journal(self._folder)
        if self._next or latest is None or latest in self._known:
            return
        with suppress(InputError):
            if latest.read() is None:
                return  # it is still being made
        self._next = self._load(latest)
        self._known |= {latest, self._next[0].journal}

    def _flush(self, pending: _Pending, closing: bool) -> None:
        with self._lock:
            entries = dict(pending.entries)
        stale = time.monotonic() - pending.written_t >= ALIVE_EVERY_S
        if not (entries or stale or closing or pending.failing):
            return
        try:
            self._write(pending, entries, closing)
        except InputError:  # the fires alone may still fit
            fires = {key: each for key, each in entries.items() if isinstance(each, FireEntry)}
            if not fires or len(fires) == len(entries):
                raise
            self._write(pending, fires, closing)
            raise

    def _write(self, pending: _Pending, entries: Mapping[Hashable, Entry], closing: bool) -> None:
        with self._lock:
            reserved = pending.last_number + (NUMBERS_AHEAD if self._slow and not closing else 0)
            pending.safe_up_to = min(pending.safe_up_to, reserved)
        start = time.monotonic()
        try:
            pending.journal.write(entries.values(), pending.now, reserved)
        except InputError:
            pending.safe_up_to = pending.safe_up_to if pending.on_disk else math.inf
            raise
        pending.written_t = time.monotonic()
        self._slow |= pending.written_t - start > SLOW_WRITE_S
        with self._lock:
            pending.on_disk = True
            pending.failing = False
            pending.safe_up_to = reserved
            for key, entry in entries.items():
                if pending.entries.get(key) is entry:
                    del pending.entries[key]


def _key(entry: Entry) -> Hashable:
    """A later entry with the same key replaces an earlier one."""
    if isinstance(entry, FireEntry):
        return entry.message.id
    if isinstance(entry, Picture):
        return entry.id, entry.camera
    return (entry.east, entry.north, "heat") if isinstance(entry, HeatEntry) else object()
