"""The `ground` command, on real links."""

import shutil
import socket
import subprocess
import time
from contextlib import closing

import pytest
from aircraft import INCIDENT, RELEASED, fire, jpeg, look, picture, status
from real_aircraft import RealAircraft
from stations import Command, ground, quick_ground

from brokers import Broker
from emberhawk.cli.app import app
from emberhawk.cli.ground import refuse_passwords
from emberhawk.errors import InputError
from emberhawk.ground.store.journals import read_together
from emberhawk.links.curve import make_keys
from emberhawk.links.mqtt_link import MqttLink
from emberhawk.links.zeromq import ZeromqLink
from emberhawk.settings.links import ZmqSettings
from emberhawk.sim.world import Blaze
from running import assert_refused, emberhawk, free_port, started, wait_for

PICTURES = "api/pictures?vehicle=hawk-1&incident=5b1e77c0&id=1"


def test_all_that_is_heard_over_curve_survives_a_restart(tmp_path):
    (hawk, hawk_secret), (_, truck) = make_keys(tmp_path, "hawk"), make_keys(tmp_path / "c", "t")
    keys = {"secret_key_file": str(hawk_secret), "allowed_clients": str(tmp_path / "c")}
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    sources = endpoint, "--key", truck, "--server-key", hawk
    with (
        closing(ZeromqLink(ZmqSettings(bind=endpoint, **keys))) as wifi,
        ground(tmp_path, *sources) as first,
    ):
        wait_for(lambda: wifi.publish(status()) or "hawk-1" in str(first.header()["aircraft"]))
        for message in picture(1), look(1, 0, 0), fire(1, seen=time.time() - 60):
            wifi.publish(message)
        wait_for(
            lambda: (
                first.rows()
                and first.json(PICTURES)
                and "polygons" in str(first.json("api/changes"))
            )
        )
        assert first.mark(1, "confirmed", "we see it") == 204
        rows = first.rows()
        assert first.stop() == 0
    with ground(tmp_path, *sources) as second:
        (shown,) = second.json(PICTURES)
        assert second.rows() == rows and second.ask(shown["url"]) == (200, jpeg())
        assert any(leg["examined"] for _, leg in second.json("api/changes")["legs"])


def test_through_a_broker_a_late_station_has_the_fires_and_then_the_news(tmp_path):
    with (
        Broker(tmp_path, ["hawk-1"]) as broker,
        closing(MqttLink(broker.settings())) as link,
    ):
        link.begin(INCIDENT, [fire(1, seen=time.time())], [picture(1)])
        link.publish(status())
        wait_for(lambda: not link.has_news and not link.problems())
        with ground(tmp_path, broker.endpoint(), *broker.options()) as station:
            wait_for(lambda: station.rows() and station.json(PICTURES))
            assert station.mark(1, "out") == 204
            link.publish(fire(1, revision=2, seen=time.time()))
            link.publish(fire(2, 500, seen=time.time()))
            both = {"Fire 1 hawk-1": "again", "Fire 2 hawk-1": "unchecked"}
            wait_for(lambda: station.statuses() == both)
            broker.kill()
            wait_for(lambda: "hawk-1 LOST" in station.alarms())


def test_a_failing_disk_is_announced_and_loses_nothing(tmp_path, station):
    folder, away = tmp_path / "ground", tmp_path / "unplugged"
    folder.rename(away)
    station.hear(status(), fire(1), picture(1))
    wait_for(lambda: "not being saved" in station.alarms())
    assert station.mark(1, "out") == 503 and station.statuses() == {"Fire 1 hawk-1": "unchecked"}
    assert station.json(PICTURES)
    away.rename(folder)
    wait_for(lambda: not station.alarms())
    situation, pictures = read_together([folder])
    assert pictures.of_place(*situation.places)


def test_a_ground_folder_that_is_named_keeps_its_own_marks(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    folder = shutil.copytree(RELEASED / "ground", tmp_path / "ridge")
    with started("ground", folder, "--port", 0, stdout=subprocess.PIPE) as process:
        assert Command(process).mark(1, "out", incident="94b4c500") == 204
    assert sorted(place.status for place in read_together([folder])[0].places) == [
        "false",
        "out",
        "out",
    ]
    assert not (tmp_path / "emberhawk-ground").exists()


@pytest.mark.slow
def test_an_aircraft_that_boots_the_next_morning_brings_only_today_s_fires(tmp_path):
    with (
        RealAircraft(tmp_path, Blaze(12, 9)) as hawk,
        quick_ground(tmp_path, aircraft=[hawk]) as station,
    ):
        with hawk.booted():
            wait_for(lambda: any(row["times_from"] == "aircraft" for row in station.rows()))
        (yesterday,) = station.rows()
        hawk.fires = (Blaze(-12, -9, celsius=300),)
        with hawk.booted(hours_ahead=14):
            wait_for(lambda: len([row for row in station.rows() if row["lat"]]) == 2)
            wait_for(lambda: station.rows()[1]["key"] == yesterday["key"])
            today, _ = station.rows()
            assert (yesterday["name"], today["name"][:15]) == ("Fire 1 hawk-1", "Fire 1 hawk-1 (")
        assert station.ask("api/jobs", {"name": "Day 2"})[0] == 204
        assert station.rows() == [] and len(station.rows("?job=1")) == 2


def test_bad_arguments_are_refused(tmp_path):
    def refused(*arguments, word):
        assert_refused(emberhawk("ground", *arguments, "--dir", tmp_path), word)

    (tmp_path / "0001-5b1e77c0.sqlite").write_text("not a journal" * 99)
    refused(tmp_path / "flights", word="no such journal")
    refused(tmp_path / "0001-5b1e77c0.sqlite", word="not a database")
    refused("127.0.0.1:5555", word="tcp://HOST:5555")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused(f"tcp://127.0.0.1:{port}", "--port", port, word="--port")
        refused(f"tcp://127.0.0.1:{port + 2**16}", "--port", port, word="udpin:HOST:PORT")
        refused(f"tcp://127.0.0.1:{port}", "--tak-ca", tmp_path, word="need --tak ssl://")


@pytest.mark.parametrize(
    "typed",
    [
        "mqts://me:secret@localhost",
        "mqts://me:secret@localhost:8883",
        "mqtts//me:secret@localhost",
        "mqtts://me:secret@localhost",
        "me:secret/@localhost",
        "tcp://me:secret@localhost:5555",
        "flights --tak ssl://me:secret@localhost:8089",
        "flights --tak tls://me:secret@localhost",
        "flights --host me:secret@localhost",
        "flights --tiles https://me:secret@localhost/{z}/{x}/{y}.png",
        "flights --tiles https:/me:secret@localhost/{z}/{x}/{y}.png",
    ],
)
def test_a_password_in_an_address_is_refused_and_never_repeated(tmp_path, typed):
    with pytest.raises(InputError, match=r"password does not belong|--tiles") as refusal:
        app(["ground", *typed.split(), "--dir", str(tmp_path)], standalone_mode=False)
    assert "secret" not in str(refusal.value)


def test_a_user_s_name_or_a_folder_is_not_taken_for_a_password(tmp_path):
    folder = tmp_path / "12:00 @ridge"
    folder.mkdir()
    refuse_passwords("mqtts://office@localhost:8883", r"C:\me@work", "ipc://@hawk", str(folder))
