"""Ground counts as examined only for the size of fire that would have been found there."""

import json
import math

import pytest
import shapely

from emberhawk import Detection
from emberhawk.geo.coverage import outlines, surely_found_px
from emberhawk.runtime.bundle import Sensitivity
from emberhawk.sim.flight import straight
from emberhawk.sim.world import Blaze, World
from flying import SIZE, Aircraft, flames
from running import assert_refused, emberhawk

FLAT = World(hills_m=0)
CURVE = [(4, 0.2), (10, 0.95), (40, 1)]


def examined(aircraft):
    """In the world's metres, by the smallest fire."""
    areas = {}
    for look in aircraft.messages:
        for ground in look.examined if isinstance(look, Detection) else ():
            area = shapely.Polygon([FLAT.east_north(lat, lon) for lon, lat in ground.outline])
            areas[ground.smallest_fire_m] = area | areas.get(ground.smallest_fire_m, area)
    return areas


def patrol(height, speed, seconds=8, curve=CURVE, **sections):
    aircraft = Aircraft(FLAT, **sections)
    aircraft.pipeline.models.sensitivity = Sensitivity(rgb=curve)
    return examined(aircraft.fly(straight(FLAT.point(0, 0, height), 0, speed), seconds))


@pytest.mark.parametrize(
    ("curve", "width"),
    [(CURVE, 10), ([(4, 0.95), (8, 0.8), (16, 0.9)], 16), ([(4, 0.5)], math.inf), ([], None)],
)
def test_a_width_is_sure_only_if_all_greater_ones_are(curve, width):
    assert surely_found_px(curve) == width


@pytest.mark.parametrize(("height", "size"), [(50, 2), (110, 4), (400, 15)])
def test_the_smallest_fire_grows_with_the_height(height, size):
    metres_a_pixel = 2 * height * math.tan(math.radians(55 / 2)) / SIZE[0]
    areas = patrol(height, 8)
    assert list(areas) == [size] and size >= 10 * metres_a_pixel
    west, _, east, _ = areas[size].bounds
    assert east - west == pytest.approx(SIZE[0] * metres_a_pixel, rel=0.03)


def test_far_ground_counts_for_larger_fires_and_the_furthest_for_none():
    areas = patrol(100, 8, curve=[(48, 1)], mount={"pitch_deg": -20})
    starts = [areas[size].bounds[1] for size in sorted(areas)]
    assert len(areas) >= 3 and starts == sorted(starts)
    assert max(area.bounds[3] for area in areas.values()) < 800


def test_ground_that_passes_too_quickly_to_confirm_a_fire_is_not_examined():
    assert patrol(20, 10) and not patrol(20, 60)


def test_a_camera_that_is_sure_of_no_size_examines_nothing_and_an_unmeasured_one_says_so():
    assert not patrol(100, 8, curve=[(10, 0.5)])
    assert list(patrol(100, 8, curve=[])) == [None]


def test_a_gap_between_tiles_is_not_painted_over():
    ring = shapely.box(0, 0, 3, 3) - shapely.box(1, 1, 2, 2)
    assert sum(shapely.Polygon(each.outline).area for each in outlines([ring], 1)) == 8


def test_every_fire_of_a_fast_low_pass_is_announced():
    """At 30 m/s and 60 m up, a 32 degree lens shows each for 0.9 s."""
    world = World(fires=tuple(Blaze(n % 3 * 6 - 6, 60 + 67 * n, 0.6, 400) for n in range(12)))
    aircraft = Aircraft(
        world, lambda eye: flames(eye, world), camera="thermal", thermal={"hfov_deg": 32}
    )
    aircraft.fly(straight(world.point(0, 0, 60), 0, 30), 29, hfov=32)
    misses = [
        min(aircraft.miss(fire, blaze) for fire in aircraft.standing()) for blaze in world.fires
    ]
    assert len(aircraft.standing()) == 12 and max(misses) < 5


def plan(tmp_path, settings, *options):
    (tmp_path / "rig.toml").write_text(settings)
    return emberhawk("plan", "--config", tmp_path / "rig.toml", *options)


def test_plan_gives_the_swath_the_rate_and_the_smallest_fire(tmp_path):
    rig = "[rgb]\nhfov_deg = 90\n[mount]\npitch_deg = -90\n"
    low, high = (
        json.loads(plan(tmp_path, rig, "--height", height, "--speed", 5, "--json").stdout)
        for height in (100, 200)
    )
    assert (low["swath_m"], low["lane_spacing_m"], low["hectares_an_hour"]) == (200, 160, 288)
    assert low["warnings"] == []
    assert high["smallest_near_m"] == pytest.approx(2 * low["smallest_near_m"], abs=0.2)


def test_plan_warns_of_a_rig_that_cannot_keep_up(tmp_path):
    rig = "[rgb]\nhfov_deg = 69\n[thermal]\nhfov_deg = 20\n"
    said = plan(tmp_path, rig, "--height", 30, "--speed", 29, "--pitch", -90).stdout
    assert "the sweep cannot keep up" in said and "confirming a fire takes 0.44 s" in said
    assert "vouches for no ground without degrees" in said
    said = plan(tmp_path, rig, "--height", 100, "--speed", 8, "--pitch", -90).stdout
    assert "keeps up only over quiet ground" in said


@pytest.mark.parametrize(
    ("rig", "cause"),
    [("[rgb]\nhfov_deg = 69", "--pitch"), ("[mount]\npitch_deg = -90", "hfov_deg")],
)
def test_plan_guesses_neither_lens_nor_tilt(tmp_path, rig, cause):
    assert_refused(plan(tmp_path, rig, "--height", 100, "--speed", 10), cause)
