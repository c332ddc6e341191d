import json
import math

import pytest
from aircraft import HAWK_2, INCIDENT, NOON, fire, going_fire, look, picture, status
from stations import RADIO, WIFI, heard

from emberhawk.ground.listening.alarms import fleet_alarms
from emberhawk.ground.listening.listener import Instant, Listener
from emberhawk.ground.store.jobs import GroundFolder
from emberhawk.messages import Problem

FROZEN = Problem.critical("thermal", "camera_frozen", "same frame for 6 s")


class Ear:
    """The listener on a made-up clock."""

    def __init__(self, path, endpoints=(WIFI,), now=0):
        self.folder = GroundFolder(path)
        self.job = self.folder.resume_or_start(NOON + now)
        self.listener = Listener(self.job, list(endpoints), Instant(now, NOON + now))

    def hear(self, message, now=0, endpoint=WIFI, changes=None, **fields):
        text = json.dumps(message.model_dump() | (changes or {})).encode()
        item = heard(message, endpoint, **fields)._replace(text=text)
        self.listener.hear(item, Instant(now, NOON + now))

    def save(self):
        self.listener.extend_legs()
        self.folder.save(self.job)

    def health(self, now):
        return {each.name: each.health.value for each in self.listener.fleet.aircraft(now)}

    def alarms(self, now, problems=None):
        found = fleet_alarms(self.listener.fleet.aircraft(now), problems or {})
        found += self.listener.alarms(Instant(now, NOON + now))
        return [f"{alarm.headline} {alarm.detail}".strip() for alarm in found]


def test_an_aircraft_is_lost_blind_or_troubled(tmp_path):
    ear = Ear(tmp_path)
    assert [ear.health(1), ear.health(6)] == [{WIFI: "waiting"}, {WIFI: "lost"}]
    for problems, health in [
        ([], "ok"),
        ([Problem.warning("rgb", "camera_slow", "3 frames a second")], "problem"),
        ([FROZEN], "blind"),
    ]:
        ear.hear(status(problems=problems), now=10)
        assert [ear.health(14), ear.health(16)] == [{"hawk-1": health}, {"hawk-1": "lost"}]


def test_an_undated_fire_of_an_earlier_boot_is_not_taken_for_one_seen_just_now(tmp_path):
    ear = Ear(tmp_path)
    ear.hear(status())
    ear.hear(fire(1, seen=None, boot="0000beef"))
    ear.hear(fire(2, 500, seen=None))
    earlier, present = ear.job.state.situation().places
    assert (earlier.open, earlier.last, present.last.time) == (True, None, NOON)


def test_an_aircraft_that_returns_is_not_shown_with_an_old_status(tmp_path):
    ear = Ear(tmp_path)
    ear.hear(status(problems=[FROZEN]))
    ear.hear(fire(1), now=60)
    assert ear.health(60) == {"hawk-1": "waiting"}
    ear.hear(status(problems=[FROZEN]), now=61, delay_s=55)
    assert (ear.health(61), ear.alarms(61)) == ({"hawk-1": "waiting"}, [])
    ear.hear(status(), now=65, delay_s=40)
    assert ear.alarms(65) == ["hawk-1 Its link is slow: messages arrive 40 s late."]


def test_a_slow_link_is_not_blamed_on_the_clock(tmp_path):
    ear = Ear(tmp_path)
    ear.hear(status(time="2026-08-02T12:00:00Z"), now=79, delay_s=79)
    assert not any("clock" in alarm for alarm in ear.alarms(79))
    ear.hear(status(time="2026-08-02T12:00:00Z"), now=3600)
    assert ear.alarms(3600) == ["Set this computer's clock: it is 60 min ahead of GPS"]
    assert ear.listener.utc(Instant(3601, NOON + 3601)) == NOON + 1


def test_what_a_broker_kept_is_not_a_sign_of_life_and_its_last_will_is_a_loss(tmp_path):
    ear = Ear(tmp_path)
    ear.hear(status(time="2026-08-01T12:00:00Z"), live=False)
    ear.hear(fire(1), live=False)
    assert (ear.health(1), ear.alarms(1), ear.job.state.open_count) == (
        {"hawk-1": "waiting"},
        [],
        1,
    )
    ear.hear(status(), now=2)
    ear.hear(status(problems=[Problem.critical("mqtt", "aircraft_gone", "gone")]), 3, live=False)
    assert ear.health(3) == {"hawk-1": "lost"}


def test_with_one_link_down_it_says_what_is_really_lost(tmp_path):
    ear = Ear(tmp_path, [WIFI, RADIO])
    ear.hear(status())
    ear.hear(status(vehicle="mavlink-1"), endpoint=RADIO)
    assert ear.health(1) == {"hawk-1": "ok"}
    ear.hear(status(east=70, vehicle="mavlink-1", incident="0000000a"), 10, RADIO)
    (aircraft,) = ear.listener.fleet.aircraft(10)
    (alarm,) = ear.alarms(10)
    assert (aircraft.health, aircraft.position) == ("problem", status(east=70).aircraft)
    assert f"No contact by {WIFI}. Fires still come by radio." in alarm
    assert ear.alarms(30) == ["hawk-1 LOST New fires will not show."]


def test_two_aircraft_on_one_system_id_are_told_apart_and_a_new_incident_is_not_two(tmp_path):
    ear = Ear(tmp_path, [RADIO])
    for now, incident in enumerate([INCIDENT, "0badcafe", "0badcafe"]):
        ear.hear(status(vehicle="mavlink-1", incident=incident), now, RADIO)
    assert ear.health(3) == {"mavlink-1": "ok"}
    ear.hear(status(vehicle="mavlink-1"), 4, RADIO)
    ear.hear(status(vehicle="mavlink-1", incident="0badcafe"), 20, RADIO)
    assert ear.health(20) == {"mavlink-1 (0bad)": "ok", "mavlink-1 (5b1e)": "lost"}


def test_a_radio_goes_with_the_aircraft_that_is_using_it_now(tmp_path):
    ear = Ear(tmp_path, [WIFI, "tcp://hawk-2:5555", RADIO])
    for now, endpoint, who in [(0, WIFI, {}), (60, "tcp://hawk-2:5555", HAWK_2)]:
        ear.hear(status(**who), now, endpoint)
        ear.hear(status(**who | {"vehicle": "mavlink-1"}), now, RADIO)
        health = ear.health(now)
    assert health == {"hawk-1": "lost", "hawk-2": "ok"}


def test_a_silent_endpoint_gives_its_cause(tmp_path):
    ear = Ear(tmp_path, [RADIO])
    taken = {RADIO: [Problem.critical("mavlink", "mavlink_down", "Address already in use")]}
    assert ear.alarms(1, taken) == ["mavlink: Address already in use"]
    (alarm,) = ear.alarms(20, taken)
    assert "LOST mavlink: Address already in use" in alarm


def test_a_restart_keeps_a_silent_aircraft_s_name_and_position(tmp_path):
    ear = Ear(tmp_path)
    ear.hear(status(east=40))
    ear.save()
    (aircraft,) = Ear(tmp_path, now=600).listener.fleet.aircraft(600)
    assert (aircraft.name, aircraft.health) == ("hawk-1", "lost")
    assert aircraft.position == status(east=40).aircraft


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
        (going_fire(), {"outline": {"type": "Polygon", "coordinates": [[[0, 0], [1]]]}}),
        (going_fire(), {"outline": {"type": "Point", "coordinates": [0, 0]}}),
        (going_fire(), {"unseen_edge": {"type": "LineString", "coordinates": [[0, 0], [0, 99]]}}),
        (going_fire(), {"area_m2": math.nan}),
        (picture(1, jpeg=b"<svg/>"), {}),
        (picture(1), {"tiff": "PHN2Zy8+"}),
        (look(1, 0, 0), {"footprint": [[0, 0]]}),
        (look(1, 0, 0), {"t": math.inf}),
        (status(), {"aircraft": {"lat": 0, "lon": 0, "alt_msl_m": 0, "heading_deg": math.nan}}),
    ],
)
def test_an_unusable_message_is_skipped_and_said_to_be_for_a_while(tmp_path, message, changes):
    ear = Ear(tmp_path)
    ear.hear(message, changes=changes)
    ear.hear(fire(2))
    ear.save()
    assert ["skipped a message" in " ".join(ear.alarms(now)) for now in (1, 30)] == [True, False]
    assert [place.key.id for place in Ear(tmp_path).job.state.situation().places] == [2]


def test_what_a_later_release_adds_is_ignored(tmp_path):
    ear = Ear(tmp_path)
    ear.hear(status(), changes={"type": "weather"})
    ear.hear(fire(1), changes={"wind": 3})
    assert (ear.alarms(1), ear.job.state.open_count) == ([], 1)


def test_a_restart_resumes_a_job_unless_it_was_idle_for_twelve_hours(tmp_path):
    ear = Ear(tmp_path)
    ear.hear(fire(1))
    ear.hear(fire(2, 500))
    ear.save()
    assert Ear(tmp_path, now=11 * 3600).job.state.open_count == 2
    morning = Ear(tmp_path, now=13 * 3600)
    for message in fire(1), fire(2, 500, revision=2, state="unseen"):
        morning.hear(message)
    assert (morning.job.state.open_count, morning.job.left_behind) == (0, {INCIDENT: {1}})
    morning.hear(fire(1, revision=2))
    assert (morning.job.state.open_count, morning.job.left_behind) == (1, {INCIDENT: set()})
