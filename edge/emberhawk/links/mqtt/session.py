"""What an aircraft publishes during one connection to the broker. It has no socket and no clock."""

import math
from collections import deque
from collections.abc import Callable

from emberhawk.links.holdings import Holdings, Lasting
from emberhawk.links.mqtt.ledger import Ledger, Receipts, topics_in
from emberhawk.links.mqtt.topics import ROOT, payload_of, topic_of
from emberhawk.links.outbox import Outbox
from emberhawk.links.parcels import FRAMING_BYTES, Parcel
from emberhawk.messages import Message

LEDGER_EVERY_S = 5.0
LEDGER_SHARE = 0.1  # of the link, at the most
MAX_UNACKNOWLEDGED = 1000  # well under MQTT's 65,535 packet numbers

# Topic, payload and whether to retain it. Gives the number that its acknowledgement will have.
Publish = Callable[[str, bytes, bool], int]


class Session:
    """Decides what the aircraft publishes during one connection.

    News goes at once. What is older goes once the broker's ledger has said what is lacking.
    """

    def __init__(
        self, vehicle: str, holdings: Holdings, publish: Publish, now: float, most_at_once: int
    ) -> None:
        """`most_at_once` is how many unacknowledged messages the broker allows."""
        self._most_at_once = min(most_at_once, MAX_UNACKNOWLEDGED)
        self.ledger_topic = f"{ROOT}/{vehicle}/ledger"
        self.name_is_shared = False
        self.outbox = Outbox(lambda message: [payload_of(message)], now)
        self._vehicle = vehicle
        self._holdings = holdings
        self._publish = publish
        self._incident = holdings.incident
        self._unacknowledged: dict[int, Parcel | None] = {}
        self._opening: int | None = None
        self._found = Ledger()
        self._being_cleared = False
        self._receipts: Receipts | None = None
        self._ended: dict[str, dict[str, int]] = {}
        self._to_clear: deque[str] = deque()
        self._clearing: list[str] = []
        self._ledger_changed = False
        self._ledger_due_t = -math.inf

    @property
    def has_news(self) -> bool:
        in_flight = (parcel and parcel.message for parcel in self._unacknowledged.values())
        lasting_in_flight = any(isinstance(message, Lasting) for message in in_flight)
        return self._receipts is None or self.outbox.has_news or lasting_in_flight

    def open(self, now: float) -> None:
        """Withdraw the last will. Subscribe to the ledger first, so that it comes first."""
        self._opening = self._send(f"{ROOT}/{self._vehicle}/status", b"", now)

    def add(self, message: Message, now: float, alarming: bool) -> None:
        self._follow_incident()
        if not isinstance(message, Lasting) or message.incident == self._incident:
            self.outbox.add(message, now, alarming)

    def add_known(self, messages: list[Lasting]) -> None:
        """What the journal holds."""
        self._follow_incident()
        if self._receipts:
            self.outbox.add_missed(self._receipts.lacking(messages))

    def hear_ledger(self, payload: bytes, retained: bool) -> None:
        """We never hear our own, so a live one is from another aircraft of this name."""
        if retained:
            self._found = Ledger.read(payload)
            return
        self.name_is_shared = True
        being_cleared = self._incident in Ledger.read(payload).incidents
        if self._being_cleared and not being_cleared:  # it took our incident for its own last one
            self.outbox.add_missed(self._holdings.all())
        self._being_cleared = being_cleared

    def acknowledged(self, number: int, now: float) -> None:
        parcel = self._unacknowledged.pop(number)
        self.outbox.pace.acknowledged(number, now)
        if number == self._opening:
            self._opening = None
            self._ended = dict(self._found.incidents)
            self._resume()
        elif parcel and parcel.whole and self._receipts:
            message = parcel.message
            if isinstance(message, Lasting) and message.incident == self._incident:
                self._receipts.acknowledged(message)
                self._ledger_changed = True

    def send_due(self, now: float) -> None:
        while len(self._unacknowledged) < self._most_at_once:
            if self.outbox.pace.in_flight >= self.outbox.pace.allowance:
                return
            if not (self._send_ledger(now) or self._send_clearing(now) or self._send_parcel(now)):
                return

    def send_last_ledger(self, now: float) -> None:
        self._ledger_due_t = -math.inf
        self._send_ledger(now)

    def _follow_incident(self) -> None:
        if self._incident == self._holdings.incident:
            return
        self.outbox.end_incident()
        if self._receipts and self._incident:
            self._ended[self._incident] = self._receipts.blocks()
        self._incident = self._holdings.incident
        if self._receipts:
            self._resume()

    def _resume(self) -> None:
        """Take up the current incident where the broker left it. All others have ended."""
        blocks = self._ended.pop(self._incident or "", {})
        if self._incident in self._clearing:  # part of it is gone
            blocks = dict.fromkeys(blocks, 0)
        self._receipts = Receipts(blocks)
        self.outbox.add_missed(self._receipts.lacking(self._holdings.all()))
        self._clearing = list(self._ended) if self._incident else []
        self._to_clear = deque(
            topic
            for incident in self._clearing
            for block in self._ended[incident]
            for topic in topics_in(self._vehicle, incident, block)
        )
        self._ended.update({name: dict.fromkeys(self._ended[name], 0) for name in self._clearing})
        self._ledger_changed = True
        self._ledger_due_t = -math.inf

    def _send_parcel(self, now: float) -> bool:
        parcel = self.outbox.next(now)
        if parcel is None:
            return False
        message = parcel.message
        lasting = isinstance(message, Lasting)
        number = self._publish(topic_of(message), parcel.frames[0], lasting)
        self._unacknowledged[number] = parcel
        self.outbox.pace.sent(number, parcel.size, now)
        if isinstance(message, Lasting) and self._receipts and self._receipts.sent(message):
            self._ledger_changed = True  # or nobody would know to clear this block
            self._ledger_due_t = -math.inf
        return True

    def _send_ledger(self, now: float) -> bool:
        due = self._ledger_changed and now >= self._ledger_due_t
        if not (due and self._receipts and self._incident) or self.outbox.has_alarms:
            return False
        ledger = Ledger(incidents=self._ended | {self._incident: self._receipts.blocks()})
        payload = ledger.model_dump_json().encode()
        self._send(self.ledger_topic, payload, now)
        self._ledger_changed = False
        its_share_s = len(payload) / self.outbox.pace.allowance / LEDGER_SHARE
        self._ledger_due_t = now + max(LEDGER_EVERY_S, its_share_s)
        return True

    def _send_clearing(self, now: float) -> bool:
        """An empty payload deletes what is retained."""
        if not self._clearing or self.outbox.has_news or self.outbox.has_status:
            return False
        if self._to_clear:
            self._send(self._to_clear.popleft(), b"", now)
            return True
        for incident in self._clearing:
            del self._ended[incident]
        self._clearing = []
        self._ledger_changed = True
        self._ledger_due_t = -math.inf
        return True

    def _send(self, topic: str, payload: bytes, now: float) -> int:
        number = self._publish(topic, payload, True)
        self._unacknowledged[number] = None
        self.outbox.pace.sent(number, len(payload) + FRAMING_BYTES, now)
        return number
