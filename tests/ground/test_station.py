import json
import math
import socket
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from aircraft import INCIDENT, NOON, fire, ground, jpeg, look, picture, publishing, status

from emberhawk.errors import InputError
from emberhawk.ground.archives import open_board
from emberhawk.ground.board import Board
from emberhawk.ground.fleet import Fleet
from emberhawk.ground.journal import GroundJournal
from emberhawk.ground.listener import Listener
from emberhawk.links import tunnel
from emberhawk.links.curve import make_keys
from emberhawk.links.receiver import Heard
from peers import packet
from running import assert_refused, emberhawk, free_port, wait_for

WIFI = "tcp://hawk-1:5555"  # only a name here


class Ear:
    """The listener on a made-up clock."""

    def __init__(self, folder):
        self.board, self.fleet = Board(), Fleet([WIFI], now=0)
        self.journal = GroundJournal(folder)
        self.listener = Listener(self.board, self.fleet, self.journal)

    def hear(self, message, now=0, **changes):
        text = json.dumps(message.model_dump() | changes).encode()
        self.listener.hear(Heard(WIFI, text, getattr(message, "jpeg", b"")), now, NOON + now)

    def save(self):
        self.listener.extend_legs()
        self.journal.write(self.listener.take_unsaved().values())

    def health(self, now):
        return [flyer.health(now) for flyer in self.fleet.all().values()]


def test_an_aircraft_is_lost_blind_or_troubled(tmp_path):
    ear = Ear(tmp_path)
    assert ear.health(1) + ear.health(6) == ["waiting", "lost"]
    for problems, health in [
        ([], "ok"),
        ([("no_position", "location: no GPS")], "problem"),
        ([("camera_frozen", "thermal: same frame for 6 s")], "blind"),
        ([("bundle_unusable", "models: missing")], "blind"),
    ]:
        ear.hear(status(problems=problems), now=10)
        assert ear.health(14) + ear.health(16) == [health, "lost"]


@pytest.mark.parametrize(
    ("message", "changes"),
    [
        (fire(1), {"id": "one"}),
        (fire(1), {"id": 2**70}),
        (fire(1), {"score": math.nan}),
        (fire(1), {"last_seen": "yesterday"}),
        (fire(1), {"last_seen": "0001-01-01T00:00:00+01:00"}),
        (fire(1), {"vehicle": "x" * 256}),
        (fire(1), {"labels": ["x" * 2_000_000]}),
        (fire(1), {"position": {"lat": 91, "lon": 0, "alt_msl_m": 0, "error_m": 1}}),
        (fire(1), {"position": {"lat": 0, "lon": 0, "alt_msl_m": 0, "error_m": math.inf}}),
        (picture(1, jpeg=b"<svg/>"), {}),
        (look(1, 0, 0), {"footprint": [[0, 0]]}),
        (look(1, 0, 0), {"t": math.inf}),
        (status(), {"aircraft": {"lat": 0, "lon": 0, "alt_msl_m": 0, "heading_deg": math.nan}}),
    ],
)
def test_an_unusable_message_is_skipped_and_said_to_be(tmp_path, message, changes):
    ear = Ear(tmp_path)
    ear.hear(message, **changes)
    ear.hear(fire(2))
    ear.save()
    assert list(ear.listener.skipped) == [WIFI]
    assert [place.key.id for place in open_board([tmp_path]).situation().places] == [2]


def test_what_a_later_release_adds_is_ignored(tmp_path):
    ear = Ear(tmp_path)
    ear.hear(status(), type="weather")
    ear.hear(fire(1), wind=3)
    assert not ear.listener.skipped and len(ear.board.situation().places) == 1


def test_a_restart_resumes_only_the_last_day_of_its_own_endpoints(tmp_path):
    ear = Ear(tmp_path)
    ear.hear(fire(1))
    ear.save()
    for endpoint, hours, resumed in [(WIFI, 23, 1), (WIFI, 25, 0), ("another", 1, 0)]:
        later = Ear(tmp_path)
        later.listener.resume([endpoint], NOON + hours * 3600)
        assert len(later.board.situation().places) == resumed
    later.hear(status())
    assert len(later.board.situation().places) == 1


def test_format_1_opens_in_every_release(tmp_path):
    with closing(sqlite3.connect(tmp_path / "ground.sqlite")) as db:
        db.executescript(Path(__file__).with_name("format-1.sql").read_text("utf-8"))
    situation = open_board([tmp_path]).situation()
    ((place,), (leg,)) = situation.places, situation.legs
    assert (place.name, place.status, place.mark.note) == ("Fire 1 hawk-1", "out", "Crew 2")
    assert (place.shots[0].width, len(leg.path), len(leg.areas)) == (64, 2, 1)
    assert GroundJournal(tmp_path).marks() == [place.mark]


@pytest.mark.parametrize("change", ["user_version = 2", "application_id = 7"])
def test_a_newer_or_foreign_journal_is_refused_untouched(tmp_path, change):
    journal = GroundJournal(tmp_path)
    journal.write([])
    with closing(sqlite3.connect(journal.path)) as db:
        db.execute(f"PRAGMA {change}")
    before = journal.path.read_bytes()
    with pytest.raises(InputError, match=r"newer|not a ground"):
        journal.write([])
    assert journal.path.read_bytes() == before


def test_a_file_is_no_folder_for_the_journal(tmp_path):
    (tmp_path / "notes").touch()
    with pytest.raises(InputError, match="notes: not a folder"):
        GroundJournal(tmp_path / "notes")


def test_curve_and_the_radio_at_once_and_all_survives_a_restart(tmp_path):
    (hawk, hawk_secret), (_, truck) = make_keys(tmp_path, "hawk"), make_keys(tmp_path / "c", "t")
    keys = {"secret_key_file": str(hawk_secret), "allowed_clients": str(tmp_path / "c")}
    port = free_port(socket.SOCK_DGRAM)
    payload = tunnel.pack("0badcafe", 2, [], [fire(7, 3), fire(8, 900)])
    record = packet("tunnel", 0, 0, tunnel.PAYLOAD_TYPE, len(payload), payload.ljust(128, b"\0"))
    with publishing(**keys) as wifi, socket.socket(type=socket.SOCK_DGRAM) as radio:
        sources = wifi.endpoint, f"udpin:127.0.0.1:{port}", "--key", truck, "--server-key", hawk
        with ground(tmp_path, *sources) as first:
            first.connect(wifi)
            for message in picture(1), look(1, 0, 0), fire(1, seen=time.time() - 60):
                wifi.publish(message)
            wait_for(lambda: radio.sendto(record, ("127.0.0.1", port)) and len(first.rows()) == 2)
            wait_for(lambda: dict(first.state()["places"]).get(f"hawk-1/{INCIDENT}/1"))
            assert first.mark(1, "confirmed", "two see it") == 204
            rows = first.rows()
            assert first.stop() == 0
    assert [(row["reported_by"], row["status"], row["times_from"]) for row in rows] == [
        ("mavlink-1 no. 8", "unchecked", "ground"),
        ("hawk-1 no. 1, mavlink-1 no. 7", "confirmed", "ground"),
    ]
    with ground(tmp_path, *sources) as second:
        state = second.state()
        (shown,) = dict(state["places"])[f"hawk-1/{INCIDENT}/1"]["pictures"]
        assert second.rows() == rows and second.ask(shown["url"]) == (200, jpeg())
        assert any(leg["areas"] for _, leg in state["legs"])


def test_a_failing_disk_is_announced_and_loses_nothing(tmp_path):
    with publishing() as wifi, ground(tmp_path, wifi.endpoint) as station:
        station.connect(wifi)
        folder, away = tmp_path / "ground", tmp_path / "unplugged"
        folder.rename(away)
        wifi.publish(fire(1, seen=time.time()))
        wait_for(lambda: "not being saved" in str(station.state()["header"]["warnings"]))
        wait_for(station.rows)
        assert station.mark(1, "out") == 503 and station.rows()[0]["status"] == "unchecked"
        away.rename(folder)
        wait_for(lambda: not station.state()["header"]["warnings"])
        wifi.publish(status(time="2001-01-01T00:00:00Z"))
        wait_for(lambda: "ahead of GPS" in str(station.state()["header"]["warnings"]))
    assert len(open_board([folder]).situation().places) == 1


def test_bad_arguments_are_refused(tmp_path):
    def refused(*arguments, word):
        assert_refused(emberhawk("ground", *arguments, "--dir", tmp_path), word)

    refused(tmp_path / "flights", word="no such journal")
    refused("tcp://127.0.0.1", word="tcp://HOST:5555")
    refused("127.0.0.1:5555", word="tcp://HOST:5555")
    with socket.create_server(("127.0.0.1", 0)) as taken, publishing() as wifi:
        refused(wifi.endpoint, "--port", taken.getsockname()[1], word="--port")
        host, _, port = wifi.endpoint.rpartition(":")
        for mistyped in (f"{host}:{int(port) + 2**16}", f"{host}:{port}x", "udpin:127.0.0.1"):
            refused(mistyped, "--port", taken.getsockname()[1], word="udpin:HOST:PORT")
