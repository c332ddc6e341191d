"""Dialling an MQTT broker, and saying plainly why that failed."""

import secrets
import socket
import ssl
import time
from typing import Any

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from emberhawk.errors import InputError
from emberhawk.links.broker_login import BrokerLogin
from emberhawk.settings.links import BrokerAddress

KEEPALIVE_S = 10  # the broker gives the last will after one and a half of these
CONNECT_S = 10.0
ANSWER_POLL_S = 0.1
FIRST_RETRY_S = 0.5
LAST_RETRY_S = 5.0
BAD_LOGIN = (134, 135)  # reason codes: a bad name or password, and not authorised
CERTIFICATE_NOT_YET_VALID = 9  # OpenSSL's number


class BrokerError(Exception):
    """A connection that could not be made or kept. It is `refused` if waiting will not help."""

    def __init__(self, cause: str, refused: bool = False) -> None:
        super().__init__(cause)
        self.code = "mqtt_refused" if refused else "mqtt_down"


class Dialler:
    """Makes connections to one broker. It reads its files at once, and refuses a bad one."""

    def __init__(self, address: BrokerAddress, username: str | None, login: BrokerLogin) -> None:
        self.address = address
        self._username = username
        self._password = login.password()
        self._tls = login.tls_context() if address.tls else None
        self._has_certificate = login.cert_file is not None
        if self._password and not username:
            raise InputError(f"{address}: a password needs a name, as in mqtts://USER@HOST")

    def client(self, client_id: str) -> Client:
        """A new one for each connection, so that nothing of the last is sent again unasked."""
        client = Client(CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5)
        client.connect_timeout = CONNECT_S
        if self._username:
            client.username_pw_set(self._username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        return client

    def connect(self, client: Client, properties: Properties | None = None) -> Any:
        """Waits for the broker's welcome, and gives its properties. Raises BrokerError."""
        answers: list[tuple[ReasonCode, Any]] = []
        client.on_connect = lambda _, __, ___, reason, welcome: answers.append((reason, welcome))
        try:
            client.connect(self.address.host, self.address.port, KEEPALIVE_S, properties=properties)
        except OSError as error:
            raise _explained(error) from None
        deadline = time.monotonic() + CONNECT_S
        while not answers:
            result = client.loop(ANSWER_POLL_S)
            if not answers and result != MQTTErrorCode.MQTT_ERR_SUCCESS:
                raise self._hung_up()
            if not answers and time.monotonic() > deadline:
                raise BrokerError("the broker does not answer")
        reason, welcome = answers[0]
        if reason.value in BAD_LOGIN:
            raise BrokerError("the broker refused the name or the password", refused=True)
        if reason.is_failure:
            raise BrokerError(f"the broker refused the connection: {reason}", refused=True)
        _send_without_delay(client)
        return welcome

    def _hung_up(self) -> BrokerError:
        """Under TLS 1.3, this is all that a client sees when its certificate is refused."""
        if self._tls is None:
            return BrokerError("the broker hung up; it may need mqtts://, or not speak MQTT 5")
        doubt = "refuse this" if self._has_certificate else "need a"
        return BrokerError(f"the broker hung up; it may {doubt} client certificate")


def new_client_id() -> str:
    """Nobody can guess it, so nobody can take its connection over."""
    return f"emberhawk{secrets.token_hex(7)}"


def exchange(client: Client, wait_s: float) -> None:
    """Send and receive for a moment. Raises BrokerError."""
    if client.loop(wait_s) != MQTTErrorCode.MQTT_ERR_SUCCESS:
        raise BrokerError("the connection broke")


def hang_up(client: Client) -> None:
    """With no goodbye, so that the broker gives the last will."""
    connection = client.socket()
    if connection:
        connection.close()


def retry_s(failures: int) -> float:
    return float(min(FIRST_RETRY_S * 2 ** min(failures, 8), LAST_RETRY_S))


def _send_without_delay(client: Client) -> None:
    connection = client.socket()
    if isinstance(connection, socket.socket):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _explained(error: OSError) -> BrokerError:
    if isinstance(error, ssl.SSLCertVerificationError):
        cause = f"the broker's certificate is not trusted: {error.verify_message.rstrip('.')}"
        if error.verify_code == CERTIFICATE_NOT_YET_VALID:
            cause += "; this computer's clock is probably not set yet"
        return BrokerError(cause, refused=True)
    if isinstance(error, ssl.SSLError) and "ALERT" in (error.reason or ""):
        alert = error.reason.lower().replace("_", " ")
        return BrokerError(f"the broker refused TLS: {alert}", refused=True)
    if isinstance(error, ssl.SSLError | ConnectionResetError):
        return BrokerError("the connection broke while TLS was set up; does this port speak TLS?")
    return BrokerError(error.strerror or "no answer")
