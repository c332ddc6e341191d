"""The identity rules, on seeded random scenes."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest
import shapely

from emberhawk.fires.association import Join, Merge, New, associate
from emberhawk.fires.incident import Incident
from emberhawk.fires.news import CELSIUS_STEP
from emberhawk.fires.observation import KnownFire, Observation, Place
from emberhawk.fires.record import FireRecord
from emberhawk.fires.registry import Registry
from emberhawk.geo.looks import Fix, Grade
from emberhawk.geo.plane import Footprint, Plane
from emberhawk.messages import FireState, Reading, Stamper
from emberhawk.settings.policy import MOP_UP, PATROL
from emberhawk.storage.evidence import entry_of, record_of

PLANE = Plane(-33.7, 179.999)  # the scenes lie across the date line
SEEDS = range(12)


def spot(east, north, sigma=2.5, grade=Grade.FLAME, **more):
    fix = Fix(*PLANE.lat_lon((east, north)), 500, np.eye(2) * sigma**2, np.eye(2) / 9, grade, 1)
    return Observation(Place.of_fix(fix), fix=fix, camera="thermal", camera_kind="thermal", **more)


def area(shape, **more):
    middle = spot(*shape.representative_point().coords[0], **more)
    return replace(middle, place=Place.covering(Footprint(PLANE, shape), 8))


def anything(rng):
    """A spot, a plume or a front, with any error, in a square small enough for much confusion."""
    east, north = rng.uniform(0, 250), rng.uniform(0, 250)
    more = {"reading": Reading(celsius=rng.uniform(50, 900)), "cut_off": rng.random() < 0.3}
    if rng.random() < 0.15:
        ends = [(east, north), (east + rng.uniform(-60, 60), north + rng.uniform(20, 60))]
        return area(shapely.LineString(ends).buffer(4), **more)
    return spot(east, north, rng.choice([2, 5, 40]), rng.choice(list(Grade)[1:]), **more)


def point_of(record):
    return PLANE.east_north((record.estimate.mean.lat, record.estimate.mean.lon))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("policy", [PATROL, MOP_UP], ids=["patrol", "mopup"])
def test_the_order_of_arrival_does_not_change_the_places(seed, policy):
    rng = random.Random(seed)
    truth = rng.sample([(40 * east, 40 * north) for east in range(5) for north in range(5)], 12)
    looks = []
    for t in range(20):
        east, north = rng.uniform(-2, 2), rng.uniform(-2, 2)
        seen = rng.sample(truth, rng.randint(1, 5))
        looks.append([spot(x + east, y + north, t=t) for x, y in seen])

    def places():
        registry = Registry(Incident(), policy)
        for look in rng.sample(looks, len(looks)):
            registry.take(rng.sample(look, len(look)))
        points = [point_of(record) for record in registry.records.values()]
        return np.array(sorted(points, key=lambda point: tuple((point / 40).round())))

    first = places()
    assert len(first) == len({tuple((point / 40).round()) for point in first})
    assert places() == pytest.approx(first, abs=0.01)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_decision_does_not_depend_on_the_order_of_the_known_fires(seed):
    rng = random.Random(seed)
    known = [KnownFire(number, anything(rng).place) for number in range(1, 30)]
    for observation in (anything(rng) for _ in range(10)):
        shuffled = rng.sample(known, len(known))
        assert associate(observation, shuffled, PATROL) == associate(observation, known, PATROL)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("policy", [PATROL, MOP_UP], ids=["patrol", "mopup"])
def test_no_observation_is_lost_and_no_number_is_used_twice_also_across_restarts(seed, policy):
    rng, stamp = random.Random(seed), Stamper("hawk-1")
    registry, taken, told = Registry(Incident(), policy), [], []
    for t in range(40):
        look = [replace(anything(rng), t=t) for _ in range(rng.randint(1, 3))]
        taken += zip(registry.take(look), look, strict=True)
        told += registry.announce(stamp, t)
        if rng.random() < 0.1:
            kept = [record_of(entry_of(record), PLANE) for record in registry.records.values()]
            registry = Registry(Incident(registry.incident, kept), policy)
    for number, observation in taken:
        fire = registry.records[registry.current(number)]
        assert fire.standing and fire.highest.celsius > observation.reading.celsius - CELSIUS_STEP
    keys = [(fire.id, fire.revision) for fire in told]
    assert len(keys) == len(set(keys))
    assert sorted(fire.id for fire in told if fire.revision == 1) == sorted(registry.records)
    merged_at = {fire.id: fire.revision for fire in told if fire.merged_into}
    assert all(fire.revision <= merged_at.get(fire.id, math.inf) for fire in told)


FRONT = KnownFire(1, area(shapely.box(-100, -2, 100, 2)).place)


@pytest.mark.parametrize(
    ("observation", "decision"),
    [
        (spot(90, 1), Join(1)),
        (spot(90, 25), New()),
        (spot(90, 10), New(perhaps_same_as=1)),
        (spot(90, 10, cut_off=True), Join(1)),
        (spot(0, 95, sigma=60, grade=Grade.SMOKE), New(perhaps_same_as=1)),
        (area(shapely.box(-50, 40, 50, 44), cut_off=True), New(perhaps_same_as=1)),
    ],
)
def test_a_fronts_size_is_not_its_error(observation, decision):
    assert associate(observation, [FRONT], PATROL) == decision


def test_a_spot_does_not_take_the_number_of_a_front_that_was_seen_too_poorly_to_map():
    vague = KnownFire(1, replace(spot(0, 0, sigma=40).place, size_m=45))
    assert associate(spot(80, 0), [vague], PATROL) == New(perhaps_same_as=1)
    assert associate(spot(100, 0, cut_off=True), [vague], PATROL) == New(perhaps_same_as=1)
    assert associate(spot(60, 0, cut_off=True), [vague], PATROL) == Join(1)
    assert associate(area(shapely.box(55, -50, 60, 50), cut_off=True), [vague], PATROL) == Join(1)


def test_a_track_that_slips_from_a_spot_to_a_front_does_not_bring_the_spots_number():
    known = KnownFire(1, spot(0, 0, sigma=8).place)
    front = spot(0, 67, sigma=20, cut_off=True, followed=(1,))
    front = replace(front, place=replace(front.place, size_m=35))
    assert associate(front, [known], PATROL) == New(perhaps_same_as=1)


def test_unbroken_heat_merges_two_fronts_and_a_spot_never_takes_over_a_perimeter():
    stump = KnownFire(1, spot(0, 30).place)
    south = replace(FRONT, id=2)
    north = KnownFire(3, area(shapely.box(-100, 58, 100, 62)).place, apart=frozenset({2}))
    bridge = area(shapely.box(-2, 0, 2, 60), cut_off=True)
    assert associate(bridge, [north, stump, south], PATROL) == Merge(2, (3, 1))


def test_a_fire_of_an_earlier_flight_takes_the_later_reading_and_sighting_of_one_it_absorbs():
    old = FireRecord(1, latest=Reading(celsius=380), highest=Reading(celsius=380))
    new = FireRecord(2)
    new.add(spot(0, 0, reading=Reading(celsius=45), t=100))
    old.absorb(new)
    assert (old.latest.celsius, old.highest.celsius, old.seen_t) == (45, 380, 100)


def test_a_well_placed_spot_takes_no_reading_from_a_look_that_may_be_of_the_front_beside_it():
    record = FireRecord(1)
    record.add(spot(0, 0, reading=Reading(celsius=199)))
    front = spot(0, 40, sigma=50, reading=Reading(celsius=687), t=1)
    record.add(replace(front, place=replace(front.place, size_m=45)))
    record.add(replace(front, place=None, fix=None, t=2))
    assert (record.latest.celsius, record.highest.celsius) == (199, 199)


def test_a_spot_keeps_its_number_when_its_solved_height_moves_it_onto_anothers_vague_place():
    registry = Registry(Incident(), PATROL)
    assert registry.take([spot(0, 0, sigma=14), spot(0, 30, sigma=26)]) == [1, 2]
    solved = [spot(0, 28, 10, followed=(1,), t=1), spot(0, 75, 13, followed=(2,), t=1)]
    solved = [replace(each, place=replace(each.place, height_solved=True)) for each in solved]
    assert registry.take(solved) == [1, 2]


def test_only_an_active_fire_can_be_missed_and_a_merger_is_final():
    moves = {(old, new) for old in FireState for new in FireState if old.may_become(new)}
    assert {old for old, new in moves if new == "unseen"} == {FireState.ACTIVE}
    assert {old for old, new in moves if new == "active"} == set(FireState) - {FireState.MERGED}
    assert not any(old == "merged" for old, _ in moves)
