"""The ground's end of an MQTT broker: every aircraft that publishes there."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from threading import Event, Lock, Thread

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from emberhawk.errors import InputError
from emberhawk.links.broker_login import BrokerLogin
from emberhawk.links.heard import Heard, Inbox
from emberhawk.links.mqtt.connection import (
    BrokerError,
    Dialler,
    exchange,
    hang_up,
    new_client_id,
    retry_s,
)
from emberhawk.links.mqtt.reader import BrokerReader
from emberhawk.links.mqtt.topics import ROOT
from emberhawk.messages import Problem
from emberhawk.settings.links import BrokerAddress

WAIT_S = 0.1
CLOSE_S = 0.3
BULKY_AT_ONCE = 2  # so that pictures cannot fill a slow line ahead of the fires
SHED_WHEN_LATE_S = 3.0
SHED_FOR_S = 60.0
NOBODY_AFTER_S = 5.0

log = logging.getLogger(__name__)


class Subscription(Thread):
    """One connection to the broker, for some kinds of message. It dials again when it breaks."""

    def __init__(
        self,
        dialler: Dialler,
        kinds: Sequence[str],
        take: Callable[[MQTTMessage], None],
        inbox: Inbox,
        at_once: int | None = None,
    ) -> None:
        """With `at_once`, the broker waits for our acknowledgement after that many messages."""
        super().__init__(name="mqtt", daemon=True)
        self.error: BrokerError | None = None
        self.connected_t = math.inf
        self.closing = Event()
        self.paused_until = -math.inf
        self.topics_to_repeat: list[str] = []
        self._dialler = dialler
        self._topics = [f"{ROOT}/+/{kind}/#" for kind in kinds]
        self._take = take
        self._inbox = inbox
        self._at_once = at_once
        self._failures = 0

    def run(self) -> None:
        while not self.closing.is_set():
            client = self._dialler.client(new_client_id())
            try:
                self._listen(client)
            except BrokerError as error:
                self.error = error
            except Exception as error:  # whatever it was, the link must come back
                log.exception("the MQTT connection met a fault, and is made again")
                self.error = BrokerError(type(error).__name__)
            self.connected_t = math.inf
            hang_up(client)
            paused_s = self.paused_until - time.monotonic()
            self.closing.wait(max(retry_s(self._failures), paused_s))
            self._failures += 1

    def _listen(self, client: Client) -> None:
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        if self._at_once:
            properties.ReceiveMaximum = self._at_once
        client.on_message = lambda _, __, message: self._take(message)
        self._dialler.connect(client, properties)
        quality = 1 if self._at_once else 0
        client.subscribe([(topic, quality) for topic in self._topics])
        self.connected_t = time.monotonic()
        self.error = None
        self._failures = 0
        while not self.closing.is_set() and time.monotonic() > self.paused_until:
            while self.topics_to_repeat:
                client.subscribe(self.topics_to_repeat.pop(), quality)
            if self._inbox.is_full:
                self.closing.wait(WAIT_S)
            else:
                exchange(client, WAIT_S)
        client.disconnect()


class MqttSource:
    """Listens to every aircraft on one broker.

    Fires have a connection to themselves, so that nothing bulky is ever ahead of one.
    """

    def __init__(self, endpoint: str, login: BrokerLogin, arrived: Event) -> None:
        dialler = _viewer_dialler(endpoint, login)
        self._address = dialler.address
        self._lock = Lock()
        self._reader = BrokerReader(endpoint)
        self._urgent = Inbox(arrived)
        self._rest = Inbox(arrived)
        self._fires = Subscription(dialler, ["status", "fire"], self._take_urgent, self._urgent)
        self._bulky = Subscription(
            dialler, ["picture", "coverage"], self._take_rest, self._rest, BULKY_AT_ONCE
        )
        self._fleeting = Subscription(
            dialler, ["status", "detection", "preview"], self._take_fleeting, self._rest
        )
        self._subscriptions = (self._fires, self._bulky, self._fleeting)
        for subscription in self._subscriptions:
            subscription.start()

    def take(self) -> list[Heard]:
        return self._urgent.take() + self._rest.take()

    def problems(self) -> list[Problem]:
        now = time.monotonic()
        error = self._fires.error
        if error:
            return [Problem.critical("mqtt", error.code, f"{self._address}: {error}")]
        error = self._bulky.error
        if error:
            detail = f"{self._address}: fires come, but no pictures or coverage: {error}"
            return [Problem.warning("mqtt", error.code, detail), *self._reading_problems(now)]
        return self._reading_problems(now)

    def close(self) -> None:
        for subscription in self._subscriptions:
            subscription.closing.set()
        for subscription in self._subscriptions:
            subscription.join(CLOSE_S)

    def _reading_problems(self, now: float) -> list[Problem]:
        with self._lock:
            if not self._reader.has_heard and now - self._fires.connected_t > NOBODY_AFTER_S:
                cause = "no aircraft is there, or this login may not read any"
                return [Problem.warning("mqtt", "no_aircraft", f"{self._address}: {cause}")]
            return self._reader.problems(now)

    def _take_urgent(self, message: MQTTMessage) -> None:
        now = time.monotonic()
        with self._lock:
            heard = self._reader.read(message.topic, bytes(message.payload), message.retain, now)
            self._fires.topics_to_repeat.extend(self._reader.take_topics_to_repeat())
        if heard:
            self._urgent.put(heard)

    def _take_rest(self, message: MQTTMessage) -> None:
        now = time.monotonic()
        with self._lock:
            heard = self._reader.read(message.topic, bytes(message.payload), message.retain, now)
        if heard:
            self._rest.put(heard)

    def _take_fleeting(self, message: MQTTMessage) -> None:
        """A status comes here too, only to show how far behind this connection is."""
        if not message.topic.endswith("/status"):
            self._take_rest(message)
            return
        now = time.monotonic()
        with self._lock:
            delay_s = self._reader.delay_of(bytes(message.payload), now)
        if delay_s > SHED_WHEN_LATE_S:
            self._fleeting.paused_until = now + SHED_FOR_S


def _viewer_dialler(endpoint: str, login: BrokerLogin) -> Dialler:
    try:
        address = BrokerAddress.parse(endpoint)
    except ValueError as error:
        raise InputError(f"an MQTT endpoint: {error}") from None
    if address.exposed and not login.insecure:
        cause = "anyone on the way could read the alerts; use mqtts://, or add --mqtt-insecure"
        raise InputError(f"{endpoint}: {cause}")
    return Dialler(address, address.username, login)
