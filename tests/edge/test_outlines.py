"""Outlines, heat classes and growth, against the simulator's truth and on real frames."""

import cv2
import numpy as np
import pytest
import shapely

from emberhawk import Sighting
from emberhawk.fires import pictures
from emberhawk.fires.heat import heat_map, outlines, projector
from emberhawk.fires.incident import Incident
from emberhawk.fires.tracks import Confirmation
from emberhawk.frames import Frame
from emberhawk.geo.windows import Findings, Window
from emberhawk.perception.models import load_models
from emberhawk.sim import sortie
from emberhawk.sim.autopilot import Bias
from emberhawk.sim.flight import State, straight
from emberhawk.sim.render import Renderer
from emberhawk.sim.scoring import find_blazes, find_perimeter
from emberhawk.sim.wildfire import Wildfire
from emberhawk.sim.world import Blaze, World
from emberhawk.storage.folder import next_journal
from flying import UTC, Aircraft, painted

FLAT = World(hills_m=0)
BIASES = Bias(1.5, -1, 2, 1.5, 0.4, 0, 0.03, 0.15), Bias(-1, 1.5, -1, -1.5, 0.4, 0, 0.03, 0.15)


def still(east=0, north=0, height=100):
    return lambda t: State(FLAT.point(east, north, height), heading=0)


def over(celsius, **sections):
    return Aircraft(FLAT, camera="thermal", draw=painted(FLAT, celsius), **sections)


def ring(east, north, radius=25):
    return 500 * (abs(np.hypot(east, north) - radius + 1.5) < 1.5)


@pytest.mark.slow
def test_two_passes_with_the_power_off_between_map_a_growing_fire_and_its_spots(tmp_path):
    wildfire = Wildfire(head_m=248, head_m_s=0.05, stumps=((20, 10), (80, 60), (-20, -30)))
    spots = [wildfire.outside(*way, t=640) for way in [(40, 15), (100, 25), (200, 15), (300, 60)]]
    world = World(hills_m=0, wildfire=wildfire, fires=tuple(Blaze(*each, 1) for each in spots))
    journal, renderer = next_journal(tmp_path), Renderer(world)
    for start_s, bias in zip((0, 600), BIASES, strict=True):
        entries = []
        aircraft = Aircraft(
            world,
            camera="thermal",
            record=entries.append,
            draw=lambda eye, t, start_s=start_s: renderer.thermal(eye, start_s + t),
        )
        aircraft.stamp.utc_offset = UTC + start_s
        aircraft.pipeline.begin(journal.read() or Incident(journal.incident))
        aircraft.fly(straight(world.point(-50, -200, 230), 0, 20), 24, bias, fps=1.25)
        aircraft.fly(straight(world.point(150, 280, 230), 180, 20), 23, bias, fps=1.25)
        aircraft.land()
        journal.write(entries)

        fires = [record.announced for record in journal.read().fires if record.standing]
        perimeter = find_perimeter(world, fires, start_s + 23)
        fire, others = perimeter.fire, [each for each in fires if each is not perimeter.fire]
        print(f"overlap {perimeter.overlap:.2f}, area {fire.area_m2 / perimeter.true_area_m2:.2f}")
        assert perimeter.overlap >= 0.85 and fire.unseen_edge is None
        assert fire.area_m2 == pytest.approx(perimeter.true_area_m2, rel=0.1)
        assert (fire.growth is None) == (start_s == 0)
        assert [each.spot_of for each in others] == [fire.id] * 4
        assert all(each.miss_m < each.fire.position.error_m for each in find_blazes(world, others))
    print(fire.growth)
    assert fire.growth.azimuth_deg == pytest.approx(wildfire.towards_deg, abs=15)
    assert fire.growth.distance_m == pytest.approx(30, abs=5)
    assert fire.growth.elapsed_s == pytest.approx(600, abs=30)
    assert len(fire.model_dump_json()) < 30_000


@pytest.mark.slow
def test_the_demos_small_and_fast_fire_is_mapped_within_a_tenth_of_its_area():
    scenario = sortie.growing_fire()
    hfov_deg = sortie.CAMERAS["thermal"][0]
    aircraft = Aircraft(
        scenario.world,
        camera="thermal",
        draw=Renderer(scenario.world).thermal,
        mount={"pitch_deg": scenario.pitch_deg},
        thermal={"hfov_deg": hfov_deg},
    )
    aircraft.fly(scenario.flight, scenario.seconds, sortie.BIAS, hfov=hfov_deg, fps=1.25).land()
    perimeter = find_perimeter(scenario.world, aircraft.standing(), scenario.judged_s)
    fire = perimeter.fire
    print(f"overlap {perimeter.overlap:.2f}, area {fire.area_m2 / perimeter.true_area_m2:.2f}")
    assert perimeter.overlap >= 0.85
    assert fire.area_m2 == pytest.approx(perimeter.true_area_m2, rel=0.1)
    assert fire.growth.azimuth_deg == pytest.approx(scenario.world.wildfire.towards_deg, abs=15)
    assert [each.spot_of for each in aircraft.standing() if each is not fire] == [fire.id] * 3


@pytest.mark.parametrize("seed", range(4))
def test_any_tangle_of_heat_gives_valid_shapes_that_a_journal_gives_back(seed, tmp_path):
    rng = np.random.default_rng(seed)
    lumps = cv2.resize(rng.normal(0, 1, (8 + 10 * seed,) * 2), (400, 400), interpolation=2)

    def celsius(east, north):
        level = lumps[(north + 200).astype(int), (east + 200).astype(int)]
        return np.select([abs(level - 0.8) < 0.08, level > 0.8], [400, 60])

    entries, journal = [], next_journal(tmp_path)
    aircraft = over(celsius, record=entries.append)
    for east in (-40, 0, 40):
        aircraft.fly(still(east), 0.8, Bias.draw(rng))
    outlined = [fire for fire in aircraft.land().standing() if fire.outline]
    assert outlined
    for fire in outlined:
        for geometry in filter(None, (fire.outline, fire.heat.intense, fire.heat.scattered)):
            assert shapely.geometry.shape(geometry).is_valid
            assert shapely.get_num_coordinates(shapely.geometry.shape(geometry)) <= 400
    journal.write(entries)
    kept = [record.announced for record in journal.read().fires if record.shape]
    assert sorted(outlined, key=lambda fire: fire.id) == kept


def test_heat_is_intense_at_the_edge_scattered_behind_it_and_isolated_at_a_stump():
    def celsius(east, north):
        embers = 70 * (np.hypot(east, north) < 33) * (east > 12)
        return np.maximum.reduce(
            [ring(east, north, 34), embers, 250 * (np.hypot(east + 12, north) < 1)]
        )

    aircraft = over(celsius).fly(still(), 3).land()
    (fire,) = aircraft.standing()
    intense, scattered = (
        aircraft.ground(each) for each in (fire.heat.intense, fire.heat.scattered)
    )
    assert fire.area_m2 == pytest.approx(np.pi * 34**2, rel=0.08)
    assert intense.contains(shapely.Point(-32.5, 0)) and intense.area < fire.area_m2 / 2.5
    assert scattered.contains(shapely.Point(22, 0)) and (scattered & intense).area < 20
    ((lon, lat),) = fire.heat.isolated
    assert FLAT.east_north(lat, lon) == pytest.approx([-12, 0], abs=2.5)
    assert aircraft.ground(fire.outline).exterior.is_ccw
    marker = FLAT.east_north(fire.position.lat, fire.position.lon)
    assert aircraft.ground(fire.outline).contains(shapely.Point(marker))


def test_an_edge_that_was_not_seen_is_marked_until_it_is():
    aircraft = over(
        lambda east, north: np.maximum(ring(east, north), 70 * (np.hypot(east, north) < 24))
    )
    (half,) = aircraft.fly(still(east=-52), 2).land().standing()
    unseen = aircraft.ground(half.unseen_edge)
    assert unseen.length == pytest.approx(50, abs=12) and unseen.centroid.x == pytest.approx(
        0, abs=3
    )
    (whole,) = aircraft.fly(still(), 2).land().standing()
    assert (whole.id, whole.unseen_edge) == (half.id, None)
    assert whole.area_m2 == pytest.approx(2 * half.area_m2, rel=0.1)


def test_a_thin_front_that_runs_out_of_the_picture_is_unseen_at_that_end():
    aircraft = over(lambda east, north: 500 * (abs(north) < 1) * (east > 10))
    (fire,) = aircraft.fly(still(), 1).land().standing()
    assert aircraft.ground(fire.unseen_edge).centroid.coords[0] == pytest.approx([52, 0], abs=3)


def test_a_burn_keeps_its_outline_when_it_has_cooled_and_is_then_unseen():
    aircraft = over(ring).fly(still(), 2).land()
    (burning,) = aircraft.standing()
    aircraft.t, aircraft.draw = 600, painted(FLAT, lambda east, north: 0 * east)
    (cold,) = aircraft.fly(still(), 3).land().standing()
    assert (cold.state, cold.heat.intense) == ("unseen", None)
    assert cold.area_m2 == pytest.approx(burning.area_m2, rel=0.01)


def burnt_up_to(head_north, heel_north=-20):
    """A burn 30 m wide, with flames all over it."""

    def celsius(east, north):
        nearest_on_axis = np.clip(north, heel_north + 15, head_north - 15)
        return 400 * (np.hypot(east, north - nearest_on_axis) < 15)

    return celsius


def test_a_head_that_has_run_past_all_that_was_seen_before_still_grew_that_way():
    aircraft = over(burnt_up_to(12)).fly(still(), 1).land()  # it sees up to 41 m north
    aircraft.t, aircraft.draw = 600, painted(FLAT, burnt_up_to(100))
    (fire,) = aircraft.fly(still(north=10), 1).fly(still(north=70), 1).land().standing()
    assert (fire.growth.azimuth_deg + 180) % 360 == pytest.approx(180, abs=15)
    assert fire.growth.distance_m == pytest.approx(30, abs=5)


def test_burnt_ground_that_the_pass_before_did_not_see_is_not_growth():
    aircraft = over(burnt_up_to(150)).fly(still(), 1).fly(still(north=185), 1).land()
    aircraft.t, aircraft.draw = 600, painted(FLAT, burnt_up_to(154))
    for north in (0, 50, 100, 150):
        aircraft.fly(still(north=north), 1)
    (fire,) = aircraft.land().standing()
    assert fire.growth is None


def test_a_field_that_is_hot_from_the_sun_is_not_mapped_as_burnt():
    aircraft = over(lambda east, north: np.maximum(ring(east, north), 45))  # it reads about 65 °C
    (fire,) = aircraft.fly(still(east=900), 3).fly(still(), 2).land().standing()
    assert fire.area_m2 == pytest.approx(np.pi * 25**2, rel=0.1)


def test_a_spot_fire_is_announced_before_the_other_news_of_its_look():
    def celsius(east, north):
        flaring = aircraft.t > 5
        spot = 300 * (np.hypot(east - 45, north) < 1) * flaring
        return np.maximum(ring(east, north) * (1 + (aircraft.t > 5.4)), spot)

    aircraft = over(celsius)
    told = [
        each for each in aircraft.fly(still(), 7).messages if each.type == "fire" and each.t > 5
    ]
    assert [(each.id, each.spot_of, each.t) for each in told[:2]] == [
        (2, 1, told[0].t),
        (1, None, told[0].t),
    ]
    assert told[0].edge_distance_m == pytest.approx(19, abs=3)


def rgb_over_a_front():
    def draw(eye, t):
        front = painted(FLAT, lambda east, north: 500 * (abs(east - north) < 3) * (abs(east) < 30))
        burning = (front(eye, t) > 200)[..., None]
        return np.where(burning, (20, 140, 255), (60, 115, round(t * 10))).astype(np.uint8)

    def find(pixels):
        x, y, width, height = cv2.boundingRect((pixels[..., 2] == 255).view(np.uint8))
        return [Sighting(label="fire", score=0.9, box=(x, y, x + width, y + height))]

    return Aircraft(FLAT, draw=draw, find=find).fly(still(), 2).land()


def test_with_rgb_alone_the_flames_give_the_outline_and_not_their_box():
    aircraft = rgb_over_a_front()
    (fire,) = aircraft.standing()
    front = shapely.Polygon([(-30, -33), (30, 27), (30, 33), (-30, -27)])
    outline = aircraft.ground(fire.outline)
    assert (front - outline).area < 0.01 * front.area
    assert shapely.hausdorff_distance(front, outline) < 3.5


def test_a_look_at_one_tile_leaves_the_front_beside_it_burning():
    aircraft = rgb_over_a_front()
    (before,) = aircraft.standing()
    pipeline = aircraft.pipeline
    frame = Frame("rgb", 99, aircraft.t, aircraft.draw(aircraft.eye, aircraft.t))
    view = pipeline.locator.view(frame)
    tile = Window((256, 20, 320, 100), shrink=1)
    spot = Sighting(label="fire", score=0.9, box=(270, 58, 274, 62))
    findings = Findings([tile], {spot: tile})
    tracks = pipeline.trackers["rgb"].update(frame, view, findings, Confirmation({}))
    pipeline.fires.report(frame, tracks, view, examined=[])
    (after,) = aircraft.land().standing()
    burning, still_burning = (aircraft.ground(each.heat.intense) for each in (before, after))
    assert (burning - still_burning).area < 0.05 * burning.area


@pytest.mark.parametrize(
    ("module", "step"),
    [(projector, "project"), (outlines, "filled"), (outlines, "shape_of"), (pictures, "_tiff")],
)
def test_a_fault_in_outlining_or_in_a_picture_holds_up_no_alert(module, step, monkeypatch):
    def fail(*_):
        raise shapely.errors.GEOSException("side location conflict")

    monkeypatch.setattr(module, step, fail)
    aircraft = over(ring)
    aircraft.may_fail = True
    (fire,) = aircraft.fly(still(), 0.8).fires()
    assert fire.revision == 1 and aircraft.miss(fire, Blaze(0, 0)) < 26
    assert [problem.code for problem in aircraft.pipeline.fires.problems()] == ["details_missing"]


def test_in_mop_up_embers_inside_an_outline_keep_their_own_numbers():
    def celsius(east, north):
        return np.maximum(ring(east, north), 200 * (np.hypot(abs(east) - 6, north) < 0.7))

    fires = over(celsius, profile="mopup").fly(still(), 4).land().standing()
    assert sorted(fire.outline is not None for fire in fires) == [False, False, True]


def test_tiles_that_were_packed_to_save_memory_give_the_same_outline(monkeypatch):
    def outline():
        aircraft = over(lambda east, north: ring(east, north, 45))
        return (
            aircraft.fly(still(east=-30), 1.5).fly(still(east=30), 1.5).land().standing()[0].outline
        )

    plain = outline()
    monkeypatch.setattr(heat_map, "OPEN_TILES", 1)
    assert outline() == plain


@pytest.mark.parametrize("name", ["willamette_1", "willamette_3", "willamette_5"])
def test_a_real_front_gets_one_outline_that_holds_its_flames(data, name):
    frame = cv2.imread(str(data / "thermal" / "flame3" / f"{name}.celsius.tiff"), -1)
    aircraft = Aircraft(FLAT, camera="thermal", draw=lambda eye, t: frame + np.float32(t / 100))
    aircraft.find = load_models(aircraft.settings, ["thermal"]).finders["thermal"]
    (fire,) = aircraft.fly(still(height=120), 1.2).land().standing()
    rows, columns = np.nonzero(frame > 200)
    metres_a_pixel = 120 * np.tan(np.radians(27.5)) / 320
    hot = shapely.points(np.column_stack([columns - 320, 256 - rows]) * metres_a_pixel)
    outline = aircraft.ground(fire.outline)
    print(f"{name}: {shapely.contains(outline, hot).mean():.1%} of the flames are inside")
    assert outline.geom_type == "Polygon" and shapely.contains(outline, hot).mean() > 0.98
    assert fire.area_m2 == pytest.approx((frame > 50).sum() * metres_a_pixel**2, rel=0.2)
    assert fire.unseen_edge is None and fire.heat.intense


def test_a_fire_whose_edge_has_gone_out_in_two_places_is_still_one():
    aircraft = over(lambda east, north: ring(east, north, 32)).fly(still(), 1.5).land()
    aircraft.t = 600
    aircraft.draw = painted(FLAT, lambda east, north: ring(east, north, 32) * (abs(east) > 8))
    (fire,) = aircraft.fly(still(), 1.5).land().fires()
    assert fire.area_m2 == pytest.approx(np.pi * 32**2, rel=0.1)


def test_an_older_fire_takes_over_the_outline_that_encloses_it_as_they_merge():
    aircraft = over(lambda east, north: ring(east, north, 18) + ring(east, north, 95))
    aircraft.fly(still(), 1)
    for angle in np.radians(range(0, 360, 36)):
        aircraft.fly(still(95 * np.sin(angle), 95 * np.cos(angle)), 1)
    told = [each for each in aircraft.land().messages if each.type == "fire"]
    merged = next(each for each in told if each.merged_into == 1)
    survivor = [each for each in told if each.id == 1 and each.t <= merged.t][-1]
    assert survivor.area_m2 == pytest.approx(np.pi * 95**2, rel=0.1)
