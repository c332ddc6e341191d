"""The report's map, laid out for SVG: it needs no script, so it prints and survives e-mail."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from emberhawk.frames import Array
from emberhawk.geo.earth import offset
from emberhawk.ground.board import Situation
from emberhawk.ground.geometry import Point
from emberhawk.ground.places import Place
from emberhawk.ground.zones import Zone

SIZE, MARGIN, LEAST_SPAN_M = np.array([1000, 640]), 60, 100.0
LETTER, LINE = 10, 16  # the room that a label takes
FEW = 20

Label = tuple[float, float, str]


@dataclass(frozen=True)
class Chart:
    situation: Situation
    origin: Point
    centre_m: Array
    pixels_per_m: float
    size = tuple(SIZE.tolist())

    def xy(self, points: Iterable[Point]) -> list[Point]:
        metres = _metres(self.origin, points) - self.centre_m
        pixels = SIZE / 2 + metres * self.pixels_per_m * [1, -1]
        return [(x, y) for x, y in pixels.round(1).tolist()]

    def path(self, *lines: Iterable[Point]) -> str:
        return "".join("M" + " ".join(f"{x},{y}" for x, y in self.xy(line)) for line in lines)

    @property
    def scale_m(self) -> int:
        """A round length of up to a fifth of the width."""
        most = SIZE[0] / 5 / self.pixels_per_m
        power = 10 ** math.floor(math.log10(most))
        return max(int(step * power) for step in (1, 2, 5) if step * power <= most)

    def labels(self) -> list[Label]:
        """Zones, and then the most urgent fires outside them, for as long as there is room."""
        placed: list[Label] = []
        for choices in self._wanted_labels():
            free = (label for label in choices if not any(_clash(label, o) for o in placed))
            placed += islice(free, 1)
        return placed

    def _wanted_labels(self) -> Iterator[list[Label]]:
        """For each, the places where it could stand."""
        for zone in self.situation.zones:
            xs, ys = zip(*self.xy(zone.outline), strict=True)
            yield [(min(xs), y, zone.name) for y in (min(ys) - 4, max(ys) + LINE)]
        numbers = Counter(place.key.id for place in self.situation.places)
        for place in self.situation.places:
            if place.open and place not in self.situation.zone_of and (points := _points(place)):
                x, y = self.xy(points)[0]
                text = _text(place, shared=numbers[place.key.id] > 1)
                yield [(x + 8, y + 5, text), (x - 8 - LETTER * len(text), y + 5, text)]


def _text(place: Place, shared: bool) -> str:
    """Every aircraft counts from 1, so a number alone may be `shared` by several fires."""
    if place.bearing:
        return f"{place.name}, from here"
    return f"{place.key.id} {place.source}" if shared else str(place.key.id)


def _clash(one: Label, other: Label) -> bool:
    left, right = sorted([one, other])
    return abs(left[1] - right[1]) < LINE and right[0] - left[0] < LETTER * (len(left[2]) + 1)


def overview(situation: Situation) -> Chart | None:
    """A few fires need no zones. None if nothing has a position."""
    return _chart(situation if len(situation.places) > FEW else replace(situation, zones=[]))


def close_up(zone: Zone) -> Chart | None:
    return _chart(Situation(sorted(zone.places, key=lambda place: place.rank), [], []))


def _points(place: Place) -> list[Point]:
    where = place.position or place.bearing
    return [(where.lon, where.lat)] if where else []


def _chart(situation: Situation) -> Chart | None:
    points = [point for leg in situation.legs for point in leg.path]
    points += [point for place in situation.places for point in _points(place)]
    if not points:
        return None
    metres = _metres(points[0], points)
    low, high = metres.min(0), metres.max(0)
    scale = ((SIZE - 2 * MARGIN) / np.maximum(high - low, LEAST_SPAN_M)).min()
    return Chart(situation, points[0], (low + high) / 2, float(scale))


def _metres(origin: Point, points: Iterable[Point]) -> Array:
    return offset(origin[1], origin[0], np.reshape(list(points), (-1, 2))[:, ::-1])
