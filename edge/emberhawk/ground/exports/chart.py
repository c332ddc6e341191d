"""A printed map as plain figures and labels, which the report draws in SVG and the sheet in PDF."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from shapely.geometry.base import BaseGeometry

from emberhawk.geo.legs import Point, rings_of
from emberhawk.ground.exports.projection import Projection
from emberhawk.ground.job import words
from emberhawk.ground.job.geometry import error_circle, lines_of, wedge
from emberhawk.ground.job.places import Place
from emberhawk.ground.job.shapes import FireShape
from emberhawk.ground.job.situation import Situation

TEXT_SIZE = 8.0  # a map unit is a printer's point
LETTER = 0.65 * TEXT_SIZE
SYMBOL = 4.0
FEW = 20  # so few fires need no zones
RED = "#e00000"
# The finer the examination, the deeper the blue. The page's legend has the same.
EXAMINED_COLOURS = ((1.0, "#3c8fe0"), (5.0, "#7db8ee"), (20.0, "#b4d8f6"), (math.inf, "#dcecf9"))
UNKNOWN_SIZE_COLOUR = "#c9d3dc"


class Style(NamedTuple):
    """How a figure is drawn. `opacity` is its fill's."""

    stroke: str | None = None
    width: float = 0.5
    dash: tuple[float, ...] = ()
    fill: str | None = None
    opacity: float = 1


PATH = Style("#004ab0", 0.4)
ZONE = Style("#555555", 0.7, (1, 2))
DOUBT = Style(RED, 0.4)
WEDGE = Style(RED, 0.7, (5, 3), RED, 0.1)
INSIDE = Style(fill="#555555", opacity=0.2)
EDGE = Style(RED, 1.8)
UNSEEN_EDGE = Style("#000000", 1.2, (3, 3))
INTENSE = Style(RED, 0.3, fill=RED, opacity=0.6)
SCATTERED = Style(RED, 0.3, fill="#ffb000", opacity=0.45)
ISOLATED = Style(fill=RED)
ARROW = Style("#000000", 1.5)
OPEN = Style("#ffffff", 0.5, fill=RED)
CLOSED = Style("#444444", 1.2)
SCALE = Style("#000000", 1.5)
LEGEND = {
    OPEN: "Open fire, in its error circle",
    CLOSED: "Closed",
    WEDGE: "Bearing only",
    EDGE: "Heat perimeter",
    UNSEEN_EDGE: "Edge not seen",
    INTENSE: "Intense heat",
    SCATTERED: "Scattered heat",
    ISOLATED: "Isolated heat",
    ARROW: "Growth",
    ZONE: "Zone: a group of fires, not an edge",
    PATH: "Flight",
}


class Figure(NamedTuple):
    """Lines in map units. With a fill, a ring inside another is a hole."""

    style: Style
    lines: list[list[Point]]

    @property
    def svg_path(self) -> str:
        return "".join("M" + " ".join(f"{x:.1f},{y:.1f}" for x, y in line) for line in self.lines)


class Label(NamedTuple):
    """Text that starts at x, and stands on y."""

    x: float
    y: float
    text: str

    def clashes(self, other: "Label") -> bool:
        left, right = sorted([self, other])
        too_near = right.x - left.x < LETTER * (len(left.text) + 1)
        return too_near and abs(left.y - right.y) < 1.15 * TEXT_SIZE


@dataclass
class Chart:
    """A map for print, as figures, labels and a legend.

    `figures` has the lowest first. `legend` has a sample and a text for each style in it.
    """

    projection: Projection
    figures: list[Figure] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    legend: list[tuple[Figure, str]] = field(default_factory=list)

    def draw(self, style: Style, lines: Iterable[Iterable[Point]]) -> None:
        """The points are longitude and latitude."""
        projected = [self.projection.xy(line) for line in lines]
        if projected:
            self.figures.append(Figure(style, projected))

    def fill(self, style: Style, ground: BaseGeometry) -> None:
        self.draw(style, (ring for rings in rings_of(ground) for ring in rings))

    def mark(self, style: Style, point: Point) -> None:
        self.figures.append(_symbol(style, *self.projection.xy([point])[0]))

    def label(self, choices: Iterable[Label]) -> None:
        """At the first of these places that is free, if any is."""
        width, height = self.projection.size
        inside = (c for c in choices if c.x > 0 and c.x + LETTER * len(c.text) < width)
        free = (c for c in inside if c.y < height and not any(map(c.clashes, self.labels)))
        self.labels += islice(free, 1)


def chart_of(
    situation: Situation,
    examined: Mapping[float | None, BaseGeometry],
    size: tuple[float, float],
    whole_flight: bool = True,
) -> Chart | None:
    """It frames the fires, and the flight too if asked. None if nothing has a position."""
    points = [point for place in situation.places for point in _extent(place)]
    if whole_flight or not points:
        points += [(fix.lon, fix.lat) for leg in situation.legs for fix in leg.path]
    if not points:
        return None
    chart = Chart(Projection.holding(points, size))
    shades = {size: Style(fill=_examined_colour(size), opacity=0.55) for size in examined}
    for smallest_m, ground in examined.items():
        chart.fill(shades[smallest_m], ground)
    chart.draw(PATH, (line for leg in situation.legs for line in leg.lines))
    zones = situation.zones if len(situation.places) > FEW else []
    chart.draw(ZONE, (zone.box for zone in zones))
    _draw_fires(chart, situation.places)
    _draw_scale(chart)
    for zone in zones:
        xs, ys = zip(*chart.projection.xy(zone.box), strict=True)
        chart.label(Label(min(xs), y, zone.name) for y in (min(ys) - 3, max(ys) + TEXT_SIZE))
    _label_fires(chart, situation.places)
    chart.legend = _legend(chart, shades)
    return chart


def _draw_fires(chart: Chart, places: list[Place]) -> None:
    for place in places:
        if place.open and place.shape:
            _draw_shape(chart, place.shape)
        elif place.open and place.position:
            chart.draw(DOUBT, [error_circle(place.position)])
        elif place.open and place.bearing:
            chart.draw(WEDGE, [wedge(place.bearing)])
    for place in reversed(places):
        if place.position:
            chart.mark(OPEN if place.open else CLOSED, (place.position.lon, place.position.lat))


def _draw_shape(chart: Chart, shape: FireShape) -> None:
    chart.fill(INSIDE, shape.outline)
    chart.fill(SCATTERED, shape.scattered)
    chart.fill(INTENSE, shape.intense)
    chart.draw(EDGE, lines_of(shape.seen_edge))
    chart.draw(UNSEEN_EDGE, lines_of(shape.unseen_edge))
    chart.draw(ARROW, shape.growth_arrow)
    for point in shape.isolated:
        chart.mark(ISOLATED, point)


def _draw_scale(chart: Chart) -> None:
    """A round length of up to a fifth of the width, and which way north is."""
    width, height = chart.projection.size
    most_m = width / 5 / chart.projection.units_per_m
    power = 10 ** math.floor(math.log10(most_m))
    length_m = max(step * power for step in (1, 2, 5) if step * power <= most_m)
    end = 10 + length_m * chart.projection.units_per_m
    bar = [(10.0, height - 14), (10.0, height - 9), (end, height - 9), (end, height - 14)]
    north: list[list[Point]] = [
        [(width - 12, 26), (width - 12, 8)],
        [(width - 16, 14), (width - 12, 8), (width - 8, 14)],
    ]
    chart.figures.append(Figure(SCALE._replace(width=1.4), [bar, *north]))
    length = f"{length_m:g} m" if length_m < 1000 else f"{length_m / 1000:g} km"
    chart.labels += [Label(14, height - 13, length), Label(width - 15, 36, "N")]


def _label_fires(chart: Chart, places: list[Place]) -> None:
    """The most urgent first, for as long as there is room."""
    numbers = Counter(place.key.id for place in places)
    for place in places:
        where = place.position or place.bearing
        if place.open and where:
            x, y = chart.projection.xy([(where.lon, where.lat)])[0]
            text = _text(place, shared=numbers[place.key.id] > 1)
            sides = (x + SYMBOL + 1, x - SYMBOL - 1 - LETTER * len(text))
            chart.label(Label(side, y + TEXT_SIZE / 3, text) for side in sides)


def _text(place: Place, shared: bool) -> str:
    """Every aircraft counts from 1, so a number alone may be `shared` by several fires."""
    if place.bearing:
        return f"{place.name}, from here"
    text = f"{place.key.id} {place.source}" if shared else str(place.key.id)
    if place.spot_of:
        return f"{text} spot"
    return f"{text}: {words.size(place)}" if place.shape else text


def _legend(chart: Chart, shades: dict[float | None, Style]) -> list[tuple[Figure, str]]:
    used = {figure.style for figure in chart.figures}
    texts = {style: text for style, text in LEGEND.items() if style in used}
    for size, style in reversed(shades.items()):  # a shade claims only the least of its sizes
        texts[style] = words.examined_for(size)
    return [(_sample(style), text) for style, text in texts.items()]


def _sample(style: Style) -> Figure:
    """In a box of 16 by 10 units."""
    if style in (OPEN, CLOSED, ISOLATED):
        return _symbol(style, 8, 5)
    if style.fill:
        return Figure(style, [[(1, 1), (15, 1), (15, 9), (1, 9), (1, 1)]])
    return Figure(style, [[(0, 5), (16, 5)]])


def _symbol(style: Style, x: float, y: float) -> Figure:
    lines: list[list[Point]]
    if style == OPEN:
        lines = [[(0, -1.1), (1, 0.8), (-1, 0.8), (0, -1.1)]]
    elif style == CLOSED:
        lines = [[(-0.7, -0.7), (0.7, 0.7)], [(-0.7, 0.7), (0.7, -0.7)]]
    else:
        turns = (step * math.pi / 6 for step in range(13))
        lines = [[(0.4 * math.cos(turn), 0.4 * math.sin(turn)) for turn in turns]]
    return Figure(
        style, [[(x + SYMBOL * dx, y + SYMBOL * dy) for dx, dy in line] for line in lines]
    )


def _examined_colour(smallest_fire_m: float | None) -> str:
    if smallest_fire_m is None:
        return UNKNOWN_SIZE_COLOUR
    return next(colour for most_m, colour in EXAMINED_COLOURS if smallest_fire_m <= most_m)


def _extent(place: Place) -> Iterator[Point]:
    if place.shape:
        west, south, east, north = place.shape.outline.bounds
        yield from ((west, south), (east, north))
        return
    where = place.position or place.bearing
    if where:
        yield where.lon, where.lat
