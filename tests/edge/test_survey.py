"""Cards of photographs, made up and real."""

import json
import math
import re
from datetime import datetime

import numpy as np
import pytest
import shapely
from PIL.ExifTags import Base

from emberhawk import Detection, Fire, InputError, load_settings
from emberhawk.capture.sources import open_source
from emberhawk.cli.survey import survey
from emberhawk.settings.cameras import ThermalSettings
from emberhawk.sim.world import Blaze, World
from emberhawk.survey import workers
from emberhawk.survey.card import find_photographs
from emberhawk.survey.job import Survey
from photographs import exif_of, hot_spots, lawnmower, write_grid, write_photograph, xmp_of
from running import assert_refused, emberhawk, messages
from scenes import celsius, meadow, save

WORLD = World(hills_m=0, fires=hot_spots(30, 80))
PLACE = (WORLD.lat, WORLD.lon)
FOOTPRINT_M = np.array([51.9, 41.5])  # of a 40 mm lens from 60 m
DOWN = xmp_of(60, (0, -90, 0))


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    monkeypatch.setattr(workers, "_cores", lambda: 1)


def surveyed(*paths, **settings):
    """The detections, and the fires that stand at the end."""
    told = [m for each in Survey(load_settings(**settings), find_photographs(paths)) for m in each]
    fires = {m.id: m for m in told if isinstance(m, Fire)}
    standing = [fire for fire in fires.values() if fire.state in ("active", "unseen")]
    return [m for m in told if isinstance(m, Detection)], standing


def east_north(fire):
    return WORLD.east_north(fire.position.lat, fire.position.lon)


def sides_m(detection):
    corners = np.array([WORLD.east_north(lat, lon) for lon, lat in detection.footprint])
    return np.ptp(corners, axis=0)


@pytest.mark.parametrize("overlap", [0.5, 0.7, 0.8])
def test_a_grid_gives_each_of_30_spots_once_and_within_3_m(tmp_path, overlap):
    write_grid(tmp_path, WORLD, lawnmower(80, *FOOTPRINT_M * (1 - overlap)), suffix=".tif")
    detections, fires = surveyed(tmp_path)
    truth = np.array([(spot.east, spot.north) for spot in WORLD.fires])
    misses = np.linalg.norm(np.array([east_north(fire) for fire in fires])[:, None] - truth, axis=2)
    assert sorted(misses.argmin(1)) == list(range(30))
    assert misses.min(1).max() < 3
    assert {fire.state for fire in fires} == {"active"}
    assert all(detection.examined for detection in detections)


def test_a_card_gives_a_journal_that_report_opens_and_a_bad_file_costs_only_itself(tmp_path):
    world = World(hills_m=0, fires=(Blaze(10, -15, 0.3, 90), Blaze(-5, 200, 0.3, 200)))
    card = write_grid(tmp_path / "card", world, [(0, 25 * step, 0) for step in range(16)])
    (card / "100MEDIA" / "DJI_0100_T.JPG").write_bytes(b"\xff\xd8\xff")
    (card / "100MEDIA" / "._DJI_0001_T.JPG").write_bytes(b"macOS leaves these")
    write_photograph(card / "handheld.jpg", celsius())
    result = emberhawk("survey", "--json", "--out", tmp_path / "job", card)
    assert result.returncode == 2
    skipped, unplaced = sorted(result.stderr.splitlines()[:2], key=lambda line: "handheld" in line)
    assert "DJI_0100_T.JPG" in skipped and "handheld.jpg: no position" in unplaced
    assert result.stderr.splitlines()[2:] == ["emberhawk: 1 of 18 pictures could not be examined"]
    assert messages(result, "detection")[1]["time"] == "2026-08-02T06:00:02.000Z"
    assert messages(result)[-1]["fires"] == 3
    assert emberhawk("report", tmp_path / "job", "--output", tmp_path / "a.geojson").returncode == 0
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    shapes = [shapely.geometry.shape(each["geometry"]) for each in features if each["geometry"]]
    points = [world.east_north(each.y, each.x) for each in shapes if each.geom_type == "Point"]
    assert np.array(sorted(map(tuple, points))) == pytest.approx(
        np.array([(-5, 200), (10, -15)]), abs=2
    )


def test_a_second_card_without_times_says_that_a_spot_is_still_hot(tmp_path):
    card = write_photograph(tmp_path / "a.jpg", celsius(peak=60), exif_of(PLACE, film_mm=40), DOWN)
    for revision in (1, 2, 3, 4):
        job = Survey(load_settings(), find_photographs([card]), tmp_path / "job")
        fires = [m for each in job for m in each if isinstance(m, Fire)]
        assert [(fire.id, fire.revision) for fire in fires] == [(1, revision)]


def test_hotspots_are_counted_apart_from_fires_and_from_an_earlier_cards(tmp_path, capsys):
    def last_line(card, peaks):
        for north_m, peak in peaks.items():
            exif = exif_of(WORLD.lat_lon(0, north_m), film_mm=40)
            write_photograph(tmp_path / card / f"{north_m}.jpg", celsius(peak=peak), exif, DOWN)
        survey([tmp_path / card], out=tmp_path / "job")
        return capsys.readouterr().out.splitlines()[-1]

    assert last_line("a", {0: 50}).startswith("1 hotspot, and no flame or smoke. Thermal: 1 pic")
    assert last_line("b", {200: 50, 400: 300}).startswith("1 fire, 1 hotspot, 1 known from before.")


def test_a_wide_fire_gets_one_number_and_an_outline(tmp_path):
    world = World(hills_m=0, fires=(Blaze(0, 20, 8, 300),))
    _, (fire,) = surveyed(write_grid(tmp_path, world, [(0, 10 * step, 0) for step in range(5)]))
    assert math.dist(east_north(fire), (0, 20)) < 3
    assert fire.outline and 200 < fire.area_m2 < 700


def test_the_settings_can_ask_for_a_patrol(tmp_path):
    write_photograph(tmp_path / "a.jpg", celsius(peak=60), exif_of(PLACE, film_mm=40), DOWN)
    assert [fire.labels for fire in surveyed(tmp_path)[1]] == [["hotspot"]]
    assert surveyed(tmp_path, profile="patrol")[1] == []


def test_a_tiff_takes_the_place_and_the_tags_of_its_own_false_colour_jpeg(tmp_path):
    for folder, north_m in (("100MEDIA", 0), ("101MEDIA", 300)):
        clock = datetime(2026, 8, 2, 6, north_m // 60)
        exif = exif_of(WORLD.lat_lon(0, north_m), clock=clock, film_mm=40)
        write_photograph(tmp_path / folder / "DJI_0001_T.JPG", meadow(), exif, DOWN)
        save(tmp_path / folder / "DJI_0001_T.JPG.tif", celsius(fires=[(160, 128)]))
    detections, fires = surveyed(tmp_path)
    assert [each.file[-4:] for each in detections] == [".tif", ".tif"]
    assert [east_north(fire)[1] for fire in fires] == pytest.approx([0, 300], abs=1)


def test_a_tiff_is_never_taken_for_another_exposure_of_the_same_name(tmp_path):
    def exif(minute):
        return exif_of(PLACE, clock=datetime(2026, 8, 2, 6, minute))

    write_photograph(tmp_path / "a" / "DJI_0001.tif", celsius(), exif(0))
    write_photograph(tmp_path / "b" / "DJI_0001_R.JPG", celsius([]), exif(30))
    for folder in "ab":
        save(tmp_path / folder / "DJI_0002.tif", celsius())
    write_photograph(tmp_path / "b" / "DJI_0002_T.JPG", meadow(), exif(31))
    write_photograph(tmp_path / "b" / "DJI_0003_T.JPG", celsius([]), exif(32))
    write_photograph(tmp_path / "b" / "DJI_0003_W.tif", meadow(), exif(32))
    found = find_photographs([tmp_path])
    assert [each.converted for each in found if each.converted] == [tmp_path / "b" / "DJI_0002.tif"]
    assert len(found) == 6


def test_what_is_not_examined_is_named_and_linked_folders_are_read(tmp_path, caplog):
    write_photograph(tmp_path / "elsewhere" / "DJI_0001.JPG", meadow())
    card = tmp_path / "card"
    card.mkdir()
    (card / "linked").symlink_to(tmp_path / "elsewhere")
    (card / "loop").symlink_to(card)
    for name in ("linked/DJI_0001.DNG", "DJI_0002.DNG", "DJI_0003_T.MP4", "DJI_0004_T.MP4"):
        (card / name).write_bytes(b"x")
    assert [each.path.name for each in find_photographs([card])] == ["DJI_0001.JPG"]
    raw, videos = caplog.messages
    assert "DJI_0002.DNG: not examined" in raw
    assert "DJI_0003_T.MP4 and 1 more: not examined" in videos


@pytest.mark.parametrize(
    ("name", "xmp"),
    [("DJI_0001_T.JPG", None), ("Thermal/1.JPG", None), ("1.JPG", xmp_of(BandName="LWIR"))],
)
def test_a_thermal_picture_without_degrees_is_not_taken_for_rgb(tmp_path, caplog, name, xmp):
    exif = exif_of(PLACE)
    del exif[Base.Make]
    write_photograph(tmp_path / name, np.uint8(celsius([]) * 4), exif, xmp)
    assert [each.camera for each in surveyed(tmp_path)[0]] == ["thermal"]
    assert "holds no temperatures" in caplog.text


def test_fahrenheit_is_refused_whatever_else_is_on_the_card(tmp_path):
    save(tmp_path / "a" / "0.png", meadow())
    save(tmp_path / "a" / "1.tif", celsius([]) * 1.8 + 32)
    save(tmp_path / "b" / "1.tif", celsius([]))
    with pytest.raises(InputError, match=r"a: .*fahrenheit"):
        surveyed(tmp_path)


def test_a_picture_from_below_the_take_off_says_why_it_covers_no_ground(tmp_path, caplog):
    xmp = xmp_of(-40, (0, -90, 0))
    write_photograph(tmp_path / "a.jpg", celsius(), exif_of(PLACE, film_mm=40), xmp)
    (detection,), (fire,) = surveyed(tmp_path)
    assert fire.bearing and not detection.examined and "set terrain.file" in caplog.text


def test_each_picture_is_placed_by_its_own_lens_and_laser(tmp_path):
    laser = {"LRFStatus": "Normal", "AbsoluteAltitude": 600, "LRFTargetAbsAlt": 480}
    pictures = [(40, DOWN), (160, DOWN), (40, xmp_of(60, (0, -90, 0), **laser))]
    for index, (film_mm, xmp) in enumerate(pictures):
        write_photograph(
            tmp_path / f"{index}.jpg", celsius([]), exif_of(PLACE, film_mm=film_mm), xmp
        )
    widths = [sides_m(each)[0] for each in surveyed(tmp_path)[0]]
    assert widths == pytest.approx([50.7, 12.7, 101.4], rel=0.02)


@pytest.mark.parametrize(
    ("xmp", "said"),
    [(xmp_of(60), "the gimbal's angles are missing"), (xmp_of(None, (0, -90, 0)), "height")],
)
def test_a_missing_tag_gives_the_aircrafts_place_and_is_named(tmp_path, caplog, xmp, said):
    write_photograph(tmp_path / "a.jpg", celsius(), exif_of(PLACE, 600, film_mm=40), xmp)
    (detection,), (fire,) = surveyed(tmp_path)
    assert east_north(fire) == pytest.approx([0, 0], abs=0.1) and fire.position.error_m > 1000
    assert detection.footprint is None and said in caplog.text


def test_a_picture_that_shows_nothing_covers_no_ground(tmp_path, caplog):
    fog = np.random.default_rng(0).normal(12, 0.02, (256, 320)).astype(np.float32)
    write_photograph(tmp_path / "a.tif", fog, exif_of(PLACE, film_mm=40), DOWN)
    (detection,), _ = surveyed(tmp_path)
    assert (
        not (detection.footprint or detection.examined)
        and "its ground is not counted" in caplog.text
    )


def test_nothing_to_survey_is_refused_and_leaves_no_journal(tmp_path):
    for path, cause in ((tmp_path, "holds no pictures"), (tmp_path / "absent", "no such")):
        with pytest.raises(InputError, match=cause):
            find_photographs([path])
    (tmp_path / "a.jpg").write_text("not a picture")
    result = emberhawk("survey", tmp_path, "--out", tmp_path / "job")
    assert (result.returncode, result.stdout, (tmp_path / "job").exists()) == (2, "", False)


def test_scan_points_to_survey(tmp_path):
    write_photograph(tmp_path / "a.jpg", celsius(), exif_of(PLACE), DOWN)
    assert_refused(emberhawk("scan", "--thermal", tmp_path), "emberhawk survey")
    with pytest.raises(InputError, match="emberhawk survey"):
        open_source("thermal", ThermalSettings(source=str(tmp_path / "a.jpg")))


def test_the_real_fire_free_originals_give_no_fire_and_the_forest_its_footprints(data):
    pytest.importorskip("dji_thermal_cli")
    originals = [path for path in (data / "survey" / "clear").iterdir() if "XT2" not in path.name]
    detections, fires = surveyed(*originals)
    assert (len(detections), fires) == (7, [])
    forest = [each for each in detections if "2022" in each.file[-30:]]
    # The laser met the canopy 71 and 75 m down, and the H20T sees 32 by 26 degrees.
    for each, drop_m in zip(forest, (71.1, 75.4), strict=True):
        outline = shapely.Polygon(each.footprint)
        area_m2 = outline.area * 111_250 * 69_650
        assert area_m2 == pytest.approx(drop_m**2 * 0.582 * 0.466, rel=0.05)
        assert outline.contains(shapely.Point(12.308953, 51.366157))


def test_the_real_factory_with_pipes_at_83_gives_hotspots_and_no_word_of_a_fire(data, capsys):
    survey([data / "survey" / "clear" / "DJI_XT2.jpg"])
    said = capsys.readouterr().out
    assert "HOTSPOT 1" in said and "hotspots, and no flame or smoke" in said
    assert not re.search(r"(?i)fire \d|\d fire", said)


def test_the_real_burn_is_at_the_aircrafts_place(data, caplog):
    detections, (fire,) = surveyed(data / "survey" / "fire")
    assert sorted(each.camera for each in detections) == ["rgb", "thermal", "thermal", "thermal"]
    assert (fire.position.lat, fire.position.lon) == pytest.approx((44.03238, -123.17484), abs=2e-5)
    assert fire.peak_celsius == 500 and "the gimbal's angles are missing" in caplog.text
