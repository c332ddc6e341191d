"""Messages from the links, into the job and the fleet."""

import logging
import math
from typing import Annotated, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError

from emberhawk.geo.legs import Leg, LegBuilder, LegKey
from emberhawk.ground.job.checks import MAX_NAME, check_fire, check_key, check_point
from emberhawk.ground.job.pictures import SizedPicture
from emberhawk.ground.job.reports import FireKey, Report, is_radio_name, seconds
from emberhawk.ground.listening.alarms import Alarm
from emberhawk.ground.listening.fleet import AircraftLink, Fleet
from emberhawk.ground.store.jobs import Job
from emberhawk.ground.store.tables import AircraftRow
from emberhawk.links.receiver import Heard
from emberhawk.messages import Coverage, Detection, Fire, Message, Picture, Preview, Status

MAX_MESSAGE_BYTES = 1_000_000
CLOCKS_AGREE_S = 60.0
SKIPPED_SHOWN_S = 20.0
LAST_WILL = "aircraft_gone"
MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])

log = logging.getLogger(__name__)


class Instant(NamedTuple):
    """One moment on this computer's two clocks."""

    monotonic: float
    calendar: float


class Listener:
    """Checks each message that is heard, and files it.

    Gives what it hears to `job`, which may be replaced. It reads no clock.
    """

    def __init__(self, job: Job, endpoints: list[str], now: Instant) -> None:
        self.job = job
        self.fleet = Fleet(endpoints, now.monotonic)
        self._clock_error_s = 0.0
        self._skipped: dict[str, tuple[float, str]] = {}
        self._builders: dict[tuple[str, str], LegBuilder] = {}
        for row in job.aircraft:
            if row.endpoint in endpoints:
                link = self.fleet.link_in(row.incident, row.vehicle, row.endpoint, now.monotonic)
                link.heard = now.monotonic - max(now.calendar - row.heard, 0)
                link.position = row.position
                job.state.name_aircraft(row.vehicle, row.incident)

    def utc(self, now: Instant) -> float:
        """By GPS, once an aircraft has shown that this computer's clock is wrong."""
        wrong = abs(self._clock_error_s) > CLOCKS_AGREE_S
        return now.calendar - self._clock_error_s if wrong else now.calendar

    def hear(self, heard: Heard, now: Instant) -> None:
        try:
            message = _parse(heard)
            if message:
                self._take(message, heard, now)
        except ValueError as error:
            cause = "it is not Emberhawk's" if isinstance(error, ValidationError) else str(error)
            if heard.endpoint not in self._skipped:
                log.warning("%s: skipped a message: %s", heard.endpoint, cause)
            self._skipped[heard.endpoint] = (now.monotonic, cause)

    def extend_legs(self) -> None:
        for builder in self._builders.values():
            for piece in builder.take():
                self.job.add_leg(piece)

    def alarms(self, now: Instant) -> list[Alarm]:
        found = [
            Alarm.warning(f"skipped {endpoint}", f"{endpoint}: skipped a message: {cause}")
            for endpoint, (t, cause) in self._skipped.items()
            if now.monotonic - t < SKIPPED_SHOWN_S
        ]
        if abs(self._clock_error_s) > CLOCKS_AGREE_S:
            side = "ahead of" if self._clock_error_s > 0 else "behind"
            error = f"{abs(self._clock_error_s) / 60:.0f} min {side} GPS"
            found.append(Alarm.warning("clock", f"Set this computer's clock: it is {error}"))
        return found

    def _take(self, message: Message, heard: Heard, now: Instant) -> None:
        if isinstance(message, Status):
            self._status(message, heard, now)
        elif heard.live:
            link = self.fleet.link(message.vehicle, heard.endpoint, message.boot, now.monotonic)
            if not link.is_radio:  # only a status says which of the radio's aircraft is speaking
                link.hear(now.monotonic)
            self._view(message, link, now.monotonic)
        if isinstance(message, Fire):
            arrived = None if self._is_undated_repeat(message, now) else self.utc(now)
            self.job.hear_report(Report.of(check_fire(message), arrived))
            self.job.set_active(now.calendar)
        elif isinstance(message, Picture):
            check_key(FireKey.of(message))
            self.job.add_picture(SizedPicture.of(message))
        elif isinstance(message, Coverage):
            key = LegKey(message.incident, message.boot, message.start_t)
            self.job.hear_leg(Leg.of(key, message.path, message.examined))

    def _is_undated_repeat(self, fire: Fire, now: Instant) -> bool:
        """With no GPS time, an aircraft repeats fires that an earlier boot saw, who knows when."""
        if fire.time or is_radio_name(fire.vehicle):
            return False
        boots = self.fleet.boots_of(fire.vehicle, now.monotonic)
        return bool(boots) and fire.boot not in boots

    def _view(self, message: Message, link: AircraftLink, now: float) -> None:
        if isinstance(message, Preview):
            link.previews[message.camera] = (now, SizedPicture.of(message))
        elif isinstance(message, Detection):
            self._builder(link, message).hear(message)
            if message.footprint:
                for corner in message.footprint:
                    check_point(*corner)
                link.footprints[message.camera] = (now, message.footprint)

    def _status(self, status: Status, heard: Heard, now: Instant) -> None:
        _check_aircraft(status)
        link = self._link_of(status, heard.endpoint, now.monotonic)
        if any(problem.code == LAST_WILL for problem in status.problems):
            link.gone = True
            return
        link.position = status.aircraft or link.position
        if not heard.live:
            return
        link.hear(now.monotonic)
        link.boot = status.boot
        link.status = status
        link.status_heard = now.monotonic
        link.delay_s = heard.delay_s or 0.0
        if status.time:
            self._clock_error_s = now.calendar - link.delay_s - seconds(status.time)
        if not link.is_radio:  # its positions are too few to make a path
            self._builder(link, status).hear(status)
        row = AircraftRow(link.vehicle, link.endpoint, link.incident, now.calendar, link.position)
        self.job.add_aircraft(row)
        self.job.set_active(now.calendar)

    def _link_of(self, status: Status, endpoint: str, now: float) -> AircraftLink:
        if status.incident is None:
            return self.fleet.link(status.vehicle, endpoint, status.boot, now)
        self.job.state.name_aircraft(status.vehicle, status.incident)
        return self.fleet.link_in(status.incident, status.vehicle, endpoint, now)

    def _builder(self, link: AircraftLink, message: Message) -> LegBuilder:
        key = (link.incident, message.boot)
        if key not in self._builders:
            self._builders[key] = LegBuilder(*key)
        return self._builders[key]


def _check_aircraft(status: Status) -> None:
    here = status.aircraft
    if here:
        check_point(here.lon, here.lat)
        if not math.isfinite((here.alt_msl_m or 0) + (here.heading_deg or 0)):
            raise ValueError("the aircraft's height or heading is not a number")


def _parse(heard: Heard) -> Message | None:
    """None for a type that this release does not know."""
    if len(heard.text) > MAX_MESSAGE_BYTES:
        raise ValueError("it is over 1 MB")
    try:
        message = MESSAGE.validate_json(heard.text)
    except ValidationError as error:
        if error.errors()[0]["type"] == "union_tag_invalid":
            return None
        raise
    if len(message.vehicle) > MAX_NAME:
        raise ValueError(f"the aircraft's name is over {MAX_NAME} characters")
    if isinstance(message, Picture | Preview):
        return message.model_copy(update={"jpeg": heard.jpeg})
    return message
