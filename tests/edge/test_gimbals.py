"""Gimbals and cameras that report as the real ones do, to the real service."""

import math
import struct

import numpy as np
import pytest

from conversing import Link
from emberhawk import load_settings, scan
from emberhawk.geo.locator import Locator
from emberhawk.sim.flight import LEVEL_FACING_NORTH, Eye, State, turned
from emberhawk.sim.world import Blaze, World
from emberhawk.telemetry import gimbal
from emberhawk.telemetry.autopilot import AutopilotFeed
from flying import SIZE, UTC, Aircraft, flames, stripes
from peers import ArduPilot, flown, heartbeat, mavlink, packet, parameter, parse
from running import Served, live_camera
from scenes import thermal_folder
from scripted import nothing

# From 100 m up, the camera looks east and 45 degrees down, at a fire.
WORLD = World(hills_m=0, fires=(Blaze(100, 15),))
LEVEL = State(WORLD.point(0, 0, 100), heading=90)
LEANING = State(WORLD.point(0, 0, 100), heading=90, pitch=-15)
PX4 = packet("heartbeat", mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_PX4, 0, 0, 4)
NEUTRAL, LEVELLED, YAW_LOCK, FROM_NOSE, FROM_NORTH = 2, 4 | 8, 16, 32, 64
SERVO, SIYI = 1, 8
EAST_AND_DOWN = turned(LEVEL_FACING_NORTH, 90, -45)
FLAT = {"slope": 0}  # so that a radius is the gimbal's, and allows for no hillside


def report(flags, yaw, pitch, component=1, failure=0):
    cos, sin = np.cos(np.radians([yaw, pitch]) / 2), np.sin(np.radians([yaw, pitch]) / 2)
    q = [cos[0] * cos[1], -sin[0] * sin[1], cos[0] * sin[1], sin[0] * cos[1]]
    fields = (0, 0, 0, flags, q, 0, 0, 0, failure)
    return packet("gimbal_device_attitude_status", *fields, component=component)


def field_of_view(hfov_deg, component):
    fields = (*[0] * 7, [1, 0, 0, 0], hfov_deg, math.nan)
    return packet("camera_fov_status", *fields, component=component)


SELF_AIMED = report(FROM_NORTH, 90, -45, component=154)


def served(state, telemetry, lens=None, **mount):
    """The miss and the radius of the service's first word on a fire that starts in flight."""
    eye = Eye(state.position, EAST_AND_DOWN, 55, SIZE)
    burning = []
    with (
        flown(WORLD, lambda t: state, also=telemetry) as autopilot,
        Served(
            finders={"rgb": lambda _: flames(eye, WORLD, fires=burning)},
            opener=live_camera(stripes),
            rgb={"source": "gimbal", "hfov_deg": 55, "delay_s": 0} | (lens or {}),
            mount={"kind": "gimbal", **mount},
            terrain=FLAT,
            mavlink={"endpoint": autopilot},
        ) as run,
    ):
        run.said("detection", lambda look: look.footprint)
        burning += WORLD.fires
        place = run.said("fire", lambda fire: fire.position).position
    return math.dist(WORLD.east_north(place.lat, place.lon), (100, 15)), place.error_m


def located(state, telemetry, **mount):
    """The same from the pipeline alone, which needs no real time."""
    aircraft = Aircraft(WORLD, mount={"kind": "gimbal", **mount}, terrain=FLAT)
    aircraft.fly(lambda t: state, 2, aim=lambda _: EAST_AND_DOWN, extra=lambda t: telemetry)
    (fire,) = aircraft.fires()
    return aircraft.miss(fire), fire.position.error_m


def test_older_px4_is_known_to_report_a_servos_yaw_from_the_nose():
    miss, _ = served(LEVEL, PX4 + report(NEUTRAL | LEVELLED | YAW_LOCK, 0, -45))
    assert miss < 1


def test_the_radius_covers_ardupilots_servos_until_the_setting_states_their_frame():
    telemetry = parameter("MNT1_TYPE", SERVO) + report(LEVELLED | FROM_NOSE, 0, -30)
    miss, radius = served(LEANING, telemetry)
    assert miss < radius < 90
    assert served(LEANING, telemetry, gimbal_frame="body")[0] < 1


@pytest.mark.parametrize(("yaw", "frame"), [(0, "heading"), (90, "earth")])
def test_a_later_px4s_yaw_may_be_from_the_nose_or_north_until_the_setting_says(yaw, frame):
    telemetry = PX4 + report(LEVELLED | YAW_LOCK, yaw, -45)
    miss, radius = located(LEVEL, telemetry)
    assert miss < radius < 250
    assert located(LEVEL, telemetry, gimbal_frame=frame)[0] < 1


@pytest.mark.parametrize(("pitch", "frame"), [(-30, "body"), (-45, "heading")])
@pytest.mark.parametrize(
    "sender", [b"", parameter("MNT1_TYPE", SERVO), PX4], ids=["?", "AP", "PX4"]
)
def test_the_radius_covers_servos_that_report_from_the_airframe_or_the_horizon(
    sender, pitch, frame
):
    telemetry = sender + report(LEVELLED | FROM_NOSE, 0, pitch)
    miss, radius = located(LEANING, telemetry)
    assert miss < radius < 90
    assert located(LEANING, telemetry, gimbal_frame=frame)[0] < 1


def test_a_gimbal_that_is_not_servos_pays_nothing_for_the_doubt():
    own = located(LEANING, report(LEVELLED | FROM_NORTH, 90, -45, component=154))
    relayed = located(LEANING, parameter("MNT1_TYPE", SIYI) + report(LEVELLED | FROM_NOSE, 0, -45))
    assert own[0] < 1 and relayed == pytest.approx(own, abs=0.5)


def test_ardupilot_is_asked_what_its_mount_is_until_it_answers_and_a_few_times_at_most():
    for parameters, requests in [({"MNT1_TYPE": SIYI}, 1), ({}, 3)]:
        link = Link()
        link.through(ArduPilot(parameters=parameters), 60, hear=report(LEVELLED, 0, -45))
        assert [each.param_id for _, each in link.said("PARAM_REQUEST_READ")] == [
            "MNT1_TYPE"
        ] * requests


@pytest.mark.parametrize(("mount", "asks"), [({}, True), ({"gimbal_frame": "body"}, False)])
def test_the_frame_is_asked_for_only_while_it_is_in_doubt(mount, asks):
    settings = load_settings(mount={"kind": "gimbal", **mount})
    feed = AutopilotFeed(Locator(settings, []), settings.mount, None)
    for t in range(12):
        for message in parse(
            heartbeat() + parameter("MNT1_TYPE", SERVO) + report(LEVELLED, 0, -45)
        ):
            feed.hear(message, t)
    assert bool(feed.problem(11)) == asks and not feed.problem(20)


def test_the_services_status_asks_for_a_servos_frame(monkeypatch):
    monkeypatch.setattr(gimbal, "ASK_AFTER_S", 0)
    with (
        flown(WORLD, lambda t: LEVEL, also=report(LEVELLED, 0, -45)) as autopilot,
        Served(
            finders={"rgb": nothing},
            opener=live_camera(stripes),
            rgb={"source": "gimbal"},
            mavlink={"endpoint": autopilot},
        ) as run,
    ):
        assert "set mount.gimbal_frame" in run.problem("gimbal_frame_unknown").text


def test_scan_asks_for_the_frame_too(tmp_path, caplog):
    packets = [heartbeat(), report(LEVELLED, 0, -45)]
    stamps = (struct.pack(">Q", round((UTC + t) * 1e6)) for t in range(15))
    log = tmp_path / "flight.tlog"
    log.write_bytes(b"".join(stamp + each for stamp in stamps for each in packets))
    frames = {"source": str(thermal_folder(tmp_path / "frames", 4, fires=())), "fps": 0.25}
    list(scan(load_settings(thermal=frames), telemetry=log))
    assert "set mount.gimbal_frame" in caplog.text


def test_a_gimbal_at_its_pitch_stop_still_places_the_fire():
    at_stop = mavlink.GIMBAL_DEVICE_ERROR_FLAGS_AT_PITCH_LIMIT
    miss, radius = served(LEVEL, report(FROM_NORTH, 90, -45, component=154, failure=at_stop))
    assert miss < 1 and radius < 40


@pytest.mark.parametrize("component", [1, 100], ids=["ArduPilot", "a camera"])
def test_a_reported_field_of_view_never_changes_a_fixed_lens(component):
    miss, radius = served(LEVEL, SELF_AIMED + field_of_view(110, component))
    assert miss < 1 and radius < 40


def test_only_a_cameras_own_field_of_view_is_taken_as_its_zoom():
    zoom = {"hfov_deg": 110, "min_hfov_deg": 20}
    assert served(LEVEL, SELF_AIMED + field_of_view(55, component=100), zoom)[0] < 1
    miss, radius = served(LEVEL, SELF_AIMED + field_of_view(110, component=1), zoom)
    assert miss < min(radius, 10), "taken as the zoom, ArduPilot's parameter puts it 26 m off"
