"""An incident, as one flight hands it on to the next."""

import secrets
from dataclasses import dataclass, field

from emberhawk.fires.record import FireRecord
from emberhawk.geo.plane import Plane
from emberhawk.messages import Picture


@dataclass(frozen=True)
class Incident:
    """The fires, pictures and heat that share one run of numbers.

    Numbers up to `reserved` may have been given, though no fire here has them.
    """

    id: str = field(default_factory=lambda: secrets.token_hex(4))
    fires: list[FireRecord] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    heat_plane: Plane | None = None
    heat_tiles: dict[tuple[int, int], bytes] = field(default_factory=dict)
    reserved: int = 0
    last_active: str | None = None
