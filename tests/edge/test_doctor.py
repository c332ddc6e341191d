import os
import shutil
import socket
import time

import numpy as np
import pytest

from emberhawk import board, load_settings
from emberhawk.doctor import computer, examine, software
from emberhawk.doctor.cameras import check_calibration
from emberhawk.runtime.bundle import DEFAULT_BUNDLE
from emberhawk.sim.flight import straight
from emberhawk.sim.world import World
from flying import write_terrain
from gpus import fake_gpu
from peers import flown
from running import PATIENCE_S, assert_refused, emberhawk, free_port, messages
from scenes import endless_thermal, save

WORLD = World()


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    return str(endless_thermal(tmp_path_factory.mktemp("frames")))


def autopilot(obeys=True):
    return flown(WORLD, straight(WORLD.point(0, 0, 100), 0, 5, 0), obeys)


def troubles(seconds=0.3, **sections):
    sections.setdefault("zmq", {"bind": f"tcp://127.0.0.1:{free_port()}"})
    found = [f for f in examine(load_settings(**sections), seconds) if f.state == "fail"]
    assert all(finding.remedy for finding in found)
    return [f"{finding.check}: {finding.text}" for finding in found]


def test_a_sound_rig_passes_every_check(tmp_path, frames):
    write_terrain(tmp_path / "terrain.tif", WORLD)
    with autopilot() as endpoint:
        (tmp_path / "rig.toml").write_text(
            "mount.pitch_deg = -90\n"
            f'thermal = {{ source = "{frames}", hfov_deg = 50, delay_s = 0.1, '
            "yaw_offset_deg = 0, pitch_offset_deg = 1, roll_offset_deg = 0 }\n"
            f'mavlink.endpoint = "{endpoint}"\nzmq.bind = "tcp://127.0.0.1:{free_port()}"\n'
            'storage.dir = "flights"\nterrain.file = "terrain.tif"\n'
        )
        arguments = ["--config", tmp_path / "rig.toml", "--json", "--seconds", PATIENCE_S]
        result = emberhawk("doctor", *arguments)
    checks = "settings bundle backend zeromq thermal clock autopilot terrain storage temperature"
    checks += " calibration"
    assert {line["check"]: line["state"] for line in messages(result)} == dict.fromkeys(
        checks.split(), "ok"
    ), result.stdout
    assert result.returncode == 0
    assert not (tmp_path / "flights").exists()


def test_a_failure_gives_its_remedy_and_status_1_and_bad_settings_give_2(tmp_path):
    result = emberhawk("doctor", "--rgb", "/dev/video99", "--seconds", 5)
    assert result.returncode == 1
    assert "FAIL  rgb         /dev/video99: no such device\n" in result.stdout
    assert "-> check its cable" in result.stdout
    (tmp_path / "rig.toml").write_text("[rgb]\nsorce = 1")
    assert_refused(emberhawk("doctor", "--config", tmp_path / "rig.toml"), "sorce")


def test_each_broken_part_is_named(tmp_path, frames, monkeypatch):
    bundle = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")
    (bundle / "gate-84.onnx").write_text("damaged")
    (tmp_path / "file").touch()
    (tmp_path / "thermal_zone0").mkdir()
    (tmp_path / "thermal_zone0" / "temp").write_text("97000")
    monkeypatch.setattr(board, "THERMAL_ZONES", tmp_path)
    monkeypatch.setattr(software, "installed_packages", lambda: ["onnxruntime", "onnxruntime-gpu"])
    with socket.create_server(("127.0.0.1", 0)) as taken, fake_gpu(tmp_path) as faults:
        (faults / "cudaGetDevice").write_text("fail")
        found = troubles(
            2,
            thermal={"source": frames, "encoding": "centikelvin"},
            models={"bundle": str(bundle)},
            zmq={"bind": f"tcp://127.0.0.1:{taken.getsockname()[1]}"},
            mavlink={"endpoint": str(tmp_path / "ttyTHS1")},
            terrain={"file": str(tmp_path / "file")},
            storage={"dir": str(tmp_path / "file" / "flights")},
        )
    expected = [
        ("bundle", "gate-84.onnx: fails its checksum"),
        ("backend", "onnxruntime and onnxruntime-gpu"),
        ("backend", "cudaGetDevice"),
        ("zeromq", "in use"),
        ("thermal", "needs 16 bits"),
        ("autopilot", "ttyTHS1"),
        ("terrain", "file"),
        ("storage", os.strerror(20)),
        ("temperature", "97 °C"),
    ]
    assert len(found) == len(expected), found
    for line, (check, words) in zip(found, expected, strict=True):
        assert line.startswith(check) and words in line


def test_a_tensorrt_that_lacks_the_dla_compiler_names_the_package(tmp_path):
    cause = "libnvdla_compiler.so: cannot open shared object file: No such file or directory"
    with fake_gpu(tmp_path), pytest.MonkeyPatch.context() as patch:
        (tmp_path / "tensorrt.py").write_text(f"raise ImportError({cause!r})")
        patch.syspath_prepend(tmp_path)
        found = troubles(thermal={"source": "/dev/video99"})
    assert found[0].startswith("backend") and "nvidia-l4t-dla-compiler, on the host" in found[0]


def test_a_camera_whose_direction_nothing_gives_fails(frames):
    with autopilot() as endpoint:
        (found,) = troubles(PATIENCE_S, thermal={"source": frames}, mavlink={"endpoint": endpoint})
    assert found.startswith("location: ") and "set pitch_deg under [mount]" in found


def test_a_silent_autopilot_differs_from_one_that_does_not_hear_us():
    nobody = f"udpin:127.0.0.1:{free_port(socket.SOCK_DGRAM)}"
    assert troubles(mavlink={"endpoint": nobody})[1:] == ["autopilot: no autopilot is heard"]
    with autopilot(obeys=False) as endpoint:
        assert (
            "too slow: GLOBAL_POSITION_INT at 0" in troubles(3, mavlink={"endpoint": endpoint})[1]
        )


def test_a_broker_that_does_not_answer_is_a_warning():
    settings = load_settings(vehicle="hawk-1", mqtt={"broker": f"mqtt://127.0.0.1:{free_port()}"})
    finding = software.check_mqtt(settings)
    assert (finding.check, finding.state) == ("mqtt", "warn")


def test_a_capped_lens_fails(tmp_path):
    for index in range(3):
        noise = np.random.default_rng(index).normal(8, 2, (240, 320, 3)).clip(0)
        save(tmp_path / f"{index}.png", noise.astype(np.uint8))
    (found,) = troubles(3, rgb={"source": str(tmp_path)})
    assert found.startswith("rgb: ") and "the picture shows nothing" in found


def test_a_camera_whose_delay_and_angles_were_never_measured_is_a_warning():
    finding = check_calibration("thermal", load_settings(thermal={"delay_s": 0.2}).thermal)
    assert finding.state == "warn" and "emberhawk calibrate" in finding.remedy


@pytest.mark.parametrize(
    ("revision", "dma", "named"), [("5.0", True, True), ("5.0", False, False), ("4.7", True, False)]
)
def test_the_uart_that_jetpack_6_2_2_breaks_is_named(tmp_path, monkeypatch, revision, dma, named):
    node = tmp_path / "tty" / "ttyTHS1" / "device" / "of_node"
    node.mkdir(parents=True)
    (node / ("dmas" if dma else "status")).touch()
    (tmp_path / "release").write_text(f"# R36 (release), REVISION: {revision}, GCID: 1\n")
    monkeypatch.setattr(board, "SERIAL_PORTS", tmp_path / "tty")
    monkeypatch.setattr(board, "L4T_RELEASE", tmp_path / "release")
    found = troubles(mavlink={"endpoint": f"{tmp_path / 'ttyTHS1'},921600"})
    assert any(line.startswith("uart: ") and "JetPack 6.2.2" in line for line in found) == named


def test_a_board_clock_far_from_gps_time_is_a_warning():
    assert computer.check_clock(time.time() - time.monotonic() + 864_000).state == "warn"
    assert computer.check_clock(None).state == "warn"
