"""In a browser: aircraft and links that fail, with the real service where one is involved."""

import math
import socket
import subprocess
from contextlib import ExitStack

import pytest
from aircraft import HERE, fire, jpeg, write_tiles
from browsing import boxes, note_field, open_fire, pixel_of, press, shows
from playwright.sync_api import expect
from real_aircraft import RealAircraft
from stations import Command, ground, quick_ground

from emberhawk.ground.listening import listener
from emberhawk.sim.sortie import WORLD
from emberhawk.sim.world import Blaze
from running import free_port, started, wait_for


@pytest.mark.slow
def test_the_page_follows_the_demo_on_a_base_map(page, tmp_path):
    tiles = write_tiles(tmp_path / "map.mbtiles", {(0, 0, 0): jpeg()})
    options = "--ground", "--port", 0, "--host", "127.0.0.1", "--tiles", tiles
    with started("demo", *options, stdout=subprocess.PIPE) as process:
        demo = Command(process)
        page.goto(demo.address)
        shows(page, ".leaflet-control-attribution", "© Survey")
        expect(page.locator("#preview .box").first).to_be_attached()
        wait_for(lambda: any(row["lat"] and row["peak_celsius"] for row in demo.rows()))
        open_fire(page, "Fire 1 ")
        expect(page.locator("#evidence img").first).to_be_visible()
        note_field(page).fill("Crew 2 is on its way")
        press(page, "Confirmed")
        shows(page, "#saved", "Saved")
        page.reload()
        shows(page, "#history", "Crew 2 is on its way")
        truth = WORLD.fires[0].east, WORLD.fires[0].north
        written = list(map(float, page.locator("#coordinates b").first.inner_text().split(",")))
        assert math.dist(WORLD.east_north(*written), truth) < 15
        x, y = pixel_of(page, written)
        assert any(
            math.dist((x, y), (b["x"] + 12, b["y"] + 12)) < 8 for b in boxes(page, ".pin-symbol")
        )
        page.goto("about:blank")


@pytest.mark.slow
def test_a_name_stays_when_a_silent_aircraft_returns_having_seen_the_fire_first(page, tmp_path):
    shared = Blaze(-20, 0)
    with (
        RealAircraft(tmp_path, shared) as one,
        RealAircraft(tmp_path, Blaze(20, 0), name="hawk-2") as silent,
        quick_ground(tmp_path, aircraft=[one, silent]) as station,
    ):
        silent.wifi.cut()
        page.goto(station.address)
        with silent.booted():
            silent.wait_for_place(1)
            silent.fires += (shared,)
            silent.wait_for_place(2)
            with one.booted():
                open_fire(page, "Fire 1 hawk-1")
                shows(page, "#title", "±")
            silent.wifi.is_cut = False
            shows(page, "#facts", "Also calledFire 2 hawk-2")
            shows(page, "#title", "Fire 1 hawk-1")
            wait_for(lambda: len(station.rows()) == 2)
        east = {row["name"]: HERE.east_north(row["lat"], row["lon"])[0] for row in station.rows()}
        assert east == pytest.approx({"Fire 1 hawk-1": -20, "Fire 1 hawk-2": 20}, abs=5)


@pytest.mark.slow
def test_after_a_restart_with_one_camera_dead_its_preview_shows_its_age(page, tmp_path):
    cameras = ("rgb", "thermal")
    with RealAircraft(tmp_path) as hawk, quick_ground(tmp_path, aircraft=[hawk]) as station:
        page.goto(station.address)
        with hawk.booted(cameras):
            expect(page.locator("#preview img")).to_have_count(2)
        with hawk.booted(cameras, dead=["rgb"]):
            shows(page, "#alarms", "hawk-1 BLIND")
            expect(page.locator("#preview-title")).to_have_text("hawk-1: rgb NOT LIVE")
            expect(page.locator("#preview figcaption")).to_contain_text(["s old", "thermal"])
            thermal = page.locator("#preview img").last
            expect(thermal).not_to_have_attribute("src", thermal.get_attribute("src"))


@pytest.mark.slow
def test_with_wi_fi_cut_the_radio_still_shows_the_aircraft_and_new_fires(page, tmp_path):
    with (
        RealAircraft(tmp_path) as hawk,
        ground(tmp_path, hawk.wifi.endpoint, hawk.radio) as station,
        hawk.booted(),
    ):
        page.goto(station.address)
        expect(page.locator(".chip span")).to_have_text(["hawk-1"])
        hawk.wifi.cut()
        shows(page, "#alarms", "Fires still come by radio.")
        hawk.fires = (Blaze(12, 9),)
        shows(page, "#list", "Fire 1 hawk-1")
        expect(page.locator(".aircraft")).to_have_text("hawk-1")
        assert "will not show" not in page.locator("#alarms").inner_text()


@pytest.mark.slow
def test_by_radio_alone_an_aircraft_is_drawn_and_two_on_one_id_are_told_apart(page, tmp_path):
    with (
        RealAircraft(tmp_path, east=300) as one,
        RealAircraft(tmp_path, name="hawk-2", radio_port=one.radio_port) as other,
        ground(tmp_path, one.radio) as station,
        one.booted(),
    ):
        page.goto(station.address)
        expect(page.locator(".aircraft")).to_have_text("mavlink-1")
        (aircraft,) = station.header()["aircraft"].values()
        assert math.dist(HERE.east_north(*aircraft["at"][::-1]), (300, 0)) < 5
        with other.booted():
            expect(page.locator(".chip span")).to_contain_text(["mavlink-1 ("] * 2)
            shows(page, "#alarms", "system id")


@pytest.mark.slow
def test_a_restarted_station_keeps_a_silent_aircraft_and_fills_in_what_it_missed(page, tmp_path):
    def is_filled_in(missed):
        legs = [leg for _, leg in station.json("api/changes")["legs"]]
        path = [HERE.east_north(*p[::-1])[1] for leg in legs for line in leg["lines"] for p in line]
        return all(any(abs(north - each) < 15 for north in path) for each in missed)

    def tapped(north):
        """The map follows the aircraft, so a tap may land beside its aim."""
        page.mouse.click(*pixel_of(page, HERE.lat_lon(10, north)))
        return page.locator(".leaflet-popup").all_inner_texts()

    port = free_port()
    with RealAircraft(tmp_path, speed=10) as hawk, hawk.booted():
        with ground(tmp_path, hawk.wifi.endpoint, port=port) as station:
            page.goto(station.address)
            expect(page.locator(".aircraft")).to_have_text("hawk-1")
            hawk.wifi.cut()
            missed_from = 10 * hawk.flown_s()
            station.stop()
        with ground(tmp_path, hawk.wifi.endpoint, port=port) as station:
            page.reload()
            expect(page.locator(".aircraft")).to_have_text("hawk-1 LOST")
            missed = range(round(missed_from) + 20, round(10 * hawk.flown_s()) - 5, 10)
            hawk.wifi.is_cut = False
            expect(page.locator(".aircraft")).to_have_text("hawk-1")
            assert missed
            wait_for(lambda: is_filled_in(missed))
            # A busy computer looks too seldom for all of the ground to count as examined.
            wait_for(lambda: any("Examined" in str(tapped(north)) for north in missed))


def test_a_udp_port_that_is_in_use_is_named_as_the_cause(page, tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        with ground(tmp_path, f"udpin:127.0.0.1:{taken.getsockname()[1]}") as station:
            page.goto(station.address)
            shows(page, "#alarms", "in use")


def test_a_station_that_is_gone_is_told_from_a_token_that_has_changed(page, tmp_path):
    port = free_port()
    with quick_ground(tmp_path, port=port, token="a" * 16) as station:
        page.goto(f"{station.address}?token={'a' * 16}")
        shows(page, "#counts", "0 open")
    shows(page, "#alarms", "NO GROUND STATION")
    with quick_ground(tmp_path, port=port, token="b" * 16):
        shows(page, "#alarms", "The token is missing or has changed")


@pytest.mark.slow
def test_every_alarm_is_shown_and_a_skipped_message_clears(page, tmp_path, monkeypatch):
    monkeypatch.setattr(listener, "SKIPPED_SHOWN_S", math.inf)  # however slowly the page opens
    with ExitStack() as stack:
        fleet = [stack.enter_context(RealAircraft(tmp_path, name=f"hawk-{n}")) for n in range(4)]
        for hawk in fleet:
            stack.enter_context(hawk.booted(dead=["thermal"]))
        station = stack.enter_context(quick_ground(tmp_path, aircraft=fleet))
        station.hear(fire(1, last_seen="yesterday"), endpoint=fleet[1].wifi.endpoint)
        page.goto(station.address)
        banners = page.locator("#alarms > div")
        expect(banners).to_contain_text([*["BLIND"] * 4, "skipped a message"])
        expect(banners.nth(3)).to_be_in_viewport(ratio=1)
        monkeypatch.setattr(listener, "SKIPPED_SHOWN_S", 0)
        expect(banners).to_have_count(4)
        page.set_viewport_size({"width": 360, "height": 640})
        shows(page, "#alarm-count", "4 alarms")
        banners.first.get_by_role("button", name="Noted").click()
        expect(banners).to_have_count(3)
