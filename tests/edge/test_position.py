import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from emberhawk import Sighting
from emberhawk.geo.lens import Lens
from emberhawk.settings.cameras import CameraSettings
from emberhawk.sim.autopilot import Bias
from emberhawk.sim.flight import LEVEL_FACING_NORTH, State, straight, turned
from emberhawk.sim.world import Blaze, World
from flying import Aircraft, flames, write_terrain
from peers import heartbeat, packet

FLAT = World(hills_m=0, fires=(Blaze(20, 15),))
HOVER = straight(FLAT.point(0, 0, 100), heading=40, speed=0)
NAN = math.nan


def only_fire(aircraft):
    (fire,) = aircraft.fires()
    return fire


@pytest.mark.parametrize(
    ("lat", "lon"), [(39.76, -121.62), (-35.36, 149.16), (68.0, 179.9999), (0.0001, 30)]
)
def test_a_fire_is_placed_anywhere_on_earth(lat, lon):
    aircraft = Aircraft(replace(FLAT, lat=lat, lon=lon)).fly(HOVER, 2)
    fire = only_fire(aircraft)
    assert aircraft.miss(fire) < 0.2
    assert fire.position.alt_msl_m == pytest.approx(540, abs=0.1) and abs(fire.position.lon) <= 180


def test_mount_angles_and_a_cameras_own_offsets_add_up():
    def aim(state):
        return turned(turned(state.axes(), 10, -70, 5), -3, 2, 90)

    mount = {"yaw_deg": 10, "pitch_deg": -70, "roll_deg": 5}
    offsets = {"yaw_offset_deg": -3, "pitch_offset_deg": 2, "roll_offset_deg": 90}
    aircraft = Aircraft(FLAT, mount=mount, rgb=offsets).fly(HOVER, 2, aim=aim)
    assert aircraft.miss(only_fire(aircraft)) < 0.2


def quaternion(yaw, pitch):
    c, s = np.cos(np.radians([yaw, pitch]) / 2), np.sin(np.radians([yaw, pitch]) / 2)
    return [c[0] * c[1], -s[0] * s[1], c[0] * s[1], s[0] * c[1]]


def device_status(flags, yaw, failure=0):
    fields = (0, 0, 0, flags, quaternion(yaw, -60), 0, 0, 0, failure)
    return packet("gimbal_device_attitude_status", *fields, component=154)


@pytest.mark.parametrize(
    "report",
    [
        device_status(64, 30),
        device_status(32, -90),
        device_status(32 | 16, -90),
        device_status(16, 30),
        device_status(0, -90),
        packet("mount_orientation", 0, 0, -60, -90, 0),
        packet("mount_orientation", 0, 0, -60, NAN, 30),
        packet("mount_status", 0, 0, -6000, 0, -9000),
        packet("mount_status", 0, 0, 0, 0, 0) + device_status(32, -90),
    ],
)
def test_every_gimbal_yaw_convention_gives_the_same_ground_point(report):
    aircraft = Aircraft(FLAT, mount={"kind": "gimbal", "mount_status_frame": "horizon"})
    banked = State(FLAT.point(0, 0, 100), heading=120, pitch=-12, roll=15)
    aircraft.fly(
        lambda t: banked,
        2,
        aim=lambda _: turned(LEVEL_FACING_NORTH, 30, -60),
        extra=lambda t: report,
    )
    assert aircraft.miss(only_fire(aircraft)) < 0.2


@pytest.mark.parametrize("mount", [{"kind": "gimbal"}, {}])
def test_a_failed_gimbal_gives_the_aircrafts_position_with_a_wide_radius(mount):
    aircraft = Aircraft(FLAT, mount=mount)
    fire = only_fire(aircraft.fly(HOVER, 2, extra=lambda t: device_status(64, 0, failure=32)))
    assert fire.position.error_m == pytest.approx(3000, rel=0.01)
    assert [p.code for p in aircraft.pipeline.locator.problems(aircraft.t)] == ["no_direction"]


def test_lagging_video_uses_the_pose_at_capture_while_the_heading_crosses_north():
    def flight(t):
        return State(FLAT.point(0, 15 * t, 100), heading=330 + 20 * t)

    def miss(delay_s):
        aircraft = Aircraft(FLAT, rgb={"delay_s": delay_s}).fly(flight, 4, lag_s=0.3)
        return aircraft.miss(only_fire(aircraft))

    assert miss(0.3) < 0.2 and miss(0) > 1.5


@pytest.mark.parametrize("hfov", [60, 35, 15])
def test_the_field_of_view_follows_the_cameras_report_or_the_radius_covers_the_range(hfov):
    world = replace(FLAT, fires=(Blaze(0.7 * 100 * math.tan(math.radians(hfov / 2)), 0, 0.5),))
    hover, lens = (
        straight(FLAT.point(0, 0, 100), 0, 0, sway_deg=0),
        {"hfov_deg": 60, "min_hfov_deg": 15},
    )
    report = packet(
        "camera_fov_status", 0, 0, 0, 0, 0, 0, 0, [1, 0, 0, 0], hfov, NAN, component=100
    )
    told = Aircraft(world, rgb=lens).fly(hover, 2, hfov=hfov, extra=lambda t: report)
    untold = Aircraft(world, rgb=lens).fly(hover, 2, hfov=hfov)
    assert told.miss(only_fire(told)) < 0.2 and only_fire(told).position.error_m < 13
    assert untold.miss(only_fire(untold)) < only_fire(untold).position.error_m


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_a_calibration_file_undoes_distortion_at_any_resolution(tmp_path, suffix):
    matrix, distortion = (
        np.array([[900.0, 0, 650], [0, 880, 350], [0, 0, 1]]),
        np.array([-0.2, 0.05, 0, 0, 0]),
    )
    file = cv2.FileStorage(str(tmp_path / f"lens.{suffix}"), cv2.FILE_STORAGE_WRITE)
    for key, value in {
        "image_width": 1280,
        "image_height": 720,
        "camera_matrix": matrix,
        "distortion_coefficients": distortion,
    }.items():
        file.write(key, value)
    file.release()
    pixel = (
        cv2.projectPoints(
            np.array([[0.5, -0.25, 1]]), np.zeros(3), np.zeros(3), matrix, distortion
        )[0][0]
        + 0.5
    )
    (ray,), _ = Lens(CameraSettings(calibration=str(tmp_path / f"lens.{suffix}"))).rays(
        pixel / 2, (640, 360), None
    )
    assert ray / ray[0] == pytest.approx([1, 0.5, -0.25], abs=1e-3)


MATRIX = "!!opencv-matrix {rows: %d, cols: %d, dt: d, data: [%s]}"
LENS = f"""%YAML:1.0
---
image_width: 320
image_height: 256
camera_matrix: {MATRIX % (3, 3, "300, 0, 160, 0, 300, 128, 0, 0, 1")}
distortion_coefficients: {MATRIX % (1, 4, "0, 0, 0, 0")}
"""


@pytest.mark.parametrize(("height", "usable"), [(256, True), (180, False)])
def test_a_calibration_for_another_shape_of_frame_is_reported(tmp_path, height, usable):
    (tmp_path / "lens.yml").write_text(LENS.replace("256", str(height)))
    aircraft = Aircraft(HILL, rgb={"calibration": str(tmp_path / "lens.yml")}).fly(OVER_HILL, 2)
    problems = [problem.code for problem in aircraft.pipeline.locator.problems(aircraft.t)]
    assert problems == ([] if usable else ["calibration_unusable"])


HILL = World(hills_m=0, ridge_m=40, ridge_north=400, fires=(Blaze(0, 420),))
OVER_HILL = straight(HILL.point(0, 380, 100), heading=0, speed=0, sway_deg=0)


def test_each_source_of_the_grounds_height_is_used_in_its_turn(tmp_path):
    def placed(extra=b"", **terrain):
        aircraft = Aircraft(HILL, terrain=terrain, mount={"pitch_deg": -70}).fly(
            OVER_HILL, 2, extra=lambda t: extra
        )
        fire = only_fire(aircraft)
        assert aircraft.miss(fire) < fire.position.error_m
        return round(fire.position.alt_msl_m)

    lat, lon = (round(degrees * 1e7) for degrees in HILL.lat_lon(0, 380))
    report = packet("terrain_report", lat, lon, 100, 575, 0, 0, 1)
    laser = packet("distance_sensor", 0, 10, 20_000, 10_200, 0, 0, 25, 0)
    unusable = packet("terrain_report", lat, lon, 0, 0, 0, 0, 0) + packet(
        "distance_sensor", 0, 10, 4000, 4000, 0, 0, 25, 0
    )
    file = write_terrain(tmp_path / "hill.tif", HILL)
    assert placed(report + laser, file=file) == 579
    assert placed(file=file, offset_m=-2) == 577
    assert placed(report + laser) == 575
    assert placed(laser) == 577
    assert (
        placed(
            unusable
            + packet(
                "home_position", round(HILL.lat * 1e7), lon, 540_000, 0, 0, 0, [1, 0, 0, 0], 0, 0, 0
            )
        )
        == 540
    )


def test_a_hole_in_the_terrain_file_widens_the_radius(tmp_path):
    def fire(hole):
        terrain = {"file": write_terrain(tmp_path / "hill.tif", HILL, hole=hole)}
        aircraft = Aircraft(HILL, terrain=terrain, mount={"pitch_deg": -70}).fly(OVER_HILL, 2)
        assert aircraft.miss(only_fire(aircraft)) < only_fire(aircraft).position.error_m
        return only_fire(aircraft)

    assert fire((0, 420, 90)).position.error_m > 2 * fire(None).position.error_m


def test_a_wrong_height_datum_is_reported_and_places_nothing(tmp_path):
    terrain = {"file": write_terrain(tmp_path / "hill.tif", HILL), "offset_m": 150}
    aircraft = Aircraft(HILL, terrain=terrain, mount={"pitch_deg": -70}).fly(OVER_HILL, 2)
    assert only_fire(aircraft).position is None
    assert [p.code for p in aircraft.pipeline.locator.problems(aircraft.t)] == ["under_terrain"]


@pytest.mark.parametrize(
    "extra",
    [
        packet("global_position_int", 5, 0, 0, 990, 990, 0, 0, 0, 0)
        + packet("attitude", 5, 0, 0, 0, 0, 0, 0),
        packet("gps_raw_int", 0, 1, 0, 0, 0, 0, 0, 0, 0, 0)
        + packet("global_position_int", 5, 10, 10, 990, 990, 0, 0, 0, 0),
        heartbeat(2) + packet("global_position_int", 5, 10, 10, 990, 990, 0, 0, 0, 0, system=2),
    ],
    ids=["zeros", "no fix", "another vehicle"],
)
def test_without_a_fix_of_its_own_the_fire_has_no_position_and_gains_one_under_the_same_id(extra):
    aircraft = Aircraft(FLAT).fly(HOVER, 2, streams=False, extra=lambda t: extra)
    assert (only_fire(aircraft).position, only_fire(aircraft).bearing) == (None, None)
    aircraft.fly(HOVER, 2, extra=lambda t: packet("gps_raw_int", 0, 3, 0, 0, 0, 0, 0, 0, 0, 9))
    assert aircraft.miss(only_fire(aircraft)) < 0.2


def test_stale_telemetry_never_gives_a_wrong_position():
    for silent_s in (0.2, 0.6, 1.0, 3.0):
        aircraft = Aircraft(FLAT, see=lambda eye: [])
        aircraft.fly(straight(FLAT.point(0, -30, 100), 0, 15), 2)
        aircraft.see = lambda eye, at=aircraft.t + silent_s, a=aircraft: (
            flames(eye, FLAT) * (a.t >= at)
        )
        braking = straight(FLAT.point(0, 0, 100), 5, 12)
        fire = only_fire(aircraft.fly(braking, silent_s + 2, streams=False))
        assert fire.position is None or aircraft.miss(fire) < fire.position.error_m
    assert fire.position is None


def test_a_ray_above_the_horizon_gives_a_bearing():
    sky = [Sighting(label="fire", score=0.9, box=(155, 60, 165, 70))]
    fire = only_fire(Aircraft(FLAT, lambda eye: sky, mount={"pitch_deg": 0}).fly(HOVER, 2))
    assert fire.position is None
    assert fire.bearing.azimuth_deg == pytest.approx(40, abs=fire.bearing.error_deg)


def plume(eye, base, top, width_m):
    (x, bottom, scale), (_, y, _) = eye.project(base), eye.project(top)
    half = width_m / 2 * scale
    return [Sighting(label="smoke", score=0.8, box=(x - half, y, x + half, bottom))] * int(
        half < x < 320 - half
    )


def test_smoke_is_placed_at_its_base():
    world = replace(FLAT, fires=(Blaze(0, 200),))

    def see(eye):
        return plume(eye, world.point(0, 200), world.point(0, 200, 40), 15)

    aircraft = Aircraft(world, see, mount={"pitch_deg": -20}).fly(
        straight(FLAT.point(0, 0, 100), 0, 0), 2
    )
    assert aircraft.miss(only_fire(aircraft)) < 2


@pytest.mark.parametrize("mapped", [True, False])
def test_smoke_behind_a_ridge_gets_a_bearing_and_then_crossed_bearings_give_a_position(
    tmp_path, mapped
):
    world = World(hills_m=0, ridge_m=90, ridge_north=600, fires=(Blaze(500, 3000),))
    terrain = {"file": write_terrain(tmp_path / "ridge.tif", world, 2000, 25)} if mapped else {}

    def see(eye):  # the ridge hides the lowest 40 m
        return plume(eye, world.point(500, 3000, 40), world.point(500, 3000, 400), 150)

    def sideways(start):
        return lambda t: State(world.point(start + 30 * t, 0, 100), heading=0)

    aircraft = Aircraft(world, see, mount={"pitch_deg": 0}, terrain=terrain)
    fire = only_fire(aircraft.fly(sideways(0), 3, Bias(heading=1.5)))
    assert fire.position is None
    assert fire.bearing.azimuth_deg == pytest.approx(9, abs=fire.bearing.error_deg)
    fire = only_fire(aircraft.fly(sideways(90), 40, Bias(heading=1.5)))
    assert fire.bearing is None and aircraft.miss(fire) < fire.position.error_m < 1500
