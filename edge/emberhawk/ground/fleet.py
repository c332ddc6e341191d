"""The aircraft that are heard live: where each is, and whether it can see."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from emberhawk.ground.geometry import Point
from emberhawk.ground.records import Shot
from emberhawk.links.receiver import patience_s
from emberhawk.links.texts import BLINDING
from emberhawk.messages import Aircraft, Status

FOOTPRINT_S = 3.0  # each camera is examined at least once a second


@dataclass
class Flyer:
    """Times are the ground's monotonic clock."""

    name: str
    endpoint: str
    heard: float = -math.inf
    incident: str = ""
    status: Status | None = None
    position: Aircraft | None = None
    footprints: dict[str, tuple[float, list[Point]]] = field(default_factory=dict)
    previews: dict[str, tuple[float, Shot]] = field(default_factory=dict)

    @property
    def placed(self) -> bool:
        """Whether `position` is from its latest status."""
        return bool(self.status and self.status.aircraft)

    def health(self, now: float) -> str:
        if now - self.heard > patience_s(self.endpoint):
            return "lost"
        if self.status is None:
            return "waiting"
        if any(problem.text.partition(":")[0] in BLINDING for problem in self.status.problems):
            return "blind"
        return "ok" if self.status.ok else "problem"

    def in_view(self, now: float) -> list[list[Point]]:
        return [outline for t, outline in self.footprints.values() if now - t < FOOTPRINT_S]


class Fleet:
    def __init__(self, endpoints: Iterable[str], now: float) -> None:
        self._unheard = {endpoint: Flyer(endpoint, endpoint, now) for endpoint in endpoints}
        self._flyers: dict[tuple[str, str], Flyer] = {}

    def heard(self, vehicle: str, endpoint: str, now: float) -> Flyer:
        """Two aircraft may have one name; a silent one must not hide behind the other."""
        self._unheard.pop(endpoint, None)
        flyer = self._flyers.setdefault((vehicle, endpoint), Flyer(vehicle, endpoint))
        flyer.heard = now
        return flyer

    def all(self) -> dict[str, Flyer]:
        """An endpoint that has said nothing yet stands for its aircraft."""
        flyers = [*self._flyers.values(), *self._unheard.values()]
        return {f"{flyer.name}@{flyer.endpoint}": flyer for flyer in flyers}
