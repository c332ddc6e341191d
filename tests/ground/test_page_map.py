"""In a browser: what the map draws, and where everything lies on a phone."""

import time
from io import BytesIO

import pytest
from aircraft import (
    BEARING,
    HAWK_2,
    HERE,
    envelope,
    fire,
    going_fire,
    jpeg,
    look,
    picture,
    status,
    write_tiles,
)
from browsing import any_overlap, boxes, open_fire, painted, pixel_of, press, shows
from PIL import Image
from playwright.sync_api import expect
from stations import quick_ground

from emberhawk.ground.tiles import open_tiles
from emberhawk.messages import Preview, Problem
from emberhawk.sim.world import World

LABELS = ".pin, .zone-pin, .aircraft, .degrees"
CONTROLS = "#news, #map-buttons button, .leaflet-control, #preview"
PANELS = "#fleet, header > button, #alarms, #stage, #preview, #overview"


def colours(page, *points):
    """On the screen, at these metres east and north."""
    pixels = [pixel_of(page, HERE.lat_lon(*point)) for point in points]
    screen = Image.open(BytesIO(page.screenshot())).convert("RGB")
    return [screen.getpixel((round(x), round(y))) for x, y in pixels]


def holds(outer, inner):
    before = outer["left"] <= inner["left"] and outer["top"] <= inner["top"]
    return before and inner["right"] <= outer["right"] and inner["bottom"] <= outer["bottom"]


def test_a_going_fire_has_its_edge_its_size_its_growth_and_its_spot_fire(page, station):
    hotter = {"celsius": 810, "time": "2026-08-02T02:00:00Z"}
    station.hear(
        status(north=-150),
        going_fire(highest=hotter),
        fire(3, -150, 0, 40, labels=["smoke"], perhaps_same_as=1),
    )
    page.goto(station.address)
    expect(page.locator(".pin")).to_have_text(["Fire 1 · ≥ 4.0 ha", "Smoke 3"])
    seen = colours(page, *((east, -100) for east in range(-40, 40, 3)))
    unseen = colours(page, *((100, north) for north in range(-90, -10, 3)))
    assert all(red > 200 and green < 60 for red, green, _ in seen)
    assert min(map(sum, unseen)) < 100 < 700 < max(map(sum, unseen))

    station.hear(fire(2, 30, 160, labels=["hotspot"], spot_of=1, edge_distance_m=60), fire(4, 300))
    expect(page.locator("#news")).to_have_text("SPOT FIRE: Hotspot 2 hawk-1 and 1 more")
    rows = ["SPOT FIRE", "≥ 4.0 ha", "Fire 4", "Perhaps Fire 1 hawk-1"]
    expect(page.locator("#list .row")).to_contain_text(rows)
    page.mouse.click(*pixel_of(page, HERE.lat_lon(-70, -70)))
    for fact in (
        "4.0 ha (9.9 acres)",
        "was not seen",
        "40 m to the north",
        "Latest640 °CHighest810 °C",
    ):
        shows(page, "#facts", fact)


def test_examined_ground_says_how_small_a_fire_would_have_been_found(page, station):
    page.goto(station.address)
    shows(page, "#nothing", "no ground is recorded as examined")
    station.hear(status(), look(1, 0, 0, 0.8), look(1, 60, 0, 14), look(1, -90, 0))
    shows(
        page, "#nothing", "is 1 m across at best, and 20 m at worst. For the grey ground it is not"
    )
    for east, text in [
        (30, "fires of 1 m"),
        (70, "fires of 20 m"),
        (-90, "unknown"),
        (130, "Not examined"),
    ]:
        page.mouse.click(*pixel_of(page, HERE.lat_lon(east, -20)))
        expect(page.locator(".leaflet-popup").last).to_contain_text(text)
    fine, coarse, bare = map(sum, colours(page, (30, 25), (70, 25), (-45, 25)))
    assert fine < coarse < bare
    press(page, "Key")
    expect(page.locator("#legend-list li").first).to_have_text("Examined for fires of 1 m and more")


@pytest.mark.parametrize("size", [(360, 640), (390, 844), (1366, 768)], ids=str)
def test_nothing_covers_anything_and_a_chosen_fire_is_in_sight(page, station, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    slow = [Problem.warning("rgb", "camera_slow", "3 frames a second")]
    now = time.time()
    crowd = [fire(n, 9 * (n % 6), 9 * (n // 6), seen=now, labels=["hotspot"]) for n in range(2, 32)]
    station.hear(
        status(problems=slow), status(east=4, **HAWK_2), fire(1, 300, 200, seen=now), *crowd
    )
    page.goto(station.address)
    expect(page.locator(".zone-pin")).to_be_visible()
    before = pixel_of(page, HERE.lat_lon(300, 200))[0] - pixel_of(page, HERE.lat_lon(0, 0))[0]
    cameras = ["thermal", "wide", "zoom"]
    previews = [Preview(**envelope(), camera=name, objects=[], jpeg=jpeg()) for name in cameras]
    station.hear(*previews, fire(1, 200, 30, seen=now, **HAWK_2), picture(1))
    shows(page, "#news", "NEW: Fire 1 hawk-2")
    page.locator("#preview").evaluate("panel => { panel.open = true; }")
    expect(page.locator("#preview figcaption")).to_have_count(len(cameras))
    press(page, "Show all")
    after = pixel_of(page, HERE.lat_lon(300, 200))[0] - pixel_of(page, HERE.lat_lon(0, 0))[0]
    assert after >= 0.8 * before
    assert not any_overlap(page, PANELS) and not any_overlap(page, f"{LABELS}, {CONTROLS}")
    assert all(holds(boxes(page, "#fleet")[0], name) for name in boxes(page, ".chip span"))
    expect(page.locator(".chip span")).to_have_text(["hawk-1", "hawk-2"])
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]
    assert holds(boxes(page, "#overview")[0], boxes(page, "#list .row")[0])

    open_fire(page, "Hotspot 17")
    expect(page.locator(".pin.chosen")).to_have_text("17")
    assert holds(boxes(page, "#map")[0], boxes(page, ".pin.chosen")[0])
    assert not any_overlap(page, f"{LABELS}, {CONTROLS}")


def test_focus_follows_the_keyboard_and_escape_closes_a_fire(page, station):
    station.hear(*(fire(n, 500 * n, peak_celsius=400 - n) for n in (1, 2, 3)), picture(2))
    page.goto(station.address)
    second = page.locator("#list .row", has_text="Fire 2")
    page.locator("#list .row").first.focus()
    page.keyboard.press("ArrowDown")
    station.hear(fire(2, 1000, revision=2, peak_celsius=900))
    expect(page.locator("#list .row").first).to_contain_text("Fire 2")
    expect(second).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#back")).to_be_focused()
    page.locator("#evidence button").press("Enter")
    page.locator("dialog img").evaluate("image => image.decode()")
    page.keyboard.press("Escape")
    expect(page.locator("#enlarged")).to_be_hidden()
    expect(page.locator("#detail")).to_be_visible()
    page.keyboard.press("Escape")
    expect(second).to_be_focused()


def test_a_flame_is_not_buried_by_hotspots_and_an_old_bearing_is_no_place(page, station):
    station.hear(fire(9, position=None, bearing=BEARING, seen=time.time() - 900))
    page.goto(station.address)
    expect(page.locator(".pin.old")).to_have_text("Fire 9 bearing")
    now = time.time()
    station.hear(fire(1, 0, 140, seen=now), fire(2, 300, -300, seen=now, labels=["hotspot"]))
    expect(page.locator("#news")).to_have_text("NEW: Fire 1 hawk-1 and 1 more")


def test_a_world_base_map_with_gaps_lies_under_fires_on_both_sides_of_longitude_0(page, tmp_path):
    stored = {(0, 0, 0): jpeg(200), (14, 0, 0): jpeg(20)}
    tiles = open_tiles(
        write_tiles(tmp_path / "world.mbtiles", stored, bounds="-180,-85,180,85"), None
    )
    greenwich = World(51.48, 0)
    with quick_ground(tmp_path, tiles=tiles) as station:
        page.goto(station.address)
        expect(page.locator(".leaflet-tile-loaded").first).to_be_visible()
        station.hear(fire(1, -200, world=greenwich), fire(2, 200, world=greenwich))
        expect(page.locator(".pin")).to_have_count(2)
        west, east = (pixel_of(page, greenwich.lat_lon(metres, 0))[0] for metres in (-200, 200))
        assert 0 < west < east - 300 < 700
        expect(page.locator(".leaflet-tile-loaded[src^='tiles/14/']").first).to_have_css(
            "opacity", "1"
        )
        painted(page)
        red, green, _ = Image.open(BytesIO(page.screenshot())).convert("RGB").getpixel((333, 555))
        assert red > 150 > green
