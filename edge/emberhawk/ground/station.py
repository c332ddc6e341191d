"""The rim of `ground`: the clock and the threads, round one board."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from threading import Event, Lock, Thread

from emberhawk.errors import InputError
from emberhawk.ground import tak
from emberhawk.ground.archives import open_board
from emberhawk.ground.board import Fact
from emberhawk.ground.feed import Feed
from emberhawk.ground.fleet import Fleet
from emberhawk.ground.journal import GroundJournal, Link
from emberhawk.ground.listener import Listener
from emberhawk.ground.places import CLOCKS_AGREE_S, Place
from emberhawk.ground.records import Key, Mark, Shot, Verdict
from emberhawk.ground.views import View, flyer_view
from emberhawk.links.receiver import Keys, Receiver

RECEIVE_S, SHOW_EVERY_S, LEGS_EVERY_S, SAVE_EVERY_S, TAK_EVERY_S = 0.05, 0.25, 1.0, 1.0, 0.5

log = logging.getLogger(__name__)


class Station:
    """A slow disk or TAK server never holds up the page: each has its own thread."""

    def __init__(
        self, endpoints: list[str], journals: list[Path], folder: Path, tak_address: str | None
    ) -> None:
        self.feed = Feed()
        self._endpoints, self._tak = endpoints, tak.Tak(tak_address) if tak_address else None
        self._board = open_board(journals)
        self.journal = GroundJournal(folder)
        for mark in self.journal.marks():
            self._board.add(mark)
        self._fleet = Fleet(endpoints, time.monotonic())
        self._listener = Listener(self._board, self._fleet, self.journal)
        self._listener.resume(endpoints, time.time())
        self._lock, self._stopping = Lock(), Event()
        self._unsaved: dict[object, Fact | Link] = {}
        self._disk_problem: str | None = None
        self._fire_markers: tuple[list[Place], list[tak.Marker]] = [], []
        self._shown_t = self._legs_t = 0.0
        self._show()

    @contextmanager
    def listening(self, keys: Keys) -> Iterator[None]:
        with ExitStack() as stack:
            receiver = stack.enter_context(closing(Receiver(self._endpoints, keys)))
            stack.callback(self._finish)
            jobs = {lambda: self._listen(receiver): 0.0, self._save: SAVE_EVERY_S}
            for job, pause_s in (jobs | {self._tell_tak: TAK_EVERY_S}).items():
                thread = Thread(target=self._repeat, args=(job, pause_s), daemon=True)
                thread.start()
                stack.callback(thread.join)
            stack.callback(self._stopping.set)
            yield

    def mark(self, key: Key, verdict: Verdict | None, note: str) -> bool:
        """Marks the whole place of this fire, once that is on the disk. False if it has none."""
        with self._lock:
            named = self._board.report(key)
            places = self._board.situation().places
        if (place := next((p for p in places if named in p.members), None)) is None:
            return False
        utc = max(time.time(), place.mark.time + 0.001 if place.mark else 0)  # a clock can be reset
        marks = [Mark(r.key, r.fire.revision, verdict, note, utc) for r in place.members]
        self.journal.write(marks)
        with self._lock:
            for mark in marks:
                self._board.add(mark)
            self._show()
        return True

    def shot(self, key: Key, camera: str) -> Shot | None:
        with self._lock:
            return self._board.shot(key, camera)

    def previews(self, aircraft: str) -> list[Shot]:
        with self._lock:
            flyer = self._fleet.all().get(aircraft)
            return [shot for _, (_, shot) in sorted(flyer.previews.items())] if flyer else []

    def _repeat(self, job: Callable[[], None], pause_s: float) -> None:
        while not self._stopping.wait(pause_s):
            try:
                job()
            except Exception:  # the next message may be fine; the page says if updates stop
                log.exception("the ground station met a fault, and goes on")
                self._stopping.wait(SAVE_EVERY_S)

    def _listen(self, receiver: Receiver) -> None:
        batch = receiver.receive(RECEIVE_S)
        now, utc = time.monotonic(), time.time()
        with self._lock:
            for heard in batch:
                self._listener.hear(heard, now, utc)
            if now - self._legs_t >= LEGS_EVERY_S:
                self._legs_t = now
                self._listener.extend_legs()
            if now - self._shown_t >= SHOW_EVERY_S:
                self._show()

    def _show(self) -> None:
        self._shown_t = now = time.monotonic()
        self.situation = self._board.situation()
        self.feed.show(self.situation, self._header(now))

    def _header(self, now: float) -> View:
        aircraft = {}
        for key, flyer in self._fleet.all().items():
            owner = self._board.owner(flyer.name, flyer.incident)
            aircraft[key] = flyer_view(flyer, None if owner == flyer.name else owner, now)
        return {"utc": time.time(), "aircraft": aircraft, "warnings": self._warnings()}

    def _warnings(self) -> list[str]:
        found = [self._disk_problem, self._tak.problem if self._tak else None]
        found += [f"{e}: skipped a message: {why}" for e, why in self._listener.skipped.items()]
        if abs(error_s := self._listener.clock_error_s) > CLOCKS_AGREE_S:
            side = "ahead of" if error_s > 0 else "behind"
            found += [f"Set this computer's clock: it is {abs(error_s) / 60:.0f} min {side} GPS"]
        return [text for text in found if text]

    def _save(self) -> None:
        with self._lock:
            self._unsaved |= self._listener.take_unsaved()
        try:
            if self._unsaved:
                self.journal.write(self._unsaved.values())
            self._unsaved, self._disk_problem = {}, None
        except InputError as error:
            if not self._disk_problem:
                log.warning("%s; trying again", error)
            self._disk_problem = f"The journal is not being saved: {error}"

    def _tell_tak(self) -> None:
        if self._tak is None:
            return
        now, places = time.monotonic(), self.situation.places
        if places is not self._fire_markers[0]:
            self._fire_markers = places, tak.fire_markers(places)
        with self._lock:
            aircraft = [
                tak.aircraft_marker(flyer.name, flyer.position)
                for flyer in self._fleet.all().values()
                if flyer.position and flyer.placed and flyer.health(now) != "lost"
            ]
        self._tak.send([*aircraft, *self._fire_markers[1]], now, time.time())

    def _finish(self) -> None:
        with self._lock:
            self._listener.extend_legs()
        self._save()
        if self._tak:
            self._tak.close()
