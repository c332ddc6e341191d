"""The service: camera threads and links round one pipeline, on the monotonic clock."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from emberhawk import board
from emberhawk.capture.reader import Opener, Reader
from emberhawk.capture.sources import configured_cameras, open_source
from emberhawk.errors import InputError
from emberhawk.frames import Frame
from emberhawk.geo.legs import CoverageReporter
from emberhawk.links.link import Link
from emberhawk.links.opening import autopilot_link, open_links
from emberhawk.links.systemd import notify
from emberhawk.messages import Detection, Message, Problem, Stamper, Status
from emberhawk.pipeline import Pipeline
from emberhawk.runtime.backend import BackendError
from emberhawk.service.backends import BackendSupervisor
from emberhawk.service.incidents import IncidentSupervisor
from emberhawk.service.throttle import Throttle
from emberhawk.settings import Settings
from emberhawk.storage.background_writer import BackgroundWriter
from emberhawk.storage.entry_maker import aircraft_at
from emberhawk.storage.folder import journal_folder
from emberhawk.waiting import Flag

if TYPE_CHECKING:
    from emberhawk.service.flight_recorder import FlightRecorder

STATUS_EVERY_S = 1.0
FIRST_STATUS_S = 0.5  # the longest that it waits for the cameras' first frames
IDLE_S = 0.1  # the longest sleep of the loop
DRAIN_S = 8.0  # for the last alerts to go out, once the recordings have ended
JOIN_S = 1.0  # for the threads to end
STUCK_AFTER_S = 45.0  # longer than any driver's own time-out: GStreamer's is 30 s
NO_AUTOPILOT = Problem.warning(
    "location", "no_autopilot", "mavlink.endpoint is not set, so fires will have no position"
)

log = logging.getLogger(__name__)


class Service:
    """What `run` runs: it feeds the cameras' frames to the pipeline, and its messages to the links.

    Only unusable settings keep it from starting. Any other trouble is a problem in `status`.
    `listener` hears every message too, and `opener` opens each camera's source.
    """

    def __init__(
        self, settings: Settings, listener: Callable[[Message], None], opener: Opener = open_source
    ) -> None:
        self._settings = settings
        self._listener = listener
        self._stopping = Flag()
        self._woken = Flag()
        self._stop_asked = False
        self._problems: dict[str, Problem] = {}
        self._stamp = Stamper(settings.vehicle)
        self._throttle = Throttle()
        self._coverage = CoverageReporter(self._stamp)
        with ExitStack() as parts:
            self._open_parts(parts, opener)
            self._parts = parts.pop_all()

    def stop(self) -> None:
        """Ask `run` to return. It takes no lock, so a signal handler may call it."""
        self._stop_asked = True

    def run(self) -> bool:
        """Work until stopped, or until every source has ended. False if a thread is stuck."""
        threads = [*self._readers, self._writer]
        for thread in threads:
            thread.start()
        try:
            notify("READY=1")
            self._loop()
            now = time.monotonic()
            self._publish_all([*self._pipeline.finish(now)], now)
            self._drain()
        finally:
            notify("STOPPING=1")
            self._stopping.set()
            self._writer.close()  # first, so that its last write goes on while the links close
            self._parts.close()
            deadline = time.monotonic() + JOIN_S
            for thread in threads:
                thread.join(deadline - time.monotonic())
        return not any(thread.is_alive() for thread in threads)

    def _open_parts(self, parts: ExitStack, opener: Opener) -> None:
        settings = self._settings
        cameras = configured_cameras(settings)
        folder = journal_folder(settings)
        self._writer = BackgroundWriter(folder, settings.vehicle, settings.storage.min_free_mb)
        parts.enter_context(closing(self._writer))
        self._backends = parts.enter_context(closing(BackendSupervisor(settings, list(cameras))))
        self._pipeline = Pipeline(settings, self._backends.models, self._stamp, self._writer.record)
        self._links = open_links(settings, self._pipeline.locator)
        for link in self._links:
            parts.callback(link.close)
        self._autopilot = autopilot_link(self._links)
        self._incidents = IncidentSupervisor(
            self._writer, self._pipeline, self._links, awaits_time=self._autopilot is not None
        )
        self._recorder = self._open_recorder(parts)
        self._readers = [
            Reader(camera, section, opener, self._stopping, self._woken.set, tap=self._recorder)
            for camera, section in cameras.items()
        ]

    def _open_recorder(self, parts: ExitStack) -> "FlightRecorder | None":
        if not self._settings.record.dir:
            return None
        from emberhawk.service.flight_recorder import FlightRecorder

        recorder = FlightRecorder(self._settings, Path(self._settings.record.dir))
        if self._autopilot:
            self._autopilot.overhear = recorder.hear
        return parts.enter_context(closing(recorder))

    def _loop(self) -> None:
        """Take frames as they come, and publish a status once a second."""
        status_t = time.monotonic()
        first_due = status_t + FIRST_STATUS_S
        status_due = first_due
        busy_s = 0.0
        ended = False
        while not ended and not self._stop_asked:
            self._woken.wait(min(IDLE_S, status_due - time.monotonic()))
            self._woken.clear()
            ended = all(reader.ended for reader in self._readers)
            self._keep_up(time.monotonic())
            busy_s += self._take_frames()
            now = time.monotonic()
            if status_due == first_due and self._all_cameras_flow(now):
                status_due = now
            if now >= status_due and not ended:
                self._report(now, busy_s / (now - status_t))
                status_due = max(status_due + STATUS_EVERY_S, now + STATUS_EVERY_S / 2)
                status_t = now
                busy_s = 0.0

    def _all_cameras_flow(self, now: float) -> bool:
        return all(reader.inbox.status(now).fps for reader in self._readers)

    def _take_frames(self) -> float:
        """Feed the pipeline every frame that waits. Gives the seconds that this took."""
        start = time.monotonic()
        for reader in self._readers:
            frames = reader.inbox.take()
            for frame in frames:
                self._feed(frame, newest=frame is frames[-1])
        for reader in self._readers:
            reader.wanted_from = self._pipeline.not_before(reader.camera)
        return time.monotonic() - start

    def _keep_up(self, now: float) -> None:
        """Take in what has changed: the back end, the aircraft's poses and the incident."""
        self._backends.poll(now)
        self._pipeline.models = self._backends.models
        if self._autopilot:
            self._stamp.utc_offset = self._autopilot.listen()
        self._incidents.poll(now, self._stamp.time(now))

    def _drain(self) -> None:
        """When the recordings end, give the last alerts time to get through the radio's budget."""
        deadline = time.monotonic() + DRAIN_S
        while any(link.has_news for link in self._links):
            if self._stop_asked or time.monotonic() >= deadline:
                return
            time.sleep(IDLE_S)

    def _feed(self, frame: Frame, newest: bool) -> None:
        """Feed one frame, and publish what comes of it. A failure becomes a problem."""
        try:
            messages = self._pipeline.feed(frame, newest)
        except Exception as error:  # the other cameras, and the next frame, may be fine
            if isinstance(error, BackendError) and self._backends.step_down(error):
                self._pipeline.models = self._backends.models
                return
            if not isinstance(error, InputError) and frame.camera not in self._problems:
                log.exception("%s: frame %d failed", frame.camera, frame.index)
            detail = " ".join(str(error).split())
            self._problems[frame.camera] = Problem.critical(frame.camera, "frames_unusable", detail)
            return
        if any(isinstance(message, Detection) for message in messages):
            self._problems.pop(frame.camera, None)
        self._publish_all(messages, frame.t)

    def _publish_all(self, messages: list[Message], t: float) -> None:
        """Hand messages to every link, once their fires' numbers are safe on the disk."""
        for message in self._incidents.secured(messages, t):
            for each in (message, *self._coverage.hear(message)):
                for link in self._links:
                    link.publish(each)
            self._listener(message)

    def _report(self, now: float, busy_share: float) -> None:
        """Set the slowdown, publish a status, and feed systemd's watchdog."""
        temperature = board.temperature(self._settings.schedule.hot_celsius)
        self._throttle.update(busy_share, temperature)
        self._pipeline.slowdown = self._throttle.slowdown
        stuck = self._stuck(now)
        status = self._status(now, stuck, temperature.celsius if temperature else None)
        self._publish_all([status], now)
        summary = ", ".join(problem.code for problem in status.problems) or "ok"
        watchdog = [] if stuck else ["WATCHDOG=1"]
        notify(f"STATUS={summary}", *watchdog)

    def _stuck(self, now: float) -> list[Problem]:
        """The threads that only a restart frees. It would not free the journal's of a dead disk."""
        workers: list[Reader | Link] = [*self._readers, *self._links]
        return [
            Problem.critical(worker.name, "worker_stuck", "stuck in a driver")
            for worker in workers
            if now - worker.alive_t > STUCK_AFTER_S
        ]

    def _all_problems(self, now: float) -> list[Problem]:
        found = [reader.problem(now) for reader in self._readers]
        found += [*self._backends.problems(), *self._problems.values(), *self._pipeline.problems()]
        found += [self._throttle.problem(), self._writer.problem, self._incidents.problem()]
        found += [problem for link in self._links for problem in link.problems()]
        found += self._recorder.problems() if self._recorder else []
        found += self._pipeline.locator.problems(now) if self._autopilot else [NO_AUTOPILOT]
        return [problem for problem in found if problem]

    def _status(self, now: float, stuck: list[Problem], celsius: float | None) -> Status:
        problems = [*stuck, *self._all_problems(now)]
        problems.sort(key=lambda problem: problem.severity != "critical")
        gate_scores = [round(gate.score, 3) for gate in self._pipeline.models.gates.values()]
        return Status(
            **self._stamp(now),
            ok=not problems,
            problems=problems,
            backend=self._pipeline.models.backend,
            gate_score=max(gate_scores, default=None),
            fires=self._incidents.count,
            cameras={reader.camera: reader.inbox.status(now) for reader in self._readers},
            incident=self._incidents.incident,
            aircraft=aircraft_at(now, self._pipeline.locator.poses),
            board_celsius=celsius,
        )
