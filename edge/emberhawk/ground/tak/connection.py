"""The socket to TAK: UDP, TCP, or TLS with the certificates that a TAK server issues."""

import socket
import ssl
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from emberhawk.errors import InputError
from emberhawk.ground.tak.login import TakLogin

SCHEMES = ("udp", "tcp", "ssl")
TIMEOUT_S = 2.0
MAX_REPLY_BYTES = 1 << 20


class TakConnection:
    """One connection to TAK.

    It connects when it is first used, and again after `close`. Every failure is an OSError.
    """

    def __init__(self, address: str, login: TakLogin) -> None:
        self._scheme, self._host, self._port = _parse(address)
        if self._scheme != "ssl" and login != TakLogin():
            raise InputError(f"--tak {address}: certificates are for ssl://HOST:PORT")
        self._tls: ssl.SSLContext | None = None
        if self._scheme == "ssl":
            from emberhawk.ground.tak.certificates import tls_context  # its library is large

            self._tls = tls_context(login)
        self._server_name = login.server_name or self._host
        self._socket: socket.socket | None = None
        self._peer: Any = None

    def send(self, data: bytes) -> None:
        if self._scheme == "udp":
            self._connected().sendto(data, self._peer)
        else:
            self._connected().sendall(data)

    def discard_replies(self) -> None:
        """A TAK server sends everyone's traffic, and drops a client that does not read it."""
        connection = self._connected()
        if self._scheme == "udp":
            return
        connection.setblocking(False)
        received = 0
        with suppress(BlockingIOError, ssl.SSLWantReadError):
            while received < MAX_REPLY_BYTES:
                reply = connection.recv(MAX_REPLY_BYTES)
                if not reply:
                    raise ConnectionError("closed by the other end")
                received += len(reply)
        connection.settimeout(TIMEOUT_S)

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def _connected(self) -> socket.socket:
        if self._socket is None:
            self._socket = self._connect()
        return self._socket

    def _connect(self) -> socket.socket:
        if self._scheme == "udp":
            found = socket.getaddrinfo(self._host, self._port, type=socket.SOCK_DGRAM)
            family, *_, self._peer = found[0]
            return socket.socket(family, socket.SOCK_DGRAM)
        plain = socket.create_connection((self._host, self._port), TIMEOUT_S)
        if self._tls is None:
            return plain
        return self._tls.wrap_socket(plain, server_hostname=self._server_name)


def cause_of(error: OSError) -> str:
    """In words that say what to mend."""
    if isinstance(error, ssl.SSLCertVerificationError):
        advice = "check --tak-ca and --tak-server-name"
        return f"its certificate is not trusted ({error.verify_message.rstrip('.')}); {advice}"
    if isinstance(error, ssl.SSLError) and "ALERT" in (error.reason or ""):
        return f"it refused our certificate ({error.reason}); check --tak-cert"
    return str(error.strerror or error)


def _parse(address: str) -> tuple[str, str, int]:
    with suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme in SCHEMES and parts.hostname and parts.port:
            return parts.scheme, parts.hostname.encode("idna").decode(), parts.port
    expected = "udp://HOST:PORT, tcp://HOST:PORT or ssl://HOST:PORT"
    raise InputError(f"--tak {address}: expected {expected}")
