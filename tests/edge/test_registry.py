import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from emberhawk import Sighting
from emberhawk.fires.incident import Incident
from emberhawk.sim.autopilot import Bias
from emberhawk.sim.flight import LEVEL_FACING_NORTH, State, straight, turned
from emberhawk.sim.world import Blaze, World
from emberhawk.storage.folder import next_journal
from flying import Aircraft, flames

ONE = World(hills_m=0, fires=(Blaze(0, 0),))
BIAS = Bias(east=2, north=-1.5, height=2.5, heading=2.5, pitch=0.6, timing=0.05, noise=0.15)
HOVER = straight(ONE.point(0, 0, 100), 0, 0)


def northward(east=0):
    return straight(ONE.point(east, -80, 100), 0, 15)


def test_one_fire_orbited_twice_is_one_id_even_when_it_is_hidden_for_a_while():
    def orbit(t):
        angle = t / 20 * math.tau
        return State(
            ONE.point(-90 * math.sin(angle), -90 * math.cos(angle), 100), math.degrees(angle)
        )

    aircraft = Aircraft(
        ONE, lambda eye: flames(eye, ONE) * int(eye.position[0] < 30), mount={"pitch_deg": -48}
    )
    (fire,) = aircraft.fly(orbit, 40, BIAS).fires()
    assert aircraft.miss(fire) < fire.position.error_m


@pytest.mark.parametrize("flames_from_s", [0, 2])
def test_two_fires_60_m_apart_under_one_plume_are_two_ids(flames_from_s):
    world = replace(ONE, fires=(Blaze(-30, 0), Blaze(30, 0)))
    smoke = Sighting(label="smoke", score=0.95, box=(30, 60, 290, 200))
    aircraft = Aircraft(
        world, lambda eye: [smoke, *flames(eye, world) * (aircraft.t >= flames_from_s)]
    )
    fires = aircraft.fly(HOVER, 6, BIAS).fires()
    assert [fire.state for fire in fires] == ["active", "active"]
    for blaze in world.fires:
        assert sum(aircraft.miss(fire, blaze) < fire.position.error_m < 15 for fire in fires) == 1


def test_the_same_fire_on_a_later_pass_keeps_its_id_and_a_new_one_does_not_take_it():
    world = replace(ONE, fires=(Blaze(0, 0), Blaze(200, 0)))
    aircraft = (
        Aircraft(world)
        .fly(northward(), 11, BIAS)
        .fly(northward(200), 11, BIAS)
        .fly(northward(10), 11)
    )
    assert [
        round(aircraft.miss(f, b), -1) for f, b in zip(aircraft.fires(), world.fires, strict=True)
    ] == [0, 0]


def test_rgb_and_thermal_sightings_join_on_the_ground():
    rgb = Aircraft(ONE).fly(northward(), 11, BIAS)
    thermal = Aircraft(ONE, camera="thermal")
    thermal.resume(rgb)
    (fire,) = thermal.fly(northward(20), 11).fires()
    assert (fire.id, fire.sensors) == (1, ["rgb", "thermal"])


def test_smoke_that_turns_out_to_come_from_a_known_flame_merges_into_the_older_number():
    def see(eye):
        drifted = Blaze(np.interp(aircraft.t, [3, 6], [80, 0]), 0, 5)
        return flames(eye, ONE) + flames(eye, ONE, "smoke", [drifted]) * (aircraft.t > 1)

    aircraft = Aircraft(ONE, see)
    fires = aircraft.fly(straight(ONE.point(0, 0, 200), 0, 0), 8).fires()
    assert [(f.id, f.state, f.merged_into) for f in fires] == [
        (1, "active", None),
        (2, "merged", 1),
    ]
    assert (fires[0].labels, aircraft.pipeline.registry.count) == (["fire", "smoke"], 1)
    assert aircraft.miss(fires[0]) < 1


def test_a_fire_first_seen_as_a_bearing_keeps_its_id_when_the_aircraft_gets_there():
    aircraft = Aircraft(ONE, mount={"pitch_deg": -15})
    (fire,) = aircraft.fly(straight(ONE.point(-2500, 0, 100), 90, 0), 2).fires()
    assert fire.position is None
    aircraft.fly(straight(ONE.point(0, 900, 100), 0, 0), 12)
    (fire,) = aircraft.fly(straight(ONE.point(0, -200, 100), 0, 0), 3).fires()
    assert fire.bearing is None and aircraft.miss(fire) < 1


def test_a_fire_is_unseen_only_after_a_fair_look_and_active_again_when_it_returns():
    def state():
        return [fire.state for fire in aircraft.fires()]

    aircraft = Aircraft(ONE).fly(HOVER, 4)
    aircraft.see = lambda eye: []
    aircraft.fly(northward(300), 10).fly(straight(ONE.point(0, 0, 400), 0, 0), 10)
    assert state() == ["active"]  # elsewhere, and then from too high
    aircraft.fly(HOVER, 8)
    assert state() == ["unseen"]
    aircraft.see = lambda eye: flames(eye, ONE)
    aircraft.fly(HOVER, 3)
    assert state() == ["active"]


def test_a_glimpse_that_is_not_borne_out_is_retracted():
    aircraft = Aircraft(ONE, lambda eye: flames(eye, ONE) * (aircraft.t < 0.8))
    assert [fire.state for fire in aircraft.fly(HOVER, 8).fires()] == ["retracted"]
    assert aircraft.pipeline.registry.count == 0


def test_a_fire_keeps_its_best_picture_and_its_peak():
    def see(eye):
        score, peak = (0.95, 310.0) if 2 < aircraft.t < 2.3 else (0.6, 150.0)
        return [
            s.model_copy(update={"score": score, "peak_celsius": peak}) for s in flames(eye, ONE)
        ]

    aircraft = Aircraft(ONE, see, camera="thermal")
    (fire,) = aircraft.fly(HOVER, 5).fires()
    pictures = [message for message in aircraft.messages if message.type == "picture"]
    assert (fire.peak_celsius, [p.objects[0].score for p in pictures]) == (310, [0.6, 0.95])
    height, width, _ = cv2.imdecode(
        np.frombuffer(pictures[-1].jpeg, np.uint8), cv2.IMREAD_COLOR
    ).shape
    assert np.reshape(pictures[-1].objects[0].box, (2, 2)).mean(0) == pytest.approx(
        [width / 2, height / 2], abs=1
    )


def embers(seed):
    """300 spots, each 8 to 15 m from its nearest neighbour."""
    rng = np.random.default_rng(seed)
    grid = 11.5 * np.indices((15, 20)).reshape(2, -1).T + rng.uniform(-1.75, 1.75, (300, 2))
    return World(hills_m=0, fires=tuple(Blaze(east, north, 0.3) for east, north in grid))


@pytest.mark.slow
def test_300_embers_keep_their_ids_over_three_sorties_with_the_power_off_between(tmp_path):
    world, journal, owners = embers(0), next_journal(tmp_path), []
    truth = np.array([(blaze.east, blaze.north) for blaze in world.fires])
    for sortie, (east, north) in enumerate([(0, 0), (2, 0), (1, -1.8)]):
        entries = []
        aircraft = Aircraft(
            world, lambda eye: flames(eye, world, "hotspot"), "mopup", "thermal", entries.append
        )
        aircraft.pipeline.begin(journal.read() or Incident(journal.incident))
        for lane, across in enumerate(range(15 + 5 * sortie, 170, 44)):
            heading = 180 * ((lane + sortie) % 2)
            start = world.point(across, 105, 60) - 140 * turned(LEVEL_FACING_NORTH, heading, 0)[0]
            bias = Bias(east, north, height=1, heading=1.5, pitch=0.4, timing=0.04, noise=0.15)
            aircraft.fly(straight(start, heading, 10), 28, bias, fps=2)
        journal.write(entries)
        fires = [record.announced for record in journal.read().fires]
        places = np.array([world.east_north(f.position.lat, f.position.lon) for f in fires])
        owners.append(np.linalg.norm(places[:, None] - truth, axis=2).argmin(1).tolist())
        assert [fire.id for fire in fires] == list(range(1, 301))
        assert {fire.state for fire in fires} == {"active"}
        assert all(record.seen_t > 0 for record in aircraft.pipeline.registry.records.values())
    assert sorted(owners[0]) == list(range(300))
    assert owners[0] == owners[1] == owners[2]


def test_spots_seen_apart_in_one_frame_never_merge():
    world = replace(ONE, fires=(Blaze(-1, 0, 0.2), Blaze(1, 0, 0.2)))
    aircraft = Aircraft(world, lambda eye: flames(eye, world, "hotspot"), "mopup", "thermal")
    aircraft.fly(HOVER, 3)
    aircraft.see = lambda eye: flames(eye, world, "hotspot", [Blaze(0, 0, 0.2)])
    assert [fire.merged_into for fire in aircraft.fly(HOVER, 20).fires()] == [None, None]


@pytest.mark.parametrize("second_from_s", [0, 2])
def test_two_flames_in_one_oblique_frame_are_two_ids_even_inside_each_others_radius(second_from_s):
    world = replace(ONE, fires=(Blaze(-30, 200), Blaze(30, 200)))
    aircraft = Aircraft(
        world,
        lambda eye: flames(eye, world)[: 1 + (aircraft.t >= second_from_s)],
        mount={"pitch_deg": -25},
    )
    fires = aircraft.fly(HOVER, 5).fires()
    assert [round(aircraft.miss(f, b)) for f, b in zip(fires, world.fires, strict=True)] == [0, 0]
    assert fires[0].position.error_m > 60


def test_a_distant_plume_is_not_taken_for_a_fire_that_has_just_left_the_view():
    def see(eye):
        if aircraft.t < 2:
            return flames(eye, ONE, fires=[Blaze(0, 200)])
        return flames(eye, ONE, "smoke", [Blaze(900, 3000, 60)]) * (aircraft.t > 4)

    aircraft = Aircraft(ONE, see, mount={"pitch_deg": -10})
    near, far = aircraft.fly(HOVER, 9).fires()
    assert (near.labels, far.position) == (["fire"], None)
    assert far.bearing.azimuth_deg == pytest.approx(16.7, abs=1)


def test_one_plume_after_another_gives_two_bearings_and_no_pin_between_them():
    def see(eye):
        plume = Blaze(-300 if aircraft.t < 3 else -1200, 3000, 60)
        return flames(eye, ONE, "smoke", [plume]) * (not 3 <= aircraft.t < 5)

    aircraft = Aircraft(ONE, see, mount={"pitch_deg": 0})
    fires = aircraft.fly(lambda t: State(ONE.point(10 * t, 0, 100), 0), 10).fires()
    assert [(fire.position, bool(fire.bearing)) for fire in fires] == [(None, True)] * 2


def test_embers_numbered_during_a_gap_in_telemetry_merge_into_the_known_ones():
    world = replace(ONE, fires=(Blaze(-12, 0, 0.3), Blaze(0, 0, 0.3), Blaze(12, 0, 0.3)))
    aircraft = Aircraft(world, lambda eye: flames(eye, world, "hotspot"), "mopup", "thermal")
    aircraft.fly(HOVER, 2).fly(northward(400), 12, streams=False)
    fires = aircraft.fly(HOVER, 2, streams=False).fly(HOVER, 2).fires()
    assert [fire.merged_into for fire in fires] == [None, None, None, 1, 2, 3]


@pytest.mark.parametrize("profile", ["patrol", "mopup"])
@pytest.mark.parametrize(("silent_s", "ids"), [(4, {1}), (8, {1, 2})])
def test_after_a_restart_a_fire_waits_a_few_seconds_for_a_pose_but_no_longer(
    profile, silent_s, ids
):
    first = Aircraft(ONE, profile=profile).fly(HOVER, 3)
    second = Aircraft(ONE, profile=profile)
    second.resume(first)
    second.fly(HOVER, silent_s, streams=False).fly(HOVER, 3)
    assert {fire.id for fire in first.fires() + second.fires()} == ids
    assert second.pipeline.registry.count == 1


@pytest.mark.parametrize(("profile", "state"), [("patrol", "active"), ("mopup", "unseen")])
def test_only_mopup_can_miss_a_hotspot_and_only_after_seconds_in_view(profile, state):
    first = Aircraft(ONE, lambda eye: flames(eye, ONE, "hotspot"), "mopup", "thermal").fly(HOVER, 3)
    second = Aircraft(ONE, lambda eye: [], profile, "thermal", schedule={"patrol_hz": 5})
    (record,) = second.resume(first).pipeline.registry.records.values()
    second.fly(HOVER, 2.5)
    assert record.state == "active"
    second.fly(HOVER, 3)
    assert record.state == state


def test_first_and_last_sightings_are_in_utc_and_cost_one_revision_in_30_s():
    world = World(fires=(Blaze(0, 0, 2),))
    aircraft = Aircraft(world)
    aircraft.stamp.utc_offset = 1_785_679_200
    (fire,) = aircraft.fly(straight(world.point(0, 0, 100), 0, 0, 0), 70).fires()
    assert fire.first_seen.startswith("2026-08-02T14:00:00.")
    assert "2026-08-02T14:00:40" < fire.last_seen < "2026-08-02T14:01:10"
    assert fire.revision <= 4
