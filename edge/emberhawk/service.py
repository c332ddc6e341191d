"""The rim of `run`: camera threads, the clock and the links, round one pipeline."""

import logging
import time
from collections.abc import Callable
from threading import Event, Thread

from emberhawk.capture.reader import Reader
from emberhawk.capture.sources import configured_cameras
from emberhawk.errors import InputError
from emberhawk.frames import Frame
from emberhawk.links.mavlink_link import MavlinkLink
from emberhawk.links.zeromq import Publisher
from emberhawk.messages import Detection, Message, Problem, Stamper, Status
from emberhawk.perception.models import Models, load_models
from emberhawk.pipeline import Pipeline
from emberhawk.settings import Settings

STATUS_EVERY_S = 1.0
IDLE_S = 0.1
DRAIN_S = 5.0
JOIN_S = 0.5

log = logging.getLogger(__name__)


class Service:
    """Only unusable settings keep it from starting. Any other trouble is a problem in `status`."""

    def __init__(self, settings: Settings, listener: Callable[[Message], None]) -> None:
        self._listener = listener
        self._stopping, self._woken = Event(), Event()
        self._stop_asked = False
        self._problems: dict[str, Problem] = {}
        self._stamp = Stamper(settings.vehicle)
        self._readers = [
            Reader(camera, section, self._stopping, self._woken.set)
            for camera, section in configured_cameras(settings).items()
        ]
        self._publisher = Publisher(settings.zmq.bind)
        self._threads: list[Thread] = list(self._readers)
        self._mavlink = None
        if endpoint := settings.mavlink.endpoint:
            self._mavlink = MavlinkLink(endpoint, settings.mavlink.system_id, self._stopping)
            self._threads.append(self._mavlink)
        self._pipeline = Pipeline(settings, self._load_models(settings), self._stamp)

    def stop(self) -> None:
        """Takes no lock, so a signal handler may call it."""
        self._stop_asked = True

    def run(self) -> bool:
        """Until stopped, or every source has ended. False if a thread is stuck in a driver."""
        for thread in self._threads:
            thread.start()
        try:
            self._loop()
            if self._mavlink and not self._stop_asked:
                self._mavlink.drain(DRAIN_S)
        finally:
            self._stopping.set()
            self._publisher.close()
            deadline = time.monotonic() + JOIN_S
            for thread in self._threads:
                thread.join(deadline - time.monotonic())
        return not any(thread.is_alive() for thread in self._threads)

    def _loop(self) -> None:
        status_due, ended = time.monotonic() + STATUS_EVERY_S, False
        while not ended and not self._stop_asked:
            self._woken.wait(min(IDLE_S, status_due - time.monotonic()))
            self._woken.clear()
            ended = all(reader.ended for reader in self._readers)
            if self._mavlink:
                self._stamp.utc_offset = self._mavlink.conversation.utc_offset
            self._publisher.greet(self._pipeline.registry.fires.values())
            for reader in self._readers:
                frames = reader.inbox.take()
                for frame in frames:
                    self._feed(frame, newest=frame is frames[-1])
            if (now := time.monotonic()) >= status_due and not ended:
                self._publish(self._status(now))
                status_due = max(status_due + STATUS_EVERY_S, now + STATUS_EVERY_S / 2)

    def _load_models(self, settings: Settings) -> Models:
        try:
            return load_models(settings, [reader.camera for reader in self._readers])
        except InputError as error:
            self._problems["models"] = Problem(code="bundle_unusable", text=f"models: {error}")
            return Models()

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
        self._publisher.send(message)
        if self._mavlink:
            self._mavlink.send(message)
        self._listener(message)

    def _status(self, now: float) -> Status:
        found = [reader.problem(now) for reader in self._readers]
        found += [*self._problems.values(), *self._pipeline.problems()]
        problems = [p for p in (*found, self._mavlink.problem if self._mavlink else None) if p]
        gate = self._pipeline.models.gate
        return Status(
            **self._stamp(now),
            ok=not problems,
            problems=problems,
            backend=self._pipeline.models.backend,
            gate_score=round(gate.score, 3) if gate else None,
            fires=len(self._pipeline.registry.fires),
            cameras={reader.camera: reader.inbox.status(now) for reader in self._readers},
        )
