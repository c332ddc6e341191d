import math
import subprocess
import time
from itertools import combinations

import pytest
from aircraft import (
    HOSTILE,
    NOON,
    Ground,
    board_of,
    envelope,
    fire,
    ground,
    jpeg,
    picture,
    publishing,
    status,
    write_journal,
)
from browsing import CHROMIUM, boxes, chromium, new_page
from playwright.sync_api import expect

from emberhawk.ground.exports import FORMATS
from emberhawk.ground.records import Key, Mark
from emberhawk.messages import Preview
from emberhawk.sim.sortie import WORLD
from running import PATIENCE_S, free_port, started, wait_for

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
expect.set_options(timeout=PATIENCE_S * 1000)

NAME_PX = 66  # the width of "hawk-1", to the left of its symbol
UNDER_PIN = """async () => {
    const { map } = await import("./page/map.js");
    const symbol = document.querySelector(".pin.selected .symbol");
    const { x, y, width, height } = symbol.getBoundingClientRect();
    const centre = { clientX: x + width / 2, clientY: y + height / 2 };
    const { lat, lng } = map.mouseEventToLatLng(centre);
    return [lat, lng];
}"""
COUNT_NOTES = """window.notes = 0;
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (when) { window.notes++; start.call(this, when); };"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    page = new_page(browser)
    page.set_default_timeout(PATIENCE_S * 1000)
    yield page
    page.close()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def any_overlap(page, selector):
    pairs = list(combinations(boxes(page, selector), 2))
    assert pairs, f"{selector} is alone"
    sides = ("left", "right"), ("top", "bottom")
    return any(all(a[low] < b[high] and b[low] < a[high] for low, high in sides) for a, b in pairs)


def test_the_page_follows_the_demo(page):
    with started("demo", "--ground", "--port", 0, stdout=subprocess.PIPE) as process:
        demo = Ground(process)
        page.goto(demo.address)
        expect(page.locator("#fleet")).to_contain_text("demo")
        expect(page.locator("#preview .box").first).to_be_attached()
        page.locator("#list .row", has_text="Fire 1").click()
        page.locator("#evidence button").first.click()
        page.locator("dialog img").evaluate("image => image.decode()")
        press(page, "Close")
        page.get_by_label("Note", exact=True).fill("Crew 2 is on its way")
        press(page, "Confirmed")
        expect(page.locator("#saved")).to_contain_text("Saved")

        page.reload()
        row = page.locator("#list .row", has_text="Fire 1")
        expect(row).to_contain_text("Confirmed")
        expect(row).to_contain_text("Crew 2 is on its way")

        next(line for line in process.stdout if "has stopped" in line)
        expect(page.locator("#alarms")).to_contain_text("demo LOST")
        expect(page.locator("#preview")).to_contain_text("NOT LIVE")
        row.click()
        truth = WORLD.fires[0].east, WORLD.fires[0].north
        written = map(float, page.locator("#coordinates b").first.inner_text().split(","))
        expect(page.locator(".pin.selected")).to_be_visible()
        drawn = page.evaluate(UNDER_PIN)
        assert math.dist(WORLD.east_north(*written), truth) < 10
        assert math.dist(WORLD.east_north(*drawn), truth) < 10
        assert page.errors == []
        page.goto("about:blank")
        assert demo.stop() == 0


def test_news_and_trouble_are_loud_and_names_stay_text(page, tmp_path):
    port, who = free_port(), {"vehicle": HOSTILE}
    page.add_init_script(COUNT_NOTES)
    with publishing() as wifi:
        with ground(tmp_path, wifi.endpoint, port=port) as station:
            station.connect(wifi, **who)
            page.goto(station.address)
            page.locator("#counts", has_text="0 open").click()
            wifi.publish(fire(1, seen=time.time(), **who))
            wifi.publish(picture(1, camera=HOSTILE, **who))
            page.locator("#news", has_text="NEW: Fire 1").click()
            assert page.evaluate("notes") >= 3
            page.get_by_label("Note", exact=True).fill(HOSTILE)
            press(page, "Put out")
            expect(page.locator("#title")).to_contain_text(f"Put out · ± 6 m · {HOSTILE}")

            press(page, "Sound on")
            played = page.evaluate("notes")
            wifi.publish(fire(1, seen=time.time() + 600, revision=2, **who))
            expect(page.locator("#news")).to_contain_text("SEEN AGAIN")
            blind = status(problems=[("camera_silent", f"rgb: {HOSTILE}")], **who)
            alarm = page.locator("#alarms", has_text=f"{HOSTILE} BLIND rgb: {HOSTILE}")
            wait_for(lambda: wifi.publish(blind) or alarm.count())  # in silence it turns to LOST
            assert page.evaluate("[notes, window.hit]") == [played, None] and page.errors == []
            station.stop()

        press(page, "False alarm")
        expect(page.locator("#saved")).to_contain_text("NOT SAVED")
        expect(page.locator("#alarms")).to_contain_text("NO GROUND STATION")
        with ground(tmp_path, wifi.endpoint, port=port):
            expect(page.locator("#alarms")).not_to_contain_text("NO GROUND STATION")
            expect(page.locator("#title")).to_contain_text("Seen again")


def test_a_flame_is_buried_neither_by_hotspots_nor_under_the_controls(page, tmp_path):
    now = time.time()
    page.clock.set_fixed_time(now)  # so that news never expires
    with publishing() as wifi, ground(tmp_path, wifi.endpoint) as station:
        station.connect(wifi)
        wifi.publish(Preview(**envelope(), camera="rgb", objects=[], jpeg=jpeg()))
        page.goto(station.address)
        expect(page.locator("#preview img")).to_be_visible()
        wifi.publish(fire(1, 0, 140, seen=now))
        expect(page.locator("#news")).to_have_text("NEW: Fire 1 hawk-1")
        assert not any_overlap(page, ".pin, #news")
        wifi.publish(fire(1, 1400, -950, seen=now, revision=2))
        wifi.publish(fire(2, 300, -300, seen=now, labels=["hotspot"]))
        expect(page.locator("#news")).to_have_text("NEW: Fire 1 hawk-1 and 1 more")

        press(page, "Show all")
        expect(page.locator(".pin")).to_have_text(["Fire 1", "2"])
        assert not any_overlap(page, ".pin, #preview")
        small = boxes(page, "#preview")[0]["width"]
        page.locator("#preview .pictures").click()
        assert boxes(page, "#preview")[0]["width"] > 2 * small


def test_a_zone_s_label_does_not_cover_a_lone_fire(page, tmp_path):
    zone = [fire(n + 1, 2 * n, labels=["hotspot"]) for n in range(25)]
    write_journal(tmp_path, *zone, fire(26, 24, 200, labels=["hotspot"]), fire(27, 0, -3000))
    with ground(tmp_path, tmp_path) as station:
        page.goto(station.address)
        expect(page.locator(".zone-pin")).to_have_count(1)
        assert not page.locator(".zone-pin.above").count()


def test_a_zone_s_label_points_at_its_zone(page, tmp_path):
    write_journal(tmp_path, *(fire(n + 1, 2 * n) for n in range(25)), fire(26, 0, -3000))
    with ground(tmp_path, tmp_path) as station:
        page.goto(station.address)
        expect(page.locator(".zone-pin.above")).to_be_visible()
        pointer = "getComputedStyle(document.querySelector('.zone-pin.above'), '::after')"
        assert page.evaluate(f"{pointer}.borderTopColor") == "rgb(0, 0, 0)"


def test_show_all_leaves_room_for_an_aircraft_s_name(page, tmp_path):
    with publishing() as wifi, ground(tmp_path, wifi.endpoint) as station:
        station.connect(wifi)
        wifi.publish(fire(1, 470))
        page.goto(station.address)
        expect(page.locator(".pin")).to_have_count(1)
        for width in range(760, 900, 20):
            page.set_viewport_size({"width": width, "height": 1180})
            press(page, "Show all")
            assert boxes(page, ".aircraft svg")[0]["x"] >= NAME_PX


def test_labels_that_name_their_aircraft_do_not_cover_one_another(page, tmp_path):
    fires = [fire(1, 35 * n, vehicle=f"hawk-{n}", incident=f"{n:08x}") for n in range(9)]
    for each in fires:
        write_journal(tmp_path / each.vehicle, each)
    with ground(tmp_path, *(tmp_path / each.vehicle for each in fires)) as station:
        page.goto(station.address)
        expect(page.locator(".pin").first).to_contain_text("hawk-")
        assert not any_overlap(page, ".pin")


def test_an_old_bearing_reads_neither_as_a_place_nor_as_fresh(page, tmp_path):
    bearing = {"lat": 39.76, "lon": -121.62, "azimuth_deg": 60, "error_deg": 3}
    write_journal(tmp_path, fire(1, position=None, bearing=bearing, seen=time.time() - 900))
    with ground(tmp_path, tmp_path) as station:
        page.goto(station.address)
        expect(page.locator(".pin b")).to_have_text("Fire 1 bearing")
        expect(page.locator(".pin b")).not_to_have_css("background-image", "none")


def test_a_long_note_does_not_squeeze_the_report_s_table(page, tmp_path):
    board = board_of(fire(1), fire(2, 20), fire(3, 40))
    board.add(Mark(Key.of(fire(3)), 1, "out", "Dug out and soaked. " * 50, NOON))
    (tmp_path / "report.html").write_bytes(FORMATS[".html"].render(board.situation()))
    page.goto((tmp_path / "report.html").as_uri())
    assert boxes(page, "tbody tr")[0]["height"] < 30


def test_a_journal_of_hundreds_reads_as_zones_and_downloads(page, tmp_path):
    spots = [
        fire(n + 1, 600 * (n // 50) + 9 * (n % 7), 9 * (n % 50 // 7), labels=["hotspot"])
        for n in range(300)
    ]
    write_journal(tmp_path, *spots, fire(301, position=None), picture(1), flown_s=30)
    with ground(tmp_path, tmp_path) as station:
        page.goto(station.address)
        rows = page.locator("#list .row")
        expect(rows).to_contain_text(["No position", *["50 hotspots"] * 6])
        expect(page.locator("#list .row.old")).to_have_count(7)
        page.locator(".zone-pin", has_text="Zone 51").click()
        expect(rows).to_have_count(50)
        page.locator("#leave-zone").click()
        page.get_by_label("Number, aircraft or note").fill("77")
        expect(page.locator("#counts")).to_contain_text("300 filtered out")
        rows.click()
        page.get_by_role("button", name="Copy").last.click()
        page.get_by_label("Note", exact=True).press("ControlOrMeta+V")
        (row,) = [row for row in station.rows() if row["number"] == 77]
        expect(page.get_by_label("Note", exact=True)).to_have_value(row["mgrs"])

        page.get_by_text("Download").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Report").click()
        download.value.save_as(tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
    assert [page.locator(part).count() for part in ("tbody tr", ".map", "image")] == [301, 7, 1]
    assert page.errors == []
