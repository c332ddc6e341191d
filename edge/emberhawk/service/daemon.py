"""The service: camera threads and links round one pipeline, on the monotonic clock."""

import logging
import time
from collections.abc import Callable
from threading import Thread

from emberhawk import board
from emberhawk.capture.reader import Opener, Reader
from emberhawk.capture.sources import configured_cameras, open_source
from emberhawk.errors import InputError
from emberhawk.fires.journal import Incident
from emberhawk.fires.logbook import aircraft_at
from emberhawk.fires.recorder import Recorder
from emberhawk.frames import Frame
from emberhawk.links.mavlink_link import MavlinkLink
from emberhawk.links.systemd import notify
from emberhawk.links.vehicle import Vehicle
from emberhawk.links.zeromq import Publisher
from emberhawk.messages import Detection, Fire, Message, Problem, Stamper, Status
from emberhawk.pipeline import Pipeline
from emberhawk.runtime.backend import BackendError
from emberhawk.service.keeper import Keeper
from emberhawk.service.throttle import Throttle
from emberhawk.settings import Settings
from emberhawk.waiting import Flag

STATUS_EVERY_S = 1.0
FIRST_STATUS_S = 0.5  # the longest that it waits for the cameras' first frames
IDLE_S = 0.1
DRAIN_S = 8.0
JOIN_S = 1.0
STUCK_AFTER_S = 45.0  # longer than any driver's own time-out: GStreamer's is 30 s

log = logging.getLogger(__name__)


class Service:
    """Only unusable settings keep it from starting. Any other trouble is a problem in `status`."""

    def __init__(
        self, settings: Settings, listener: Callable[[Message], None], opener: Opener = open_source
    ) -> None:
        self._settings, self._listener = settings, listener
        self._stopping, self._woken = Flag(), Flag()
        self._stop_asked = False
        self._problems: dict[str, Problem] = {}
        self._stamp, self._throttle = Stamper(settings.vehicle), Throttle()
        self._readers = [
            Reader(camera, section, opener, self._stopping, self._woken.set)
            for camera, section in configured_cameras(settings).items()
        ]
        self._publisher = Publisher(settings.zmq)
        self._recorder = Recorder(settings.storage) if settings.storage.dir else None
        record = self._recorder.record if self._recorder else None
        self._keeper = Keeper(settings, [reader.camera for reader in self._readers])
        self._pipeline = Pipeline(settings, self._keeper.models, self._stamp, record)
        self._vehicle = None
        if endpoint := settings.mavlink.endpoint:
            self._vehicle = Vehicle(endpoint, settings, self._pipeline.locator, self._stopping)
        self._begin(self._recorder.incident if self._recorder else Incident.fresh())

    def stop(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self._stop_asked = True

    def run(self) -> bool:
        """Until stopped, or every source has ended. False if a thread is stuck in a driver."""
        threads: list[Thread] = [*self._readers, *self._helpers()]
        for thread in threads:
            thread.start()
        try:
            notify("READY=1")
            self._loop()
            self._drain()
        finally:
            notify("STOPPING=1")
            self._stopping.set()
            self._keeper.close()
            if self._recorder:
                self._recorder.close()
            self._publisher.close()
            deadline = time.monotonic() + JOIN_S
            for thread in threads:
                thread.join(deadline - time.monotonic())
        return not any(thread.is_alive() for thread in threads)

    def _helpers(self) -> list[Recorder | MavlinkLink]:
        return [
            helper for helper in (self._recorder, self._vehicle and self._vehicle.link) if helper
        ]

    def _loop(self) -> None:
        status_t, busy_s, ended = time.monotonic(), 0.0, False
        status_due = first_due = status_t + FIRST_STATUS_S
        while not ended and not self._stop_asked:
            self._woken.wait(min(IDLE_S, status_due - time.monotonic()))
            self._woken.clear()
            ended = all(reader.ended for reader in self._readers)
            self._keep_up(time.monotonic())
            busy_s += self._take_frames()
            now = time.monotonic()
            if status_due == first_due and all(r.inbox.status(now).fps for r in self._readers):
                status_due = now
            if now >= status_due and not ended:
                self._report(now, busy_s / (now - status_t))
                status_due = max(status_due + STATUS_EVERY_S, now + STATUS_EVERY_S / 2)
                status_t, busy_s = now, 0.0

    def _take_frames(self) -> float:
        """Gives the seconds that it took."""
        start = time.monotonic()
        for reader in self._readers:
            frames = reader.inbox.take()
            for frame in frames:
                self._feed(frame, newest=frame is frames[-1])
        for reader in self._readers:
            reader.wanted_from = self._pipeline.not_before(reader.camera)
        return time.monotonic() - start

    def _keep_up(self, now: float) -> None:
        """With the back ends, the autopilot, the incident and the subscribers."""
        self._keeper.tend()
        self._pipeline.models = self._keeper.models
        if self._vehicle:
            self._stamp.utc_offset = self._vehicle.listen()
        if self._recorder:
            self._recorder.now = self._stamp.time(now)
            if incident := self._recorder.new_incident():
                self._begin(incident)
        self._publisher.catch_up(now)

    def _begin(self, incident: Incident) -> None:
        known = [record.announced for record in incident.fires if record.announced]
        self._pipeline.begin(incident)
        self._publisher.begin(known, incident.pictures)
        if self._vehicle:
            self._vehicle.begin(incident.id, known)

    def _drain(self) -> None:
        """When the recordings end, give the last alerts time to get through the radio's budget."""
        deadline = time.monotonic() + DRAIN_S
        while (
            self._vehicle
            and self._vehicle.has_news
            and not self._stop_asked
            and time.monotonic() < deadline
        ):
            time.sleep(IDLE_S)

    def _feed(self, frame: Frame, newest: bool) -> None:
        try:
            messages = self._pipeline.feed(frame, newest)
        except Exception as error:  # the other camera, and the next frame, may be fine
            if isinstance(error, BackendError) and self._keeper.step_down(error):
                self._pipeline.models = self._keeper.models
                return
            if not isinstance(error, InputError) and frame.camera not in self._problems:
                log.exception("%s: frame %d failed", frame.camera, frame.index)
            text = f"{frame.camera}: {' '.join(str(error).split())}"
            self._problems[frame.camera] = Problem(code="frames_unusable", text=text)
            return
        for message in messages:
            if isinstance(message, Detection):
                self._problems.pop(frame.camera, None)
            elif isinstance(message, Fire) and message.revision == 1 and self._recorder:
                self._recorder.settle()
            self._publish(message)

    def _publish(self, message: Message) -> None:
        self._publisher.publish(message)
        if self._vehicle:
            self._vehicle.send(message)
        self._listener(message)

    def _report(self, now: float, busy_share: float) -> None:
        temperature = board.temperature(self._settings.schedule.hot_celsius)
        self._throttle.update(busy_share, temperature)
        self._pipeline.slowdown = self._throttle.slowdown
        stuck = self._stuck(now)
        status = self._status(now, stuck, temperature.celsius if temperature else None)
        self._publish(status)
        summary = ", ".join(problem.code for problem in status.problems) or "ok"
        notify(f"STATUS={summary}", *([] if stuck else ["WATCHDOG=1"]))

    def _stuck(self, now: float) -> list[Problem]:
        """Only a restart frees these. It would not free the journal's thread from a dead disk."""
        workers = [each for each in (*self._readers, self._vehicle and self._vehicle.link) if each]
        return [
            Problem(code="worker_stuck", text=f"{worker.name}: stuck in a driver")
            for worker in workers
            if now - worker.alive_t > STUCK_AFTER_S
        ]

    def _status(self, now: float, stuck: list[Problem], celsius: float | None) -> Status:
        found = [reader.problem(now) for reader in self._readers]
        found += [*stuck, *self._keeper.problems(), *self._problems.values()]
        found += [*self._pipeline.problems(), self._throttle.problem()]
        found += [helper.problem for helper in self._helpers()]
        found += self._pipeline.locator.problems(now) if self._vehicle else []
        problems = [problem for problem in found if problem]
        gate = self._pipeline.models.gate
        return Status(
            **self._stamp(now),
            ok=not problems,
            problems=problems,
            backend=self._pipeline.models.backend,
            gate_score=round(gate.score, 3) if gate else None,
            fires=self._pipeline.registry.count,
            cameras={reader.camera: reader.inbox.status(now) for reader in self._readers},
            incident=self._pipeline.registry.incident,
            aircraft=aircraft_at(now, self._pipeline.locator.poses),
            board_celsius=celsius,
        )
