"""A camera that delivers frames and shows nothing is never taken for an all-clear."""

import cv2
import numpy as np
import pytest
import shapely

from emberhawk import load_settings, scan
from emberhawk.perception.blindness import Detail
from emberhawk.sim.flight import straight
from emberhawk.sim.world import World
from flying import Aircraft
from peers import flown
from running import Served, emberhawk, live_camera, receive, subscribed, wait_for
from scenes import celsius, meadow, save, texture, write_video
from scripted import seen


def noisy(level, spread, shape=(240, 320, 3), seed=0):
    noise = np.random.default_rng(seed).normal(0, spread, shape)
    return (level + noise).clip(0, 255).astype(np.uint8)


def cloud(seed=0):
    glow = cv2.resize(np.array([[190.0, 205], [215, 200]]), (320, 240))
    return noisy(glow[..., None], 1.5, seed=seed)


@pytest.mark.parametrize(
    "pixels",
    [
        noisy(6, 4),
        noisy(30, 25, (1080, 1920, 3)),
        noisy(255, 1),
        cloud(),
        noisy(128, 40, (120, 160)),
        np.random.default_rng(0).normal(24, 0.1, (256, 320)).astype(np.float32),
        np.random.default_rng(0).normal(29_500, 6, (60, 80)).astype(np.uint16),
    ],
    ids=["cap", "dark", "glare", "cloud", "auto-gain cap", "degrees", "counts"],
)
def test_noise_and_smooth_light_show_nothing(pixels):
    assert Detail(pixels).blind


@pytest.mark.parametrize(
    "pixels",
    [meadow(), celsius(()), (15 + texture()).astype(np.float32)],
    ids=["rgb", "day", "dull"],
)
def test_ground_shows(pixels):
    assert not Detail(pixels).blind


def test_real_fog_haze_and_night_still_show_their_ground(data):
    for name in ("fog-conifer-1", "fog-conifer-2", "haze-city", "night-city", "snow-forest"):
        first = cv2.VideoCapture(str(data / "video" / f"{name}.mp4")).read()[1]
        assert not Detail(first).blind, name


def test_a_dark_camera_is_told_on_both_links_records_no_ground_and_still_finds_a_flame():
    world, ground, pilot, flames = World(hills_m=0), meadow(), [], []
    darkness = [noisy(6, 4, seed=seed) for seed in range(7)]
    scene = {"draw": lambda index: darkness[index % 7]}
    with (
        flown(world, straight(world.point(0, 0, 100), 0, 0, 0), heard=pilot) as autopilot,
        Served(
            finders={"rgb": lambda _: flames},
            opener=live_camera(lambda index: scene["draw"](index)),
            rgb={"source": "capped", "hfov_deg": 55},
            mount={"pitch_deg": -90},
            mavlink={"endpoint": autopilot},
        ) as run,
        subscribed(run.endpoint, b"status") as link,
    ):
        told = receive(link, "status", lambda status: "camera_blind" in str(status["problems"]))
        first_look_t = run.said("detection").t
        statuses = [m for m in run.heard if m.type == "status" and first_look_t < m.t <= told["t"]]
        assert len(statuses) <= 5, "they come once a second"
        assert (told["ok"], told["problems"][0]["severity"]) == (False, "critical")
        wait_for(lambda: "Emberhawk rgb: camera blind" in [getattr(m, "text", "") for m in pilot])
        flames.append(seen(160))
        run.said("fire", lambda fire: fire.position)
        looks = [message for message in run.heard if message.type == "detection"]
        assert not any(look.examined or look.footprint for look in looks)
        scene["draw"] = lambda index: ground + index % 7
        run.said("detection", lambda look: look.examined)


def test_ground_under_a_cloud_that_fills_part_of_the_picture_is_not_recorded():
    def examined_area(cloud_from_x):
        def draw(_, t):
            pixels = meadow() + round(t * 5)
            pixels[:, cloud_from_x:] = cloud(round(t * 10))[:, cloud_from_x:]
            return pixels

        world = World(hills_m=0)
        aircraft = Aircraft(world, draw=draw, find=lambda _: [])
        aircraft.fly(straight(world.point(0, 0, 100), 0, 0, 0), 3)
        looks = [message for message in aircraft.messages if message.type == "detection"]
        grounds = [ground for look in looks for ground in look.examined or ()]
        return shapely.union_all([shapely.Polygon(ground.outline) for ground in grounds]).area

    assert examined_area(110) / examined_area(320) == pytest.approx(110 / 320, abs=0.06)


def test_a_frozen_stretch_counts_as_blind_and_a_shutters_pause_does_not(tmp_path):
    for index, noise in enumerate([0, *[1] * 4, 2, *[3] * 9, 4]):
        save(tmp_path / f"{index}.tiff", celsius((), noise=noise))
    *_, summary = scan(load_settings(thermal={"source": str(tmp_path), "fps": 1}))
    assert summary.blind_s == {"thermal": 8}


@pytest.fixture(scope="module")
def into_cloud_and_out(tmp_path_factory):
    clear = [np.roll(meadow(), step, 1) for step in range(20)]
    frames = [*clear[:5], *map(cloud, range(50)), *clear]
    return write_video(tmp_path_factory.mktemp("cloud") / "flight.mkv", frames)


def test_scan_says_how_long_it_could_not_see(into_cloud_and_out):
    scanned = emberhawk("scan", "--rgb", into_cloud_and_out)
    last = scanned.stdout.splitlines()[-1]
    assert "BLIND for 5.0 s of 7.4" in last and "may have been missed" in last
    assert "shows nothing" in scanned.stderr
