"""Each kind of telemetry file places a fire rightly, or is refused with its true cause."""

import math

import numpy as np
import pytest
import rasterio

from emberhawk import Fire, InputError, load_settings, scan
from emberhawk.geo.earth import offset, rotation
from emberhawk.geo.locator import Locator
from emberhawk.geo.terrain import TerrainFile
from emberhawk.telemetry.playback import Playback
from flight_logs import UTC, dataflash, ulog
from scenes import thermal_folder

MIDDLE = ((160, 128),)


def played(path, t):
    settings = load_settings()
    locator = Locator(settings, [])
    playback = Playback(path, 0, locator, settings)
    playback.advance(t)
    return locator.poses, playback.utc_offset


@pytest.mark.parametrize(("name", "make"), [("00000042.BIN", dataflash), ("12_00_00.ulg", ulog)])
def test_an_autopilots_own_log_gives_the_pose_also_when_cut_short(tmp_path, capfd, name, make):
    (tmp_path / name).write_bytes(make()[:-7])
    poses, utc_offset = played(tmp_path / name, 3)
    here = poses.location(3)
    assert offset(45, 7, (here.lat, here.lon)) == pytest.approx([0, 30], abs=0.1)
    assert (here.alt_msl_m, here.over_home_m, *here.velocity) == pytest.approx((600, 100, 0, 10))
    assert poses.attitude(3).rotation == pytest.approx(rotation(30, -5, 2), abs=1e-3)
    assert poses.gimbal(3).rotation == pytest.approx(rotation(40, -60), abs=1e-3)
    assert (*poses.home, poses.ranges.nearest(3)) == pytest.approx((44.999, 7, 98))
    assert poses.terrain_heights.nearest(3) == (502 if make is dataflash else None)
    assert utc_offset == pytest.approx(UTC, abs=0.01)
    assert capfd.readouterr() == ("", "")


def subtitles(line):
    return "".join(f"{n}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n{line}\n\n" for n in range(4))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.bin", bytes(range(256)), "not an ArduPilot log"),
        ("a.bin", dataflash()[:870], "no POS record"),
        ("a.ulg", bytes(range(256)), "not a PX4 log"),
        ("a.ulg", ulog()[:600], "no vehicle_global_position"),
        ("a.tlog", bytes(range(256)), "no autopilot"),
        ("a.srt", subtitles("[latitude : 45.0] [longtitude : 7.0]").encode(), "no height"),
        ("a.srt", subtitles("GPS (0.0, 0.0, 0), H 10m,").encode(), "no GPS fix"),
        ("a.srt", subtitles("GPS (7.0, 45.0, 9), H 10m,").encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_true_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        played(tmp_path / name, 0)


@pytest.mark.parametrize(
    ("line", "lon", "assumed"),
    [
        ("GPS(45.0000,7.0000,600.000) BAROMETER(100.0)\nHOME(45.0000,7.0000) H=100.0m", 7, True),
        ("GPS(45.0000,7.0000,600.0M) BAROMETER:100.0M\nHOME(45.0000,7.0000)", 7, False),
        ("HOME(7.0000,45.0000)\nGPS(7.0000,45.0000,19) BAROMETER:100.0", 7, False),
        ("HOME(-121.0,45.0)\nGPS(-121.0000,45.0000,600.0) BAROMETER:100.0", -121, False),
    ],
)
def test_latitude_and_longitude_are_never_swapped_in_silence(tmp_path, caplog, line, lon, assumed):
    (tmp_path / "a.srt").write_text(subtitles(line))
    poses, _ = played(tmp_path / "a.srt", 1)
    here = poses.location(1)
    assert (here.lat, here.lon, here.over_home_m, *poses.home) == (45, lon, 100, 45, lon)
    assert ("taken as latitude, then longitude" in caplog.text) == assumed


def flat_terrain(path, void=None, dtype="float32"):
    """At 500 m, with the void round the point 100 m north of 45 N, 7 E."""
    heights = np.full((100, 100), 500, dtype)
    if void:
        heights[46:48, 49:51] = void
    transform = rasterio.transform.from_bounds(6.985, 44.985, 7.015, 45.015, 100, 100)
    shape = {"width": 100, "height": 100, "count": 1, "dtype": dtype}
    with rasterio.open(path, "w", crs="EPSG:4326", transform=transform, **shape) as file:
        file.write(heights, 1)
    return str(path)


@pytest.mark.parametrize(
    ("void", "dtype"),
    [(-32768, "int16"), (-9999, "float32"), (-999, "int16"), (65535, "uint16"), (-3e38, "float32")],
)
def test_a_void_that_the_terrain_file_does_not_declare_is_a_hole(tmp_path, void, dtype):
    flat_terrain(tmp_path / "void.tif", void, dtype)
    relief = TerrainFile(tmp_path / "void.tif", 0, 500).around(45, 7)
    assert np.abs(relief.heights - 500).max() < 0.01
    assert relief.height_at(45.0009, 7) is None


def placed(tmp_path, line, fires=MIDDLE, hfov_deg=50, **terrain):
    """The fire's east and north from 45 N, 7 E, and its radius."""
    line = f"[latitude: 45.000000] [longitude: 7.000000] {line}"
    (tmp_path / "a.srt").write_text(subtitles(line))
    frames = thermal_folder(tmp_path / "frames", 9, fires=fires)
    settings = load_settings(thermal={"source": str(frames), "hfov_deg": hfov_deg}, terrain=terrain)
    *_, fire = (m for m in scan(settings, telemetry=tmp_path / "a.srt") if isinstance(m, Fire))
    return offset(45, 7, (fire.position.lat, fire.position.lon)), fire.position.error_m


@pytest.mark.parametrize(
    ("abs_alt", "home_alt_m", "home", "outcome"),
    [
        (600, 500, "", None),
        (540, 500, "", "corrected"),
        (540, None, "HOME(7.0,45.0)", "corrected"),
        (540, None, "", "radii are wider"),
        (600, 530, "", "radii are wider"),
        (600, 530, "HOME(7.0,45.0)", "radii are wider"),
    ],
)
def test_heights_that_disagree_give_no_tight_wrong_circle(
    tmp_path, caplog, abs_alt, home_alt_m, home, outcome
):
    line = (
        f"[rel_alt: 100.0 abs_alt: {abs_alt}.0] [gb_yaw: 0.0 gb_pitch: -45.0 gb_roll: 0.0] {home}"
    )
    terrain = {"file": flat_terrain(tmp_path / "a.tif"), "home_alt_m": home_alt_m}
    try:
        east_north, radius_m = placed(tmp_path, line, **terrain)
    except AttributeError:  # so unsure that it is only a bearing
        assert outcome == "radii are wider"
    else:
        miss_m = math.dist(east_north, (0, 100))
        assert miss_m < radius_m
        assert outcome == "radii are wider" or (miss_m < 1 and radius_m < 20)
    assert outcome in caplog.text if outcome else caplog.text == ""


@pytest.mark.parametrize(
    ("lens", "hfov_deg", "half_width"),
    [
        ("[focal_len: 96.00] [dzoom_ratio: 4.00]", 50, 0.1166),
        ("[focal_len : 240] [dzoom_ratio: 20000, delta:0]", 50, 0.2332),
        ("[focal_len: 162.00] [dzoom_ratio: 1.00]", 72, 0.107),
        ("[focal_len : 240]", None, 0.72),
    ],
)
def test_a_subtitles_zoom_is_followed(tmp_path, lens, hfov_deg, half_width):
    line = f"{lens} [rel_alt: 100.0] [gb_yaw: 0.0 gb_pitch: -90.0 gb_roll: 0.0]"
    east_north, radius_m = placed(tmp_path, line, ((280, 128),), hfov_deg, slope=0)
    assert math.dist(east_north, (75 * half_width, 0)) < 1.5 and radius_m < 20
