"""Keeps any number of pages up to date, by sending each only what it lacks."""

import json
import secrets
from collections.abc import Callable, Mapping
from threading import Condition
from typing import Any

from emberhawk.ground.board import Situation
from emberhawk.ground.views import View, leg_view, place_view, zone_view

WAIT_S = 2.0


class Table:
    """Each item as JSON, with the version at which it last changed. A removed item is null."""

    def __init__(self, view: Callable[..., View]) -> None:
        self._view = view
        self._items: Mapping[str, tuple[Any, ...]] = {}
        self._texts: dict[str, tuple[int, str]] = {}

    def update(self, items: Mapping[str, tuple[Any, ...]], version: int) -> None:
        views: dict[str, View | None] = dict.fromkeys(self._items.keys() - items.keys())
        views |= {k: self._view(*item) for k, item in items.items() if self._items.get(k) != item}
        for key, view in views.items():
            text = json.dumps([key, view], separators=(",", ":"))
            if key not in self._texts or self._texts[key][1] != text:
                self._texts[key] = version, text
        self._items = items

    def since(self, version: int) -> str:
        return f"[{','.join(text for at, text in self._texts.values() if at > version)}]"


class Feed:
    def __init__(self) -> None:
        self._run, self._version = secrets.token_hex(4), 0
        self._places, self._zones, self._legs = Table(place_view), Table(zone_view), Table(leg_view)
        self._shown: Situation | None = None
        self._header: View = {}
        self._changed = Condition()

    def show(self, situation: Situation, header: View) -> None:
        with self._changed:
            self._version += 1
            if self._shown is None or situation.places is not self._shown.places:
                self._show_fires(situation)
            self._legs.update({leg.key: (leg,) for leg in situation.legs}, self._version)
            self._shown, self._header = situation, header
            self._changed.notify_all()

    def changes(self, run: str, version: int) -> str:
        """Waits for a later version. A page that knew another run is told everything."""
        since = version if run == self._run else 0
        with self._changed:
            self._changed.wait_for(lambda: self._version > since, WAIT_S)
            header = json.dumps(self._header | {"run": self._run, "version": self._version})
            tables = {"places": self._places, "zones": self._zones, "legs": self._legs}
            parts = [f'"{name}":{table.since(since)}' for name, table in tables.items()]
        return f'{{"header":{header},{",".join(parts)}}}'

    def _show_fires(self, situation: Situation) -> None:
        zones = {zone.key: (zone,) for zone in situation.zones}
        zone_of = {place: key for key, (zone,) in zones.items() for place in zone.places}
        places = {str(place.key): (place, zone_of.get(place)) for place in situation.places}
        self._places.update(places, self._version)
        self._zones.update(zones, self._version)
