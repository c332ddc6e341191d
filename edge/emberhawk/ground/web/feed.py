"""Keeps any number of pages up to date, by sending each only what it lacks."""

import json
import secrets
from collections.abc import Callable, Iterator, Mapping
from threading import Condition
from typing import Any

from emberhawk.ground.job.situation import Situation
from emberhawk.ground.web.views import View, leg_view, place_view, zone_view

WAIT_S = 2.0
ITEMS_A_CHUNK = 200


class VersionedTable:
    """Keeps items as JSON, each with the version of its last change. A removed item is null."""

    def __init__(self, view: Callable[..., View]) -> None:
        self._view = view
        self._items: Mapping[str, tuple[Any, ...]] = {}
        self._texts: dict[str, tuple[int, bytes]] = {}

    def update(self, items: Mapping[str, tuple[Any, ...]], version: int) -> None:
        """Each item is the arguments of its view."""
        for key in self._items.keys() - items.keys():
            self._put(key, None, version)
        for key, item in items.items():
            if self._items.get(key) != item:
                self._put(key, self._view(*item), version)
        self._items = items

    def since(self, version: int) -> list[bytes]:
        return [text for changed, text in self._texts.values() if changed > version]

    def _put(self, key: str, view: View | None, version: int) -> None:
        text = json.dumps([key, view], separators=(",", ":")).encode()
        if key not in self._texts or self._texts[key][1] != text:
            self._texts[key] = (version, text)


class Feed:
    """One job's places, zones and legs, and a header that is always sent whole."""

    def __init__(self) -> None:
        self._run = secrets.token_hex(4)
        self._version = 0
        self._places = VersionedTable(place_view)
        self._zones = VersionedTable(zone_view)
        self._legs = VersionedTable(leg_view)
        self._shown: Situation | None = None
        self._header: View = {}
        self._changed = Condition()

    def show(self, situation: Situation, header: View) -> None:
        with self._changed:
            self._version += 1
            if self._shown is None or situation.places is not self._shown.places:
                self._show_fires(situation)
            if self._shown is None or situation.legs != self._shown.legs:
                legs = {"/".join(map(str, leg.key)): (leg,) for leg in situation.legs}
                self._legs.update(legs, self._version)
            self._shown = situation
            self._header = header
            self._changed.notify_all()

    def changes(self, run: str, version: int) -> Iterator[bytes]:
        """Waits for a later version. A page that knew another run is told everything."""
        since = version if run == self._run else 0
        with self._changed:
            self._changed.wait_for(lambda: self._version > since, WAIT_S)
            header = self._header | {"run": self._run, "version": self._version}
            tables = {"places": self._places, "zones": self._zones, "legs": self._legs}
            return _json(header, {name: table.since(since) for name, table in tables.items()})

    def _show_fires(self, situation: Situation) -> None:
        zones = {str(zone.key): (zone,) for zone in situation.zones}
        zone_of = {place: key for key, (zone,) in zones.items() for place in zone.places}
        places = {str(place.key): (place, zone_of.get(place)) for place in situation.places}
        self._places.update(places, self._version)
        self._zones.update(zones, self._version)


def _json(header: View, tables: dict[str, list[bytes]]) -> Iterator[bytes]:
    """In pieces, since the whole may be tens of megabytes."""
    yield b'{"header":' + json.dumps(header).encode()
    for name, items in tables.items():
        yield f',"{name}":['.encode()
        for start in range(0, len(items), ITEMS_A_CHUNK):
            yield b"," * bool(start) + b",".join(items[start : start + ITEMS_A_CHUNK])
        yield b"]"
    yield b"}"
