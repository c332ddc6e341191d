"""The real daemon in a process of its own, and its peers in this one."""

import json
import re
import signal
import socket
import subprocess
import sys

import jsonschema
import pytest
import zmq
from mavsdk import ComponentType, Configuration, Mavsdk
from mavsdk.plugins.telemetry import Telemetry

import scripted
from emberhawk import message_schema
from emberhawk.cli.lines import Narrator
from peers import Autopilot
from running import (
    PATIENCE_S,
    assert_refused,
    codes,
    daemon,
    emberhawk,
    free_port,
    receive,
    started,
    subscribed,
    wait_for,
)
from scenes import endless_thermal, meadow, thermal_folder, write_video


@pytest.fixture(scope="module")
def fire(tmp_path_factory):
    return endless_thermal(tmp_path_factory.mktemp("fire"))


def test_an_alert_reaches_a_plain_subscriber_and_the_daemon_ends_with_its_files(tmp_path):
    fire = thermal_folder(tmp_path / "fire", count=108)
    video = write_video(tmp_path / "rgb.mkv", [meadow(seed=n) for n in range(120)])
    with (
        daemon(tmp_path, "--thermal", fire, "--rgb", video) as (process, endpoint),
        subscribed(endpoint) as link,
    ):
        alert = receive(link, "fire")
        status = receive(link, "status", lambda status: not codes(status))
        detection = receive(link, "detection", lambda look: look["camera"] == "rgb")
        assert process.wait(PATIENCE_S) == 0
        assert "FIRE 1" in process.stdout.read()
    for message in (alert, status, detection):
        jsonschema.validate(message, message_schema())
    assert (alert["vehicle"], alert["id"], alert["peak_celsius"]) == ("hawk-1", 1, 300)
    assert (status["backend"], status["fires"]) == ("onnxruntime-cpu", 1)
    assert set(status["cameras"]) == {"rgb", "thermal"}


def test_an_alert_reaches_mavsdk(tmp_path, fire):
    texts, ground_port = [], free_port(socket.SOCK_DGRAM)
    with (
        Mavsdk(Configuration.create_with_component_type(ComponentType.GROUND_STATION)) as ground,
        Autopilot(system=7, forward_to=ground_port) as autopilot,
    ):
        ground.add_any_connection(f"udpin://127.0.0.1:{ground_port}")
        telemetry = Telemetry(ground.first_autopilot(PATIENCE_S))
        telemetry.subscribe_status_text(lambda status, _: texts.append(status.text))
        settings = f'[mavlink]\nendpoint = "udpout:127.0.0.1:{autopilot.port}"'
        with daemon(tmp_path, "--thermal", fire, settings=settings):
            wait_for(lambda: texts)
    assert texts[:1] == ["FIRE 1 fire, no position 300C"]
    assert autopilot.senders()[-1] == (7, 191)


def test_an_absent_camera_is_a_problem_and_is_used_once_it_appears(tmp_path, fire):
    late = tmp_path / "late.mkv"
    with (
        daemon(tmp_path, "--rgb", late, "--thermal", fire) as (_, endpoint),
        subscribed(endpoint) as link,
    ):
        status = receive(link, "status", lambda s: s["fires"] and "camera_unavailable" in codes(s))
        assert not status["ok"]
        assert status["problems"][0] == {
            "code": "camera_unavailable",
            "text": f"rgb: {late}: No such file or directory",
            "subject": "rgb",
            "severity": "critical",
        }
        write_video(tmp_path / "draft.mkv", [meadow(seed=n) for n in range(20)]).rename(late)
        assert receive(link, "detection", lambda look: look["camera"] == "rgb")["width"] == 320


def test_a_late_subscriber_gets_the_fires_and_sigterm_ends_the_daemon(tmp_path, fire):
    url = f"rtsp://admin:hunter2@127.0.0.1:{free_port()}/main"
    with daemon(tmp_path, "--rgb", url, "--thermal", fire) as (process, endpoint):
        with subscribed(endpoint, b"status") as link:
            status = receive(link, "status", lambda status: status["fires"])
        with subscribed(endpoint, b"fire") as link:
            assert receive(link, "fire")["id"] == 1
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE_S) == 0
        assert "hunter2" not in process.stdout.read() + json.dumps(status)


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ('[models]\nbundle = "absent"', "bundle_unusable"),
        ('[thermal]\nencoding = "raw"', "frames_unusable"),
    ],
)
def test_a_blind_daemon_stays_up_and_says_so(tmp_path, fire, settings, code):
    arguments = ["--thermal", fire, "--rgb", tmp_path / "absent.mp4"]
    with (
        daemon(tmp_path, *arguments, settings=settings) as (process, endpoint),
        subscribed(endpoint) as link,
    ):
        status = receive(link, "status", lambda status: code in str(status["problems"]))
        assert not status["ok"] and process.poll() is None


def test_a_port_in_use_is_refused_by_name(tmp_path, fire):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        (tmp_path / "a.toml").write_text(f'zmq.bind = "tcp://127.0.0.1:{taken.getsockname()[1]}"')
        assert_refused(
            emberhawk("run", "--config", tmp_path / "a.toml", "--thermal", fire),
            "zmq.bind",
            "in use",
        )


@pytest.mark.parametrize("as_json", [False, True])
def test_watch_shows_a_fire_once_and_survives_what_it_does_not_know(as_json):
    fire = {
        "type": "fire",
        "v": 1,
        "vehicle": "hawk\x1b[2J",
        "boot": "b",
        "seq": 1,
        "t": 1.0,
        "time": None,
        "incident": "i",
        "id": 17,
        "revision": 1,
        "sensors": ["lidar"],
        "labels": ["fire"],
        "score": 0.9,
        "new": 1,
    }
    sent = [{"type": "weather"}, fire, fire, fire | {"id": 18}]
    with zmq.Context() as context, context.socket(zmq.XPUB) as aircraft:
        aircraft.rcvtimeo = PATIENCE_S * 1000
        endpoint = f"tcp://127.0.0.1:{aircraft.bind_to_random_port('tcp://127.0.0.1')}"
        with started("watch", *["--json"] * as_json, endpoint, stdout=subprocess.PIPE) as watch:
            aircraft.recv()
            aircraft.send_multipart([b"fire", b"not json"])
            for message in sent:
                aircraft.send_multipart([message["type"].encode(), json.dumps(message).encode()])
            lines = [watch.stdout.readline() for _ in range(4 if as_json else 2)]
    if as_json:
        assert [json.loads(line) for line in lines] == sent
    else:
        assert lines == [f"hawk\\x1b[2J  FIRE {n}: fire in lidar, score 0.90\n" for n in (17, 18)]


def test_watch_gets_the_fire_from_a_telemetry_radio_alone(tmp_path, fire):
    port = free_port(socket.SOCK_DGRAM)
    arguments = ["--thermal", fire, "--rgb", tmp_path / "absent.mp4"]
    with (
        daemon(tmp_path, *arguments, settings=f'[mavlink]\nendpoint = "udpin:127.0.0.1:{port}"'),
        started("watch", "--json", f"udpout:127.0.0.1:{port}", stdout=subprocess.PIPE) as watch,
    ):
        found = next(m for m in map(json.loads, watch.stdout) if m["type"] == "fire")
    jsonschema.validate(found, message_schema())
    assert (found["vehicle"], found["id"], found["peak_celsius"]) == ("mavlink-1", 1, 300)


def test_the_log_does_not_call_a_fire_of_an_earlier_flight_new(capsys):
    narrate = Narrator(live=True, resumes=True)
    narrate(scripted.fire(1, revision=4))
    narrate(scripted.fire(2))
    assert re.findall(r"update on \d|FIRE \d", capsys.readouterr().out) == ["update on 1", "FIRE 2"]


def test_the_log_calls_heat_alone_a_hotspot_until_it_shows_flame(capsys):
    narrate = Narrator(live=True)
    narrate(scripted.fire(1, labels=["hotspot"]))
    narrate(scripted.fire(1, labels=["fire", "hotspot"], revision=2))
    assert re.findall(r"[A-Z]+ 1", capsys.readouterr().out) == ["HOTSPOT 1", "FIRE 1"]


def test_the_service_starts_without_the_libraries_of_other_commands():
    program = "import sys, emberhawk.cli.app, emberhawk.service; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "onnxruntime" in loaded
    assert not loaded & {"flask", "rasterio", "rich", "torch"}
