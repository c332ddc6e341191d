"""The ground's end of every link: what any number of aircraft say."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from emberhawk.errors import InputError
from emberhawk.links import radio
from emberhawk.links.broker_login import BrokerLogin
from emberhawk.links.codec import read_signing_key
from emberhawk.links.heard import Heard, Source
from emberhawk.links.zeromq.source import ZeromqSource
from emberhawk.messages import Problem
from emberhawk.settings.links import is_mavlink_endpoint, is_mqtt_endpoint

__all__ = ["BrokerLogin", "Heard", "Keys", "Receiver", "patience_s"]

SILENT_AFTER_S = 5.0


@dataclass(frozen=True)
class Keys:
    """The secrets with which a viewer listens.

    `servers` has one public key for each ZeroMQ endpoint, in their order, or one for all.
    """

    secret: Path | None = None
    servers: Sequence[Path] = ()
    signing: Path | None = None
    broker: BrokerLogin = field(default_factory=BrokerLogin)


def patience_s(endpoint: str) -> float:
    """After this long without a message, an aircraft counts as silent."""
    return radio.SILENT_AFTER_S if is_mavlink_endpoint(endpoint) else SILENT_AFTER_S


class Receiver:
    """Listens to ZeroMQ, MAVLink and MQTT endpoints at once, until it is closed."""

    def __init__(self, endpoints: Sequence[str], keys: Keys) -> None:
        self._keys = keys
        self._server_keys = _server_keys(endpoints, keys)
        self._signing_key = read_signing_key(keys.signing)
        self._system_ids = radio.SystemIds()
        self._arrived = Event()
        with ExitStack() as stack:
            self._sources = {
                endpoint: stack.enter_context(closing(self._open(endpoint)))
                for endpoint in dict.fromkeys(endpoints)
            }
            self.close = stack.pop_all().close

    def receive(self, timeout_s: float) -> list[Heard]:
        """The messages that are waiting, or the first to come within the time."""
        self._arrived.wait(timeout_s)
        self._arrived.clear()
        return [heard for source in self._sources.values() for heard in source.take()]

    def problems(self) -> dict[str, list[Problem]]:
        """By endpoint, why it is silent or may be missing something."""
        found = {endpoint: source.problems() for endpoint, source in self._sources.items()}
        return {endpoint: problems for endpoint, problems in found.items() if problems}

    def _open(self, endpoint: str) -> Source:
        if is_mavlink_endpoint(endpoint):
            return radio.RadioSource(endpoint, self._signing_key, self._system_ids)
        if is_mqtt_endpoint(endpoint):
            from emberhawk.links.mqtt.source import MqttSource  # paho is slow to import

            return MqttSource(endpoint, self._keys.broker, self._arrived)
        server_key = self._server_keys[endpoint]
        return ZeromqSource(endpoint, self._keys.secret, server_key, self._arrived)


def _server_keys(endpoints: Sequence[str], keys: Keys) -> dict[str, Path | None]:
    zeromq = [e for e in endpoints if not is_mavlink_endpoint(e) and not is_mqtt_endpoint(e)]
    if bool(keys.secret) != bool(keys.servers):
        raise InputError("CURVE needs both --key, which is yours, and --server-key")
    if len(keys.servers) <= 1:
        return dict.fromkeys(zeromq, keys.servers[0] if keys.servers else None)
    if len(keys.servers) != len(zeromq):
        raise InputError("give one --server-key for each ZeroMQ endpoint, in the same order")
    return dict(zip(zeromq, keys.servers, strict=True))
