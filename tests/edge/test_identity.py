"""Which fire is which: flights on which a number once went wrong, with default settings."""

import math
import random
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from emberhawk import Sighting
from emberhawk.fires import association, registry
from emberhawk.sim.autopilot import Bias
from emberhawk.sim.flight import LEVEL_FACING_NORTH, State, straight, turned
from emberhawk.sim.render import Renderer
from emberhawk.sim.world import Blaze, World
from flying import UTC, Aircraft, flames, painted
from peers import packet

FLAT = World(hills_m=0)
HOVER = straight(FLAT.point(0, 0, 100), 0, 0)
BIAS = Bias(east=2, north=-1.5, height=2, heading=2, pitch=0.5, timing=0.04, noise=0.15)
OTHER_BIAS = Bias(east=-1.5, north=1, height=-1, heading=-1.5, noise=0.15)
UNMEASURED = {"delay_s": None}
HOME = packet("home_position", 397_600_000, -1_216_200_000, 540_000, 0, 0, 0, [1, 0, 0, 0], 0, 0, 0)


def lane(east, north, heading, speed=15, height=100, world=FLAT):
    return straight(world.point(0, 0, height) + np.array([east, north, 0]), heading, speed)


def nearest(aircraft, blaze):
    return min(aircraft.standing(), key=lambda fire: aircraft.miss(fire, blaze))


def assert_every_radius_holds(aircraft):
    for told in aircraft.messages:
        if told.type == "fire" and told.position:
            miss = min(aircraft.miss(told, blaze) for blaze in aircraft.world.fires)
            assert miss < told.position.error_m


def front_and(spot):
    """A front 4 m deep, along 120 m to the north-east, and a spot."""

    def celsius(east, north):
        along, across = (east + north) / math.sqrt(2), (east - north) / math.sqrt(2)
        front = 687 * ((abs(along) < 60) & (abs(across) < 2))
        away = np.hypot(east - spot.east, north - spot.north)
        return np.maximum(front, spot.celsius * (away < spot.radius_m))

    world = replace(FLAT, fires=(spot,))
    return Aircraft(world, camera="thermal", draw=painted(world, celsius), thermal=UNMEASURED)


@pytest.mark.slow
@pytest.mark.parametrize(("clear_m", "lanes"), [(15, (0,)), (25, (-10, 62)), (120, (0, 85))])
def test_a_spot_beside_a_front_has_its_own_number_and_is_a_spot_fire(clear_m, lanes):
    spot = Blaze(*(clear_m + 3) / math.sqrt(2) * np.array([1, -1]), radius_m=1, celsius=400)
    aircraft = front_and(spot)
    for east in lanes:
        aircraft.fly(lane(east, -135, 0), 15, BIAS)
    front, small = sorted(aircraft.land().standing(), key=lambda fire: fire.outline is None)
    assert aircraft.miss(small) < small.position.error_m
    assert (small.spot_of, small.outline, round(small.peak_celsius, -2)) == (front.id, None, 400)
    assert small.edge_distance_m == pytest.approx(clear_m, abs=6)
    assert front.spot_of is None and front.area_m2 < 1200


@pytest.mark.slow
def test_a_front_flown_twice_keeps_its_marker_and_a_stump_its_own_reading():
    aircraft = front_and(Blaze(25, -15, radius_m=1, celsius=180))
    first = aircraft.fly(lane(0, -95, 0), 13, BIAS).land().standing()
    second = aircraft.fly(lane(5, 95, 180), 13, OTHER_BIAS, lag_s=0.3).land().standing()
    assert [fire.id for fire in second] == [fire.id for fire in aircraft.fires()] == [1, 2]
    for before, after in zip(first, second, strict=True):
        places = (FLAT.east_north(fire.position.lat, fire.position.lon) for fire in (before, after))
        assert math.dist(*places) < 6
    assert sorted(round(fire.highest.celsius, -2) for fire in second) == [200, 700]


def test_the_latest_reading_leads_and_the_highest_is_kept_with_its_time():
    def reading(celsius, hours):
        world = replace(FLAT, fires=(Blaze(0, 0, 1),))
        hot = {"peak_celsius": celsius}
        aircraft = Aircraft(
            world, lambda eye: [s.model_copy(update=hot) for s in flames(eye, world)], "mopup"
        )
        aircraft.stamp.utc_offset = UTC + hours * 3600
        return aircraft

    morning = reading(380, 0).fly(HOVER, 2)
    (fire,) = reading(45, 10).resume(morning).fly(HOVER, 2).fires()
    assert (fire.id, fire.peak_celsius, fire.peak_time[:13]) == (1, 45, "2026-07-26T03")
    assert (fire.highest.celsius, fire.highest.time[:13]) == (380, "2026-07-25T17")


@pytest.mark.parametrize("camera", ["rgb", "thermal"])
def test_two_fires_15_m_apart_stay_two(camera):
    world = replace(FLAT, fires=(Blaze(0, 0, 1.5), Blaze(0, 15, 1.5)))
    aircraft = Aircraft(world, camera=camera, **{camera: UNMEASURED})
    aircraft.fly(lane(10, -55, 0), 8, BIAS).fly(lane(-10, 70, 180), 8, OTHER_BIAS, lag_s=0.3)
    assert len(aircraft.fires()) == 2
    for blaze, fire in zip(world.fires, aircraft.fires(), strict=True):
        assert aircraft.miss(fire, blaze) < min(fire.position.error_m, 7)


@pytest.mark.slow
@pytest.mark.parametrize(("slope", "pitch_deg"), [(0.15, -45), (0.3, -45), (0.3, -90), (-0.3, -60)])
def test_on_a_hillside_with_no_terrain_file_heights_come_from_several_views(slope, pitch_deg):
    world = World(hills_m=0, slope=slope, fires=(Blaze(-15, 400, 1.5), Blaze(20, 480, 1.5)))
    height = 440 * slope + 110
    draw = Renderer(world).thermal if slope < 0 else None  # poses alone cannot follow it downhill
    mount = {"pitch_deg": pitch_deg}
    aircraft = Aircraft(world, camera="thermal", draw=draw, mount=mount, thermal=UNMEASURED)
    for start, heading, bias in [(180, 0, BIAS), (700, 180, OTHER_BIAS)]:
        flight = lane(0, start, heading, 15, max(height, 20), world)
        aircraft.fly(flight, 23, bias, extra=lambda t: HOME, fps=2.5)
    assert [fire.id for fire in aircraft.fires()] == [1, 2]
    for blaze in world.fires:
        fire = nearest(aircraft, blaze)
        assert aircraft.miss(fire, blaze) < fire.position.error_m < 25
        assert fire.position.alt_msl_m == pytest.approx(world.height(0, blaze.north), abs=8)
    assert_every_radius_holds(aircraft)


@pytest.mark.parametrize(
    ("slope", "pitch_deg", "north"), [(0.3, -90, 900), (0.22, -30, 700), (-0.3, -60, 250)]
)
def test_on_a_hillside_the_first_messages_are_inside_their_radii_too(slope, pitch_deg, north):
    world = World(hills_m=0, slope=slope, fires=(Blaze(30, north, 1.5),))
    aircraft = Aircraft(world, mount={"pitch_deg": pitch_deg})
    back_m = 120 / math.tan(math.radians(-pitch_deg)) + 20
    start = world.point(0, north, 120) - [0, back_m, 0]
    aircraft.fly(straight(start, 0, 0), 1, BIAS, extra=lambda t: HOME)
    assert aircraft.miss(aircraft.fires()[0]) > 40
    assert_every_radius_holds(aircraft)
    (record,) = Aircraft(world).resume(aircraft).pipeline.registry.records.values()
    assert record.whereabouts()[0].error_m == pytest.approx(
        aircraft.fires()[0].position.error_m, 0.1
    )


def test_the_radius_allows_for_a_fixed_mount_that_was_never_calibrated():
    def aim(state):
        return turned(state.axes(), 0, -87, 2)

    world = replace(FLAT, fires=(Blaze(0, 0),))
    aircraft = Aircraft(world, rgb=UNMEASURED).fly(lane(0, 0, 0, 0, height=200), 1, aim=aim)
    assert aircraft.miss(aircraft.fires()[0]) > 9
    assert_every_radius_holds(aircraft)


@pytest.mark.parametrize("profile", ["patrol", "mopup"])
@pytest.mark.parametrize("jump_from_s", [0.3, 2])
def test_a_gps_that_jumps_200_m_for_a_moment_leaves_no_phantom(profile, jump_from_s):
    world = replace(FLAT, fires=(Blaze(0, 0, 1.5),))
    aircraft = Aircraft(world, profile=profile)
    aircraft.fly(HOVER, 5, glitch=lambda t: (200, 0) if 0 <= t - jump_from_s < 0.4 else (0, 0))
    (fire,) = aircraft.fires()
    assert aircraft.miss(fire) < 1 and fire.position.error_m < 8
    assert_every_radius_holds(aircraft)


@pytest.mark.parametrize("profile", ["patrol", "mopup"])
@pytest.mark.parametrize("lag_s", [0.3, 0.6])
def test_video_that_lags_by_an_unmeasured_delay_doubles_no_spot(profile, lag_s):
    places = [(-20, 0), (15, 30), (5, 130), (-10, 150)]
    world = replace(FLAT, fires=tuple(Blaze(*place, 1) for place in places))
    aircraft = Aircraft(world, profile=profile, rgb=UNMEASURED)
    for flight in (lane(0, -50, 0, 12), lane(0, 200, 180, 12)):
        aircraft.fly(flight, 21, BIAS, lag_s=lag_s, fps=2.5)
        assert len(aircraft.fires()) == 4
        for blaze in world.fires:
            fire = nearest(aircraft, blaze)
            assert aircraft.miss(fire, blaze) < fire.position.error_m


def test_vague_smoke_95_m_from_a_known_fire_is_announced_as_perhaps_the_same():
    def see(eye):
        (x, bottom, scale), (_, top, _) = (eye.project(FLAT.point(70, 65, up)) for up in (0, 40))
        return [Sighting(label="smoke", score=0.8, box=(x - 8 * scale, top, x + 8 * scale, bottom))]

    world = replace(FLAT, fires=(Blaze(0, 0),))
    far = Aircraft(world, see, mount={"pitch_deg": -20}).resume(Aircraft(world).fly(HOVER, 2))
    (smoke,) = far.fly(lane(40, -160, 0, speed=0), 3).fires()
    assert (smoke.id, smoke.labels, smoke.perhaps_same_as) == (2, ["smoke"], 1)
    assert smoke.position.error_m > 95


@pytest.mark.parametrize("first", ["fire", "smoke"])
@pytest.mark.parametrize(("flame_north", "ids"), [(120, 1), (215, 2)])
def test_a_plume_that_rises_in_front_of_a_far_flame_is_another_fire(first, flame_north, ids):
    def see(eye):
        (x, bottom, scale), (_, top, _) = (eye.project(FLAT.point(0, 120, up)) for up in (0, 60))
        plume = Sighting(label="smoke", score=0.8, box=(x - 9 * scale, top, x + 9 * scale, bottom))
        both = [plume, *flames(eye, FLAT, fires=[Blaze(0, flame_north)])]
        return [each for each in both if each.label == first or aircraft.t > 1]

    aircraft = Aircraft(FLAT, see, mount={"pitch_deg": -27}, terrain={"slope": 0.03})
    assert len(aircraft.fly(HOVER, 2.4).standing()) == ids


@pytest.mark.parametrize("other", [Blaze(0, 47, 30), Blaze(0, 30, 2)], ids=["front", "spot"])
def test_two_things_that_shared_a_number_without_a_pose_part_on_the_ground(other):
    def see(eye):
        in_view = world.fires if aircraft.t < 1 else [spot if aircraft.t < 2 else other]
        return flames(eye, world, fires=in_view)

    spot = Blaze(0, 0, 2)
    world = replace(FLAT, fires=(spot, other))
    aircraft = Aircraft(world, see)
    hover = lane(0, 0, 0, 0, height=300)
    assert len(aircraft.fly(hover, 1, streams=False).fires()) == 1
    first, second = aircraft.fly(hover, 2).standing()
    assert aircraft.miss(first, spot) < 2 and aircraft.miss(second, other) < other.radius_m


def test_a_stream_that_changes_shape_is_a_problem_and_widens_the_radius():
    world = replace(FLAT, fires=(Blaze(10, 32, 1),))
    aircraft = Aircraft(world, see=lambda eye: []).fly(HOVER, 1)
    aircraft.draw = lambda eye, t: np.resize(
        np.arange(round(t * 10), 97, dtype=np.uint8), (180, 320)
    )
    squash = [1, 180 / 256] * 2
    aircraft.see = lambda eye: [
        each.model_copy(update={"box": tuple(np.multiply(each.box, squash))})
        for each in flames(eye, world)
    ]
    (fire,) = aircraft.fly(HOVER, 2).fires()
    assert 8 < aircraft.miss(fire) < fire.position.error_m < 60
    assert [p.code for p in aircraft.pipeline.locator.problems(aircraft.t)] == ["frame_reshaped"]


def crowded(profile, count):
    """So many spots 15 m apart in one frame, from as high as that takes."""
    side = math.isqrt(count - 1) + 1
    grid = 15 * (np.indices((side, side)).reshape(2, -1).T[:count] - side / 2)
    grid += np.random.default_rng(0).uniform(-1, 1, grid.shape)
    world = replace(FLAT, fires=tuple(Blaze(*point, 0.5) for point in grid))
    still = State(world.point(0, 0, 20 * side), heading=0)
    aircraft = Aircraft(world, profile=profile)
    aircraft.eye = aircraft.eye_at(still, turned(LEVEL_FACING_NORTH, 0, -90))
    sightings = flames(aircraft.eye, world)
    aircraft.see = lambda eye: sightings
    return aircraft, lambda t: still


@pytest.mark.slow
@pytest.mark.parametrize(("profile", "count"), [("mopup", 500), ("patrol", 1000)])
def test_a_frame_full_of_spots_is_announced_at_once_with_work_and_memory_in_step(
    profile, count, monkeypatch
):
    compared = []
    monkeypatch.setattr(
        registry,
        "associate",
        lambda seen, near, policy: (
            compared.append(len(near)) or association.associate(seen, near, policy)
        ),
    )
    aircraft, flight = crowded(profile, count)
    aircraft.fly(flight, 1)
    assert len(aircraft.fires()) == count and max(fire.t for fire in aircraft.fires()) < 1
    tracemalloc.start()
    aircraft.fly(flight, 0.2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(aircraft.standing()) == count
    assert np.mean(compared) < 3 and peak < 100e3 * count


def hops_over_rows_of_embers(seed, boots):
    """Each boot hovers 20 m further east, while embers in rows flare up one by one."""
    rng = random.Random(seed)
    earlier, told = None, []
    for east in range(0, 20 * boots, 20):
        rows = [Blaze(x, y, 1) for x in range(-48, east + 48, 12) for y in (-20, 0, 20)]
        in_view = [ember for ember in rows if abs(ember.east - east) < 49]
        rng.shuffle(in_view)
        aircraft = Aircraft(FLAT, profile="mopup", camera="thermal", thermal=UNMEASURED)
        at_once = rng.randint(1, 8)
        aircraft.see = lambda eye, alight=in_view, first=at_once, own=aircraft: flames(
            eye, FLAT, fires=alight[: first + int(own.t / 0.15)]
        )
        if earlier:
            aircraft.resume(earlier)
        aircraft.fly(straight(FLAT.point(east, 0, 100), 0, 0, 0), rng.uniform(0.8, 1.6))
        told += [each for each in aircraft.messages if each.type == "fire"]
        earlier = aircraft
    places = (FLAT.east_north(fire.position.lat, fire.position.lon) for fire in told)
    embers = [(round(east / 12), round(north / 20)) for east, north in places]
    return set(zip([fire.id for fire in told], embers, strict=True))


def test_in_even_rows_a_new_ember_does_not_take_its_neighbours_number():
    numbers, embers = zip(*hops_over_rows_of_embers(seed=1, boots=8), strict=True)
    assert len(set(numbers)) == len(set(embers)) == len(numbers) > 15
