"""The thread that keeps the aircraft connected to an MQTT broker."""

import logging
import time
from collections.abc import Sequence
from threading import Lock, Thread
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from emberhawk.links.broker_login import BrokerLogin
from emberhawk.links.holdings import Holdings
from emberhawk.links.mqtt.connection import (
    BrokerError,
    Dialler,
    exchange,
    hang_up,
    new_client_id,
    retry_s,
)
from emberhawk.links.mqtt.session import Session
from emberhawk.links.mqtt.topics import GONE, ROOT, payload_of, topic_of
from emberhawk.messages import Fire, Message, Picture, Problem, Stamper, Status
from emberhawk.settings import Settings
from emberhawk.settings.links import BrokerAddress
from emberhawk.waiting import Flag

TICK_S = 0.05
SLOW_AFTER_S = 5.0
DEAD_AFTER_S = 30.0
CONNECTING_S = 3.0  # how long the first connection may take before it is a problem
CLOSE_S = 0.5
ACKNOWLEDGED = 1  # MQTT's quality of service
NOT_AUTHORISED = 135
UNLIMITED = 65_535

log = logging.getLogger(__name__)


class MqttLink:
    """Publishes every message to a broker.

    It dials out, so the aircraft needs no address of its own. Only its thread uses the client.
    """

    name = "mqtt"

    def __init__(self, settings: Settings) -> None:
        self._vehicle = settings.vehicle
        self._dialler = aircraft_dialler(settings)
        self._client_id = new_client_id()
        self._lock = Lock()
        self._closing = Flag()
        self._holdings = Holdings()
        self._session: Session | None = None
        self._status: Status | None = None
        self._problem: Problem | None = None
        self._failures = 0
        self._started_t = self._served_t = time.monotonic()
        self._thread = Thread(target=self._run, name=self.name, daemon=True)
        self._thread.start()

    @property
    def alive_t(self) -> float:
        """Looking a name up can take minutes with no network, and a restart would not help."""
        return self._served_t if self._session else time.monotonic()

    @property
    def has_news(self) -> bool:
        with self._lock:
            return self._session.has_news if self._session else self._problem is None

    def begin(self, incident: str, fires: Sequence[Fire], pictures: Sequence[Picture]) -> None:
        with self._lock:
            added = self._holdings.begin(incident, [*fires, *pictures])
            if self._session:
                self._session.add_known(added)

    def publish(self, message: Message) -> None:
        with self._lock:
            alarming = self._holdings.keep(message)
            if isinstance(message, Status):
                self._status = message
            if self._session:
                self._session.add(message, time.monotonic(), alarming)

    def problems(self) -> list[Problem]:
        now = time.monotonic()
        with self._lock:
            if self._session:
                return self._problems_of(self._session, now)
            if self._problem is None and now - self._started_t > CONNECTING_S:
                return [self._warning("mqtt_down", "not connected yet")]
            return [self._problem] if self._problem else []

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CLOSE_S)

    def _problems_of(self, session: Session, now: float) -> list[Problem]:
        found = [self._problem] if self._problem else []
        waiting_s = session.outbox.pace.waiting_s(now)
        if waiting_s > SLOW_AFTER_S:
            found.append(self._warning("mqtt_slow", f"nothing acknowledged for {waiting_s:.0f} s"))
        if session.name_is_shared:
            cause = f"another aircraft is also named {self._vehicle}; give each its own name"
            found.append(self._warning("mqtt_name_shared", cause))
        return found

    def _warning(self, code: str, cause: str) -> Problem:
        return Problem.warning(self.name, code, f"{self._dialler.address}: {cause}")

    def _run(self) -> None:
        while not self._closing.is_set():
            client = self._dialler.client(self._client_id)
            try:
                self._serve(client)
            except BrokerError as error:
                self._problem = self._warning(error.code, str(error))
            except Exception as error:  # whatever it was, the link must come back
                log.exception("the MQTT link met a fault, and connects again")
                self._problem = self._warning("mqtt_down", type(error).__name__)
            with self._lock:
                self._session = None
            hang_up(client)
            self._closing.wait(retry_s(self._failures))
            self._failures += 1

    def _serve(self, client: Client) -> None:
        session = self._connect(client)
        while not self._closing.is_set():
            exchange(client, TICK_S)
            with self._lock:
                self._served_t = now = time.monotonic()
                session.send_due(now)
                if session.outbox.pace.waiting_s(now) > DEAD_AFTER_S:
                    raise BrokerError(f"nothing acknowledged for {DEAD_AFTER_S:.0f} s")
        with self._lock:
            session.send_last_ledger(time.monotonic())
        will_too = ReasonCode(PacketTypes.DISCONNECT, "Disconnect with will message")
        client.disconnect(will_too)
        client.loop(TICK_S)

    def _connect(self, client: Client) -> Session:
        will = self._last_will()
        client.will_set(topic_of(will), payload_of(will), ACKNOWLEDGED, retain=True)
        client.max_inflight_messages = 0  # the session keeps to the broker's own limit
        welcome = self._dialler.connect(client)

        def publish(topic: str, payload: bytes, retain: bool) -> int:
            return client.publish(topic, payload, ACKNOWLEDGED, retain).mid

        most_at_once = getattr(welcome, "ReceiveMaximum", UNLIMITED)
        client.on_message = self._on_ledger
        client.on_publish = self._on_acknowledgement
        with self._lock:
            self._served_t = now = time.monotonic()
            session = Session(self._vehicle, self._holdings, publish, now, most_at_once)
            client.subscribe(session.ledger_topic, options=SubscribeOptions(noLocal=True))
            session.open(now)
            self._session = session
        return session

    def _on_ledger(self, _: Client, __: Any, message: MQTTMessage) -> None:
        with self._lock:
            if self._session:
                self._session.hear_ledger(bytes(message.payload), message.retain)

    def _on_acknowledgement(
        self, _: Client, __: Any, number: int, reason: ReasonCode, ___: Properties
    ) -> None:
        if reason.is_failure:
            raise refusal_to_publish(reason, self._vehicle)
        with self._lock:
            self._problem = None
            self._failures = 0
            if self._session:
                self._session.acknowledged(number, time.monotonic())

    def _last_will(self) -> Status:
        """A status that any reader takes as "not ok", for the broker to give when we are gone."""
        gone = Problem.critical("link", GONE, "the aircraft has left the broker")
        latest = self._status
        stamp = Stamper(self._vehicle)(time.monotonic())
        return Status(
            **stamp,
            ok=False,
            problems=[gone],
            backend="unknown",
            gate_score=None,
            fires=latest.fires if latest else 0,
            cameras={},
        )


def aircraft_dialler(settings: Settings) -> Dialler:
    """Raises InputError for an unusable password or certificate file."""
    mqtt = settings.mqtt
    address = BrokerAddress.parse(mqtt.broker or "")
    login = BrokerLogin(mqtt.password_file, mqtt.ca_file, mqtt.cert_file, mqtt.key_file)
    return Dialler(address, address.username or settings.vehicle, login)


def refusal_to_publish(reason: ReasonCode, vehicle: str) -> BrokerError:
    if reason.value == NOT_AUTHORISED:
        cause = f"this login may not write under {ROOT}/{vehicle}/; it must be the vehicle's own"
        return BrokerError(cause, refused=True)
    return BrokerError(f"the broker refused a message: {reason}", refused=True)
