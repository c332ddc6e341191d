"""The rim of `run`: camera threads, the clock and the links, round one pipeline."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from threading import Event, Thread

from emberhawk.capture.reader import Opener, Reader
from emberhawk.capture.sources import configured_cameras, open_source
from emberhawk.errors import InputError
from emberhawk.fires.journal import Incident
from emberhawk.fires.logbook import aircraft_at
from emberhawk.fires.recorder import Recorder
from emberhawk.frames import Frame
from emberhawk.links.mavlink_link import MavlinkLink
from emberhawk.links.vehicle import Vehicle
from emberhawk.links.zeromq import Publisher
from emberhawk.messages import Detection, Message, Problem, Stamper, Status
from emberhawk.perception.models import Models, load_models
from emberhawk.pipeline import Pipeline
from emberhawk.settings import Settings

STATUS_EVERY_S = 1.0
IDLE_S = 0.1
DRAIN_S = 8.0
JOIN_S = 1.0

log = logging.getLogger(__name__)


class Service:
    """Only unusable settings keep it from starting. Any other trouble is a problem in `status`."""

    def __init__(
        self, settings: Settings, listener: Callable[[Message], None], opener: Opener = open_source
    ) -> None:
        self._listener = listener
        self._stopping, self._woken = Event(), Event()
        self._stop_asked = False
        self._problems: dict[str, Problem] = {}
        self._stamp = Stamper(settings.vehicle)
        self._readers = [
            Reader(camera, section, opener, self._stopping, self._woken.set)
            for camera, section in configured_cameras(settings).items()
        ]
        self._recorder = Recorder(Path(settings.storage.dir)) if settings.storage.dir else None
        record = self._recorder.record if self._recorder else None
        self._pipeline = Pipeline(settings, self._load_models(settings), self._stamp, record)
        self._vehicle = None
        if endpoint := settings.mavlink.endpoint:
            self._vehicle = Vehicle(endpoint, settings, self._pipeline.locator, self._stopping)
        self._publisher = Publisher(settings.zmq)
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
            self._loop()
            self._drain()
        finally:
            self._stopping.set()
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
        status_due, ended = time.monotonic() + STATUS_EVERY_S, False
        while not ended and not self._stop_asked:
            self._woken.wait(min(IDLE_S, status_due - time.monotonic()))
            self._woken.clear()
            ended = all(reader.ended for reader in self._readers)
            self._keep_up(time.monotonic())
            for reader in self._readers:
                frames = reader.inbox.take()
                for frame in frames:
                    self._feed(frame, newest=frame is frames[-1])
            if (now := time.monotonic()) >= status_due and not ended:
                self._publish(self._status(now))
                status_due = max(status_due + STATUS_EVERY_S, now + STATUS_EVERY_S / 2)

    def _keep_up(self, now: float) -> None:
        """With the autopilot, the incident and the subscribers."""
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

    def _load_models(self, settings: Settings) -> Models:
        faults: list[str] = []
        models = load_models(settings, [reader.camera for reader in self._readers], faults)
        if faults:
            self._problems["models"] = Problem(
                code="bundle_unusable", text=f"models: {'; '.join(faults)}"
            )
        return models

    def _feed(self, frame: Frame, newest: bool) -> None:
        try:
            messages = self._pipeline.feed(frame, newest)
        except Exception as error:  # the other camera, and the next frame, may be fine
            if not isinstance(error, InputError) and frame.camera not in self._problems:
                log.exception("%s: frame %d failed", frame.camera, frame.index)
            text = f"{frame.camera}: {' '.join(str(error).split())}"
            self._problems[frame.camera] = Problem(code="frames_unusable", text=text)
            return
        for message in messages:
            if isinstance(message, Detection):
                self._problems.pop(frame.camera, None)
            self._publish(message)

    def _publish(self, message: Message) -> None:
        self._publisher.publish(message)
        if self._vehicle:
            self._vehicle.send(message)
        self._listener(message)

    def _status(self, now: float) -> Status:
        found = [reader.problem(now) for reader in self._readers]
        found += [*self._problems.values(), *self._pipeline.problems()]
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
        )
