"""In a browser: marks that cannot hide a fire, and that are never lost in silence."""

import time

import pytest
from aircraft import HAWK_2, HOSTILE, fire, picture, status, utc
from browsing import new_page, note_field, open_fire, press, shows
from playwright.sync_api import expect
from stations import quick_ground

from emberhawk.messages import Problem
from running import free_port, wait_for

NO_HEIGHT = {"lat": 39.76, "lon": -121.61, "alt_msl_m": None, "error_m": 6}
TRUCK = {"peak_celsius": 132, "labels": ["hotspot"]}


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


def test_a_fire_that_takes_a_false_alarm_s_number_is_open_with_an_alarm(page, station):
    station.hear(status(), fire(1, **TRUCK))
    page.goto(station.address)
    judge(page, "Hotspot 1", "False alarm")
    shows(page, "#counts", "0 open")
    station.hear(fire(1, 22, revision=2, peak_celsius=638))
    page.locator("#news", has_text="SEEN AGAIN: Fire 1 hawk-1").click()
    shows(page, "#doubt", "It has read 638 °C, and was marked at 132 °C.")
    shows(page, "#history", "on Hotspot 1 hawk-1 at 132 °C")
    assert page.evaluate("notes") >= 3


@pytest.mark.parametrize(("errors", "unjudged"), [((50, 60), "hawk-2"), ((60, 50), "hawk-1")])
def test_of_two_reports_that_part_the_unjudged_one_is_announced(page, station, errors, unjudged):
    station.hear(fire(1, 0, error_m=errors[0]), fire(1, 45, error_m=errors[1], **HAWK_2))
    page.goto(station.address)
    judge(page, "Fire 1", "False alarm")
    shows(page, "#counts", "0 open")
    station.hear(fire(1, -8, revision=2), fire(1, 52, revision=2, **HAWK_2))
    expect(page.locator("#news")).to_have_text(f"NEW: Fire 1 {unjudged}")
    shows(page, "#counts", "1 open")


def test_a_confirmed_fire_that_merges_with_one_put_out_is_open_with_both_notes(page, station):
    station.hear(fire(20), fire(21, 9))
    page.goto(station.address)
    judge(page, "Fire 20", "Confirmed", "by the gate")
    judge(page, "Fire 21", "Put out", "doused")
    station.hear(fire(21, 9, revision=2, state="merged", merged_into=20))
    open_fire(page, "Fire 20")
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


def test_with_the_laptop_an_hour_ahead_a_fire_that_burns_again_is_seen_again(page, station):
    by_gps = time.time() - 3600
    station.hear(fire(1, seen=by_gps))
    page.goto(station.address)
    judge(page, "Fire 1", "Put out")
    station.hear(status(time=utc(by_gps + 120)), fire(1, revision=2, seen=by_gps + 120))
    shows(page, "#news", "SEEN AGAIN")
    shows(page, "#alarms", "ahead of GPS")
    shows(page, "#list", "just now")


def test_a_known_source_is_quiet_in_the_next_job_until_it_heats(page, station):
    station.hear(status(), fire(1, **TRUCK))
    page.goto(station.address)
    judge(page, "Hotspot 1", "Known heat source", "the pump")
    press(page, "Jobs")
    shows(page, "#heat-sources", "the pump")
    press(page, "Start a new job")
    expect(page.locator("#counts")).to_have_text("0 open")
    station.hear(fire(4, 3, incident="00000002", **TRUCK))
    shows(page, "#counts", "1 closed")
    expect(page.locator("#news")).to_be_hidden()
    station.hear(fire(4, 3, incident="00000002", revision=2, peak_celsius=420))
    shows(page, "#news", "Fire 4")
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
