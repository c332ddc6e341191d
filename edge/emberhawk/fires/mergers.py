"""Whether two known fires that both fit an observation are one. This takes more than joining."""

import math

from emberhawk.fires.fits import spots_agree
from emberhawk.fires.observation import SURE_M, KnownFire, Observation, Place
from emberhawk.geo.looks import Grade
from emberhawk.settings.policy import Policy

MERGING_SHARE = 0.5  # of the distance at which an observation would join


def are_one(observation: Observation, best: KnownFire, other: KnownFire, policy: Policy) -> bool:
    """`best` is the fire that the observation fits best."""
    place = observation.place
    if place is None:
        return False
    apart = other.id in best.apart or best.id in other.apart
    followed = other.id in observation.followed
    if best.place is None or other.place is None:
        in_picture = followed or other.id in observation.touching
        crossed = bool(other.sightlines or best.sightlines) and place.error_m <= SURE_M
        return (in_picture or crossed) and not (apart or best.claimed or other.claimed)
    if place.footprint and _covers(observation, best, apart) and _covers(observation, other, apart):
        return True
    small, large = sorted((best.place, other.place), key=lambda each: each.size_m)
    if large.is_area:
        if followed and observation.is_front and not apart:
            return small.gap_m(large) == 0
        return policy.joins_parts and _lies_inside(small, large, apart)
    if apart or other.claimed:
        return False
    if place.grade == Grade.SMOKE:
        is_own_plume = best.place.grade == Grade.SMOKE and best.id in observation.followed
        return is_own_plume and math.hypot(*place.step_to(other.place)) <= MERGING_SHARE * SURE_M
    if followed:
        return True
    sharp_enough = place.error_m <= max(SURE_M, other.place.error_m)
    is_flame = other.place.grade == Grade.FLAME or other.id in observation.touching
    return sharp_enough and is_flame and spots_agree(place, other.place, policy, MERGING_SHARE)


def _lies_inside(small: Place, large: Place, apart: bool) -> bool:
    """Where there is reason to doubt it, it must lie inside by more than its error."""
    assert large.footprint
    doubted = apart or small.error_m > SURE_M or small.footprint is not None
    least_depth = small.error_m + small.size_m if doubted else 0
    return -large.footprint.distance_m(small.lat, small.lon) >= least_depth


def _covers(observation: Observation, fire: KnownFire, apart: bool) -> bool:
    """Whether the observation's unbroken heat lies on the fire.

    A spot that was once apart must also be well in view, where it would show if it still were.
    """
    place = observation.place
    known = fire.place
    view = observation.view
    if not (place and known) or fire.claimed or known.grade != Grade.FLAME:
        return False
    if known.footprint is None and (known.error_m > SURE_M and fire.id not in observation.followed):
        return False
    if place.gap_m(known) > 0:
        return False
    if known.is_area or not apart or fire.id in observation.followed:
        return True
    errors = math.hypot(place.error_m, known.error_m)
    return view is not None and -view.distance_m(known.lat, known.lon) >= errors
