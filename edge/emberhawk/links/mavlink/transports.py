"""The bytes under MAVLink: UDP, TCP or a serial port. Every failure is an OSError."""

import select
import socket
from typing import Any, Protocol

import serial

from emberhawk.settings.links import MAVLINK_LISTENERS, MAVLINK_NETWORK, MAVLINK_SERIAL

WAIT_S = 0.05
SEND_TIMEOUT_S = 0.5
DEFAULT_BAUD = 57_600


class Transport(Protocol):
    """An open port."""

    @property
    def has_peer(self) -> bool: ...

    def read(self) -> bytes:
        """Waits briefly; empty if nothing came."""
        ...

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


def open_transport(endpoint: str, only_sender: str | None = None) -> Transport:
    """With `only_sender`, what any other host sends is dropped."""
    port = MAVLINK_SERIAL.fullmatch(endpoint)
    if port:
        return Serial(port[1], int(port[2] or DEFAULT_BAUD))
    match = MAVLINK_NETWORK.fullmatch(endpoint)
    assert match, "the settings admit no other form"
    kind = match[1]
    address = (match[2], int(match[3]))
    listen = kind in MAVLINK_LISTENERS
    allowed = socket.gethostbyname(only_sender) if only_sender else None
    if kind.startswith("udp"):
        return Udp(address, listen, allowed)
    return Tcp(address, listen, allowed)


def _readable(*sockets: socket.socket | None) -> list[socket.socket]:
    return select.select([each for each in sockets if each], [], [], WAIT_S)[0]


class Udp:
    """A UDP port. When listening, it answers whoever spoke last."""

    def __init__(self, address: tuple[str, int], listen: bool, allowed: str | None) -> None:
        self._allowed = allowed
        address = (socket.gethostbyname(address[0]), address[1])
        self._listen = listen
        self._peer: Any = None if listen else address
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        if listen:
            try:
                self._socket.bind(address)
            except OSError:
                self.close()
                raise

    @property
    def has_peer(self) -> bool:
        return self._peer is not None

    def read(self) -> bytes:
        if not _readable(self._socket):
            return b""
        try:
            data, sender = self._socket.recvfrom(65_535)
        except ConnectionResetError:  # how Windows says that an earlier datagram found nobody
            return b""
        if self._allowed not in (None, sender[0]):
            return b""
        if self._listen:
            self._peer = sender
        return data

    def write(self, data: bytes) -> None:
        self._socket.sendto(data, self._peer)

    def close(self) -> None:
        self._socket.close()


class Tcp:
    """A TCP connection. When listening, it serves whoever connected last."""

    def __init__(self, address: tuple[str, int], listen: bool, allowed: str | None) -> None:
        self._allowed = allowed
        self._server = socket.create_server(address) if listen else None
        self._socket = None if listen else socket.create_connection(address, SEND_TIMEOUT_S)

    @property
    def has_peer(self) -> bool:
        return self._socket is not None

    def read(self) -> bytes:
        ready = _readable(self._server, self._socket)
        if self._server and self._server in ready:
            self._accept(self._server)
        elif self._socket and ready:
            data = self._socket.recv(65_535)
            if data:
                return data
            raise ConnectionError("closed by the other end")
        return b""

    def _accept(self, server: socket.socket) -> None:
        newcomer, sender = server.accept()
        if self._allowed not in (None, sender[0]):
            newcomer.close()
            return
        if self._socket:
            self._socket.close()
        self._socket = newcomer
        self._socket.settimeout(SEND_TIMEOUT_S)

    def write(self, data: bytes) -> None:
        if self._socket:
            self._socket.sendall(data)

    def close(self) -> None:
        for each in filter(None, (self._socket, self._server)):
            each.close()


class Serial:
    """A wire or a radio, which needs nobody to speak first."""

    has_peer = True

    def __init__(self, port: str, baud: int) -> None:
        try:
            self._port = serial.Serial(port, baud, timeout=WAIT_S, write_timeout=SEND_TIMEOUT_S)
        except ValueError as error:  # a baud rate that the driver refuses
            raise OSError(str(error)) from None

    def read(self) -> bytes:
        return self._port.read(max(self._port.in_waiting, 1))  # at once, as arrival times matter

    def write(self, data: bytes) -> None:
        self._port.write(data)

    def close(self) -> None:
        self._port.close()
