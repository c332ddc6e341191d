"""Cursor-on-Target for TAK: a marker for each open fire with a position, and each aircraft."""

import math
import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any
from urllib.parse import quote, urlsplit
from xml.etree import ElementTree

from emberhawk.errors import InputError
from emberhawk.ground import words
from emberhawk.ground.places import Place
from emberhawk.ground.records import iso
from emberhawk.messages import Aircraft

SPOT, CIVIL_AIRCRAFT, DELETE = "b-m-p-s-m", "a-f-A-C", "t-x-d-d"
STALE_S = {SPOT: 300.0, CIVIL_AIRCRAFT: 15.0, DELETE: 300.0}
REPEATS = 5  # before it goes stale, since UDP loses some
RED, YELLOW = "-65536", "-256"
UNKNOWN = 9_999_999.0
MAX_BURST, TIMEOUT_S = 100, 2.0


@dataclass(frozen=True)
class Marker:
    uid: str
    type: str
    lat: float = 0
    lon: float = 0
    error_m: float = UNKNOWN
    callsign: str = ""
    remarks: str = ""
    colour: str = ""


def fire_markers(places: Iterable[Place]) -> list[Marker]:
    return [
        Marker(
            _uid(*place.key),
            SPOT,
            position.lat,
            position.lon,
            position.error_m,
            place.name,
            "\n".join(f"{name}: {text}" for name, text in words.facts(place).items()),
            YELLOW if place.status == "unseen" else RED,
        )
        for place in places
        if place.open and (position := place.position)
    ]


def aircraft_marker(name: str, here: Aircraft) -> Marker:
    return Marker(_uid(name), CIVIL_AIRCRAFT, here.lat, here.lon, callsign=name)


def event(marker: Marker, utc: float) -> bytes:
    """Heights are left unknown: TAK's are over the ellipsoid, and ours over sea level."""
    times = {"time": iso(utc), "start": iso(utc), "stale": iso(utc + STALE_S[marker.type])}
    uid = f"{marker.uid}/delete" if marker.type == DELETE else marker.uid
    root = ElementTree.Element("event", times, version="2.0", uid=uid, type=marker.type, how="m-g")
    point = {"lat": marker.lat, "lon": marker.lon, "ce": marker.error_m}
    point |= {"hae": UNKNOWN, "le": UNKNOWN}
    ElementTree.SubElement(root, "point", {name: f"{n:.7f}" for name, n in point.items()})
    detail = ElementTree.SubElement(root, "detail")
    if marker.type == DELETE:
        ElementTree.SubElement(detail, "link", uid=marker.uid, relation="none", type=SPOT)
        ElementTree.SubElement(detail, "__forcedelete")
    else:
        ElementTree.SubElement(detail, "contact", callsign=words.printable(marker.callsign))
        ElementTree.SubElement(detail, "remarks").text = words.printable(marker.remarks)
    if marker.colour:
        ElementTree.SubElement(detail, "color", argb=marker.colour)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _uid(*parts: object) -> str:
    return "/".join(["emberhawk", *(quote(str(part), safe="") for part in parts)])


class Tak:
    def __init__(self, address: str) -> None:
        self.problem: str | None = None
        self._name = address
        self._socket: socket.socket | None = None
        self._peer: Any = None
        self._kind, self._address = _parse(address)
        self._sent: dict[str, tuple[Marker, float]] = {}
        self._deletes: dict[str, float] = {}

    def send(self, markers: list[Marker], now: float, utc: float) -> None:
        """Call often, with all that should be shown. A failure is tried again at the next call."""
        try:
            connection = self._socket = self._socket or self._connect()
            for marker in islice(self._due(markers, now), MAX_BURST):
                self._deliver(connection, event(marker, utc))
                self._sent[marker.uid] = marker, now
            self._discard_replies(connection)
            self.problem = None
        except OSError as error:
            self.problem = f"TAK at {self._name}: {error.strerror or error}"
            self._sent = {uid: (m, -math.inf) for uid, (m, _) in self._sent.items()}
            self.close()

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def _due(self, markers: list[Marker], now: float) -> Iterator[Marker]:
        """The news first, and then the repeats."""
        wanted = {marker.uid: marker for marker in markers}
        for uid, (marker, _) in self._sent.items():
            if uid not in wanted and marker.type == SPOT:
                self._deletes[uid] = now
        self._deletes = {
            uid: t
            for uid, t in self._deletes.items()
            if uid not in wanted and now - t < STALE_S[SPOT]
        }
        wanted |= {uid: Marker(uid, DELETE) for uid in self._deletes}
        sent = self._sent = {uid: last for uid, last in self._sent.items() if uid in wanted}
        yield from [m for uid, m in wanted.items() if uid not in sent or sent[uid][0] != m]
        yield from [m for m, t in sent.values() if now - t >= STALE_S[m.type] / REPEATS]

    def _connect(self) -> socket.socket:
        if self._kind == socket.SOCK_STREAM:
            return socket.create_connection(self._address, TIMEOUT_S)
        family, *_, self._peer = socket.getaddrinfo(*self._address, type=self._kind)[0]
        return socket.socket(family, self._kind)

    def _deliver(self, connection: socket.socket, data: bytes) -> None:
        if self._kind == socket.SOCK_STREAM:
            connection.sendall(data)
        else:
            connection.sendto(data, self._peer)

    def _discard_replies(self, connection: socket.socket) -> None:
        """A TAK server sends everyone's traffic, and drops a client that does not read it."""
        if self._kind == socket.SOCK_STREAM:
            connection.setblocking(False)
            with suppress(BlockingIOError):
                if not connection.recv(1 << 20):
                    raise ConnectionError("closed by the other end")
            connection.settimeout(TIMEOUT_S)


def _parse(address: str) -> tuple[socket.SocketKind, tuple[str, int]]:
    kinds = {"udp": socket.SOCK_DGRAM, "tcp": socket.SOCK_STREAM}
    with suppress(ValueError):
        parts = urlsplit(address)
        if parts.scheme in kinds and parts.hostname and parts.port:
            return kinds[parts.scheme], (parts.hostname.encode("idna").decode(), parts.port)
    raise InputError(f"--tak {address}: expected udp://HOST:PORT or tcp://HOST:PORT")
