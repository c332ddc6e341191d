import itertools
import math
import random

import pytest
import shapely
from aircraft import HERE, INCIDENT, NOON, board_of, fire, picture, square

from emberhawk.ground.coordinates import Coordinates
from emberhawk.ground.legs import Trail
from emberhawk.ground.records import Key, Mark, Report, Shot
from emberhawk.sim.world import World


def names(board):
    return [place.name for place in board.situation().places]


def only(board):
    (place,) = board.situation().places
    return place


def mark(board, number, verdict, time=NOON + 10, vehicle="hawk-1", revision=1):
    board.add(Mark(Key(vehicle, INCIDENT, number), revision, verdict, "a note", time))


def test_the_highest_revision_wins_in_any_order():
    revisions = [fire(1, revision=n, error_m=30 - n) for n in (1, 2, 3)]
    for order in itertools.permutations(revisions):
        assert only(board_of(*order)).position.error_m == 27


@pytest.mark.parametrize("world", [HERE, World(-16.8, 179.99996), World(0, 0), World(78, 15)])
def test_two_aircraft_see_one_place_at_the_better_position(world):
    rough = fire(4, 0, 0, 12, world=world, peak_celsius=300)
    fine = fire(9, 9, 3, 4, NOON + 60, world, vehicle="hawk-2", sensors=["rgb"])
    place = only(board_of(fine, rough))
    assert (place.name, place.position) == ("Fire 4 hawk-1", fine.position)
    assert (place.sensors, place.hottest.peak_celsius) == (["rgb", "thermal"], 300)
    assert (place.first.time, place.last.time) == (NOON, NOON + 60)


@pytest.mark.parametrize(
    "other",
    [
        fire(2, 3),
        fire(1, 30, vehicle="hawk-2"),
        fire(1, 30, error_m=400, vehicle="hawk-2"),
        fire(1, vehicle="hawk-2", seen=NOON + 2 * 86_400),
        fire(1, vehicle="hawk-2", position=None),
    ],
    ids=["same aircraft", "far", "vague", "another day", "no position"],
)
def test_a_fire_never_hides_in_another(other):
    assert len(names(board_of(fire(1), other))) == 2


def test_a_second_aircraft_does_not_chain_two_near_fires_together():
    board = board_of(fire(1), fire(2, 8), fire(7, 7, vehicle="hawk-2"))
    assert [[r.key.id for r in p.reports] for p in board.situation().places] == [[1], [2, 7]]


def test_one_number_in_two_incidents_gets_two_names():
    board = board_of(fire(1), fire(1, 500, incident="0badcafe"))
    assert sorted(names(board)) == ["Fire 1 hawk-1 (0bad)", "Fire 1 hawk-1 (5b1e)"]


@pytest.mark.parametrize("radio_first", [True, False])
def test_an_aircraft_heard_on_both_links_is_one_aircraft(radio_first):
    radio = Report(fire(1, vehicle="mavlink-1", revision=2, position=None, seen=None), 5e9, 5e9)
    board, reports = board_of(), [radio, Report(fire(1, position=None))]
    mark(board, 1, "confirmed", vehicle="mavlink-1")
    for report in reports if radio_first else reversed(reports):
        board.add(report)
    place = only(board)
    assert (place.name, place.status, place.fires[0].revision) == ("Fire 1 hawk-1", "confirmed", 2)
    assert (place.first, place.last) == ((NOON, False), (5e9, True))


def test_a_repeat_does_not_make_a_fire_look_fresh():
    board = board_of()
    for heard, revision, state in [(100, 1, "active"), (200, 2, "active"), (300, 2, "active")]:
        board.add(Report(fire(1, seen=None, revision=revision, state=state), heard, heard))
    board.add(Report(fire(1, seen=None, revision=3, state="unseen"), 400, 400))
    assert (only(board).first, only(board).last) == ((100, True), (200, True))


def test_a_merged_fire_hands_on_its_picture_and_its_mark():
    merged = [fire(n, state="merged", merged_into=n - 1, revision=2) for n in (2, 3)]
    board = board_of(fire(1), *merged)
    board.add(Shot.of(picture(3)))
    mark(board, 3, "confirmed")
    assert (only(board).status, len(only(board).shots)) == ("confirmed", 1)


def test_fires_merged_into_each_other_do_not_hang():
    circle = [fire(n, state="merged", merged_into=3 - n) for n in (1, 2)]
    assert names(board_of(*circle, fire(3))) == ["Fire 3 hawk-1"]


@pytest.mark.parametrize(
    ("verdict", "later", "status"),
    [
        ("out", fire(1, revision=2, seen=NOON + 600), "again"),
        ("out", fire(1, revision=2, seen=NOON + 5), "out"),
        ("out", fire(1, revision=2, seen=NOON + 600, state="unseen"), "out"),
        ("out", fire(5, vehicle="hawk-2", seen=NOON + 600), "again"),
        ("out", fire(5, vehicle="hawk-2", seen=NOON + 5), "out"),
        ("false", fire(1, revision=2, seen=NOON + 600), "false"),
        ("false", fire(5, vehicle="hawk-2"), "again"),
        ("confirmed", fire(1, revision=2, state="retracted"), "confirmed"),
    ],
)
def test_a_closed_fire_reopens_only_on_new_evidence(verdict, later, status):
    board = board_of(fire(1))
    mark(board, 1, verdict)
    board.add(Report(later))
    assert only(board).status == status


def test_a_slow_clock_on_the_ground_cannot_keep_a_fire_from_being_put_out():
    board = board_of(fire(1))
    mark(board, 1, "out", time=NOON - 9000)
    assert only(board).status == "out"


def test_the_list_has_the_most_urgent_first():
    kinds = {
        1: {"state": "retracted"},
        2: {},
        3: {"state": "unseen", "peak_celsius": 900},
        4: {"labels": ["hotspot"], "peak_celsius": 90, "state": "a new word"},
        5: {"labels": ["hotspot"], "peak_celsius": 140},
        6: {"labels": ["smoke"]},
        7: {"peak_celsius": 600},
        8: {"peak_celsius": 400},
        9: {"labels": ["hotspot"], "revision": 2, "seen": NOON + 600},
    }
    board = board_of(*(fire(n, 500 * n, **fields) for n, fields in kinds.items()))
    for number, verdict in {2: "out", 7: "confirmed", 9: "out"}.items():
        mark(board, number, verdict)
    assert [place.key.id for place in board.situation().places] == list(range(9, 0, -1))


def test_zones_are_walkable_and_stay_as_fires_are_found_and_put_out():
    rng = random.Random(1)
    spots = [(rng.uniform(0, 1500), rng.uniform(0, 400)) for _ in range(300)]
    fires = [fire(n, *spot, seen=NOON + n) for n, spot in enumerate(spots)]
    board = board_of(*fires[:200])
    before = {p.name: zone.name for p, zone in board.situation().zone_of.items()}
    for each in fires[200:]:
        board.add(Report(each))
    mark(board, 0, "out")
    situation = board.situation()
    assert before.items() <= {p.name: z.name for p, z in situation.zone_of.items()}.items()
    assert len(situation.zones) < 25 and len(situation.zone_of) > 285
    for zone in situation.zones:
        members = [spots[place.key.id] for place in zone.places]
        widest = max(math.dist(a, b) for a in members for b in members)
        assert zone.across_m == pytest.approx(widest, abs=0.5) and widest <= 300


@pytest.mark.parametrize(
    ("lat", "lon", "minutes", "grid"),
    [
        # The digits are those of GDAL's UTM eastings and northings.
        (39.76012, -121.62188, "N 39° 45.607' W 121° 37.313'", "10S FK 18048 02041"),
        (-33.8568, 151.2153, "S 33° 51.408' E 151° 12.918'", "56H LH 34900 52288"),
        (-4.9999999, -60.5, "S 05° 00.000' W 060° 30.000'", "20M QV 77223 46808"),
    ],
)
def test_coordinates_as_crews_write_them(lat, lon, minutes, grid):
    assert Coordinates.of(lat, lon)[1:] == (minutes, grid)


def test_the_poles_have_a_grid_reference_too():
    assert Coordinates.of(90, 0).mgrs == "Z AH 00000 00000"


def legs_of(trail):
    return list({leg.key: leg for leg in trail.take()}.values())


def test_a_path_is_joined_across_legs_and_broken_across_a_silence():
    trail = Trail("hawk-1", INCIDENT, "boot")
    for t in [*range(100), *range(110, 120)]:
        trail.flew(t, *HERE.lat_lon(0, 10 * t)[::-1])
    first, second, third = legs_of(trail)
    assert first.path[-1] == second.path[0] and second.path[-1] != third.path[0]
    assert len(first.path) + len(second.path) + len(third.path) == 111


def test_ground_that_was_flown_round_and_not_over_stays_uncovered_across_180_degrees():
    world, trail = World(-16.8, 179.9999), Trail("hawk-1", INCIDENT, "boot")
    for t in range(36):
        east, north = 100 * math.cos(t / 5.7), 100 * math.sin(t / 5.7)
        trail.examined(t, square(east, north, world=world))
    ((rings,),) = (leg.areas for leg in legs_of(trail))
    ground = shapely.Polygon(rings[0], rings[1:])
    assert len(rings) == 2 and ground.bounds[2] - ground.bounds[0] < 0.01
