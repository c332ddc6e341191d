"""The rim of `ground`: the clock, the lock and the threads, round the open jobs."""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event, Lock, RLock, Thread

from emberhawk.errors import InputError
from emberhawk.ground.job.marking import MarkRequest, forgetting, mark_for
from emberhawk.ground.job.marks import Mark
from emberhawk.ground.job.pictures import SizedPicture
from emberhawk.ground.job.places import Place
from emberhawk.ground.job.reports import FireKey
from emberhawk.ground.job.situation import Situation
from emberhawk.ground.job.spans import Span
from emberhawk.ground.listening.alarms import Alarm, fleet_alarms
from emberhawk.ground.listening.fleet import TrackedAircraft
from emberhawk.ground.listening.listener import Instant, Listener
from emberhawk.ground.store.jobs import GroundFolder, Job, JournalFiler
from emberhawk.ground.store.journals import find_journals
from emberhawk.ground.store.other_folders import MarksElsewhere
from emberhawk.ground.tak.client import TakClient
from emberhawk.ground.web.feed import Feed
from emberhawk.ground.web.views import View, aircraft_view
from emberhawk.links.receiver import Receiver
from emberhawk.messages import Problem

RECEIVE_S = 0.05
SHOW_EVERY_S = 0.25
LONGEST_REST_S = 1.0
LEGS_EVERY_S = 1.0
SAVE_EVERY_S = 1.0
TAK_EVERY_S = 0.5
MAX_OPEN_JOBS = 4
MARKS_APART_S = 0.001  # keeps marks in order when the clock is set back

log = logging.getLogger(__name__)


class NotFound(LookupError):
    """No such job or fire. The text is for the person who asked."""


class Station:
    """What `ground` runs: it listens, keeps the jobs, and feeds the page and TAK.

    A slow disk or TAK server never holds up the page: each has its own thread.

    What is heard goes to the current job. A method's `job_id` is that one's if it is None.
    """

    def __init__(
        self,
        endpoints: list[str],
        journals: Sequence[Path],
        folder: Path,
        tak: TakClient | None = None,
        elsewhere: MarksElsewhere | None = None,
    ) -> None:
        files = find_journals(journals)
        self.folder = GroundFolder(folder, elsewhere)
        self._tak = tak
        self._lock = RLock()
        self._marking = Lock()
        self._saving = RLock()  # it and `_marking` are taken before `_lock`, never after
        self._stopping = Event()
        self._journal_alarms = [
            Alarm.warning(text, text) for text in self.folder.elsewhere.problems
        ]
        self._disk_problem: str | None = None
        self._link_problems: dict[str, list[Problem]] = {}
        job = self._first_job(bool(endpoints), files)
        self._open = {job.row.id: (job, Feed())}
        self._listener = Listener(job, endpoints, _now())
        self._show_due = 0.0
        self._legs_t = 0.0
        self._show()

    @contextmanager
    def listening(self, receiver: Receiver) -> Iterator[None]:
        loops = [
            (lambda: self._listen(receiver), 0.0),
            (self._save, SAVE_EVERY_S),
            (self._tell_tak, TAK_EVERY_S),
        ]
        with ExitStack() as stack:
            stack.callback(self._finish)
            for loop in loops:
                thread = Thread(target=self._repeat, args=loop, daemon=True)
                thread.start()
                stack.callback(thread.join)
            stack.callback(self._stopping.set)
            yield

    def feed(self, job_id: int | None) -> Feed:
        return self._opened(job_id)[1]

    def job(self, job_id: int | None) -> Job:
        return self._opened(job_id)[0]

    def situation(self, job_id: int | None) -> Situation:
        with self._lock:
            return self.job(job_id).state.situation()

    def place(self, job_id: int | None, key: FireKey) -> Place:
        with self._lock:
            place = self.job(job_id).state.place(key)
        if place is None:
            raise NotFound("There is no such fire.")
        return place

    def pictures(self, place: Place) -> list[SizedPicture]:
        with self._lock:
            unsaved = self._listener.job.unsaved_pictures()
        return self.folder.pictures.of_place(place, unsaved)

    def report_pictures(self, key: FireKey) -> list[SizedPicture]:
        with self._lock:
            unsaved = self._listener.job.unsaved_pictures()
        return self.folder.pictures.of_report(key, unsaved)

    def previews(self, aircraft_key: str) -> list[SizedPicture]:
        with self._lock:
            fleet = self._listener.fleet.aircraft(time.monotonic())
            chosen = (each for each in fleet if each.key == aircraft_key)
            return [picture for each in chosen for _, picture in each.previews.values()]

    def heat_sources(self) -> list[Mark]:
        with self._lock:
            return self.folder.marks.heat_sources()

    def mark(self, job_id: int | None, request: MarkRequest) -> None:
        """It shows only once it is on the disk, with the pictures that it was about."""
        with self._marking:
            place = self.place(job_id, request.fire)
            if request.id in self.folder.marks:
                return
            mark = mark_for(request, place, self._mark_time())
            if mark:
                pictures = []
                with suppress(InputError):  # a journal that has failed must not stop a mark
                    pictures = self.pictures(place)
                self._keep(mark, pictures)

    def forget_heat_source(self, mark_id: str) -> None:
        with self._marking:
            for source in self.heat_sources():
                if source.id == mark_id:
                    self._keep(forgetting(source, self._mark_time()), [])

    def start_job(self, name: str, bring: Collection[str]) -> None:
        """`bring` has the keys of the current job's fires that belong in the new one too."""
        job = self.folder.start(name.strip(), Span(time.time(), time.time()))
        with self._saving, self._lock:
            job.bring(self.situation(None), bring)
            self._open[job.row.id] = (job, Feed())
            self._listener.fleet.forget_lost(time.monotonic())
            self.continue_job(job.row.id)

    def continue_job(self, job_id: int) -> None:
        """Makes it the one that what is heard goes to."""
        with self._saving, self._lock:
            job = self.job(job_id)
            self._listener.extend_legs()
            self._save()  # so that the next job knows what to leave in this one
            job.resume(time.time())
            self._listener.job = job
            self._journal_alarms = []
            self._show()

    def _first_job(self, live: bool, journals: list[Path]) -> Job:
        own = self.folder.database.path.resolve()
        others = [path for path in journals if path.resolve() != own]
        job = self.folder.resume_or_start(time.time()) if live else None
        filer = JournalFiler(self.folder, job, time.time())
        filed = filer.file(others)
        if filer.problems and len(filer.problems) == len(journals):
            raise InputError(filer.problems[0])
        for problem in filer.problems:
            log.warning("%s", problem)
            self._journal_alarms.append(Alarm(problem, True, "JOURNAL NOT READ", problem))
        if len(filed) > 1:
            text = f"These journals hold {len(filed)} days' work. The earlier days are under Jobs."
            self._journal_alarms.append(Alarm.warning("earlier jobs", text))
        return job or next(iter(filed), None) or self.folder.latest_or_start(time.time())

    def _opened(self, job_id: int | None) -> tuple[Job, Feed]:
        with self._lock:
            current = self._listener.job
            found = self._open.get(current.row.id if job_id is None else job_id)
            if found:
                return found
        job = self.folder.open(job_id or 0)  # outside the lock, since a large one takes seconds
        if job is None:
            raise NotFound("There is no such job.")
        with self._lock:
            idle = [each for each, _ in self._open.values() if not each.unsaved]
            closable = [each for each in idle if each is not self._listener.job]
            if len(self._open) >= MAX_OPEN_JOBS and closable:
                del self._open[closable[0].row.id]
            found = self._open.setdefault(job.row.id, (job, Feed()))
            self._show()
            return found

    def _mark_time(self) -> float:
        return max(self._listener.utc(_now()), self.folder.marks.latest_time + MARKS_APART_S)

    def _keep(self, mark: Mark, pictures: list[SizedPicture]) -> None:
        self.folder.database.write(0, [mark, *pictures])
        with self._lock:
            self.folder.marks.add(mark)
            self._show()

    def _repeat(self, step: Callable[[], None], pause_s: float) -> None:
        while not self._stopping.wait(pause_s):
            try:
                step()
            except Exception:  # the next message may be fine; the page says if updates stop
                log.exception("the ground station met a fault, and goes on")
                self._stopping.wait(SAVE_EVERY_S)

    def _listen(self, receiver: Receiver) -> None:
        batch = receiver.receive(RECEIVE_S)
        now = _now()
        with self._lock:
            for heard in batch:
                self._listener.hear(heard, now)
            if now.monotonic - self._legs_t >= LEGS_EVERY_S:
                self._legs_t = now.monotonic
                self._listener.extend_legs()
            if now.monotonic >= self._show_due:
                self._link_problems = receiver.problems()
                self._show()

    def _show(self) -> None:
        """It rests for as long as it took, so that a flood is taken in a few large batches."""
        start = _now()
        header = self._header(start)
        for job, feed in self._open.values():
            about = {"id": job.row.id, "name": job.row.name}
            feed.show(job.state.situation(), header | {"job": about})
        end = time.monotonic()
        self._show_due = end + min(max(end - start.monotonic, SHOW_EVERY_S), LONGEST_REST_S)

    def _header(self, now: Instant) -> View:
        fleet = self._listener.fleet.aircraft(now.monotonic)
        job = self._listener.job
        incidents = {link.incident for aircraft in fleet for link in aircraft.links}
        return {
            "utc": self._listener.utc(now),
            "aircraft": {aircraft.key: aircraft_view(aircraft) for aircraft in fleet},
            "alarms": [alarm._asdict() for alarm in self._alarms(fleet, now)],
            "currentJob": {"id": job.row.id, "name": job.row.name, "open": job.state.open_count},
            "leftBehind": sum(len(job.left_behind.get(incident, ())) for incident in incidents),
            "picturesHeard": job.pictures_heard,
        }

    def _alarms(self, fleet: list[TrackedAircraft], now: Instant) -> list[Alarm]:
        alarms = fleet_alarms(fleet, self._link_problems)
        alarms += [*self._journal_alarms, *self._listener.alarms(now)]
        if self._disk_problem:
            alarms.append(
                Alarm.warning("disk", f"The job is not being saved: {self._disk_problem}")
            )
        if self._tak and self._tak.problem:
            alarms.append(Alarm.warning("tak", self._tak.problem))
        return alarms

    def _save(self) -> None:
        try:
            with self._saving:
                self._write_unsaved()
            self._disk_problem = None
        except InputError as error:
            if not self._disk_problem:
                log.warning("%s; trying again", error)
            self._disk_problem = str(error)

    def _write_unsaved(self) -> None:
        with self._lock:
            waiting = [(job, dict(job.unsaved)) for job, _ in self._open.values() if job.unsaved]
        for job, entries in waiting:
            self.folder.database.write(job.row.id, entries.values())
            with self._lock:
                job.forget_saved(entries)

    def _tell_tak(self) -> None:
        if self._tak is None:
            return
        now = _now()
        with self._lock:
            places = self.situation(None).places
            fleet = self._listener.fleet.aircraft(now.monotonic)
        self._tak.show(places, fleet, now.monotonic, self._listener.utc(now))

    def _finish(self) -> None:
        with self._lock:
            self._listener.extend_legs()
        self._save()
        if self._tak:
            self._tak.close()


def _now() -> Instant:
    return Instant(time.monotonic(), time.time())
