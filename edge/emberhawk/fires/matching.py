"""Which known fire a look belongs to."""

import math
from collections.abc import Iterable

import numpy as np

from emberhawk.fires.atlas import Atlas
from emberhawk.fires.record import FireRecord, distance_m
from emberhawk.frames import Array
from emberhawk.geo.earth import offset, wrapped
from emberhawk.geo.looks import Estimate, Fix, Sightline

SPOT_TOLERANCE_M = 4.5  # once a frame's shared error is taken out
PATTERN_TOLERANCE_M = 1.5
LOYALTY_M = 1.5  # a track keeps its number unless another fire is this much nearer
SAME_VIEWPOINT_M = 300.0


def reach_m(a: Fix | Estimate, b: Fix | Estimate, same_fire_m: float) -> float:
    """How far apart two places can seem and still be one fire."""
    return math.hypot(a.radius_m, b.radius_m) + a.size_m + b.size_m + same_fire_m


def fires_at(atlas: Atlas, fix: Fix, same_fire_m: float) -> list[FireRecord]:
    """Nearest first."""
    near = atlas.nearby(fix.lat, fix.lon, fix.radius_m + fix.size_m + same_fire_m)
    return [r for r, place in near if distance_m(fix, place) <= reach_m(fix, place, same_fire_m)]


def fire_towards(records: Iterable[FireRecord], place: Fix | Estimate) -> FireRecord | None:
    """A fire that has only bearings, all of which point at this place."""
    for record in records:
        lines = [] if record.place or record.merged_into else record.sightlines
        if lines and all(line.passes(place.lat, place.lon, place.radius_m) for line in lines):
            return record
    return None


def fire_along(records: Iterable[FireRecord], line: Sightline) -> FireRecord | None:
    """A fire on this line, or one that was seen the same way from about here."""
    located = (r for r in records if r.place or (r.sightlines and not r.merged_into))
    return next((record for record in located if points_at(line, record)), None)


def points_at(line: Sightline, record: FireRecord, stretch: float = 1) -> bool:
    """Whether the direction fits what is known of the fire.

    Bearings from far apart never fit for crossing alone: any two may cross, and joining two fires'
    bearings would lose one fire and misplace the other.
    """
    if place := record.place:
        loose = line.model_copy(update={"error_deg": stretch * line.error_deg})
        return loose.passes(place.lat, place.lon, stretch * (place.radius_m + place.size_m))
    if not record.sightlines:
        return True
    last = record.sightlines[-1]
    baseline = distance_m(last, line)
    parallax = math.degrees(math.atan2(baseline, max(line.beyond_m, SAME_VIEWPOINT_M)))
    allowed = stretch * (2 * math.hypot(last.error_deg, line.error_deg) + parallax)
    turned = abs(float(wrapped(last.azimuth_deg - line.azimuth_deg)))
    return baseline <= SAME_VIEWPOINT_M and turned <= allowed


def match_spots(atlas: Atlas, fixes: list[Fix], numbers: list[int | None]) -> list[int | None]:
    """Mop-up: one known spot at most for each of a frame's fixes, whose tracks had `numbers`.

    Spots may be closer together than the GPS is accurate. But a frame's fixes are all wrong in
    the same way, so their pattern is first slid onto the known one.
    """
    origin = fixes[0]
    seen = offset(origin.lat, origin.lon, [(fix.lat, fix.lon) for fix in fixes])
    doubt = math.sqrt(2) * float(np.median([fix.radius_m for fix in fixes]))
    known = atlas.nearby(origin.lat, origin.lon, np.hypot(*seen.T).max() + doubt + SPOT_TOLERANCE_M)
    if not known:
        return [None] * len(fixes)
    steps = offset(origin.lat, origin.lon, [(p.lat, p.lon) for _, p in known]) - seen[:, None]
    loyal = np.array([[record.id == number for record, _ in known] for number in numbers])
    distances = (
        np.linalg.norm(steps - _shared_step(steps, loyal, doubt), axis=2) - LOYALTY_M * loyal
    )
    sizes = np.array([fix.size_m for fix in fixes])[:, None]
    pairs = closest_pairs(distances, distances <= SPOT_TOLERANCE_M + sizes)
    return [known[pairs[row]][0].id if row in pairs else None for row in range(len(fixes))]


def _shared_step(steps: Array, loyal: Array, doubt_m: float) -> Array:
    """The step that most fixes agree on. A long one needs more of them."""
    plausible = np.linalg.norm(steps, axis=2) <= doubt_m
    votes, options = 1 + loyal[plausible], np.vstack([np.zeros(2), steps[plausible]])
    agree = np.linalg.norm(options[:, None] - options[1:], axis=2) <= PATTERN_TOLERANCE_M
    best = (agree @ votes - (np.linalg.norm(options, axis=1) / (0.6 * doubt_m)) ** 2).argmax()
    step: Array = options[1:][agree[best]].mean(0) if agree[best].any() else options[0]
    return step


def closest_pairs(costs: Array, allowed: Array) -> dict[int, int]:
    """Rows to columns, one to one, the cheapest pairs first."""
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for row, column in np.argwhere(allowed)[np.argsort(costs[allowed], kind="stable")].tolist():
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return pairs
