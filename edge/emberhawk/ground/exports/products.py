"""The layers that fire agencies map from infrared flights, under the NWCG's names."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

import shapely
from shapely.geometry.base import BaseGeometry

from emberhawk.geo.legs import Point
from emberhawk.ground.job import words
from emberhawk.ground.job.geometry import area_m2
from emberhawk.ground.job.places import Place


class Product(Enum):
    """A layer of heat, as fire agencies name it.

    `layer` names a file or a table, and `title` is for people.
    """

    PERIMETER = ("IR_HeatPerimeter", "IR Heat Perimeter", "MultiPolygon")
    INTENSE = ("IR_IntenseHeat", "IR Intense Heat", "MultiPolygon")
    SCATTERED = ("IR_ScatteredHeat", "IR Scattered Heat", "MultiPolygon")
    ISOLATED = ("IR_IsolatedHeat", "IR Isolated Heat Source", "Point")
    UNSEEN_EDGE = ("EdgeNotSeen", "Edge Not Seen", "MultiLineString")  # our own

    def __init__(self, layer: str, title: str, geometry_type: str) -> None:
        self.layer = layer
        self.title = title
        self.geometry_type = geometry_type


@dataclass(frozen=True)
class Feature:
    """One fire's part of a product. Only a polygon has an area."""

    product: Product
    place: Place
    geometry: BaseGeometry
    area_m2: float | None = None

    @property
    def hectares(self) -> float | None:
        return None if self.area_m2 is None else round(self.area_m2 / words.HECTARE_M2, 4)

    @property
    def acres(self) -> float | None:
        return None if self.area_m2 is None else round(self.area_m2 / words.ACRE_M2, 4)


def products(places: list[Place]) -> dict[Product, list[Feature]]:
    """Of the fires that are open."""
    found: dict[Product, list[Feature]] = {product: [] for product in Product}
    for place in places:
        for feature in features_of(place) if place.open else ():
            found[feature.product].append(feature)
    return found


def features_of(place: Place) -> Iterator[Feature]:
    for point in _isolated_heat(place):
        yield Feature(Product.ISOLATED, place, shapely.Point(point))
    shape = place.shape
    if shape is None:
        return
    yield Feature(Product.PERIMETER, place, shape.outline, shape.area_m2)
    for product, ground in ((Product.INTENSE, shape.intense), (Product.SCATTERED, shape.scattered)):
        if ground.area:
            yield Feature(product, place, ground, area_m2(ground))
    if shape.unseen_edge.length:
        yield Feature(Product.UNSEEN_EDGE, place, shape.unseen_edge)


def _isolated_heat(place: Place) -> list[Point]:
    """A fire too small for an outline is one, if the thermal camera still finds it."""
    if place.shape:
        return place.shape.isolated
    still_hot = "thermal" in place.sensors and any(report.active for report in place.reports)
    return [(place.position.lon, place.position.lat)] if place.position and still_hot else []
