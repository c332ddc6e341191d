"""What waits for one acknowledged connection, and which of it goes next: fires first."""

from collections import deque
from collections.abc import Iterable

from emberhawk.links.fire_queues import FireQueues
from emberhawk.links.holdings import Lasting, Slot, slot_of
from emberhawk.links.pace import Pace
from emberhawk.links.parcels import Encode, Packer, Parcel
from emberhawk.messages import Coverage, Detection, Fire, Message, Picture, Preview, Problem, Status

STATUS_YIELDS_S = 2.0  # to fires; the ground counts an aircraft as lost after 5 s
STALE_AFTER_S = 2.0
MAX_DETECTIONS = 500
ROOM_SHARE = 0.8  # of the allowance, for one message; the rest lets a status go beside it
PREVIEWS_NEED_BYTES_PER_S = 5000
PROBE_EVERY_S = 20.0


class Outbox:
    """Queues one connection's messages, and gives out the most urgent.

    Fires, status, pictures and coverage wait their turn. Detections and previews are shed.

    It has no clock. The caller reports to `pace` what it sends, and what is acknowledged.
    """

    def __init__(self, encode: Encode, now: float) -> None:
        self.pace = Pace()
        self._packer = Packer(encode)
        self._fires = FireQueues()
        self._status: Status | None = None
        self._status_t = self._probed_t = now
        self._probed_room = self._room
        self._pictures: dict[Slot, Picture] = {}  # the last goes first
        self._coverage: dict[Slot, Coverage] = {}
        self._detections: deque[tuple[float, Detection]] = deque(maxlen=MAX_DETECTIONS)
        self._previews: dict[str, tuple[float, Preview]] = {}

    @property
    def has_status(self) -> bool:
        return self._status is not None

    @property
    def has_alarms(self) -> bool:
        return bool(self._fires.alarms.fires)

    @property
    def has_news(self) -> bool:
        return bool(self._fires.waiting or self._pictures)

    def add(self, message: Message, now: float, alarming: bool = False) -> None:
        """An `alarming` fire goes ahead of everything."""
        if isinstance(message, Lasting):
            self._packer.owed.pop(slot_of(message), None)
        if isinstance(message, Fire):
            self._fires.add(message, alarming)
        elif isinstance(message, Picture):
            self._pictures[slot_of(message)] = message
        elif isinstance(message, Coverage):
            self._coverage[slot_of(message)] = message
        elif isinstance(message, Status):
            self._status = message
        elif isinstance(message, Detection):
            self._detections.append((now, message))
        elif isinstance(message, Preview):
            self._previews[message.camera] = (now, message)

    def add_missed(self, messages: Iterable[Lasting]) -> None:
        """What was said before this connection was made."""
        for message in messages:
            if isinstance(message, Fire):
                self._fires.add_missed(message)
            else:
                self.add(message, self._status_t)

    def end_incident(self) -> None:
        self._fires = FireQueues()
        self._pictures.clear()
        self._coverage.clear()
        self._packer.owed.clear()

    def next(self, now: float) -> Parcel | None:
        """None if nothing waits, or the link has all that it can take."""
        load = self.pace.in_flight / self.pace.allowance
        if load >= 1:
            return None
        status_is_due = not self._fires.waiting or now - self._status_t >= STATUS_YIELDS_S
        if self._status and status_is_due:
            return self._status_parcel(self._status, now)
        fire = self._fires.alarms.pop() or (self._fires.pop_other() if load < 1 / 2 else None)
        if fire:
            return self._packer.fitted(fire, self._room)
        if self._fires.waiting or self.pace.is_behind(now):
            return None
        while waiting := self._next_bulky():
            if load > 1 - ROOM_SHARE:  # nothing smaller may slip ahead, or it would never find room
                return None
            self._pictures.pop(slot_of(waiting), None)
            self._coverage.pop(slot_of(waiting), None)
            parcel = self._packer.fitted(waiting, self._room)
            if parcel:
                return parcel
        while load < ROOM_SHARE and (fleeting := self._next_fleeting(now)):
            room = self.pace.allowance - self.pace.in_flight
            parcel = self._packer.fitted(fleeting, room)
            if parcel:
                return parcel
        return None

    @property
    def _room(self) -> float:
        return ROOM_SHARE * self.pace.allowance

    def _status_parcel(self, status: Status, now: float) -> Parcel:
        """A status that overtakes fires must not say that all is well."""
        self._status = None
        self._status_t = now
        untold = self._fires.untold
        if untold:
            detail = f"it is slow; fires still to come: {untold}"
            problems = [*status.problems, Problem.warning("link", "incomplete", detail)]
            status = status.model_copy(update={"ok": False, "problems": problems})
        parcel = self._packer.whole(status)
        if not self._is_worth_probing(now):
            return parcel
        self._probed_t = now
        self._probed_room = self._room
        return parcel.padded_to(self._room)

    def _is_worth_probing(self, now: float) -> bool:
        """An idle link shows nothing of its speed. While more room is needed, a status tries it."""
        if not self._packer.owed or self.has_news or self.pace.in_flight > self._room / 2:
            return False
        return self._room >= 2 * self._probed_room or now - self._probed_t > PROBE_EVERY_S

    def _next_bulky(self) -> Lasting | None:
        if self._pictures:
            return next(reversed(self._pictures.values()))
        if self._coverage:
            return next(reversed(self._coverage.values()))
        return self._packer.next_improvable(self._room)

    def _next_fleeting(self, now: float) -> Detection | Preview | None:
        while self._detections:
            added_t, detection = self._detections.popleft()
            if now - added_t < STALE_AFTER_S:
                return detection
        while self._previews:
            added_t, preview = self._previews.pop(next(iter(self._previews)))
            if now - added_t < STALE_AFTER_S and self.pace.rate >= PREVIEWS_NEED_BYTES_PER_S:
                return preview
        return None
