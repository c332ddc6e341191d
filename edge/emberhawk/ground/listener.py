"""Messages from the links, into the board, the fleet and the journal's queue."""

import logging
import math
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from emberhawk.errors import InputError
from emberhawk.ground.board import Board, Fact
from emberhawk.ground.fleet import Fleet, Flyer
from emberhawk.ground.journal import GroundJournal, Link
from emberhawk.ground.legs import Trail
from emberhawk.ground.records import (
    MAX_NAME,
    Key,
    Report,
    Shot,
    check_fire,
    check_key,
    check_point,
    seconds,
)
from emberhawk.links.receiver import Heard
from emberhawk.messages import Detection, Fire, Message, Picture, Preview, Status

MAX_MESSAGE_BYTES = 1_000_000
RESUME_S = 24 * 3600
MESSAGE: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])

log = logging.getLogger(__name__)


class Listener:
    """It has no clock: `now` is monotonic, and `utc` is the same instant by the calendar."""

    def __init__(self, board: Board, fleet: Fleet, journal: GroundJournal) -> None:
        self.skipped: dict[str, str] = {}
        self.clock_error_s: float = 0
        self._board, self._fleet, self._journal = board, fleet, journal
        self._trails: dict[tuple[str, str, str], Trail] = {}
        self._resumed: set[str] = set()
        self._unsaved: dict[object, Fact | Link] = {}

    def resume(self, endpoints: list[str], utc: float) -> None:
        """What these endpoints said lately: their aircraft may have landed since."""
        for link in self._journal.links(since=utc - RESUME_S):
            if link.endpoint in endpoints:
                self._recall(link.incident)

    def hear(self, heard: Heard, now: float, utc: float) -> None:
        try:
            if message := _parse(heard):
                self._take(message, self._fleet.heard(message.vehicle, heard.endpoint, now), utc)
        except ValueError as error:
            cause = "it is not Emberhawk's" if isinstance(error, ValidationError) else str(error)
            if heard.endpoint not in self.skipped:
                log.warning("%s: skipped a message: %s", heard.endpoint, cause)
            self.skipped[heard.endpoint] = cause

    def extend_legs(self) -> None:
        for leg in [leg for trail in self._trails.values() for leg in trail.take()]:
            self._board.add(leg)
            self._unsaved[leg.key] = leg

    def take_unsaved(self) -> dict[object, Fact | Link]:
        unsaved, self._unsaved = self._unsaved, {}
        return unsaved

    def _take(self, message: Message, flyer: Flyer, utc: float) -> None:
        if isinstance(message, Fire):
            self._fire(check_fire(message), flyer, utc)
        elif isinstance(message, Picture):
            key = check_key(Key.of(message))
            self._board.add(Shot.of(message))
            if kept := self._board.shot(key, message.camera):
                self._unsaved[key, message.camera] = kept
        elif isinstance(message, Preview):
            flyer.previews[message.camera] = flyer.heard, Shot.of(message)
        elif isinstance(message, Status):
            self._status(message, flyer, utc)
        elif isinstance(message, Detection) and message.footprint:
            self._trail(flyer, message).examined(message.t, message.footprint)
            flyer.footprints[message.camera] = flyer.heard, message.footprint

    def _fire(self, fire: Fire, flyer: Flyer, utc: float) -> None:
        self._follow(flyer, fire.incident, utc)
        self._board.add(Report(fire, utc, utc))
        if kept := self._board.report(Key.of(fire)):
            self._unsaved[kept.key] = kept

    def _status(self, status: Status, flyer: Flyer, utc: float) -> None:
        flyer.status = status
        if status.incident:
            self._follow(flyer, status.incident, utc)
        if status.time:
            self.clock_error_s = utc - seconds(status.time)
        if here := status.aircraft:
            check_point(here.lon, here.lat)
            if not math.isfinite((here.alt_msl_m or 0) + (here.heading_deg or 0)):
                raise ValueError("the aircraft's height or heading is not a number")
            flyer.position = here
            self._trail(flyer, status).flew(status.t, here.lon, here.lat)

    def _follow(self, flyer: Flyer, incident: str, utc: float) -> None:
        try:
            self._recall(incident)
        except InputError as error:  # a failing disk must not cost a live fire
            log.warning("%s", error)
        flyer.incident = incident
        link = Link(flyer.name, incident, flyer.endpoint, utc)
        self._unsaved[link[:3]] = link

    def _recall(self, incident: str) -> None:
        if incident not in self._resumed:
            self._resumed.add(incident)
            for fact in self._journal.heard(incident):
                self._board.add(fact)

    def _trail(self, flyer: Flyer, message: Message) -> Trail:
        key = flyer.name, flyer.incident, message.boot
        if key not in self._trails:
            self._trails[key] = Trail(*key)
        return self._trails[key]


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
