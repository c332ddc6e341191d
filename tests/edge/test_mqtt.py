"""The aircraft and the ground through a real Mosquitto, with the shipped configuration."""

import json
import subprocess
from contextlib import closing

import pytest

from brokers import SHIPPED, Broker, make_certificate
from conversing import INCIDENT, STAMP, picture, status
from emberhawk import InputError, load_settings
from emberhawk.links.mqtt.connection import BrokerError, Dialler
from emberhawk.links.mqtt.reader import BrokerReader
from emberhawk.links.mqtt.topics import payload_of, topic_of
from emberhawk.links.mqtt_check import check_broker
from emberhawk.links.mqtt_link import MqttLink
from emberhawk.links.receiver import BrokerLogin, Keys, Receiver
from emberhawk.links.zeromq import ZeromqLink, free_endpoint
from emberhawk.messages import Coverage
from emberhawk.settings.links import ZmqSettings
from peers import Proxy
from running import assert_refused, emberhawk, program, started, wait_for
from scripted import fire


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as running:
        yield running


def aircraft(broker, fires=(), pictures=(), incident=INCIDENT, **options):
    link = MqttLink(broker.settings(**options))
    link.begin(incident, fires, pictures)
    return closing(link)


def settle(link):
    wait_for(lambda: not link.has_news and not link.problems())


def retained(broker):
    """The topics that hold something, as Mosquitto's own client sees them."""
    login = ["-u", "office", "-P", broker.password_file("office").read_text().strip()]
    command = [program("mosquitto_sub"), "-h", "127.0.0.1", "-p", str(broker.port), *login]
    command += ["--cafile", broker.certificate, "-t", "emberhawk/#", "-F", "%t", "-W", "1"]
    result = subprocess.run([*command, "--retained-only"], capture_output=True, text=True)
    return {topic.removeprefix("emberhawk/hawk-1/") for topic in result.stdout.split()}


def test_a_late_viewer_has_every_fire_and_picture_and_knows_that_the_aircraft_has_gone(broker):
    with aircraft(broker, [*map(fire, range(1, 1501))], [picture(7)]) as link:
        settle(link)
    with broker.viewer() as viewer:
        viewer.until(
            lambda: len(viewer.numbers()) == 1500 and viewer.of("status") and viewer.jpegs()
        )
    assert not any(heard.live for heard in viewer.heard)
    assert viewer.of("status")[-1]["problems"][0]["code"] == "aircraft_gone"
    assert viewer.jpegs() == [picture(7).jpeg] and "jpeg" not in viewer.of("picture")[0]


def test_no_fire_is_lost_across_an_outage_or_a_broker_that_restarts_with_nothing(broker):
    with Proxy(broker.port) as line, aircraft(broker, port=line.port) as link:
        link.publish(fire(1))
        settle(link)
        line.is_cut = True
        for message in (fire(2), picture(2), fire(1, revision=2)):
            link.publish(message)
        line.mend()
        with broker.viewer() as viewer:
            viewer.until(lambda: viewer.jpegs() and 2 in [m["revision"] for m in viewer.of("fire")])
            broker.kill()
            assert wait_for(link.problems)[0].code == "mqtt_down"
            assert viewer.until(viewer.problems)[0].code == "mqtt_down"
            link.publish(fire(3))
            broker.start()
            viewer.until(lambda: 3 in viewer.numbers() and not viewer.problems())
        settle(link)
    fires = {f"fire/{INCIDENT}/{number}" for number in (1, 2, 3)}
    assert retained(broker) == {*fires, f"picture/{INCIDENT}/2/rgb", "ledger", "status"}


def test_after_a_reboot_only_what_was_not_acknowledged_is_sent(broker):
    journal = [fire(number) for number in range(1, 201)]
    pictures = [picture(1)]
    with aircraft(broker, journal[:195], pictures) as link:
        settle(link)
    broker.stop()
    broker.start()
    with broker.viewer() as viewer:
        viewer.until(lambda: len(viewer.numbers()) == 195 and viewer.jpegs())
        with aircraft(broker, journal, pictures) as link:
            viewer.until(lambda: set(viewer.numbers()) == set(range(1, 201)))
            settle(link)
            viewer.listen(0.2)
    assert {m["id"] for m in viewer.of("fire") if m["live"]} == set(range(192, 201))
    assert len(viewer.jpegs()) == 1


@pytest.mark.parametrize("rebooted", [False, True])
def test_an_ended_incident_is_cleared_from_the_broker(broker, rebooted):
    following = fire(1, incident="0badcafe")
    with aircraft(broker, [fire(1), fire(40)], [picture(40)]) as link:
        link.publish(Coverage(**STAMP(0), incident=INCIDENT, start_t=1234.5, path=[], examined=[]))
        wait_for(lambda: len(retained(broker)) == 5)
        if not rebooted:
            link.begin("0badcafe", [following], [])
            wait_for(lambda: retained(broker) == {"fire/0badcafe/1", "ledger"})
    if rebooted:
        with aircraft(broker, [following], incident="0badcafe"):
            wait_for(lambda: retained(broker) == {"fire/0badcafe/1", "ledger"})


@pytest.mark.parametrize("fault", ["authority", "host", "password", "another's name", "viewer"])
def test_a_wrong_certificate_password_or_name_is_refused_and_status_says_why(broker, fault, caplog):
    stranger = make_certificate(broker.folder / "stranger.crt", "stranger")
    address = f"127.0.0.1:{broker.port}"
    changes, cause = {
        "authority": ({"ca_file": str(stranger)}, "certificate is not trusted"),
        "host": ({"broker": f"mqtts://localhost:{broker.port}"}, "not valid for 'localhost'"),
        "password": (broker.section("hawk-2"), "refused the name or the password"),
        "another's name": (
            broker.section("hawk-2", broker=f"mqtts://hawk-2@{address}"),
            "may not write under emberhawk/hawk-1/",
        ),
        "viewer": (
            broker.section("office", broker=f"mqtts://office@{address}"),
            "may not write under emberhawk/hawk-1/",
        ),
    }[fault]
    settings = load_settings(vehicle="hawk-1", mqtt=broker.section() | changes)
    with closing(MqttLink(settings)) as link:
        link.publish(fire(1))
        (problem,) = wait_for(lambda: [p for p in link.problems() if p.code == "mqtt_refused"])
    assert cause in problem.text and check_broker(settings) == problem
    for name in ("hawk-1", "hawk-2", "office"):
        assert broker.password_file(name).read_text().strip() not in problem.text + caplog.text
    if "write" in cause:
        assert not retained(broker)


def test_a_viewer_cannot_write_even_under_its_own_name_and_a_removed_login_is_refused(tmp_path):
    broker = Broker(tmp_path)
    revoked = broker.password_file("hawk-2").read_bytes()
    broker.enrol("remove", "hawk-2")
    broker.password_file("hawk-2").write_bytes(revoked)
    broker.enrol("aircraft", "hawk-1")  # again, as after a password was lost
    with broker:
        assert check_broker(broker.settings("hawk-1")) is None
        assert "password" in check_broker(broker.settings("hawk-2")).text
        assert "may not write" in check_broker(broker.settings("office")).text
    wildcard = subprocess.run([SHIPPED / "enrol", "aircraft", "+", tmp_path], capture_output=True)
    assert wildcard.returncode == 2


def test_a_client_certificate_will_do_in_place_of_a_password(tmp_path):
    ours = make_certificate(tmp_path / "clients-ca.crt", "hawk-1")
    forged = make_certificate(tmp_path / "forged.crt", "hawk-1")
    uncommented = {f"#{word}": word for word in ("cafile", "require_cert", "use_identity")}

    def check(certificate):
        files = {"cert_file": str(certificate), "key_file": str(certificate.with_suffix(".key"))}
        return check_broker(broker.settings(password_file=None, **files))

    with Broker(tmp_path, edits=uncommented) as broker:
        assert check(ours) is None
        assert "client certificate" in check(forged).text
        assert "client certificate" in check_broker(broker.settings()).text


def test_two_aircraft_of_one_name_are_reported_and_neither_loses_its_fires(broker):
    with aircraft(broker, [fire(1)]) as first:
        settle(first)
        with aircraft(broker, [fire(1, incident="0badcafe")], incident="0badcafe"):
            assert wait_for(first.problems)[0].code == "mqtt_name_shared"
            wait_for(lambda: {f"fire/{INCIDENT}/1", "fire/0badcafe/1"} <= retained(broker))


def test_watch_finds_the_aircraft_and_tells_a_fire_once_though_two_links_bring_it(broker):
    wifi = ZeromqLink(ZmqSettings(bind=(endpoint := free_endpoint())))
    arguments = ["watch", broker.endpoint(), endpoint, *broker.options()]
    with (
        closing(wifi),
        aircraft(broker, [fire(1)]) as first,
        aircraft(broker, name="hawk-2", incident="0badcafe") as second,
        started(*arguments, stdout=subprocess.PIPE) as watch,
    ):
        wifi.publish(fire(1))
        settle(first)
        second.publish(fire(1, vehicle="hawk-2", incident="0badcafe"))
        told = (line.partition(":")[0] for line in watch.stdout if "FIRE" in line or "PROB" in line)
        assert {next(told), next(told)} == {"hawk-1  FIRE 1", "hawk-2  FIRE 1"}
        second.close()
        assert next(told) == "hawk-2  PROBLEM link"


def test_a_viewer_is_refused_plain_mqtt_beyond_loopback_and_a_password_in_the_address(tmp_path):
    result = emberhawk("watch", "mqtts://office:hunter2@127.0.0.1")
    assert_refused(result, "put it in a file")
    assert "hunter2" not in result.stderr
    with pytest.raises(InputError, match="--mqtt-insecure"):
        Receiver(["mqtt://broker.invalid"], Keys())
    (tmp_path / "junk").write_text("one\ntwo")
    for file, cause in [("password_file", "one line"), ("ca_file", "PEM"), ("cert_file", "PEM")]:
        with pytest.raises(InputError, match=f"junk: .*{cause}"):
            Receiver(["mqtts://a@127.0.0.1"], Keys(broker=BrokerLogin(**{file: tmp_path / "junk"})))


@pytest.mark.parametrize("start", ["mqtts://me@agency.example", "mqqts://me", "mqtts//me"])
def test_a_password_in_a_viewers_address_is_not_shown_however_that_is_typed(start):
    with pytest.raises(InputError) as refusal:
        Receiver([f"{start}:hunter2@127.0.0.1"], Keys())
    assert "hunter2" not in str(refusal.value)


def test_a_viewer_says_so_when_only_its_connection_for_pictures_fails(broker, monkeypatch):
    connect = Dialler.connect

    def all_but_the_paced_one(dialler, client, properties):
        if hasattr(properties, "ReceiveMaximum"):
            raise BrokerError("too many connections", refused=True)
        return connect(dialler, client, properties)

    monkeypatch.setattr(Dialler, "connect", all_but_the_paced_one)
    with broker.viewer() as viewer:
        problem = viewer.until(viewer.problems)[0]
    assert (problem.code, problem.severity) == ("mqtt_refused", "warning")
    assert "no pictures or coverage: too many connections" in problem.text


def test_a_password_file_may_be_saved_by_windows(tmp_path):
    (tmp_path / "password").write_text("pâté 7\r\n", "utf-8-sig")
    assert BrokerLogin(tmp_path / "password").password() == "pâté 7"


def test_a_message_that_claims_another_aircraft_than_its_topic_is_skipped():
    reader = BrokerReader("mqtts://broker")
    assert reader.read(f"emberhawk/hawk-2/fire/{INCIDENT}/1", payload_of(fire(1)), False, 0) is None
    assert reader.problems(1)[0].code == "message_skipped" and not reader.problems(100)


def test_a_viewer_that_the_broker_left_short_of_fires_says_so_and_asks_again():
    reader = BrokerReader("mqtts://broker")

    def hear(message, t):
        return json.loads(reader.read(topic_of(message), payload_of(message), False, t).text)

    for message in (fire(1), fire(3), fire(3, state="merged"), fire(4, state="retracted")):
        hear(message, 0)
    healthy = [hear(status(t, fires=2, incident=INCIDENT), t)["ok"] for t in range(13)]
    assert healthy == [True] * 5 + [False] * 8
    assert reader.take_topics_to_repeat() == [f"emberhawk/hawk-1/fire/{INCIDENT}/+"]
    hear(fire(2), 13)
    assert hear(status(14, fires=2, incident=INCIDENT), 14)["ok"]
