"""Keeps TAK up to date: changes at once, repeats before they go stale, and deletions."""

import math
from collections.abc import Iterator
from itertools import islice

from emberhawk.ground.job.places import Place
from emberhawk.ground.listening.fleet import Health, TrackedAircraft
from emberhawk.ground.tak.connection import TakConnection, cause_of
from emberhawk.ground.tak.events import (
    EventType,
    Marker,
    aircraft_marker,
    deletion,
    event,
    fire_markers,
)
from emberhawk.ground.tak.login import TakLogin

REPEATS = 5  # before an event goes stale, since UDP loses some
MAX_BURST = 100
MAX_AGE_S = 24 * 3600  # TAK shows whatever it is sent as current


class TakClient:
    """Sends the open fires and the aircraft to TAK.

    `problem` says why the last call failed; the next one tries again.
    """

    def __init__(self, address: str, login: TakLogin | None = None) -> None:
        self.problem: str | None = None
        self._address = address
        self._connection = TakConnection(address, login or TakLogin())
        self._markers: dict[Place, list[Marker]] = {}
        self._sent: dict[str, tuple[Marker, float]] = {}
        self._deletions: dict[str, tuple[Marker, float]] = {}

    def show(
        self, places: list[Place], fleet: list[TrackedAircraft], now: float, utc: float
    ) -> None:
        """Call often, with all that there is. `now` is monotonic."""
        known = self._markers
        self._markers = {p: known[p] if p in known else fire_markers(p) for p in places}
        markers = [
            aircraft_marker(aircraft.name, aircraft.position)
            for aircraft in fleet
            if aircraft.position and aircraft.has_fix and aircraft.health is not Health.LOST
        ]
        for own in self._markers.values():
            markers += [marker for marker in own if utc - (marker.seen or utc) <= MAX_AGE_S]
        self._send(markers, now, utc)

    def close(self) -> None:
        self._connection.close()

    def _send(self, markers: list[Marker], now: float, utc: float) -> None:
        try:
            for marker in islice(self._due(markers, now), MAX_BURST):
                self._connection.send(event(marker, utc))
                self._sent[marker.uid] = (marker, now)
            self._connection.discard_replies()
            self.problem = None
        except OSError as error:
            self.problem = f"TAK at {self._address}: {cause_of(error)}"
            self._sent = {uid: (marker, -math.inf) for uid, (marker, _) in self._sent.items()}
            self.close()

    def _due(self, markers: list[Marker], now: float) -> Iterator[Marker]:
        """The news first, and then the repeats."""
        wanted = {marker.uid: marker for marker in markers}
        wanted |= self._deleted(wanted, now)
        self._sent = {uid: last for uid, last in self._sent.items() if uid in wanted}
        sent = self._sent
        yield from [m for uid, m in wanted.items() if uid not in sent or sent[uid][0] != m]
        yield from [m for m, t in sent.values() if now - t >= m.type.stale_s / REPEATS]

    def _deleted(self, wanted: dict[str, Marker], now: float) -> dict[str, Marker]:
        """A deletion repeats for as long as what it deletes would have lasted."""
        for uid, (marker, _) in self._sent.items():
            if uid not in wanted and marker.type in (EventType.SPOT, EventType.LINE):
                self._deletions[uid] = (deletion(marker), now)
        self._deletions = {
            uid: (marker, t)
            for uid, (marker, t) in self._deletions.items()
            if uid not in wanted and now - t < EventType.SPOT.stale_s
        }
        return {uid: marker for uid, (marker, _) in self._deletions.items()}
