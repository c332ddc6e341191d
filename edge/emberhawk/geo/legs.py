"""Where an aircraft flew and what it examined, a minute at a time, so that no update is large.

The aircraft and the ground cut a flight at the same instants, so their legs can be merged.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import shapely
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from emberhawk.messages import Coverage, Detection, Examined, Message, Stamper, Status

LEG_S = 60.0
GAP_S = 5.0  # no path is drawn across a longer silence
REPORT_EVERY_S = 10.0
DETAIL_DEG = 5e-6  # about half a metre
DIGITS = 6
MIN_CORNERS = 3
MAX_CORNERS = 1000
# The smallest fire found is rounded up to one of these, so that neighbouring looks can join.
FIRE_SIZES_M = (0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0)

Point = tuple[float, float]
Rings = list[list[Point]]


class LegKey(NamedTuple):
    """What names a leg. `start_t` is on the monotonic clock of that boot."""

    incident: str
    boot: str
    start_t: float


class PathPoint(NamedTuple):
    """A point of the path."""

    t: float
    lon: float
    lat: float


@dataclass(frozen=True, eq=False)
class Leg:
    """A minute of flight. Its longitudes run on past 180°, so that nothing is torn there.

    `examined` gives the ground for each size of the smallest fire found; None is an unknown size.
    """

    key: LegKey
    path: tuple[PathPoint, ...] = ()
    examined: Mapping[float | None, BaseGeometry] = field(default_factory=dict)

    @classmethod
    def of(cls, key: LegKey, path: Iterable[Sequence[float]], examined: list[Examined]) -> "Leg":
        """From the form in which it is sent and stored."""
        fixes = tuple(PathPoint(*fix) for fix in path)
        if not all(math.isfinite(t) for t in (key.start_t, *(fix.t for fix in fixes))):
            raise ValueError("a message's t is not a number")
        for fix in fixes:
            _check_point(fix.lon, fix.lat, widest=360)
        ground = {size_class(each.smallest_fire_m): _shape(each.polygons) for each in examined}
        return cls(key, fixes, ground)

    @property
    def lines(self) -> list[list[Point]]:
        """The path, broken at each silence."""
        lines: list[list[Point]] = []
        last_t = -math.inf
        for fix in self.path:
            if fix.t - last_t > GAP_S:
                lines.append([])
            lines[-1].append((fix.lon, fix.lat))
            last_t = fix.t
        return lines

    def areas(self) -> list[Examined]:
        """The examined ground, simplified, from the least closely examined to the most."""
        return [
            Examined(
                smallest_fire_m=size,
                polygons=rings_of(shapely.simplify(self.examined[size], DETAIL_DEG)),
            )
            for size in smallest_last(self.examined)
        ]

    def merged(self, other: "Leg") -> "Leg":
        """With all that another account of the same minute holds."""
        other = other._near(self._meridian())
        path = {fix.t: fix for fix in (*other.path, *self.path)}
        examined = dict(self.examined)
        for size, ground in other.examined.items():
            examined[size] = shapely.union(examined[size], ground) if size in examined else ground
        return Leg(self.key, tuple(sorted(path.values())), examined)

    def _meridian(self) -> float | None:
        if self.path:
            return self.path[0].lon
        shapes = (ground for ground in self.examined.values() if not ground.is_empty)
        return next((ground.bounds[0] for ground in shapes), None)

    def _near(self, meridian: float | None) -> "Leg":
        own = self._meridian()
        if own is None or meridian is None or abs(own - meridian) <= 180:
            return self
        shift = math.copysign(360, meridian - own)
        path = tuple(fix._replace(lon=fix.lon + shift) for fix in self.path)
        examined = {size: translate(ground, shift) for size, ground in self.examined.items()}
        return replace(self, path=path, examined=examined)


class LegBuilder:
    """Gathers the positions and looks of one boot in one incident into pieces of legs."""

    def __init__(self, incident: str, boot: str) -> None:
        self._incident = incident
        self._boot = boot
        self._last_fix: PathPoint | None = None
        self._meridian: float | None = None
        self._fixes: dict[LegKey, list[PathPoint]] = defaultdict(list)
        self._looks: dict[LegKey, dict[float | None, list[shapely.Polygon]]] = defaultdict(dict)

    def hear(self, message: Message) -> None:
        """Take the position or the examined ground in a message, if it has any."""
        if isinstance(message, Status) and message.aircraft:
            self.flew(message.t, message.aircraft.lon, message.aircraft.lat)
        elif isinstance(message, Detection) and message.examined is not None:
            for ground in message.examined:
                self.examined(message.t, ground.outline, ground.smallest_fire_m)
        elif isinstance(message, Detection) and message.footprint:
            self.examined(message.t, message.footprint, None)

    def flew(self, t: float, lon: float, lat: float) -> None:
        """Take a position. The last one before a leg begins is in that leg too."""
        key = self._key(t)
        fix = PathPoint(t, *self._unwrapped(lon, lat))
        last = self._last_fix
        if last and self._key(last.t) != key and 0 < t - last.t <= GAP_S:
            self._fixes[key].append(last)
        self._fixes[key].append(fix)
        self._last_fix = fix

    def examined(self, t: float, outline: Sequence[Point], smallest_fire_m: float | None) -> None:
        """Take one look's ground."""
        if not MIN_CORNERS <= len(outline) <= MAX_CORNERS:
            raise ValueError(f"a footprint has {len(outline)} corners")
        ground = shapely.Polygon([self._unwrapped(*corner) for corner in outline])
        self._looks[self._key(t)].setdefault(size_class(smallest_fire_m), []).append(ground)

    def take(self) -> list[Leg]:
        """What has come since the last call. Merge each piece with the leg of its key."""
        pieces = []
        for key in sorted({*self._fixes, *self._looks}):
            looks = self._looks.pop(key, {})
            examined = {size: _union(polygons) for size, polygons in looks.items()}
            pieces.append(Leg(key, tuple(self._fixes.pop(key, [])), examined))
        return pieces

    def _key(self, t: float) -> LegKey:
        if not math.isfinite(t):
            raise ValueError("a message's t is not a number")
        return LegKey(self._incident, self._boot, t // LEG_S * LEG_S)

    def _unwrapped(self, lon: float, lat: float) -> Point:
        _check_point(lon, lat, widest=180)
        if self._meridian is None:
            self._meridian = lon
        return round(beside(lon, self._meridian), DIGITS), round(lat, DIGITS)


class CoverageReporter:
    """The aircraft's own account of its flight, for a ground station that missed some of it."""

    def __init__(self, stamp: Stamper) -> None:
        self._stamp = stamp
        self._incident: str | None = None
        self._builder: LegBuilder | None = None
        self._legs: dict[LegKey, Leg] = {}
        self._reported_t = -math.inf

    def hear(self, message: Message) -> list[Coverage]:
        """Give it every message. Now and then it gives the legs that have grown."""
        if isinstance(message, Status) and message.incident not in (None, self._incident):
            self._incident = message.incident
            self._builder = LegBuilder(str(message.incident), self._stamp.boot)
            self._reported_t = message.t
        if self._builder is None:
            return []
        self._builder.hear(message)
        if not isinstance(message, Status) or message.t - self._reported_t < REPORT_EVERY_S:
            return []
        self._reported_t = message.t
        grown = [add_leg(self._legs, piece) for piece in self._builder.take()]
        recent = message.t - 2 * LEG_S
        self._legs = {key: leg for key, leg in self._legs.items() if key.start_t > recent}
        return [self._message(leg, message.t) for leg in grown]

    def _message(self, leg: Leg, t: float) -> Coverage:
        return Coverage(
            **self._stamp(t),
            incident=leg.key.incident,
            start_t=leg.key.start_t,
            path=list(leg.path),
            examined=leg.areas(),
        )


def add_leg(legs: dict[LegKey, Leg], piece: Leg) -> Leg:
    """Merges the piece into its leg, and gives that."""
    known = legs.get(piece.key)
    legs[piece.key] = known.merged(piece) if known else piece
    return legs[piece.key]


def size_class(smallest_fire_m: float | None) -> float | None:
    """Rounded up, so that it never claims more than was seen."""
    if smallest_fire_m is None or not math.isfinite(smallest_fire_m):
        return None
    return next((size for size in FIRE_SIZES_M if size >= smallest_fire_m), smallest_fire_m)


def smallest_last(sizes: Iterable[float | None]) -> list[float | None]:
    """An unknown size promises the least."""
    return sorted(sizes, key=lambda size: size or math.inf, reverse=True)


def beside(lon: float, meridian: float) -> float:
    """The same longitude, written so that a line from the meridian does not go round the world."""
    return lon + 360 * round((meridian - lon) / 360)


def rings_of(ground: BaseGeometry) -> list[Rings]:
    """Its polygons: each is its outline, and then its holes."""
    return [
        [shapely.get_coordinates(ring).round(DIGITS).tolist() for ring in shapely.get_rings(part)]
        for part in shapely.get_parts(ground)
        if part.area
    ]


def _shape(polygons: list[Rings]) -> BaseGeometry:
    for lon, lat in (point for rings in polygons for ring in rings for point in ring):
        _check_point(lon, lat, widest=360)
    return _union([shapely.Polygon(rings[0], rings[1:]) for rings in polygons if rings])


def _union(polygons: list[shapely.Polygon]) -> BaseGeometry:
    return shapely.union_all(shapely.buffer(polygons, 0))  # the buffer mends a crossed edge


def _check_point(lon: float, lat: float, widest: float) -> None:
    if not (abs(lat) <= 90 and abs(lon) <= widest):
        raise ValueError(f"{lat}, {lon} is not on Earth")
