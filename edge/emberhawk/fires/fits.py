"""Whether one observation may be one known fire, with a rule for each kind of pair."""

import math
from dataclasses import dataclass

from emberhawk.fires.observation import LARGEST_SPOT_M, SURE_M, KnownFire, Observation, Place
from emberhawk.fires.spotting import PARENT_SIZE
from emberhawk.geo.earth import offset, wrapped
from emberhawk.geo.looks import LONGEST_DELAY_S, Grade, Sightline
from emberhawk.settings.policy import Policy

TOUCH_M = 2.0  # heat this near an outline is part of it
STRETCH = 1.5  # a track keeps its number until it is this much further off than it could join
ADVANCE_M = 100.0  # a front this far outside an outline may be that fire, grown since
SAME_VIEWPOINT_M = 300.0
CLOSE_SHARE = 0.5  # of a bearing's error: within this, it points straight at a fire


@dataclass(frozen=True)
class Fit:
    """How well an observation fits one fire that it could be. Unless `sure`, it only may be."""

    fire: KnownFire
    sure: bool
    gap_m: float = math.inf


def fit_of(observation: Observation, fire: KnownFire, policy: Policy) -> Fit | None:
    """None if the observation is not this fire."""
    place = observation.place
    known = fire.place
    if observation.sightline:
        return _fit_bearing(observation, observation.sightline, fire)
    if place is None:
        in_picture = fire.id in (*observation.followed, *observation.touching, *observation.beside)
        return Fit(fire, sure=True) if in_picture else None
    if known is None:
        return _fit_unplaced_fire(observation, place, fire, policy)
    if Grade.SMOKE in (place.grade, known.grade):
        return _fit_smoke(observation, place, fire, known)
    if observation.is_front or known.is_area:
        return _fit_area(observation, place, fire, known, policy)
    return _fit_spot(observation, place, fire, known, policy)


def _fit_spot(
    observation: Observation, place: Place, fire: KnownFire, known: Place, policy: Policy
) -> Fit | None:
    """A spot is a known spot if its track says so, or if their errors explain the distance."""
    gap = place.gap_m(known)
    is_piece_of_it = known.footprint and gap == 0 and policy.joins_parts
    if fire.claimed and not is_piece_of_it:
        return None
    errors = math.hypot(place.error_m, known.error_m)
    if fire.id in observation.followed:
        newly_solved = place.height_solved and not known.height_solved
        if newly_solved or gap <= STRETCH * (errors + policy.same_fire_m):
            return Fit(fire, sure=True, gap_m=gap)
    distance = math.hypot(*place.step_to(known))
    may_be_piece = observation.cut_off and gap <= place.error_m + SURE_M  # of an unmapped front
    may_be_it = may_be_piece or known.size_m <= LARGEST_SPOT_M
    in_reach = distance <= policy.unmatched_reach_m or known.error_m > max(SURE_M, place.error_m)
    if may_be_it and in_reach and spots_agree(place, known, policy):
        return Fit(fire, sure=True, gap_m=distance)
    return Fit(fire, sure=False, gap_m=gap) if gap <= errors and policy.joins_parts else None


def spots_agree(place: Place, known: Place, policy: Policy, share: float = 1) -> bool:
    """Whether their errors, or this share of them, explain the distance between two spots."""
    errors = math.hypot(*(each.steady_error_m or each.error_m for each in (place, known)))
    reach = max(min(errors, max(SURE_M, known.error_m)), policy.same_fire_m)
    sizes = min(place.size_m, LARGEST_SPOT_M) + min(known.size_m, LARGEST_SPOT_M)
    return _distance_despite_delay(place, known) - sizes <= share * reach


def _distance_despite_delay(place: Place, known: Place) -> float:
    """The least distance that any one delay of the video leaves between two centres."""
    east, north = place.step_to(known)
    drift_east = known.drift[0] - place.drift[0]
    drift_north = known.drift[1] - place.drift[1]
    delay = (east * drift_east + north * drift_north) / max(drift_east**2 + drift_north**2, 1e-9)
    delay = min(max(delay, 0), LONGEST_DELAY_S)
    return math.hypot(east - delay * drift_east, north - delay * drift_north)


def _fit_area(
    observation: Observation, place: Place, fire: KnownFire, known: Place, policy: Policy
) -> Fit | None:
    """Heat with clear ground all round it is never part of a front that it does not touch."""
    is_front = observation.is_front
    if not (is_front or policy.joins_parts):
        return None
    gap = place.gap_m(known)
    on_its_ground = known.is_area and gap == 0  # an edge may go out in places, and leave pieces
    if fire.claimed and is_front and not on_its_ground:
        return None
    errors = math.hypot(place.error_m, known.error_m)
    reach = TOUCH_M
    if known.size_m > LARGEST_SPOT_M and observation.cut_off:
        reach = max(min(errors, SURE_M), policy.same_fire_m)
    followed = fire.id in observation.followed and not _is_spot_beside(known, place)
    if followed and (is_front or place.error_m > SURE_M):
        reach = STRETCH * errors
    if gap <= reach:
        return Fit(fire, sure=True, gap_m=gap)
    may_have_grown = known.is_area and is_front and observation.cut_off
    return Fit(fire, sure=False, gap_m=gap) if gap <= errors + ADVANCE_M * may_have_grown else None


def _is_spot_beside(known: Place, seen: Place) -> bool:
    """Whether the known fire is a well-placed spot, and what is seen is far too large to be it."""
    is_sharp_spot = known.size_m <= LARGEST_SPOT_M and known.error_m <= SURE_M
    return is_sharp_spot and seen.size_m > PARENT_SIZE * known.size_m


def _fit_smoke(observation: Observation, place: Place, fire: KnownFire, known: Place) -> Fit | None:
    """A plume wanders, and may stand over several flames; but each flame is one fire."""
    if fire.claimed and place.grade == Grade.FLAME:
        return None
    gap = place.gap_m(known)
    furthest = math.hypot(place.error_m, known.error_m) + SURE_M
    if fire.id in observation.followed and gap <= STRETCH * furthest:
        return Fit(fire, sure=True, gap_m=gap)
    if fire.id in observation.touching or gap <= max(SURE_M, known.error_m):
        return Fit(fire, sure=True, gap_m=gap)
    return Fit(fire, sure=False, gap_m=gap) if gap <= furthest else None


def _fit_unplaced_fire(
    observation: Observation, place: Place, fire: KnownFire, policy: Policy
) -> Fit | None:
    """A fire with only bearings takes the first place that lies on all of them."""
    if fire.claimed and place.grade == Grade.FLAME:
        return None
    if fire.id in (*observation.followed, *observation.touching):
        return Fit(fire, sure=True)
    radius = place.error_m + place.size_m
    on_all = all(line.passes(place.lat, place.lon, radius) for line in fire.sightlines)
    suggested = fire.id in observation.beside or (fire.sightlines and policy.joins_parts)
    return Fit(fire, sure=True) if suggested and on_all else None


def _fit_bearing(observation: Observation, line: Sightline, fire: KnownFire) -> Fit | None:
    """A bearing is a known fire if it points at it, or repeats that fire's last bearing."""
    if fire.id in observation.touching:
        return Fit(fire, sure=True)
    followed = fire.id in observation.followed
    if followed:  # on an unmapped hillside its least range may be wrong
        line = line.loosened(STRETCH, beyond_m=0)
    known = fire.place
    if known:
        radius = known.error_m + known.size_m
        if not line.passes(known.lat, known.lon, STRETCH * radius if followed else radius):
            return None
        closely = line.loosened(CLOSE_SHARE, line.beyond_m).passes(known.lat, known.lon, radius)
        return Fit(fire, sure=followed or closely or fire.id in observation.beside)
    if not fire.sightlines:
        return Fit(fire, sure=True) if followed or fire.id in observation.beside else None
    return Fit(fire, sure=True) if _same_bearing(fire.sightlines[-1], line) else None


def _same_bearing(earlier: Sightline, line: Sightline) -> bool:
    """Whether both were seen the same way from about the same place.

    Bearings from far apart never fit for crossing alone: any two may cross, and joining two fires'
    bearings would lose one fire and misplace the other.
    """
    baseline = math.hypot(*offset(earlier.lat, earlier.lon, (line.lat, line.lon)))
    parallax = math.degrees(math.atan2(baseline, max(line.beyond_m, SAME_VIEWPOINT_M)))
    allowed = 2 * math.hypot(earlier.error_deg, line.error_deg) + parallax
    turned = abs(float(wrapped(earlier.azimuth_deg - line.azimuth_deg)))
    return baseline <= SAME_VIEWPOINT_M and turned <= allowed
