"""What goes into an export."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import shapely
from shapely.geometry.base import BaseGeometry

from emberhawk.geo.legs import DETAIL_DEG, smallest_last
from emberhawk.ground.job import words
from emberhawk.ground.job.places import Place
from emberhawk.ground.job.situation import PictureSource, Situation
from emberhawk.ground.tiles import Tiles


@dataclass(frozen=True)
class Contents:
    """The fires, pictures and title that an export is made from.

    `in_job` counts the fires from which those of `situation` were chosen.
    """

    situation: Situation
    pictures: PictureSource
    title: str
    in_job: int
    made: float
    tiles: Tiles | None

    @classmethod
    def of(
        cls,
        situation: Situation,
        pictures: PictureSource,
        title: str = "",
        chosen: Sequence[str] | None = None,
        tiles: Tiles | None = None,
    ) -> "Contents":
        """`chosen` are keys. One that has since joined another place brings that place."""
        places = [place for place in situation.places if not place.withdrawn]
        in_job = len(places)
        if chosen is not None:
            by_key = {str(r.key): place for place in situation.places for r in place.members}
            places = list(dict.fromkeys(by_key[key] for key in chosen if key in by_key))
        return cls(situation.only(places), pictures, title, in_job, time.time(), tiles)

    @property
    def places(self) -> list[Place]:
        return self.situation.places

    @property
    def open_places(self) -> list[Place]:
        return [place for place in self.places if place.open]

    @cached_property
    def examined(self) -> dict[float | None, BaseGeometry]:
        """The ground for each size of the smallest fire found, the largest first.

        Each piece of ground is under the smallest size that it was ever examined for.
        """
        legs = self.situation.legs
        ground = {}
        finer: BaseGeometry = shapely.Polygon()
        for size in reversed(smallest_last({size for leg in legs for size in leg.examined})):
            whole = shapely.union_all([leg.examined[size] for leg in legs if size in leg.examined])
            ground[size] = shapely.simplify(whole.difference(finer), DETAIL_DEG)
            finer = finer.union(whole)
        return {size: part for size, part in reversed(ground.items()) if part.area}

    @property
    def counts(self) -> str:
        """How many fires it holds, as a sentence."""
        only_heat = self.places and all(place.kind == "Hotspot" for place in self.places)
        held = words.counted(len(self.places), "hotspot" if only_heat else "fire")
        if len(self.places) < self.in_job:
            held = f"{len(self.places)} of the job's {self.in_job} fires"
        unplaced = sum(not place.position for place in self.places)
        closed = len(self.places) - len(self.open_places)
        return (
            f"{held}: {len(self.open_places)} open, {closed} closed, {unplaced} without a position."
        )

    @property
    def coverage(self) -> str:
        return words.coverage(self.examined.keys())

    def summary(self) -> str:
        unplaced = sum(not place.position for place in self.open_places)
        return f"open fires: {len(self.open_places)}, of which without a position: {unplaced}"
