"""The ground's folder, and the journals that are filed in it."""

import shutil
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing
from pathlib import Path

import pytest
from aircraft import HAWK_2, NOON, RELEASED, fire, jpeg, picture, status, write_journal
from stations import quick_ground

from emberhawk.errors import InputError
from emberhawk.ground.store.database import GroundDatabase
from emberhawk.ground.store.journals import read_together

RELEASED_MARKS = [
    ("confirmed", "stump by the gate"),
    ("false", "pump exhaust"),
    ("out", "doused at noon"),
]
MONTH_AGO = {"incident": "00000001", "seen": NOON - 30 * 86_400}


def places_in(*paths, **options):
    return read_together(paths, **options)[0].places


def change(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "released")


@pytest.mark.parametrize("folders", [["ground"], ["aircraft"], ["aircraft", "ground"]])
def test_what_the_release_wrote_is_read_whole_and_left_as_it_was(released, folders):
    before = {path: path.read_bytes() for path in released.rglob("*.sqlite")}
    situation, pictures = read_together([released / name for name in folders], released / "ground")
    places = sorted(situation.places, key=lambda place: place.key.id)
    assert [(place.status, *place.notes) for place in places] == RELEASED_MARKS
    assert [place.reading.celsius for place in places] == [433.4, 350.4, 266.6]
    assert all(pictures.of_place(place) for place in places)
    assert any(leg.path for leg in situation.legs) and any(leg.areas() for leg in situation.legs)
    assert before == {path: path.read_bytes() for path in released.rglob("*.sqlite")}


@pytest.mark.parametrize("in_place", [True, False])
def test_the_release_s_ground_folder_becomes_a_job_with_all_its_marks(released, tmp_path, in_place):
    for _ in range(2):
        with quick_ground(released if in_place else tmp_path, released / "ground") as station:
            rows = sorted(station.rows(), key=lambda row: row["number"])
            (shown, *_) = station.json("api/pictures?vehicle=hawk-1&incident=94b4c500&id=2")
            assert [(row["status"], row["note"]) for row in rows] == RELEASED_MARKS
            assert station.ask(shown["url"])[1].startswith(b"\xff\xd8")
            assert any(leg["examined"] for _, leg in station.json("api/changes")["legs"])
            assert len(station.json("api/jobs")["jobs"]) == 1


def test_format_1_s_taps_become_a_history(tmp_path):
    (tmp_path / "ground").mkdir()
    path = tmp_path / "ground" / "ground.sqlite"
    change(path, Path(__file__).with_name("format-1.sql").read_text("utf-8"))
    tap = "INSERT INTO marks VALUES ('5b1e77c0', 'hawk-1', 1, 1, {}, '{}', {});"
    change(path, tap.format("NULL", "Crew 2", NOON + 6) + tap.format("'out'", "cold", NOON + 7))
    GroundDatabase(path.parent).write(0, [])
    (place,) = places_in(path)
    history = [(mark.verdict, mark.note) for mark in place.history]
    assert (place.status, history) == ("out", [("out", "Crew 2"), ("undo", ""), ("out", "cold")])


def test_format_1_s_put_out_by_a_clock_an_hour_ahead_does_not_cover_a_later_sighting(tmp_path):
    path = tmp_path / "ground.sqlite"
    change(path, Path(__file__).with_name("format-1.sql").read_text("utf-8"))
    change(path, "UPDATE marks SET time = time + 3600")
    GroundDatabase(tmp_path).write(0, [])
    (marked,) = places_in(path)
    write_journal(tmp_path, fire(1, revision=2, seen=marked.last.time + 600))
    assert [marked.status, *(place.status for place in places_in(tmp_path))] == ["out", "again"]


@pytest.mark.parametrize("verdict", ["false", "out"])
@pytest.mark.parametrize(
    ("later", "heard", "is_open"),
    [
        (fire(1, revision=2, seen=NOON + 20, peak_celsius=638), NOON + 20, True),
        (fire(1, revision=3, seen=NOON + 20, state="unseen"), NOON + 20, True),
        (fire(1, revision=2, state="unseen"), NOON, False),
    ],
    ids=["hotter", "seen and then missed", "only missed"],
)
def test_format_1_s_mark_covers_no_sighting_after_it(tmp_path, verdict, later, heard, is_open):
    path = tmp_path / "ground.sqlite"
    change(path, Path(__file__).with_name("format-1.sql").read_text("utf-8"))
    change(path, f"UPDATE marks SET verdict = '{verdict}'")
    change(path, f"UPDATE fires SET message = '{later.model_dump_json()}', last_heard = {heard}")
    (as_it_was,) = places_in(path)
    GroundDatabase(tmp_path).write(0, [])
    for place in as_it_was, *places_in(path):
        assert (place.open, place.judgement.mark.verdict) == (is_open, verdict)


def test_a_fire_of_an_earlier_job_that_was_seen_while_its_link_was_down_joins_this_one(station):
    station.hear(fire(1), fire(2, 500))
    station.ask("api/jobs", {"name": "Day 2"})
    station.hear(fire(1, revision=2, state="unseen"), fire(2, 500, revision=3, state="unseen"))
    assert station.statuses() == {"Fire 2 hawk-1": "unseen"}


def test_a_migration_that_fails_leaves_the_file_as_it_was(released):
    path = released / "ground" / "ground.sqlite"
    change(path, "CREATE TABLE journals (in_the_way)")
    with pytest.raises(InputError, match="already exists"):
        GroundDatabase(path.parent).write(0, [])
    assert sorted(note for place in places_in(path) for note in place.notes) == sorted(
        note for _, note in RELEASED_MARKS
    )


@pytest.mark.parametrize("pragma", ["user_version = 3", "application_id = 7"])
def test_a_newer_or_foreign_file_is_refused_untouched(tmp_path, pragma):
    database = GroundDatabase(tmp_path)
    database.write(0, [])
    change(database.path, f"PRAGMA {pragma}")
    before = database.path.read_bytes()
    with pytest.raises(InputError, match=r"newer|not a ground"):
        database.write(0, [])
    assert database.path.read_bytes() == before


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "notes").touch()
    with pytest.raises(InputError, match="notes: not a folder"):
        GroundDatabase(tmp_path / "notes")


def test_journals_in_subfolders_are_filed_by_day_and_the_newest_opens(tmp_path):
    flights = tmp_path / "flights"
    write_journal(flights / "one", fire(1, peak_celsius=900, **MONTH_AGO))
    write_journal(flights / "one" / "today", fire(1, 500))
    write_journal(flights / "two", fire(1, 900, **HAWK_2))
    write_journal(flights / ".Trashes", fire(1, incident="0000000f"))
    for _ in range(2):
        with quick_ground(tmp_path, flights) as station:
            _, old = station.json("api/jobs")["jobs"]
            assert list(station.statuses()) == ["Fire 1 hawk-1", "Fire 1 hawk-2"]
            assert [row["peak_celsius"] for row in station.rows(f"?job={old['id']}")] == [900]
            assert "2 days' work" in station.alarms()
    assert places_in(flights)[-1].reading.celsius == 900
    assert len(places_in(tmp_path / "ground", job=old["name"])) == 1
    with pytest.raises(InputError, match="no job is called Ridge; it has"):
        places_in(tmp_path / "ground", job="Ridge")


def test_a_job_keeps_its_fires_and_the_marked_pictures_when_the_journal_is_gone(tmp_path):
    journal = write_journal(tmp_path / "card", fire(1), fire(2, 500), picture(1), flown_s=3)
    with quick_ground(tmp_path, journal) as station:
        station.mark(1, "false", "a roof")
    journal.unlink()
    situation, pictures = read_together([tmp_path / "ground"])
    unchecked, false = situation.places
    assert (unchecked.open, false.notes, len(situation.legs)) == (True, ["a roof"], 1)
    assert [each.message.jpeg for each in pictures.of_place(false)] == [jpeg()]


def test_names_outlive_a_restart(tmp_path):
    with quick_ground(tmp_path) as station:
        station.hear(fire(7, vehicle="mavlink-2", incident="0badcafe", seen=None), status(**HAWK_2))
        station.hear(
            fire(7, **HAWK_2), fire(1, 3, seen=NOON - 600), fire(1, 900, incident="00000002")
        )
        rows = station.rows()
    assert {row["name"] for row in rows} == {"Fire 7 mavlink-2", "Fire 1 hawk-1 (0000)"}
    with quick_ground(tmp_path) as station:
        assert station.rows() == rows


def test_a_small_copy_of_a_picture_never_replaces_the_whole_one(tmp_path):
    small = picture(1, vehicle="mavlink-1", jpeg=jpeg(size=(16, 12)))
    for message in picture(1), small, small.model_copy(update={"vehicle": "hawk-1"}):
        with quick_ground(tmp_path) as station:
            station.hear(fire(1), message)
    situation, pictures = read_together([tmp_path / "ground"])
    assert [each.width for each in pictures.of_place(*situation.places)] == [64]


def test_opening_a_journal_reads_no_picture(tmp_path):
    large = jpeg() + bytes(500_000)
    write_journal(tmp_path, fire(1), *(picture(n, jpeg=large) for n in range(20)))
    tracemalloc.start()
    places_in(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(large)


@pytest.mark.parametrize("end", [1, -1])
def test_a_copy_that_was_cut_short_is_refused(tmp_path, end):
    journal = write_journal(tmp_path, fire(1), picture(1))
    journal.write_bytes(journal.read_bytes()[:end])
    with pytest.raises(InputError, match=f"{journal.name}: .*cut short"):
        places_in(tmp_path)


def test_a_failed_copy_is_not_a_flight_with_no_fire(tmp_path, caplog):
    (tmp_path / "0002-0badcafe.sqlite").touch()
    with pytest.raises(InputError, match="empty"):
        places_in(tmp_path)
    write_journal(tmp_path, fire(1))
    assert len(places_in(tmp_path)) == 1
    assert "0002-0badcafe.sqlite: the journal is empty" in caplog.text


def test_a_journal_whose_power_was_cut_in_mid_write_opens_untouched(tmp_path):
    journal = write_journal(tmp_path, fire(1))
    script = """import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.execute("PRAGMA cache_size = 1")
db.execute("DELETE FROM fires")
db.execute("CREATE TABLE filler AS SELECT zeroblob(500000)")
os._exit(0)"""
    subprocess.run([sys.executable, "-c", script, journal], check=True)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert [place.name for place in places_in(tmp_path)] == ["Fire 1 hawk-1"]
    assert len(before) == 2 and before == {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("PRAGMA user_version = 99", "format 99 is newer"),
        ("DROP TABLE incident", "not an Emberhawk journal"),
        ("UPDATE fires SET message = '{'", "damaged"),
        ("UPDATE fires SET message = replace(message, '39.76', '99')", "not on Earth"),
        ("UPDATE pictures SET jpeg = x'00'", "not a JPEG"),
        ("UPDATE coverage SET outline = '7'", "damaged"),
        ("UPDATE path SET lat = NULL", "damaged"),
    ],
)
def test_an_unusable_journal_is_named(tmp_path, damage, cause):
    journal = write_journal(tmp_path, fire(1), picture(1), flown_s=2)
    change(journal, damage)
    with pytest.raises(InputError, match=f"{journal.name}: .*{cause}"):
        situation, pictures = read_together([tmp_path])
        pictures.of_place(*situation.places)
