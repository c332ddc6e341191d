"""The conversation with the autopilot and the ground, on an injected clock."""

import hashlib
import re

import numpy as np
import pytest

from conversing import Link, hotspots
from emberhawk import Fire, load_settings
from emberhawk.geo.locator import Locator
from emberhawk.links.codec import Codec, read_signing_key
from emberhawk.links.mavlink.wording import fire_text
from emberhawk.messages import Problem
from emberhawk.sim.autopilot import Autopilot, Bias
from emberhawk.sim.flight import straight
from emberhawk.sim.world import World
from emberhawk.telemetry.autopilot import AutopilotFeed
from flying import UTC
from peers import ArduPilot, heartbeat, mavlink, packet, parse
from scripted import fire

BEARING = {"lat": 39.7, "lon": -121.6, "azimuth_deg": 359.4, "error_deg": 4.2}


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        (
            {"peak_celsius": 187.4, "peak_is_lower_bound": True},
            "FIRE 17 39.76182,-121.62188 err 7m >187C",
        ),
        ({"labels": ["hotspot"]}, "HOTSPOT 17 39.76182,-121.62188 err 7m"),
        ({"position": None, "bearing": BEARING}, "FIRE 17 brg 359 from 39.7000,-121.6000"),
        ({"position": None, "labels": ["smoke"]}, "FIRE 17 smoke, no position"),
        ({"state": "merged", "merged_into": 3}, "FIRE 17 is part of 3"),
        (
            {"spot_of": 3, "edge_distance_m": 119.6},
            "SPOT 17 120m off 3 at 39.76182,-121.62188 err 7m",
        ),
        ({"perhaps_same_as": 3}, "FIRE 17 maybe 3 at 39.76182,-121.62188 err 7m"),
        (
            {"area_m2": 75_000, "peak_celsius": 45, "highest": {"celsius": 380}},
            "FIRE 17 39.76182,-121.62188 err 7m 7.5ha 45C",
        ),
    ],
)
def test_a_text_has_the_number_and_the_place(fields, text):
    assert fire_text(fire(17, **fields)) == text


def test_the_longest_text_keeps_its_place_whole_and_only_coordinates_are_spoken_as_negative():
    place = {"lat": -39.76012, "lon": -121.62188, "alt_msl_m": 0, "error_m": 3000}
    for fields in ({"spot_of": 54_321, "edge_distance_m": 1500}, {"labels": ["hotspot"]}, {}):
        text = fire_text(fire(65_000, position=place, peak_celsius=1200, **fields))
        assert len(text) <= 50
        assert re.findall(r"-\s*(\d[\d.]*)", text) == ["39.76012", "121.62188"]


def test_a_fire_that_was_unseen_is_spoken_when_it_burns_again_even_in_a_later_flight():
    link = Link()
    link.conversation.begin("5b1e77c0", [fire(2, state="unseen")])
    for message in (fire(1), fire(1, state="unseen"), fire(1), fire(1, score=1), fire(2)):
        link.tell(message).wait(31)
    assert link.spoken() == link.texts()
    assert [text[:12] for text in link.texts()] == ["FIRE 1 39.76", "FIRE 1 relit", "FIRE 2 relit"]


def test_a_hotspot_that_shows_flame_is_spoken_again_as_a_fire():
    link = Link()
    for labels in (["hotspot"], ["fire", "hotspot"], ["fire", "hotspot", "smoke"]):
        link.tell(fire(1, labels=labels)).wait(31)
    assert [text.split()[0] for text in link.spoken()] == ["HOTSPOT", "FIRE"]


def test_a_spot_fire_goes_first_and_is_spoken_in_full_even_if_it_had_to_wait():
    spot = {"spot_of": 1, "edge_distance_m": 40}
    link = Link().tell(fire(1, peak_celsius=900), fire(2, peak_celsius=200, **spot)).wait(5)
    assert [m.id for m in link.received() if m.type == "fire"][:2] == [2, 1]
    link.tell(fire(3)).wait(3).tell(fire(3, revision=2, **spot)).wait(60)
    assert [text[:16] for text in link.spoken()] == [
        "SPOT 2 40m off 1",
        "SPOT 3 40m off 1",
        "Emberhawk: 1 mor",
    ]


def test_a_fire_is_told_once_and_again_only_when_it_gains_a_place_or_is_retracted():
    link = Link().tell(fire(1, position=None)).wait(3)
    for revision in (
        fire(1, position=None, score=1),
        fire(1),
        fire(1, score=1),
        fire(1, state="retracted"),
    ):
        link.tell(revision).wait(3)
    assert link.texts() == [
        "FIRE 1 fire, no position",
        "FIRE 1 39.76022,-121.62188 err 7m",
        "FIRE 1 retracted",
    ]
    assert [message.severity for _, message in link.said("STATUSTEXT")] == [4, 6, 6]


def test_fires_of_an_earlier_flight_cycle_but_are_not_announced_again():
    link = Link(mavlink={"marker": True})
    link.conversation.begin("5b1e77c0", [fire(1)])
    link.tell(fire(1, revision=2)).wait(12)
    assert not link.texts() and not link.said("CAMERA_IMAGE_CAPTURED")
    assert [m.revision for m in link.received(start=4) if m.type == "fire"] == [2, 2]


def test_a_fire_is_still_told_if_its_incident_gets_a_new_id_before_its_turn():
    link = Link().tell(first := fire(1)).wait(0.5).tell(second := fire(2))
    renamed = [each.model_copy(update={"incident": "0badcafe"}) for each in (first, second)]
    link.conversation.begin("0badcafe", renamed)
    assert [text[:6] for text in link.wait(10).texts()] == ["FIRE 1", "FIRE 2"]


def test_a_new_fire_goes_ahead_of_hotter_ones_from_an_earlier_flight():
    link = Link()
    link.conversation.begin("5b1e77c0", hotspots())
    link.wait(5).tell(fire(201, labels=["hotspot"], peak_celsius=41)).wait(5)
    assert 201 in {m.id for m in link.received() if m.type == "fire"}


def test_a_fire_found_while_the_cable_was_out_is_told_again_when_it_is_back():
    link = Link().tell(fire(1)).wait(20, lambda t: heartbeat())
    link.tell(fire(2)).wait(10).wait(20, lambda t: heartbeat())
    assert [text[:6] for text in link.texts() if "FIRE" in text] == ["FIRE 1", "FIRE 2", "FIRE 2"]


@pytest.mark.parametrize("key", [None, bytes(32)], ids=["unsigned", "signed"])
def test_200_hotspots_keep_to_the_budget_worst_first_and_all_arrive_after_an_outage(key):
    link = Link(key, mavlink={"marker": True}).tell(*hotspots(), fire(201))
    link.wait(900, lambda t: b"" if key else heartbeat())
    times, sizes = np.array([(t, len(data)) for t, data in link.sent]).T
    assert (
        max(sizes[(times >= start) & (times < start + 60)].sum() for start in range(0, 840, 5))
        <= 6000
    )
    assert max(sizes[times == t].sum() for t in set(times)) <= 300
    assert np.diff([t for t, _ in link.said("HEARTBEAT")]).max() < 1.1
    assert link.texts()[0].startswith("FIRE 201") and link.texts()[1].endswith(" 244C")
    assert np.diff([t for t, m in link.said("STATUSTEXT") if m.severity <= 5]).min() >= 30
    peaks = [m.peak_celsius for m in link.received(key=key) if m.type == "fire"][1:201]
    assert peaks == sorted(peaks, reverse=True)
    late = link.received(start=500, key=key)
    assert {m.id for m in late if m.type == "fire"} == set(range(1, 202))
    assert late[5].problems[0].text == "radio: 5 of 201 fires so far" and late[-1].ok


def test_a_fire_that_keeps_changing_does_not_starve_the_round():
    link = Link().tell(*hotspots()[:40]).wait(90)
    for revision in range(2, 120):
        link.tell(fire(1, revision=revision)).wait(0.5)
    assert len({m.id for m in link.received(start=90) if m.type == "fire"}) == 40


@pytest.mark.parametrize(
    "fields",
    [
        {
            "peak_celsius": 187.4,
            "peak_is_lower_bound": True,
            "sensors": ["rgb", "thermal"],
            "labels": ["fire", "smoke"],
        },
        {"position": None, "bearing": BEARING, "state": "unseen"},
        {
            "position": {
                "lat": -89.0000001,
                "lon": 179.9999999,
                "alt_msl_m": None,
                "error_m": 12_000,
            }
        },
        {"position": None, "state": "merged", "merged_into": 65_535},
    ],
)
def test_a_record_carries_the_whole_fire(fields):
    sent, envelope = fire(17, **fields), {"vehicle", "boot", "seq", "t"}
    received = next(m for m in Link().tell(sent).wait(2).received() if m.type == "fire")
    ours, theirs = (each.model_dump(exclude=envelope) for each in (sent, received))
    assert theirs.pop("position") == pytest.approx(ours.pop("position"))
    assert theirs == ours


def test_the_documented_record_layout_holds():
    _, message = Link().tell(fire(17, peak_celsius=187.4)).wait(2).said("TUNNEL")[0]
    assert message.payload_type == 58_545
    assert bytes(message.payload[: message.payload_length]).hex() == (
        "01c0771e5b0100001100010098005d182cb31750f981b71d023e0052070000"
    )


def test_a_marker_is_sent_once_and_only_when_asked_for():
    link = (
        Link(mavlink={"marker": True})
        .tell(fire(1, position=None), fire(2))
        .wait(5)
        .tell(fire(2))
        .wait(5)
    )
    ((_, marker),) = link.said("CAMERA_IMAGE_CAPTURED")
    assert (marker.lat, marker.image_index, marker.capture_result) == (397_603_200, 2, 1)
    assert not Link().tell(fire(2)).wait(5).said("CAMERA_IMAGE_CAPTURED")


def test_a_lasting_problem_reaches_the_pilot_once_and_a_passing_one_never():
    link = Link().report(6).report(2, Problem.warning("terrain", "off_terrain", "not covered"))
    link.report(20, Problem.warning("location", "no_position", "no GPS fix"))
    assert link.texts() == ["Emberhawk location: no position"] and not link.spoken()
    (problem,) = link.received()[-1].problems
    assert (problem.subject, problem.code, problem.severity) == (
        "location",
        "no_position",
        "warning",
    )


def test_a_blind_camera_reaches_the_pilot_and_the_ground_at_once_and_is_always_spoken():
    blind = Problem.critical("rgb", "camera_blind", "the picture is black")
    link = Link().report(10).tell(fire(1)).report(4).report(2, blind)
    assert link.texts()[1:] == ["Emberhawk rgb: camera blind"]
    (problem,) = link.received()[-1].problems
    assert (problem.subject, problem.code, problem.severity) == ("rgb", "camera_blind", "critical")
    link.report(90, blind)
    assert link.spoken()[1:] == ["Emberhawk rgb: camera blind"]
    assert link.report(2).received()[-1].ok


def test_the_radio_does_not_go_on_saying_that_all_is_well_when_the_service_hangs():
    link = Link().report(6)
    assert link.received()[-1].ok
    (problem,) = link.wait(15).received()[-1].problems
    assert (problem.code, problem.severity) == ("stalled", "critical")
    assert link.spoken() == ["Emberhawk service: stalled"]


@pytest.mark.parametrize(
    "has",
    [
        {"TERRAIN_REQUEST", "MOUNT_STATUS"},
        {"TERRAIN_REQUEST", "GIMBAL_DEVICE_ATTITUDE_STATUS"},
        {"TERRAIN_REPORT", "GIMBAL_DEVICE_ATTITUDE_STATUS"},
        set(),
    ],
)
def test_ardupilot_is_asked_for_all_that_its_version_has_and_never_complains(has):
    autopilot = ArduPilot(has)
    Link(mount={"kind": "gimbal"}).through(autopilot, 260)
    assert autopilot.streaming == autopilot.has
    assert not autopilot.complaints


def test_the_autopilot_is_chosen_over_whoever_speaks_first_and_hears_what_went_under_the_wrong_id():
    ground = packet("heartbeat", mavlink.MAV_TYPE_GCS, 8, 0, 0, 4, system=255, component=190)
    gimbal = packet("heartbeat", mavlink.MAV_TYPE_GIMBAL, 8, 0, 0, 4, system=3, component=154)
    link = Link().tell(fire(1)).wait(3, lambda t: ground + gimbal)
    assert not link.said("COMMAND_LONG")
    link.wait(9, lambda t: heartbeat(7) + heartbeat(8))
    assert {(m.target_system, m.target_component) for _, m in link.said("COMMAND_LONG")} == {(7, 1)}
    assert [(m.get_srcSystem(), m.get_srcComponent()) for _, m in link.said("STATUSTEXT")] == [
        (1, 191),
        (7, 191),
    ]


def test_streams_are_asked_for_and_asked_for_again_after_a_reboot():
    world, link = World(), Link()
    locator = Locator(load_settings(), [])
    feed, codec = AutopilotFeed(locator, load_settings().mount, None), Codec()
    for east in (0, 500):  # each is a boot, whose clock starts again
        autopilot, booted = (
            Autopilot(world, straight(world.point(east, 0, 100), 0, 0), Bias(), UTC, system=7),
            link.t,
        )

        def exchange(t, autopilot=autopilot, booted=booted):
            autopilot.hear(b"".join(data for sent, data in link.sent if sent > t - 0.07))
            data = autopilot.speak(t - booted)
            for message in codec.parse(data):
                feed.hear(message, t)
            return data

        link.wait(25, exchange)
        here = locator.poses.location(link.t)
        assert world.east_north(here.lat, here.lon) == pytest.approx([east, 0], abs=0.1)
        assert {"ATTITUDE", "SYSTEM_TIME", "TERRAIN_REPORT"} <= set(autopilot.intervals)
        assert not link.said("COMMAND_LONG", since=link.t - 5)
        link.wait(15)  # switched off


def test_nothing_we_send_can_move_the_aircraft_or_pose_as_a_ground_station():
    rng = np.random.default_rng(0)
    orders = [
        heartbeat(),
        packet(
            "command_long", 1, 191, mavlink.MAV_CMD_NAV_RETURN_TO_LAUNCH, 0, *[0] * 7, system=255
        ),
        packet("param_request_list", 1, 191, system=255),
        packet("heartbeat", mavlink.MAV_TYPE_GCS, 3, 0, 0, 4, system=255),
        packet("heartbeat", mavlink.MAV_TYPE_QUADROTOR, 3, 0, 0, 4, system=255),
    ]
    link = Link(
        mavlink={"marker": True}, mount={"kind": "gimbal"}, rgb={"hfov_deg": 60, "min_hfov_deg": 5}
    )
    link.tell(*hotspots()[:9]).wait(1, lambda t: orders[-1])
    link.wait(150, lambda t: orders[rng.integers(len(orders))] + rng.bytes(3))
    sent = [message for _, data in link.sent for message in parse(data)]
    assert {m.get_type() for m in sent} == {
        "HEARTBEAT",
        "STATUSTEXT",
        "TUNNEL",
        "CAMERA_IMAGE_CAPTURED",
        "COMMAND_LONG",
    }
    assert {m.command for _, m in link.said("COMMAND_LONG")} == {
        mavlink.MAV_CMD_GET_MESSAGE_INTERVAL,
        mavlink.MAV_CMD_SET_MESSAGE_INTERVAL,
    }
    assert {(m.get_srcSystem(), m.get_srcComponent(), m.get_msgbuf()[0]) for m in sent} == {
        (1, 191, 0xFD)
    }
    assert {(m.type, m.autopilot) for _, m in link.said("HEARTBEAT")} == {(18, 8)}
    for order in (
        parse(orders[1])[0],
        mavlink.MAVLink_set_mode_message(1, 1, 6),
        mavlink.MAVLink_param_set_message(1, 1, b"MNT1_TYPE", 0, 2),
    ):
        with pytest.raises(PermissionError):
            Codec().pack(order, 1)


def test_signed_messages_pass_a_peer_with_the_same_passphrase_and_a_clock_set_by_gps(tmp_path):
    (tmp_path / "key").write_text("correct horse\r\n", "utf-8-sig")
    key, peer = read_signing_key(tmp_path / "key"), mavlink.MAVLink(None)
    peer.signing.secret_key = hashlib.sha256(b"correct horse").digest()
    peer.signing.timestamp = int((UTC - 1_420_070_400) * 1e5)
    link = Link(key)
    link.conversation.codec.set_time(UTC)
    link.tell(fire(1)).wait(3, lambda t: heartbeat(9))
    heard = peer.parse_buffer(b"".join(data for _, data in link.sent))
    assert all(message.get_signed() for message in heard)
    assert {message.get_srcSystem() for message in heard} == {
        1
    }  # the unsigned autopilot was ignored
    assert any(isinstance(m, Fire) for m in link.received(key=key))
    assert not link.received(key=bytes(32))
    assert "does not sign" in link.conversation.signing_problem(link.t).text
