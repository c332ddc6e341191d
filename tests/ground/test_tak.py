import socket
from contextlib import closing
from xml.etree import ElementTree

import pytest
from aircraft import HOSTILE, INCIDENT, NOON, board_of, fire, ground, publishing, status

from emberhawk.errors import InputError
from emberhawk.ground.records import seconds
from emberhawk.ground.tak import Tak, fire_markers
from running import PATIENCE_S, wait_for

UID = f"emberhawk/hawk-1/{INCIDENT}/1"


@pytest.fixture
def device():
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(PATIENCE_S)
        yield receiver


def address(receiver, scheme="udp"):
    return f"{scheme}://127.0.0.1:{receiver.getsockname()[1]}"


def markers(*fires):
    return fire_markers(board_of(*fires).situation().places)


def next_event(device, kind):
    while (event := ElementTree.fromstring(device.recv(65_535))).get("type") != kind:
        pass
    return event


def test_a_fire_and_its_aircraft_reach_tak_and_a_fire_put_out_leaves_it(tmp_path, device):
    with publishing() as wifi, ground(tmp_path, wifi.endpoint, "--tak", address(device)) as station:
        station.connect(wifi)
        wifi.publish(fire(1, error_m=6.2))
        spot = next_event(device, "b-m-p-s-m")
        point = {name: float(value) for name, value in spot.find("point").items()}
        assert (spot.get("uid"), point["lat"], point["lon"]) == (UID, 39.76, -121.62)
        assert point["ce"] == 6.2 and seconds(spot.get("stale")) - seconds(spot.get("time")) == 300
        wifi.publish(status(east=5))
        assert next_event(device, "a-f-A-C").find(".//contact").get("callsign") == "hawk-1"
        station.mark(1, "out")
        assert next_event(device, "t-x-d-d").find(".//link").get("uid") == UID


def test_changes_go_at_once_and_the_rest_repeats_before_it_is_stale(device):
    def sent(now, *fires):
        tak.send(markers(*fires), now, NOON + now)
        device.sendto(b"end", device.getsockname())
        events = map(ElementTree.fromstring, iter(lambda: device.recv(65_535), b"end"))
        return [event.get("uid") for event in events]

    with closing(Tak(address(device))) as tak:
        assert sent(0, fire(1), fire(2, position=None)) == [UID]
        assert sent(1, fire(1)) == []
        assert sent(2, fire(1, 4)) == sent(63, fire(1, 4)) == [UID]
        assert sent(64) == sent(125) == [f"{UID}/delete"]
        assert sent(126) == sent(400) == []


def test_a_server_that_comes_back_is_told_everything_and_names_stay_text():
    shown = markers(fire(1, vehicle=HOSTILE))
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        closing(Tak(address(server, "tcp"))) as tak,
    ):
        for _ in range(2):
            tak.send(shown, 0, NOON)
            assert tak.problem is None
            with server.accept()[0] as connection:
                event = ElementTree.fromstring(connection.recv(65_535))
            assert HOSTILE.replace("\x07", "\ufffd") in event.find(".//contact").get("callsign")
            wait_for(lambda: tak.send(shown, 0, NOON) or tak.problem)


@pytest.mark.parametrize("bad", ["tak.example", "udp://tak.example", "tls://a:1", "udp://a..b:1"])
def test_a_bad_address_is_refused(bad):
    with pytest.raises(InputError, match="udp://HOST:PORT"):
        Tak(bad)
