"""Settings of the links to the ground."""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from pydantic import Field, field_validator, model_validator

from emberhawk.settings.section import FilePath, Section

HOST = r"(?:[\w-]{1,63}\.){0,8}[\w-]{1,63}"
ZEROMQ_NETWORK = re.compile(r"tcp://([^;\s]+):([0-9]{1,5})")
MAVLINK_NETWORK = re.compile(rf"(udpin|udpout|udp|tcpin|tcp):({HOST}):(\d{{1,5}})", re.ASCII)
MAVLINK_SERIAL = re.compile(r"(?:serial:(?://)?)?(/[^,]+?|COM\d+)(?:[,:]([1-9]\d{2,7}))?")
MAVLINK_LISTENERS = ("udpin", "udp", "tcpin")
MAX_MAVLINK_ENDPOINTS = 8
PORTS = range(1, 65_536)
MQTT_PORTS = {"mqtt": 1883, "mqtts": 8883}


def is_mavlink_endpoint(endpoint: str) -> bool:
    network = MAVLINK_NETWORK.fullmatch(endpoint)
    if network:
        return int(network[3]) in PORTS
    return bool(MAVLINK_SERIAL.fullmatch(endpoint))


def is_zeromq_endpoint(endpoint: str) -> bool:
    """ZeroMQ itself takes a mistyped port, such as 555555 or 555S, for another one."""
    network = ZEROMQ_NETWORK.fullmatch(endpoint)
    if network:
        return int(network[2]) in PORTS
    return bool(re.fullmatch(r"ipc://.+", endpoint))


def is_mqtt_endpoint(endpoint: str) -> bool:
    """Whether it is meant as one. `BrokerAddress.parse` says whether it is sound."""
    return endpoint.strip().lower().startswith(("mqtt:", "mqtts:"))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class BrokerAddress:
    """Where an MQTT broker is, and who to log in as if the address says."""

    host: str
    port: int
    tls: bool
    username: str | None

    @classmethod
    def parse(cls, url: str) -> "BrokerAddress":
        """No error repeats the address, since a password may have been typed into it."""
        if re.search(r"//.*:.*@", url):
            raise ValueError("a password does not belong in the address; put it in a file")
        mistyped = ValueError("expected mqtts://HOST, or mqtts://USER@HOST:PORT")
        try:
            parts = urlsplit(url.strip())
            port = MQTT_PORTS[parts.scheme] if parts.port is None else parts.port
        except (ValueError, KeyError):
            raise mistyped from None
        host = parts.hostname or ""
        sound_host = re.fullmatch(rf"{HOST}|[0-9a-f:]+", host, re.ASCII)
        leftovers = parts.path.strip("/") + parts.query + parts.fragment
        if parts.scheme not in MQTT_PORTS or not sound_host or not port or leftovers:
            raise mistyped
        username = unquote(parts.username) if parts.username else None
        return cls(host, port, parts.scheme == "mqtts", username)

    @property
    def exposed(self) -> bool:
        """Whether what is sent to it could be read on the way."""
        return not self.tls and not is_loopback(self.host)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class MavlinkSettings(Section):
    """The autopilot, and through it the pilot and the telemetry radio."""

    endpoint: str | list[str] | None = Field(
        default=None,
        description="The autopilot's port: /dev/PORT,BAUD, or udpout:, udpin:, tcp: or "
        "tcpin:HOST:PORT. With a list of up to 8, alerts go to each, and telemetry comes from the "
        "first on which the autopilot is heard.",
    )
    system_id: int | None = Field(
        default=None,
        ge=1,
        le=254,
        description="The autopilot's system id. Unset, it is that of the first autopilot heard.",
    )
    marker: bool = Field(
        default=False,
        description="Put a camera icon on QGroundControl's map for each fire.",
    )
    pictures: bool = Field(
        default=True,
        description="Send a small picture of each fire, in what is left of the radio's budget.",
    )
    signing_key_file: FilePath | None = Field(
        default=None,
        description="A file with the signing key: 64 hexadecimal digits, or a passphrase. "
        "Everything unsigned is then ignored.",
    )
    peer: str | None = Field(
        default=None,
        description="The one host, by IPv4 address or name, that may speak to an endpoint that "
        "listens or broadcasts beyond loopback.",
    )
    insecure: bool = Field(
        default=False,
        description="Take unsigned telemetry from anyone on the network.",
    )

    @property
    def endpoints(self) -> list[str]:
        return [self.endpoint] if isinstance(self.endpoint, str) else self.endpoint or []

    def only_sender(self, endpoint: str) -> str | None:
        """The host that this endpoint listens to, or None if it hears whoever reaches it."""
        if _is_open_to_network(endpoint):
            return self.peer
        network = MAVLINK_NETWORK.fullmatch(endpoint)
        if network and network[1] == "udpout" and not (self.signing_key_file or self.insecure):
            return network[2]
        return None

    @field_validator("endpoint", mode="before")
    @classmethod
    def _known_forms(cls, endpoint: object) -> object:
        if endpoint is None:
            return None
        endpoints = endpoint if isinstance(endpoint, list) else [endpoint]
        if len(endpoints) > MAX_MAVLINK_ENDPOINTS:
            raise ValueError(f"past the limit of {MAX_MAVLINK_ENDPOINTS} endpoints")
        if not all(isinstance(each, str) and is_mavlink_endpoint(each) for each in endpoints):
            raise ValueError("expected udpout:, udpin:, tcp: or tcpin:HOST:PORT, or /dev/PORT,BAUD")
        if len(set(endpoints)) < len(endpoints):
            raise ValueError("an endpoint is named twice")
        return endpoint

    @field_validator("peer")
    @classmethod
    def _one_host(cls, peer: str | None) -> str | None:
        if peer is not None and not re.fullmatch(HOST, peer, re.ASCII):
            raise ValueError("expected an IPv4 address or a host's name, with no port")
        return peer

    @model_validator(mode="after")
    def _private(self) -> "MavlinkSettings":
        if self.signing_key_file or self.peer or self.insecure:
            return self
        for endpoint in filter(_is_open_to_network, self.endpoints):
            raise ValueError(
                f"endpoint = {endpoint} lets anyone on the network feed false positions; "
                "use 127.0.0.1, set signing_key_file, name the peer, or set insecure = true"
            )
        return self


class ZmqSettings(Section):
    """Every message, for whoever can reach the aircraft."""

    bind: str = Field(
        default="tcp://127.0.0.1:5555",
        description="Where subscribers connect: tcp://ADDRESS:PORT or ipc://PATH. Beyond "
        "loopback it needs keys, or insecure.",
    )
    secret_key_file: FilePath | None = Field(
        default=None,
        description="The aircraft's .key_secret file, made by `emberhawk keys`.",
    )
    allowed_clients: FilePath | None = Field(
        default=None,
        description="A folder with the .key file of each client that may listen.",
    )
    insecure: bool = Field(
        default=False,
        description="Let anyone on the network listen, with no keys.",
    )
    preview_hz: float = Field(
        default=0,
        ge=0,
        le=5,
        description="Small whole frames a second from each camera, on ZeroMQ and MQTT.",
    )

    @model_validator(mode="after")
    def _private(self) -> "ZmqSettings":
        if bool(self.secret_key_file) != bool(self.allowed_clients):
            raise ValueError("CURVE needs both secret_key_file and allowed_clients")
        if not is_zeromq_endpoint(self.bind):
            raise ValueError("bind must look like tcp://127.0.0.1:5555 or ipc:///run/emberhawk")
        network = ZEROMQ_NETWORK.fullmatch(self.bind)
        if network and not (self.secret_key_file or self.insecure or is_loopback(network[1])):
            raise ValueError(
                f"bind = {self.bind} lets anyone on the network read the alerts; "
                "use 127.0.0.1, set secret_key_file and allowed_clients, or set insecure = true"
            )
        return self


class MqttSettings(Section):
    """A broker that the aircraft dials, for links on which it has no reachable address."""

    broker: str | None = Field(
        default=None,
        repr=False,
        description="mqtts://HOST, with :PORT if that is not 8883. The aircraft logs in under "
        "its own name, unless USER@ comes before the host. On loopback, mqtt:// will do.",
    )
    password_file: FilePath | None = Field(
        default=None,
        description="A file with the aircraft's password.",
    )
    ca_file: FilePath | None = Field(
        default=None,
        description="The certificate of the authority that signed the broker's, as PEM. Unset, "
        "the system's authorities are trusted.",
    )
    cert_file: FilePath | None = Field(
        default=None,
        description="The aircraft's client certificate, as PEM.",
    )
    key_file: FilePath | None = Field(
        default=None,
        description="The private key of that certificate, unless cert_file holds it too.",
    )
    insecure: bool = Field(
        default=False,
        description="Allow mqtt:// beyond loopback, as inside a VPN. It never turns off the check "
        "of a certificate.",
    )

    @field_validator("broker")
    @classmethod
    def _known_form(cls, broker: str | None) -> str | None:
        if broker is not None:
            BrokerAddress.parse(broker)
        return broker

    @model_validator(mode="after")
    def _private(self) -> "MqttSettings":
        if self.broker and BrokerAddress.parse(self.broker).exposed and not self.insecure:
            raise ValueError(
                "mqtt:// lets anyone on the way read the alerts and the password; "
                "use mqtts://, or set insecure = true"
            )
        return self


def _is_open_to_network(endpoint: str) -> bool:
    """Whether a MAVLink endpoint listens beyond loopback, or broadcasts to whoever answers."""
    network = MAVLINK_NETWORK.fullmatch(endpoint)
    if network is None or is_loopback(network[2]):
        return False
    return network[1] in MAVLINK_LISTENERS or network[2].endswith(".255")
