"""How far from the truth fires are placed. Run with -s to see the figures."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from emberhawk import Sighting, load_settings
from emberhawk.geo.calibration_file import Calibration
from emberhawk.geo.coverage import Coverage
from emberhawk.geo.earth import offset, rotation
from emberhawk.geo.ground import Level
from emberhawk.geo.lens import Lens
from emberhawk.geo.poses import Location, Turning
from emberhawk.geo.view import View
from emberhawk.sim.autopilot import Bias
from emberhawk.sim.flight import LEVEL_FACING_NORTH, straight, turned
from emberhawk.sim.world import Blaze, World
from flying import Aircraft, flames, write_terrain


def one_pass(seed, terrain):
    rng = np.random.default_rng(seed)
    world = World(fires=(Blaze(*rng.uniform(-300, 300, 2), radius_m=1.5),))
    heading, down, aside = rng.uniform(0, 360), rng.uniform(60, 90), rng.uniform(-35, 35)
    ahead, right, _ = turned(LEVEL_FACING_NORTH, heading, 0)
    centre = world.point(world.fires[0].east, world.fires[0].north, 100)
    start = centre - ahead * (100 / np.tan(np.radians(down)) + 55) + right * aside

    def see(eye):
        jitter = np.tile(rng.normal(0, 1, 2), 2)
        return [s.model_copy(update={"box": tuple(s.box + jitter)}) for s in flames(eye, world)]

    aircraft = Aircraft(
        world,
        see,
        mount={"pitch_deg": 3 - down},
        terrain={"file": terrain},
        fires={"max_range_m": 300},
        errors={"position_m": 1.5, "tilt_deg": 0.5, "heading_deg": 2},  # the simulator's
    )
    (fire,) = aircraft.fly(straight(start, heading, 10), 11, Bias.draw(rng), fps=1).fires()
    return aircraft.miss(fire), fire.position.error_m


@pytest.mark.slow
def test_200_passes_miss_by_under_3_m_with_an_honest_radius(tmp_path, monkeypatch):
    monkeypatch.setattr(Coverage, "add", lambda *_: [])  # it is slow, and places no fire
    terrain = write_terrain(tmp_path / "hills.tif", World())
    misses, radii = np.array([one_pass(seed, terrain) for seed in range(200)]).T
    held = (misses <= radii).mean()
    print(
        f"median miss {np.median(misses):.2f} m, radius {np.median(radii):.1f} m, held {held:.1%}"
    )
    assert np.median(misses) <= 3
    assert 0.90 <= held <= 0.99


def surveyed_look(row, settings):
    size = (row["width"], row["height"])
    lens = Lens(settings.rgb)
    lens._calibration = Calibration(
        np.array([[row["fx"], 0, size[0] / 2], [0, row["fy"], size[1] / 2], [0, 0, 1]]),
        np.zeros(5),
        size,
    )
    here = Location(row["lat"], row["lon"], 0, row["alt_m"])
    camera = Turning(rotation(row["yaw_deg"], row["pitch_deg"], row["roll_deg"]))
    ground = Level(row["alt_m"] - row["target_alt_m"], settings.errors.terrain_m, slope=0)
    view = View(here, camera, True, lens, size, None, ground, settings)
    return view.locate(Sighting(label="fire", score=1, box=(row["x"], row["y"]) * 2))


def test_real_sightings_of_surveyed_points_miss_by_under_5_m_with_an_honest_radius(data):
    with (data / "geo" / "surveyed-targets.csv").open() as file:
        rows = [
            {k: float(v) for k, v in row.items() if k != "photo"} for row in csv.DictReader(file)
        ]
    fixes = [surveyed_look(row, load_settings()) for row in rows]
    steps = [
        offset(f.lat, f.lon, (r["target_lat"], r["target_lon"]))
        for f, r in zip(fixes, rows, strict=True)
    ]
    misses, radii = np.linalg.norm(steps, axis=1), [fix.radius_m for fix in fixes]
    print(
        f"median miss {np.median(misses):.2f} m, radius {np.median(radii):.1f} m,",
        f"held {(misses <= radii).sum()} times",
    )
    assert len(rows) == 103 and np.median(misses) <= 5
    assert (misses <= radii).mean() >= 0.93 and np.median(radii) < 9


def test_hovering_for_a_minute_does_not_shrink_the_radius_below_the_shared_errors():
    world = World(hills_m=0, fires=(Blaze(0, 0),))
    hover = straight(world.point(0, 0, 100), 0, 0)
    aircraft = Aircraft(world).fly(hover, 60, replace(Bias(), east=3))
    radii = [m.position.error_m for m in aircraft.messages if m.type == "fire"]
    assert 2.45 * 2 < radii[-1] <= radii[0] < 7
    assert aircraft.miss(aircraft.fires()[0]) < radii[-1]
