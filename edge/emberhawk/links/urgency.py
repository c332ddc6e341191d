"""The order in which fires go out when a link cannot take them all at once."""

from typing import NamedTuple

from emberhawk.messages import Fire, FireState


class Urgency(NamedTuple):
    """How badly a fire needs to be told.

    Higher is worse, and each field counts for more than all that follow it.
    """

    active: bool
    spot: bool
    flame_or_smoke: bool
    latest_celsius: float
    score: float

    def is_graver_than(self, other: "Urgency") -> bool:
        """In kind, and not only by degrees: it burns again, or has turned out a spot fire."""
        return (self.active, self.spot) > (other.active, other.spot)


def urgency(fire: Fire) -> Urgency:
    return Urgency(
        active=fire.state == FireState.ACTIVE,
        spot=fire.spot_of is not None,
        flame_or_smoke=not is_hotspot(fire),
        latest_celsius=fire.peak_celsius or 0,
        score=fire.score,
    )


def is_hotspot(fire: Fire) -> bool:
    return fire.labels == ["hotspot"]


def is_withdrawn(fire: Fire) -> bool:
    """Whether its number no longer stands for a place."""
    return fire.state in (FireState.MERGED, FireState.RETRACTED)
