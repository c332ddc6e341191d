"""A rig with more cameras than one of each kind."""

from functools import cache

import numpy as np
import pytest

from emberhawk import InputError, SettingsError, load_settings
from emberhawk.capture.sources import Source
from emberhawk.doctor import examine
from emberhawk.frames import Frame
from emberhawk.geo.alignment import picture_scale
from emberhawk.geo.locator import Locator
from emberhawk.geo.poses import Location
from emberhawk.links.mavlink import tunnel_picture
from emberhawk.links.mqtt.ledger import block_of, topics_in
from emberhawk.links.mqtt.topics import topic_of
from emberhawk.observing.budget import SweepBudget
from emberhawk.offline import Replay
from emberhawk.planning import plan
from emberhawk.recordings import open_flight
from emberhawk.runtime.bundle import open_bundle
from emberhawk.runtime.choice import CPU
from emberhawk.service import Service
from emberhawk.sim.flight import Eye, straight, turned
from emberhawk.sim.render import Renderer
from emberhawk.sim.sortie import Pilot
from emberhawk.sim.world import Blaze, World
from running import PATIENCE_S, free_port
from scenes import meadow, write_video

WORLD = World(fires=(Blaze(3, 18, 5),))
FLIGHT = straight(WORLD.point(0, 0, 100), heading=0, speed=0, sway_deg=0)
FPS = 5
# The field of view and the tilt.
LENSES = {"rgb": (60, -90), "zoom": (25, -80)}
ZOOM = {"kind": "rgb", "hfov_deg": 25, "mount": {"pitch_deg": -80}}


def rig(**sections):
    usual = {"rgb": {"hfov_deg": 60}, "cameras": {"zoom": ZOOM}, "mount": {"pitch_deg": -90}}
    return load_settings(**usual | sections)


@cache
def picture(camera, index):
    hfov_deg, pitch_deg = LENSES[camera]
    state = FLIGHT(0)
    eye = Eye(state.position, turned(state.axes(), 0, pitch_deg), hfov_deg, (640, 368))
    return Renderer(WORLD).rgb(eye, index / FPS)


def both_have_seen_it(messages):
    pictured = {each.camera for each in messages if each.type == "picture"}
    return pictured == set(LENSES) and any(each.type == "status" for each in messages)


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    """The real service hovers until both cameras have seen the fire. Gives what it said."""
    folder = tmp_path_factory.mktemp("flight")
    messages = []
    pilot = Pilot(FLIGHT, WORLD)

    def frames(camera):
        for index in range(PATIENCE_S * FPS):
            if both_have_seen_it(messages):
                return
            yield Frame(camera, index, index / FPS, picture(camera, index % 4))

    settings = rig(
        rgb={"source": "simulator", "hfov_deg": 60},
        cameras={"zoom": ZOOM | {"source": "rtsp://me:hunter2@127.0.0.1/zoom"}},
        mavlink={"endpoint": pilot.endpoint},
        zmq={"bind": f"tcp://127.0.0.1:{free_port()}", "preview_hz": 2},
        storage={"dir": str(folder / "journals")},
        record={"dir": str(folder), "min_free_mb": 0},
    )
    service = Service(
        settings, messages.append, lambda name, _: Source(name, frames(name), FPS, None, False)
    )
    pilot.start()
    service.run()
    pilot.landed.set()
    return messages, folder / "flight-0001.mcap"


def standing_fires(messages):
    latest = {each.id: each for each in messages if each.type == "fire"}
    return [fire for fire in latest.values() if fire.state == "active"]


def test_a_wide_and_a_zoom_camera_give_one_fire_one_number(flown):
    messages, _ = flown
    (fire,) = standing_fires(messages)
    assert (fire.id, fire.cameras, fire.sensors) == (1, ["rgb", "zoom"], ["rgb"])
    lat, lon = WORLD.lat_lon(3, 18)
    assert (fire.position.lat, fire.position.lon) == pytest.approx((lat, lon), abs=8e-5)
    for kind in ("detection", "picture", "preview"):
        named = {(each.camera, each.kind) for each in messages if each.type == kind}
        assert named == {("rgb", "rgb"), ("zoom", "rgb")}
    assert set(next(each for each in messages if each.type == "status").cameras) == set(LENSES)


def test_a_named_cameras_picture_crosses_the_radio_and_is_cleared_from_a_broker(flown):
    zoomed = next(each for each in flown[0] if each.type == "picture" and each.camera == "zoom")
    assert tunnel_picture.encode(zoomed)
    assert topic_of(zoomed) in topics_in(zoomed.vehicle, zoomed.incident, block_of(zoomed))


def test_a_recording_replays_every_camera_and_keeps_no_password(flown, tmp_path):
    _, path = flown
    assert b"hunter2" not in path.read_bytes()
    flight = open_flight(path)
    assert flight.settings.mount_of("zoom").pitch_deg == -80
    replay = Replay(flight.settings, flight.telemetry, sources=flight.sources)
    summary = [message for _, messages in replay for message in messages][-1]
    assert summary.looks["rgb"] and summary.looks["zoom"]
    assert summary.detector_runs == summary.looks["rgb"] + summary.looks["zoom"]

    (tmp_path / "other.toml").write_text("")
    with pytest.raises(InputError, match=r"needs \[cameras.zoom\]"):
        open_flight(path, tmp_path / "other.toml")


def test_the_sweeps_budget_is_shared_among_the_cameras_that_work():
    budget = SweepBudget(load_settings(schedule={"tiles_per_s": 10}).schedule)
    budget.claim("rgb", 0, CPU)
    assert [budget.claim(camera, 1, CPU) for camera in ("zoom", "rgb")] == [5, 5]
    assert budget.claim("rgb", 5, CPU) == 10


def test_a_plan_gives_each_camera_its_own_lens_mount_and_share():
    wide, zoom = plan(rig(), open_bundle().manifest, 100, 30, None)
    assert (wide.camera, zoom.camera) == ("rgb", "zoom")
    assert wide.swath_m == pytest.approx(115.5, abs=0.1)
    assert (zoom.swath_m, zoom.near_m) == pytest.approx((44, 5), abs=1)
    assert all("has 3;" in " ".join(each.warnings) for each in (wide, zoom))


def test_only_cameras_that_look_the_same_way_are_compared_in_the_picture():
    assert picture_scale(rig(), "zoom", onto="rgb") is None
    together = rig(cameras={"zoom": {"kind": "rgb", "hfov_deg": 25}})
    assert picture_scale(together, "zoom", onto="rgb") == pytest.approx(0.384, abs=0.001)


def test_a_reported_field_of_view_is_the_zoom_lenss():
    settings = rig(rgb={}, cameras={"zoom": ZOOM | {"min_hfov_deg": 5}})
    locator = Locator(settings, ["rgb", "zoom"])
    locator.poses.add_location(0, Location(0, 0, 100, None))
    locator.poses.hfovs[100].add(0, 8.0)
    views = [locator.view(Frame(camera, 0, 0, np.zeros((9, 16)))) for camera in ("rgb", "zoom")]
    assert [view.hfov_deg for view in views] == [None, 8.0]


def test_the_doctor_checks_each_camera_under_its_name(tmp_path):
    video = write_video(tmp_path / "zoom.mkv", [meadow(seed=seed) for seed in range(3)])
    cameras = {
        "zoom": {"kind": "rgb", "source": str(video)},
        "rear": {"kind": "thermal", "source": str(tmp_path / "absent"), "hfov_deg": 50},
    }
    bind = f"tcp://127.0.0.1:{free_port()}"
    settings = load_settings(cameras=cameras, zmq={"bind": bind}, storage={"dir": str(tmp_path)})
    findings = {finding.check: finding for finding in examine(settings, seconds=1)}
    assert not findings["zoom"].remedy
    assert "cameras.rear.source" in findings["rear"].remedy
    assert "cameras.zoom.hfov_deg" in findings["settings"].remedy


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[cameras.zoom]\nhfov_deg = 9", 'cameras.zoom: expected kind = "rgb"'),
        ('[cameras.zoom]\nkind = "rgb"\nhfov = 9', "cameras.zoom.hfov: unknown key (did you mean"),
        ('[cameras.zoom]\nkind = "rgb"\nmount.pitch = 9', "zoom.mount.pitch: unknown key (did"),
        ('[cameras]\nkind = "rgb"', "such as [cameras.zoom]"),
        ('[cameras.rgb]\nkind = "rgb"', "goes under [rgb]"),
        ('[cameras.mavlink]\nkind = "rgb"', "choose another name"),
        ('[cameras."a/b"]\nkind = "rgb"', "cannot name a camera"),
    ],
)
def test_a_wrong_camera_section_is_refused_by_name(tmp_path, text, words):
    (tmp_path / "rig.toml").write_text(text)
    with pytest.raises(SettingsError) as refusal:
        load_settings(tmp_path / "rig.toml")
    assert words in str(refusal.value)
