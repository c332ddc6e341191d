"""The real service with default settings, where a fire or a number could most easily be lost."""

import math
import os
import re
import socket
import sqlite3
import time
from collections import namedtuple
from datetime import datetime, timedelta, timezone
from pathlib import Path

import cv2
import numpy as np
import pytest

from emberhawk import Fire, InputError, SettingsError, load_settings, scan
from emberhawk.ground.job.reports import Report
from emberhawk.ground.job.state import JobState
from emberhawk.settings import links as link_settings
from emberhawk.sim.flight import straight
from emberhawk.sim.world import Blaze, World
from emberhawk.storage import background_writer
from emberhawk.storage.entries import FireEntry
from emberhawk.storage.folder import journals, latest_journal, next_journal
from emberhawk.storage.journal import Journal
from flying import Aircraft, stripes
from peers import flown, heartbeat, packet
from running import (
    Served,
    assert_refused,
    emberhawk,
    free_port,
    live_camera,
    receive,
    subscribed,
    wait_for,
)
from scenes import endless_thermal, meadow, save
from scripted import nothing, seen

WORLD = World(hills_m=0)
HOVER = straight(WORLD.point(0, 0, 100), 0, 0, 0)
DOWN = {"pitch_deg": -90}


@pytest.fixture(scope="module")
def thermal(tmp_path_factory):
    return {"source": str(endless_thermal(tmp_path_factory.mktemp("fire"))), "hfov_deg": 55}


@pytest.fixture(scope="module")
def elsewhere():
    """The entries of a flight that found two fires, far from the others here."""
    world, kept = World(lat=39.8, fires=(Blaze(0, 0), Blaze(30, 0))), []
    Aircraft(world, record=kept.append).fly(straight(world.point(0, 0, 100), 0, 0), 1)
    return kept


def journal_of(folder, entries, hours_ago=None):
    journal = next_journal(folder)
    then = hours_ago and datetime.now(timezone.utc) - timedelta(hours=hours_ago)
    named = {"incident": journal.incident}
    journal.write(
        [
            FireEntry(each.message.model_copy(update=named), each.evidence)
            if isinstance(each, FireEntry)
            else each
            for each in entries
        ],
        then and then.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
    )
    return journal


def key(fire):
    return fire.incident, fire.id


def test_with_no_mount_no_direction_is_assumed_and_status_asks_for_it(thermal):
    with flown(WORLD, HOVER) as link, Served(thermal=thermal, mavlink={"endpoint": link}) as run:
        assert "pitch_deg under [mount]" in run.problem("no_direction").text
        assert run.said("fire", lambda fire: fire.position).position.error_m >= 3000


def test_with_nothing_set_the_journal_is_in_the_state_folder_and_status_wants_an_autopilot(thermal):
    with Served(thermal=thermal) as first:
        fire = first.said("fire")
        assert "no position" in first.problem("no_autopilot").text
    with Served(thermal=thermal) as second:
        assert key(second.said("fire")) == (fire.incident, 2)
    (journal,) = journals(Path(os.environ["XDG_STATE_HOME"], "emberhawk", "hawk-1"))
    assert len(journal.read().fires) == 2


def test_a_second_service_or_scan_in_one_folder_is_refused_by_name(tmp_path, thermal):
    (tmp_path / "second.toml").write_text('vehicle = "hawk-2"\n[storage]\ndir = "flights"')
    with Served(thermal=thermal, storage={"dir": str(tmp_path / "flights")}) as first:
        second = emberhawk("run", "--config", tmp_path / "second.toml", "--rgb", "absent.mp4")
        assert_refused(second, tmp_path / "flights", "hawk-1", os.getpid())
        with pytest.raises(InputError, match="hawk-1"):
            next(scan(load_settings(thermal=thermal), out=tmp_path / "flights"))
        assert first.said("fire").id == 1


@pytest.fixture
def disk(monkeypatch):
    """While `disk["read_only"]` is true, so is every journal."""
    state, connect = {"read_only": False}, sqlite3.connect

    def faulty(path, **options):
        if state["read_only"] and not options.get("uri"):
            return connect(f"file:{path}?mode=ro", **options | {"uri": True})
        return connect(path, **options)

    monkeypatch.setattr(sqlite3, "connect", faulty)
    return state


def test_a_read_only_disk_and_battery_swaps_never_use_a_key_twice(
    tmp_path, thermal, elsewhere, disk
):
    journal, keys = journal_of(tmp_path, elsewhere), []
    ground = JobState(None)
    for disk["read_only"] in (True, True, False):
        with Served(thermal=thermal, storage={"dir": str(tmp_path)}) as run:
            new = run.said("fire")
            keys.append(key(new))
            with subscribed(run.endpoint) as link:  # a ground station hears of every fire
                for number in (1, 2, 3):
                    wanted = (new.incident, number)
                    heard = receive(link, "fire", lambda f, w=wanted: (f["incident"], f["id"]) == w)
                    ground.add_report(Report.of(Fire.model_validate(heard), time.time()))
            assert not disk["read_only"] or run.problem("journal_failed")
    assert len(set(keys)) == 3 and keys[2] == (journal.incident, 3)
    new_places = [place for place in ground.situation().places if place.sensors == ["thermal"]]
    assert len(new_places) == 3


def test_fires_from_while_the_disk_failed_reach_it_when_it_recovers(
    tmp_path, thermal, elsewhere, disk
):
    journal_of(tmp_path, elsewhere)
    disk["read_only"] = True
    with Served(thermal=thermal, storage={"dir": str(tmp_path)}) as run:
        new = run.said("fire")
        run.problem("journal_failed")
        disk["read_only"] = False
        wait_for(
            lambda: (incident := latest_journal(tmp_path).read()) and incident.id == new.incident
        )
    incident = latest_journal(tmp_path).read()
    assert [key(record.announced) for record in incident.fires] == [
        (new.incident, n) for n in (1, 2, 3)
    ]
    assert [picture.id for picture in incident.pictures] == [1, 2, 3]


def test_a_slow_disk_reserves_numbers_ahead_and_gives_them_back_at_a_clean_stop(
    tmp_path, elsewhere, monkeypatch
):
    monkeypatch.setattr(background_writer, "SLOW_WRITE_S", 0)
    monkeypatch.setattr(background_writer, "LONGEST_WAIT_S", 0)
    first, second = (each for each in elsewhere if isinstance(each, FireEntry))
    journal = journal_of(tmp_path, [first])
    writer = background_writer.BackgroundWriter(tmp_path, "hawk-1", 20)
    writer.start()
    try:
        wait_for(lambda: writer.record(first) or journal.read().reserved > 50)
        wait_for(lambda: writer.record(second) or writer.secure())
        with monkeypatch.context() as stalled:
            stalled.setattr(Journal, "write", lambda *_: time.sleep(0.2))
            writer.record(FireEntry(second.message.model_copy(update={"id": 3})))
            assert writer.secure()
    finally:
        writer.close()
        writer.join()
    assert journal.read().reserved == 3


@pytest.mark.parametrize(("hours_ago", "resumed"), [(11, True), (16, False)])
def test_earlier_fires_are_not_announced_until_gps_time_says_that_they_are_todays(
    tmp_path, thermal, elsewhere, hours_ago, resumed
):
    journal, fixed, heard = journal_of(tmp_path, elsewhere, hours_ago), [], []
    with (
        flown(WORLD, HOVER, audible=lambda: fixed) as autopilot,
        Served(
            thermal=thermal,
            mount=DOWN,
            mavlink={"endpoint": autopilot},
            storage={"dir": str(tmp_path)},
        ) as run,
        subscribed(run.endpoint) as link,
    ):

        def until(condition):
            receive(link, None, lambda message: heard.append(message) or condition(message))

        until(lambda each: "incident_undated" in str(each.get("problems")))
        assert (heard[-1]["fires"], heard[-1]["incident"]) == (0, None)
        assert not [each for each in heard if each["type"] == "fire"]
        fixed.append(True)
        until(
            lambda each: (
                each["type"] == "status" and each["incident"] and each["fires"] > 2 * resumed
            )
        )
        today = heard[-1]["incident"]
        until(lambda each: each["type"] == "status")
    earlier = {each["id"] for each in heard if each["type"] == "fire" and "rgb" in each["sensors"]}
    assert (today == journal.incident, earlier) == (resumed, {1, 2} if resumed else set())
    assert len(latest_journal(tmp_path).read().fires) == (3 if resumed else 1)


def test_a_bench_tests_fires_are_not_those_of_the_next_flight(tmp_path):
    rig = {
        "opener": live_camera(stripes),
        "rgb": {"source": "x"},
        "storage": {"dir": str(tmp_path)},
    }
    with Served(finders={"rgb": lambda _: [seen(160)]}, **rig) as indoors:
        lighter = indoors.said("fire")
    with (
        flown(WORLD, HOVER) as autopilot,
        Served(finders={"rgb": nothing}, mavlink={"endpoint": autopilot}, **rig) as run,
    ):
        assert run.said("status", lambda status: status.incident).incident != lighter.incident
        assert not any(each.fires for each in run.heard if each.type == "status")
    assert len(journals(tmp_path)[0].read().fires) == 1


def test_a_filling_disk_warns_first_then_costs_old_and_spare_pictures_but_no_open_fires_last(
    tmp_path, elsewhere, monkeypatch
):
    first, second = (each for each in elsewhere if isinstance(each, FireEntry))
    retracted = FireEntry(second.message.model_copy(update={"state": "retracted"}), second.evidence)
    picture = next(each for each in elsewhere if hasattr(each, "jpeg"))
    owners = [(1, "rgb"), (1, "thermal"), (2, "rgb")]
    pictures = [picture.model_copy(update={"id": n, "camera": camera}) for n, camera in owners]
    for _ in range(2):
        journal_of(tmp_path, [first, retracted, *pictures])

    def kept():
        return [[(p.id, p.camera) for p in each.read().pictures] for each in journals(tmp_path)]

    free = {"mb": 150}
    usage = namedtuple("Usage", "free")
    monkeypatch.setattr("shutil.disk_usage", lambda _: usage(free["mb"] * 1e6))
    monkeypatch.setattr(background_writer, "EVERY_S", 0.05)
    with Served(
        rgb={"source": str(tmp_path / "absent.mp4")}, storage={"dir": str(tmp_path)}
    ) as run:
        run.problem("disk_low")
        assert kept() == [owners, owners]
        free["mb"] = 5
        run.problem("disk_full")
        wait_for(lambda: len(kept()[1]) < 2)
    assert kept() == [[], [(1, "thermal")]]
    assert [len(journal.read().fires) for journal in journals(tmp_path)] == [2, 2]


def test_a_stream_that_changes_from_5_4_to_16_9_is_a_problem_and_its_radius_holds_the_fire():
    """The wider frame shows more at the sides, so its edge is further out than `hfov_deg` says."""
    shape = {"width": 320}
    east_m = (420 - 455 / 2) / 160 * math.tan(math.radians(55 / 2)) * 100
    with (
        flown(WORLD, HOVER) as link,
        Served(
            finders={"rgb": lambda pixels: [seen(420, 128)] * (pixels.shape[1] == 455)},
            opener=live_camera(lambda index: cv2.resize(stripes(index), (shape["width"], 256))),
            rgb={"source": "x", "hfov_deg": 55, "delay_s": 0},
            mount=DOWN,
            mavlink={"endpoint": link},
        ) as run,
    ):
        run.said("detection", lambda look: look.footprint)
        shape["width"] = 455
        assert "320 x 256 and is now 455 x 256" in run.problem("frame_reshaped").text
        place = run.said("fire", lambda fire: fire.position).position
    assert math.dist(WORLD.east_north(place.lat, place.lon), (east_m, 0)) < place.error_m < 60


def test_a_scan_that_fails_on_its_first_frame_leaves_nothing_behind(tmp_path):
    save(tmp_path / "frames" / "0.png", np.zeros((64, 64), np.uint8))
    out = tmp_path / "new" / "flights"
    failed = emberhawk(
        "scan", "--thermal", tmp_path / "frames", "--encoding", "centikelvin", "--out", out
    )
    assert_refused(failed, "16 bits")
    assert not out.parent.exists()


def test_a_damaged_jpeg_in_a_folder_is_named(tmp_path, caplog, capfd):
    whole = save(tmp_path / "0.jpg", meadow()).read_bytes()
    (tmp_path / "1.jpg").write_bytes(whole[:5000] + whole[7000:])
    with Served(finders={"rgb": nothing}, rgb={"source": str(tmp_path)}):
        wait_for(lambda: f"{tmp_path / '1.jpg'}: damaged" in caplog.text)
    assert capfd.readouterr().err == ""


def test_the_pilot_is_told_in_words_that_can_be_spoken_and_again_when_a_fire_relights():
    fire, pilot = seen(160, 128, peak_celsius=300), []
    burning = []

    def texts():
        return [each.text for each in pilot if getattr(each, "text", "").startswith("FIRE")]

    with (
        flown(WORLD, HOVER, heard=pilot) as link,
        Served(
            finders={"thermal": lambda _: list(burning)},
            opener=live_camera(stripes),
            thermal={"source": "x", "hfov_deg": 55, "delay_s": 0},
            mount=DOWN,
            mavlink={"endpoint": link},
        ) as run,
    ):
        run.said("detection", lambda look: look.footprint)
        burning.append(fire)
        place = r"39\.7\d{4},-121\.6\d{4} err \d+m"
        assert re.fullmatch(f"FIRE 1 {place} 300C", wait_for(texts)[0])
        burning.clear()
        run.said("fire", lambda each: each.state == "unseen")
        burning.append(fire)
        assert re.match(f"FIRE 1 relit at {place}", wait_for(lambda: texts()[1:])[0])


def test_a_port_that_is_open_to_the_network_is_refused_or_hears_only_its_peer(monkeypatch):
    monkeypatch.setattr(link_settings, "is_loopback", lambda host: host == "127.0.0.1")
    address = ("127.0.0.2", free_port(socket.SOCK_DGRAM))  # it stands for the network's
    endpoint = "udpin:{}:{}".format(*address)
    rig = {"finders": {"rgb": nothing}, "opener": live_camera(stripes), "rgb": {"source": "x"}}
    with pytest.raises(SettingsError, match="signing_key_file, name the peer, or set insecure"):
        Served(mavlink={"endpoint": endpoint}, **rig)
    with (
        Served(mavlink={"endpoint": endpoint, "peer": "127.0.0.3"}, **rig) as run,
        socket.socket(type=socket.SOCK_DGRAM) as peer,
        socket.socket(type=socket.SOCK_DGRAM) as stranger,
    ):
        peer.bind(("127.0.0.3", 0))
        stranger.bind(("127.0.0.4", 0))

        def placed():
            for sender, system, lat in ((stranger, 66, 10), (peer, 1, 45)):
                fields = (round(time.monotonic() * 1000) % 2**32, lat * 10**7, 1, *[0] * 6)
                position = packet("global_position_int", *fields, system=system)
                sender.sendto(heartbeat(system) + position, address)
            return [each.aircraft.lat for each in run.heard if getattr(each, "aircraft", None)]

        assert set(wait_for(placed)) == {45}
