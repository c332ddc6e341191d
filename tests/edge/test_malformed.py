"""Seeded damage to each kind of input gives a clear error or a skipped record, and no crash."""

import json
import random
import re
import shutil
import struct
from contextlib import suppress
from datetime import datetime, timezone

import pytest
from pymavlink.dialects.v20 import ardupilotmega as dialect

from calibrations import SAVED
from emberhawk import InputError, SettingsError, Sighting, load_settings
from emberhawk.capture.stills import peek_tags, read_still
from emberhawk.frames import Frame
from emberhawk.geo.calibration_file import read_calibration
from emberhawk.geo.locator import Locator
from emberhawk.links import tunnel
from emberhawk.links.radio import Listener
from emberhawk.perception.models import best_models
from emberhawk.runtime.bundle import DEFAULT_BUNDLE, open_bundle
from emberhawk.runtime.onnx_runtime import OnnxRuntime
from emberhawk.sim.autopilot import Autopilot, Bias
from emberhawk.sim.flight import straight
from emberhawk.sim.world import World
from emberhawk.survey.pose import Optics, poses_of
from emberhawk.telemetry.playback import Playback
from flight_logs import dataflash, ulog
from peers import packet
from photographs import exif_of, write_photograph, xmp_of
from scenes import celsius, meadow
from scripted import fire

ODD_TEXT = [b"nan", b"-inf", b"1e999", b"9" * 5000, b"-1", b"0", b'""', b"[]", b"{}", b"true"]
ODD_TEXT += [b"null", b"[" * 3000, b'"\\u0000"', b'"~nobody/x"', b"1979-05-27", b"90", b"999999"]
ODD_NUMBERS = [0, -1, 1, 2**31, -(2**31), 1e30, float("nan"), float("inf")]
SETTINGS = b"""vehicle_file = "name"
profile = "mopup"
rgb = { source = "flight.mp4", hfov_deg = 69, min_hfov_deg = 20 }
[thermal]
source = "csi://0"
encoding = "centikelvin"
kelvin_per_count = 0.02
[mavlink]
endpoint = "udpout:127.0.0.1:14540"
[zmq]
bind = "tcp://127.0.0.1:5555"
[storage]
dir = "flights"
"""
CUE = """{0}
00:00:0{0},000 --> 00:00:0{0},999
[latitude: 39.76{0}1] [longitude: -121.62188] [rel_alt: 100.2 abs_alt: 641.0]
[gb_yaw: 12.0 gb_pitch: -60.0 gb_roll: 0.0] HOME(-121.6218,39.7601)

"""
SEEN = [Sighting(label=label, score=0.9, box=(10, 10, 30, 30)) for label in ("fire", "smoke")]


def damaged(content, count):
    """Each seed swaps values for odd ones, or flips, cuts, drops or repeats bytes."""
    for seed in range(count):
        rng, result = random.Random(seed), bytearray(content)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(result) + 1)
            end = start + rng.choice([1, 4, 40, len(result)])
            patch = rng.choice([b"", rng.randbytes(rng.choice([1, 4])), result[start:end] * 2])
            values = list(re.finditer(rb'(?<=[:=] )(?:"[^"]*"|[-\d.]+)', result))
            if values and seed % 2:
                (start, end), patch = rng.choice(values).span(), rng.choice(ODD_TEXT)
            result[start:end] = patch
        yield bytes(result)


def outcomes(read, path, contents):
    found = set()
    for content in contents:
        path.write_bytes(content)
        try:
            read()
            found.add("read")
        except (InputError, SettingsError) as error:
            assert str(error).startswith("/"), content
            found.add("refused")
    return found


def locate_along(path):
    settings = load_settings(rgb={"hfov_deg": 69})
    locator = Locator(settings, ["rgb"])
    playback = Playback(path, 0, locator, settings)
    for t in (0.5, 2.0, 3.5):
        playback.advance(t)
        locator.problems(t)
        if view := locator.view(Frame("rgb", 0, t, meadow(48, 64))):
            for look in map(view.locate, SEEN):
                assert abs(look.lat) <= 90 and abs(look.lon) <= 180


def test_settings(tmp_path):
    (tmp_path / "name").write_text("hawk-7\n")
    path = tmp_path / "rig.toml"
    found = outcomes(lambda: load_settings(path), path, damaged(SETTINGS, 1500))
    assert found == {"read", "refused"}


def test_manifests(tmp_path, monkeypatch):
    folder, loaded, load = (
        shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle"),
        {},
        OnnxRuntime.load,
    )

    def load_once(self, bundle, graph, weights):
        key = bundle.checked(graph), bundle.checked(weights)
        return loaded.get(key) or loaded.setdefault(key, load(self, bundle, graph, weights))

    def use():
        open_bundle(folder)
        models = best_models(load_settings(models={"bundle": str(folder)}), ["rgb", "thermal"])
        pictures = {"rgb": meadow(), "thermal": (celsius() * 40 + 8000).astype("uint16")}
        with suppress(InputError):
            for camera, find in models.finders.items():
                find(pictures[camera])
            for gate in models.gates.values():
                gate.watch(Frame("rgb", 0, 0, meadow()))

    monkeypatch.setattr(OnnxRuntime, "load", load_once)
    path = folder / "manifest.json"
    contents = damaged(json.dumps(json.loads(path.read_text())).encode(), 200)
    assert outcomes(use, path, contents) == {"read", "refused"}


def test_subtitles(tmp_path):
    path, content = tmp_path / "flight.srt", "".join(map(CUE.format, range(4))).encode()
    assert outcomes(lambda: locate_along(path), path, damaged(content, 400)) == {"read", "refused"}


@pytest.fixture(scope="module")
def flight():
    """Four seconds of an autopilot, as times and messages."""
    world = World()
    autopilot = Autopilot(world, straight(world.point(0, 0, 100), 0, 10, 0), Bias(), 1.78e9)
    names = ("GLOBAL_POSITION_INT", "ATTITUDE", "SYSTEM_TIME", "TERRAIN_REPORT")
    autopilot.intervals |= dict.fromkeys(names, 0.5)
    more = packet("gimbal_device_attitude_status", 0, 0, 1, 32, (0.8, 0, -0.6, 0), 0, 0, 0, 0)
    more += packet("mount_orientation", 1, 0, -60, 0) + packet("mount_status", 0, 0, -6000, 0, 0)
    more += packet("distance_sensor", 1, 10, 20_000, 10_000, 0, 0, 25, 0)
    more += packet("camera_fov_status", 1, 0, 0, 0, 0, 0, 0, (1, 0, 0, 0), 40, 30)
    more += packet("gps_raw_int", 1, 3, 0, 0, 0, 100, 100, 0, 0, 12, 0, 1500)
    parse = dialect.MAVLink(None).parse_buffer
    return [(n / 2, each) for n in range(8) for each in parse(autopilot.speak(n / 2) + more)]


def tlog(records):
    return b"".join(struct.pack(">Q", round((1.78e9 + t) * 1e6)) + data for t, data in records)


def test_logs_with_damaged_bytes(tmp_path, flight):
    path, content = tmp_path / "flight.tlog", tlog((t, m.get_msgbuf()) for t, m in flight)
    assert "read" in outcomes(lambda: locate_along(path), path, damaged(content, 150))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_logs_with_odd_values_under_sound_checksums(tmp_path, flight):
    def odd(seed):
        rng = random.Random(seed)
        victim = rng.choice(flight)[1]
        field, value = rng.choice(victim.fieldnames), rng.choice(ODD_NUMBERS)
        for t, message in flight:
            fields = {name: getattr(message, name) for name in message.fieldnames}
            if type(message) is type(victim):
                fields[field] = [value] * 4 if field == "q" else value
            with suppress(struct.error, TypeError, OverflowError):
                yield t, packet(message.get_type().lower(), **fields)

    path = tmp_path / "flight.tlog"
    contents = (tlog(odd(seed)) for seed in range(400))
    assert "read" in outcomes(lambda: locate_along(path), path, contents)


def test_tunnel_records():
    listener, counts = Listener(None, knock=False), set()
    for payload in damaged(tunnel.pack("5b1e77c0", 3, ["rgb"], [*map(fire, (1, 2, 3))]), 2000):
        body = payload[:128].ljust(128, b"\0")
        data = packet("tunnel", 0, 0, tunnel.PAYLOAD_TYPE, min(len(payload), 255), body)
        heard = [message for each in listener.hear(data, 0) for message in listener.decode(each, 0)]
        counts.add(len(heard))
        for place in (m.position or m.bearing for m in heard if m.type == "fire"):
            assert not place or (abs(place.lat) <= 90 and abs(place.lon) <= 180)
    assert {0, 4} <= counts


@pytest.mark.parametrize(("name", "make"), [("a.bin", dataflash), ("a.ulg", ulog)])
def test_autopilots_own_logs(tmp_path, name, make):
    path = tmp_path / name
    assert "read" in outcomes(lambda: locate_along(path), path, damaged(make()[:4000], 60))


@pytest.mark.parametrize("name", ["opencv.yml", "opencv.xml", "ost.txt", "tabs.json"])
def test_calibration_files(tmp_path, name):
    path, contents = tmp_path / name, damaged(SAVED[name].encode(), 200)
    assert outcomes(lambda: read_calibration(path), path, contents) == {"read", "refused"}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_photographs(tmp_path, name):
    def place():
        still = read_still(path)
        optics = Optics(still.camera, still.pixels.shape[1::-1], still.radiometric, still.hfov_deg)
        locator.poses, _ = poses_of(peek_tags(path), optics, 0, settings)
        if view := locator.view(Frame(still.camera, 0, 0, still.pixels)):
            assert all(abs(look.lat) <= 90 for look in map(view.locate, SEEN))

    settings = load_settings(mount={"kind": "gimbal"})
    locator = Locator(settings, ["rgb", "thermal"])
    exif = exif_of((45, 7), 600, datetime(2026, 8, 2, tzinfo=timezone.utc), film_mm=40)
    path = write_photograph(tmp_path / name, celsius(size=(8, 8)), exif, xmp_of(90, (12, -60, 0)))
    content = path.read_bytes()
    rng = random.Random(0)
    starts = [rng.randrange(len(content)) for _ in range(400)]
    patched = [content[:at] + rng.randbytes(2) + content[at + 2 :] for at in starts]
    assert outcomes(place, path, [*damaged(content, 100), *patched]) == {"read", "refused"}
