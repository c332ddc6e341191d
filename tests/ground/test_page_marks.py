"""In a browser: marks that cannot hide a fire, and that are never lost in silence."""

import re
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import pytest
from aircraft import HOSTILE, fire, picture, status
from browsing import new_page, note_field, open_fire, press, shows
from playwright.sync_api import expect
from real_aircraft import RealAircraft
from stations import quick_ground

from emberhawk.messages import Problem
from emberhawk.sim.world import Blaze
from running import free_port, wait_for

NO_HEIGHT = {"lat": 39.76, "lon": -121.61, "alt_msl_m": None, "error_m": 6}
TRUCK = Blaze(-11, 0, celsius=82)  # on warm ground, it reads about 132 °C


@pytest.fixture
def other_page(browser):
    page = new_page(browser)
    yield page
    page.close()


def judge(page, name, verdict, note=""):
    open_fire(page, name)
    note_field(page).fill(note)
    press(page, verdict)
    shows(page, "#history", verdict)
    page.keyboard.press("Escape")


@contextmanager
def watching(page, folder, *aircraft):
    """The page, on a station that listens to the real aircraft. They are yet to boot."""
    with ExitStack() as stack:
        for each in aircraft:
            stack.enter_context(each)
        station = stack.enter_context(quick_ground(folder, aircraft=aircraft))
        page.goto(station.address)
        page.locator("#counts", has_text="0 open").click()  # which lets it sound
        yield station


def placed(page, name, radius=r"\d"):
    """Once the page shows where it is. A mark before that would be about less."""
    expect(page.locator("#list .row", has_text=name)).to_contain_text(re.compile(f"± {radius} m"))
    return name


@pytest.mark.slow
def test_a_false_alarm_hides_no_fire_beside_it_or_in_it(page, tmp_path):
    hawk = RealAircraft(tmp_path, TRUCK)
    with watching(page, tmp_path, hawk), hawk.booted():
        judge(page, placed(page, "1 hawk-1"), "False alarm")
        shows(page, "#counts", "0 open")
        page.wait_for_timeout(3200)  # the tune rests for 3 s after the first fire
        notes = page.evaluate("notes")
        beside = Blaze(TRUCK.east + 22, 0, celsius=590)
        hawk.fires = (TRUCK, beside)
        expect(page.locator("#news")).to_have_text("NEW: Fire 2 hawk-1")
        shows(page, "#counts", "1 open")
        assert page.evaluate("notes") > notes
        hawk.fires = (replace(TRUCK, celsius=590), beside)
        page.locator("#news", has_text="SEEN AGAIN: Fire 1 hawk-1").click()
        shows(page, "#doubt", re.compile(r"It has read \d+ °C, and was marked at 1\d\d °C"))
        shows(page, "#history", re.compile(r"on Fire 1 hawk-1 at 1\d\d °C"))


@pytest.mark.slow
def test_of_two_reports_that_part_the_unjudged_one_is_announced(page, tmp_path):
    one = RealAircraft(tmp_path, Blaze(0, 0))
    other = RealAircraft(tmp_path, Blaze(60, 0), name="hawk-2", east=60)
    one.gps_error_m = 28
    other.gps_error_m = 34
    with watching(page, tmp_path, one, other), one.booted():
        placed(page, "Fire 1 hawk-1", radius=r"[67]\d")
        with other.booted():
            open_fire(page, "Fire 1 hawk-1")
            shows(page, "#facts", "Also calledFire 1 hawk-2")
            press(page, "False alarm")
            shows(page, "#title", "False alarm")
            one.gps_error_m = 0
            expect(page.locator("#news")).to_have_text("NEW: Fire 1 hawk-2")
            page.keyboard.press("Escape")
            expect(page.locator("#list .name")).to_have_text(["Fire 1 hawk-2"])


@pytest.mark.slow
def test_a_confirmed_fire_that_merges_with_one_put_out_is_open_with_both_notes(page, tmp_path):
    hawk = RealAircraft(tmp_path, Blaze(-10, 0), Blaze(10, 0))
    with watching(page, tmp_path, hawk), hawk.booted():
        judge(page, placed(page, "Fire 1"), "Confirmed", "by the gate")
        judge(page, placed(page, "Fire 2"), "Put out", "doused")
        hawk.fires = (Blaze(0, 0, radius_m=18),)
        open_fire(page, "Fire 1")
        expect(page.locator("#history p")).to_have_text(["doused", "by the gate"])
        shows(page, "#title", "Confirmed")


def test_a_note_that_is_being_typed_follows_its_fire_into_a_merge(page, station):
    station.hear(fire(20), fire(21, 9))
    page.goto(station.address)
    open_fire(page, "Fire 21")
    note_field(page).fill("by the gate")
    station.hear(fire(21, 9, revision=2, state="merged", merged_into=20))
    shows(page, "#title", "Fire 20")
    assert note_field(page).input_value() == "by the gate"
    press(page, "Save")
    expect(page.locator("#history p")).to_have_text(["by the gate"])
    expect(note_field(page)).to_have_value("")
    expect(page.locator("#alarms")).not_to_contain_text("not saved")


def test_two_browsers_neither_undo_nor_overwrite_one_another(page, other_page, station):
    station.hear(fire(1))
    for each in (page, other_page):
        each.goto(station.address)
        open_fire(each, "Fire 1")
    note_field(other_page).fill("Crew 2 is there")
    page.get_by_role("button", name="Put out").dblclick()
    shows(other_page, "#title", "Put out")
    press(other_page, "Put out")
    expect(page.locator("#history b")).to_have_text(["Note", "Put out"])
    shows(page, "#title", "Put out")

    press(page, "Undo")
    shows(other_page, "#title", "Unchecked")
    expect(other_page.locator("#news")).to_be_hidden()
    press(page, "Put out")
    shows(page, "#title", "Put out")
    station.hear(fire(1, revision=2, seen=time.time()))
    shows(page, "#title", "Seen again")
    long_note = "Dug out and soaked. " * 49 + "The end."
    note_field(page).fill(long_note)
    note_field(page).press("Enter")
    expect(other_page.locator("#history p")).to_have_text([long_note, "Crew 2 is there"])
    shows(other_page, "#title", "Seen again")
    whole = "note => note.scrollWidth <= note.clientWidth && note.clientHeight > 200"
    assert other_page.locator("#history p").first.evaluate(whole)


def test_what_is_not_saved_is_said_until_it_is_settled(page, tmp_path):
    port = free_port()
    with quick_ground(tmp_path, port=port) as station:
        station.hear(fire(1), fire(2, 500))
        page.goto(station.address)
        open_fire(page, "Fire 2")
        note_field(page).fill("half a thought")
        page.keyboard.press("Escape")
        shows(page, "#alarms", "Your note on Fire 2 hawk-1 is not saved.")
        open_fire(page, "Fire 1")
    note_field(page).fill("doused")
    press(page, "Put out")
    page.keyboard.press("Escape")
    shows(page, "#alarms", "NOT SAVED Put out on Fire 1 hawk-1 (“doused”).")
    with quick_ground(tmp_path, port=port) as station:
        station.hear(status())
        page.reload()
        press(page, "Retry")
        press(page, "Open")
        press(page, "Save")
        expect(page.locator("#alarms > div")).to_have_count(0)
        shows(page, "#saved", "Saved")
        marked = [(row["status"], row["note"]) for row in station.rows()]
        assert marked == [("unchecked", "half a thought"), ("out", "doused")]


def test_a_retried_verdict_never_overrides_a_newer_one(page, station):
    station.hear(fire(1), fire(2, 500, position=NO_HEIGHT))
    page.goto(station.address)
    page.route("**/api/marks*", lambda route: route.abort())
    for name, verdict in ("Fire 1", "Put out"), ("Fire 2", "Confirmed"):
        open_fire(page, name)
        note_field(page).fill(f"about {name}")
        press(page, verdict)
        shows(page, "#saved", "NOT SAVED")
        page.keyboard.press("Escape")
    page.unroute("**/api/marks*")
    station.mark(1, "confirmed")
    judge(page, "Fire 2", "False alarm")
    for name in "Fire 1", "Fire 2":
        page.locator("#alarms > div", has_text=name).get_by_role("button", name="Retry").click()
    expect(page.locator("#alarms")).not_to_contain_text("NOT SAVED")
    open_fire(page, "Fire 1")
    shows(page, "#doubt", "Put out and Confirmed were marked apart")
    wait_for(lambda: all(row["note"] for row in station.rows()))
    assert station.statuses() == {"Fire 1 hawk-1": "confirmed", "Fire 2 hawk-1": "false"}


@pytest.mark.slow
def test_with_the_laptop_an_hour_ahead_a_fire_that_burns_again_is_seen_again(page, tmp_path):
    hawk = RealAircraft(tmp_path, Blaze(0, 0))
    with watching(page, tmp_path, hawk) as station:
        with hawk.booted(hours_ahead=-1):
            wait_for(lambda: any(row["times_from"] == "aircraft" for row in station.rows()))
            shows(page, "#alarms", "60 min ahead of GPS")
        shows(page, "#alarms", "LOST")
        judge(page, "Fire 1", "Put out")
        shows(page, "#counts", "0 open")
        with hawk.booted(hours_ahead=-0.9):
            page.locator("#news", has_text="SEEN AGAIN: Fire 1 hawk-1").click()
            shows(page, "#doubt", "seen again after it was marked as put out")


@pytest.mark.slow
def test_a_known_source_is_quiet_in_the_next_job_until_it_heats(page, tmp_path):
    hawk = RealAircraft(tmp_path, TRUCK)
    with watching(page, tmp_path, hawk) as station:
        with hawk.booted():
            judge(page, placed(page, "1 hawk-1"), "Known heat source", "the pump")
            wait_for(lambda: station.rows()[0]["times_from"] == "aircraft")
        press(page, "Jobs")
        shows(page, "#heat-sources", "the pump")
        press(page, "Start a new job")
        expect(page.locator("#counts")).to_have_text("0 open")
        hawk.fires = ()
        with hawk.booted(hours_ahead=14):
            hawk.wait_until_flying()
            hawk.fires = (TRUCK,)
            shows(page, "#counts", "1 closed")
            expect(page.locator("#news")).to_be_hidden()
            hawk.fires = (replace(TRUCK, celsius=420),)
            shows(page, "#news", "SEEN AGAIN")
        press(page, "Jobs")
        press(page, "Forget")
        expect(page.locator("#heat-sources li")).to_have_count(0)


def test_names_and_notes_stay_text_and_muting_works(page, station):
    who = {"vehicle": HOSTILE}
    station.hear(status(**who))
    page.goto(station.address)
    page.locator("#counts", has_text="0 open").click()
    press(page, "Sound on")
    blind = Problem.critical("rgb", "camera_silent", HOSTILE)
    station.hear(fire(1, **who), picture(1, camera=HOSTILE, **who), status(problems=[blind], **who))
    page.locator("#news", has_text="NEW: Fire 1").click()
    note_field(page).fill(HOSTILE)
    press(page, "Put out")
    shows(page, "#title", f"Put out · ± 6 m · {HOSTILE}")
    shows(page, "#evidence", HOSTILE)
    shows(page, "#alarms", f"{HOSTILE} BLIND rgb: {HOSTILE}")
    assert page.evaluate("[notes, window.hit]") == [0, None]
