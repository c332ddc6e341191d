"""Is this the same fire? The one answer, for the aircraft and the ground station.

When in doubt it keeps two: a doubled fire costs a walk, and a swallowed one a forest.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from emberhawk.fires.fits import ADVANCE_M, Fit, fit_of
from emberhawk.fires.mergers import are_one
from emberhawk.fires.observation import LARGEST_SPOT_M, SURE_M, KnownFire, Observation, Place
from emberhawk.geo.looks import Grade
from emberhawk.settings.policy import Policy


@dataclass(frozen=True)
class Join:
    """It is this known fire."""

    id: int


@dataclass(frozen=True)
class New:
    """It is a fire of its own, as far as anyone can tell."""

    perhaps_same_as: int | None = None


@dataclass(frozen=True)
class Merge:
    """It shows that several known fires are one, which lives on as `id`."""

    id: int
    absorbed: tuple[int, ...]


Decision = Join | New | Merge


def associate(observation: Observation, nearby: Iterable[KnownFire], policy: Policy) -> Decision:
    """Which of the fires the observation is. The order of `nearby` does not matter."""
    fits = list(filter(None, (fit_of(observation, fire, policy) for fire in nearby)))
    fits.sort(key=lambda fit: _rank(observation, fit))
    sure = [fit.fire for fit in fits if fit.sure]
    if not sure:
        return New(fits[0].fire.id if fits else None)
    best, *others = sure
    twins = [other for other in others if are_one(observation, best, other, policy)]
    if not twins:
        return Join(best.id)
    survivor, *absorbed = sorted([best, *twins], key=_seniority)
    return Merge(survivor.id, tuple(fire.id for fire in absorbed))


def search_radius_m(place: Place, policy: Policy) -> float:
    """How far to look for fires that may fit, beyond their own sizes and errors."""
    if place.size_m > LARGEST_SPOT_M or place.footprint:
        return place.size_m + place.error_m + max(ADVANCE_M, policy.same_fire_m)
    if place.grade == Grade.FLAME and not policy.joins_parts:
        return policy.unmatched_reach_m
    return place.size_m + place.error_m + max(SURE_M, policy.same_fire_m)


def _rank(observation: Observation, fit: Fit) -> tuple[bool, bool, int, bool, float, int]:
    """The order of the fits: like with like, then what the picture says, then the nearest."""
    place = observation.place
    known = fit.fire.place
    unlike = bool(place and known and observation.is_front != known.is_area)
    hints = [*observation.followed, *observation.touching, *observation.beside]
    if place and known:
        hints = list(observation.followed)
    hint = hints.index(fit.fire.id) if fit.fire.id in hints else len(hints)
    unfollowed = fit.fire.id not in observation.followed
    return unlike, unfollowed, hint, fit.fire.claimed, fit.gap_m, fit.fire.id


def _seniority(fire: KnownFire) -> tuple[bool, int]:
    """The older number lives on, but a spot never takes over a perimeter."""
    return not (fire.place and fire.place.is_area), fire.id
