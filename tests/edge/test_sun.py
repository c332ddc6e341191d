"""The sun in view is no fire, and a fire under the sky still is."""

import math
from datetime import datetime, timezone

import numpy as np
import pytest

from emberhawk import StillDetector, load_settings
from emberhawk.geo.sun import sun_direction
from emberhawk.perception.models import load_models
from emberhawk.sim.flight import straight
from emberhawk.sim.world import World
from flying import Aircraft
from photographs import write_photograph, xmp_of
from scenes import celsius
from scripted import seen

ENCODINGS = {
    "celsius": lambda scene: scene,
    "raw": lambda scene: (scene * 40 + 8000).astype(np.uint16),
    "white-hot": lambda scene: np.interp(scene, [-30, 30, 150], [0, 40, 255]).astype(np.uint8),
}


def test_the_suns_place_agrees_with_nrels_worked_example():
    utc = datetime(2003, 10, 17, 19, 30, 30, tzinfo=timezone.utc).timestamp()
    east, north, up = sun_direction(39.742476, -105.1786, utc)
    assert math.degrees(math.acos(up)) == pytest.approx(50.112, abs=0.05)
    assert math.degrees(math.atan2(east, north)) % 360 == pytest.approx(194.340, abs=0.05)


def skyline(*spots):
    """Sky down to row 130, which warms towards the horizon."""
    scene = celsius(fires=())
    scene[:130] = np.linspace(-30, -5, 130)[:, None]
    rows, columns = np.indices(scene.shape)
    for x, y in spots:
        scene += (350 - scene) * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 18)
    return scene + np.random.default_rng(0).normal(0, 0.05, scene.shape).astype(np.float32)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_disc_in_the_sky_is_no_fire_but_flames_on_the_skyline_and_the_ground_are(encoding):
    find = load_models(load_settings(thermal={"encoding": encoding}), ["thermal"]).finders[
        "thermal"
    ]
    assert find(ENCODINGS[encoding](skyline((80, 50)))) == []
    found = find(ENCODINGS[encoding](skyline((80, 50), (200, 127), (260, 180))))
    assert sorted(round(each.box[0], -1) for each in found) == [200, 260]


@pytest.mark.parametrize(
    ("off_deg", "label", "fires"), [(0, "fire", 0), (12, "fire", 1), (0, "smoke", 1)]
)
def test_with_gps_time_the_sun_is_known_by_its_direction(off_deg, label, fires):
    world, utc = World(), datetime(2026, 8, 2, 14, tzinfo=timezone.utc).timestamp()
    east, north, up = sun_direction(world.lat, world.lon, utc)
    assert up > 0
    pitch, heading = math.degrees(math.asin(up)), math.degrees(math.atan2(east, north))
    aircraft = Aircraft(world, lambda _: [seen(160, 128, label)], mount={"pitch_deg": pitch})
    aircraft.stamp.utc_offset = utc
    aircraft.fly(straight(world.point(0, 0, 100), heading + off_deg, 5, 0), 4)
    assert len(aircraft.fires()) == fires


@pytest.mark.parametrize(("pitch", "fires"), [(-90, 1), (0, 0)])
def test_a_fire_amid_cold_water_is_not_the_sun_when_the_camera_looks_down(pitch, fires):
    world, scene = World(hills_m=0), skyline((80, 50))
    aircraft = Aircraft(
        world, camera="thermal", draw=lambda _, t: scene + t / 100, mount={"pitch_deg": pitch}
    )
    aircraft.pipeline.models = load_models(aircraft.settings, ["thermal"])
    assert len(aircraft.fly(straight(world.point(0, 0, 100), 0, 0, 0), 2).fires()) == fires


@pytest.mark.parametrize(("pitch", "found"), [(-90, 1), (0, 0)])
def test_nor_is_it_in_a_photograph_that_was_taken_looking_down(tmp_path, pitch, found):
    path = write_photograph(tmp_path / "a.tiff", skyline((80, 50)), xmp=xmp_of(60, (0, pitch, 0)))
    assert len(StillDetector(load_settings())(path).objects) == found
