"""An incident's marks stay together, whether or not `--dir` is given."""

import csv
import shutil

import pytest
from aircraft import HAWK_2, RELEASED, fire, write_journal
from stations import quick_ground

from emberhawk.cli import ground
from emberhawk.cli.app import app
from emberhawk.ground.job.marking import MarkRequest
from emberhawk.ground.store.other_folders import MarksElsewhere, marks_in
from emberhawk.ground.web import server

NEXT_WEEK = {"incident": "00000002"}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The commands, in this process. `ground` stops once it has given the verdicts by number."""
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ground, "wait_for_stop", lambda *_: None)
    monkeypatch.setattr(ground.gc, "set_threshold", lambda _: None)

    def statuses(command, verdicts=None):
        found = {}

        def serve(station, *_):
            for place in station.situation(None).places:
                if verdict := (verdicts or {}).get(place.key.id):
                    station.mark(None, MarkRequest(fire=place.key, verdict=verdict))
            found.update({place.key.id: place.status for place in station.situation(None).places})

        monkeypatch.setattr(server, "serve", serve)
        app(command.split(), standalone_mode=False)
        if command.startswith("report"):
            with (tmp_path / "fires.csv").open(encoding="utf-8-sig") as file:
                return {int(row["number"]): row["status"] for row in csv.DictReader(file)}
        return found

    return statuses


@pytest.mark.parametrize("options", [("--dir ridge", ""), ("", "--dir ridge")], ids=str)
def test_a_job_holds_every_mark_on_its_incidents_with_dir_or_without(run, tmp_path, options):
    first, second = options
    both = {1: "out", 2: "false"}
    write_journal(tmp_path / "flights", fire(1), fire(2, 500))
    run(f"ground flights {first}", {1: "out"})
    assert run(f"ground flights {second}", {2: "false"}) == both
    for arguments in "flights", "flights --dir ridge", "ridge", "emberhawk-ground":
        assert run(f"report {arguments} --output fires.csv") == both
    assert run(f"ground flights {first}") == both
    assert [len(marks_in(tmp_path / name)) for name in ("ridge", "emberhawk-ground")] == [2, 2]


def test_separate_folders_share_nothing_else(run, tmp_path):
    write_journal(tmp_path / "flights", fire(1))
    write_journal(tmp_path / "other", fire(7, **HAWK_2))
    run("ground other", {7: "known"})
    assert run("ground flights --dir ridge") == {1: "unchecked"}
    assert run("report ridge --output fires.csv") == {1: "unchecked"}
    run("ground flights --dir ridge", {1: "out"})
    assert run("ground flights --dir practice") == {1: "unchecked"}


def test_marks_that_the_release_kept_apart_from_their_fires_join_them(run, tmp_path):
    usual = shutil.copytree(RELEASED / "ground", tmp_path / "emberhawk-ground") / "ground.sqlite"
    before = usual.read_bytes()
    shutil.copytree(RELEASED / "aircraft", tmp_path / "flights")
    assert run("ground flights --dir ridge") == {1: "confirmed", 2: "false", 3: "out"}
    assert usual.read_bytes() == before


def test_a_live_fire_brings_its_marks_but_no_source_that_was_taken_back(tmp_path):
    with quick_ground(tmp_path / "one") as station:
        station.hear(fire(1), fire(2, 500))
        station.mark(1, "known")
        station.mark(2, "out")
        station.ask("api/jobs", {})
        station.hear(fire(4, **NEXT_WEEK))
        station.mark(4, "undo", **NEXT_WEEK)
    (tmp_path / "ground.sqlite").write_text("not a record" * 99)
    elsewhere = MarksElsewhere([tmp_path / "one" / "ground", tmp_path / "unplugged", tmp_path])
    with quick_ground(tmp_path / "two", elsewhere=elsewhere) as station:
        station.hear(fire(1), fire(2, 500))
        assert station.statuses() == {"Fire 1 hawk-1": "unchecked", "Fire 2 hawk-1": "out"}
        assert station.alarms().count("Marks in another folder were not read") == 1
