"""One instant of a job, as the page, the exports and TAK see it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from emberhawk.geo.legs import Leg
from emberhawk.ground.job.pictures import SizedPicture
from emberhawk.ground.job.places import Place
from emberhawk.ground.job.zones import Zone

PictureSource = Callable[[Place], list[SizedPicture]]


@dataclass(frozen=True)
class Situation:
    """A snapshot of a job: its places, zones and legs of flight.

    Safe to read from any thread. The most urgent place is first, unless a person chose.
    """

    places: list[Place]
    zones: list[Zone]
    legs: list[Leg]

    @cached_property
    def zone_of(self) -> dict[Place, Zone]:
        return {place: zone for zone in self.zones for place in zone.places}

    def only(self, places: Sequence[Place]) -> "Situation":
        """With these places, in this order, and their parts of the zones."""
        chosen = set(places)
        zones = (
            replace(zone, places=tuple(place for place in zone.places if place in chosen))
            for zone in self.zones
        )
        return Situation(list(places), [zone for zone in zones if zone.places], self.legs)
