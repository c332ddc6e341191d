import re
from pathlib import Path

import pytest

from emberhawk import Settings, SettingsError, load_settings
from emberhawk.capture.openers import public_name
from emberhawk.settings.links import is_zeromq_endpoint

EXAMPLE = """\
vehicle = "épervier-1"
profile = "patrol"
[rgb]
source = "rtsp://127.0.0.1:8554/main"
hfov_deg = 69
[thermal]
source = "frames/"
fps = 9
hfov_deg = 50
encoding = "celsius"
[mount]
kind = "fixed"
pitch_deg = -90
[mavlink]
endpoint = "udpout:127.0.0.1:14540"
[zmq]
bind = "tcp://127.0.0.1:5555"
[storage]
dir = "flights/"
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **overrides):
        (tmp_path / "hawk.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "hawk.toml", **overrides)

    return load


def test_windows_line_ends_and_a_byte_order_mark_change_nothing(load):
    assert load(EXAMPLE.replace("\n", "\r\n"), "utf-8-sig") == load(EXAMPLE)
    assert load(EXAMPLE).vehicle == "épervier-1"


def test_paths_count_from_the_file_and_overrides_from_the_working_folder(load, tmp_path):
    settings = load(EXAMPLE, rgb={"source": "a.mp4"}, thermal={"source": None})
    assert (settings.rgb.source, settings.rgb.hfov_deg) == ("a.mp4", 69)
    assert settings.thermal.source == str(tmp_path / "frames")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[rgb]\nhfov = 3", "rgb.hfov: unknown key (did you mean hfov_deg?)"),
        ("[termal]", "termal: unknown key (did you mean thermal?)"),
        ('rgb = "a.mp4"', "rgb: expected a section"),
        ("[rgb]\nfps = 0", "rgb.fps"),
        ("[rgb]\nfps = nan", "rgb.fps"),
        ("[rgb]\nfps = true", "rgb.fps"),
        ('[rgb]\nsource = "csi://0 ! filesink"', "rgb.source"),
        ('[rgb]\nhfov_deg = 60\nmin_hfov_deg = 6\ncalibration = "hawk.toml"', "fixed lens"),
        ('[thermal]\nencoding = "sepia"', "thermal.encoding"),
        ('[thermal]\nencoding = "inferno"\nkelvin_per_count = 0.02', "kelvin_per_count"),
        ('[mavlink]\nendpoint = "udpout:127.0.0.1:99999"', "mavlink.endpoint"),
        ('[mavlink]\nendpoint = "udpout:127.0..1:14550"', "mavlink.endpoint"),
        ('[mavlink]\nendpoint = ["udpout:127.0.0.1:14550", 14551]', "mavlink.endpoint: expected"),
        ('[mavlink]\nendpoint = ["/dev/ttyS0", "/dev/ttyS0"]', "named twice"),
        ('[mavlink]\npeer = "10.0.0.2:14550"', "mavlink.peer"),
        ('[mqtt]\nbroker = "broker.example:8883"', "mqtt.broker: expected mqtts://HOST"),
        ('[mqtt]\nbroker = "mqtts://broker.example:88830"', "mqtt.broker: expected mqtts://HOST"),
        ('[mqtt]\nbroker = "mqtt://broker.example"', "use mqtts://, or set insecure = true"),
        ('vehicle = "a/b"\n[mqtt]\nbroker = "mqtts://broker.example"', "cannot hold /"),
        ('[zmq]\nbind = "5555"', "zmq: bind"),
        ("vehicle = hawk", "line 1"),
    ],
)
def test_a_wrong_setting_is_named(load, text, cause):
    with pytest.raises(SettingsError, match=rf"hawk\.toml: .*{re.escape(cause)}"):
        load(text)


def test_other_encodings_and_huge_files_are_refused_by_cause(load):
    with pytest.raises(SettingsError, match="not UTF-8"):
        load(EXAMPLE, "utf-16")
    with pytest.raises(SettingsError, match="limit of 1 MiB"):
        load("#" * 2**21)


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]", "eth0", "192.0.2.1", "127.0.0.1.example"])
def test_only_loopback_is_bound_without_saying_insecure(host):
    with pytest.raises(SettingsError, match="insecure = true"):
        load_settings(zmq={"bind": f"tcp://{host}:5555"})
    assert load_settings(zmq={"bind": f"tcp://{host}:5555", "insecure": True}).zmq.insecure
    assert Settings().zmq.bind == "tcp://127.0.0.1:5555"


@pytest.mark.parametrize(
    "endpoint",
    [
        "udpin:0.0.0.0:14550",
        "udp:192.0.2.1:14550",
        "tcpin:0.0.0.0:5760",
        "udpout:192.0.2.255:14550",
    ],
)
def test_mavlink_is_open_to_the_network_only_with_signing_a_peer_or_insecure(endpoint):
    for form in (endpoint, ["/dev/ttyTHS1", endpoint]):
        with pytest.raises(SettingsError, match="anyone on the network"):
            load_settings(mavlink={"endpoint": form})
    for guard in ({"signing_key_file": "key"}, {"peer": "192.0.2.7"}, {"insecure": True}):
        mavlink = load_settings(mavlink={"endpoint": endpoint, **guard}).mavlink
        assert mavlink.only_sender(endpoint) == guard.get("peer")


@pytest.mark.parametrize(
    "broker",
    [
        "mqtts://me:hunter2@broker.example",
        "mqtts:me:hunter2@b",
        "mqtts://me@agency.example:hunter2@b",
    ],
)
def test_a_password_in_the_brokers_address_is_refused_without_being_shown(broker):
    with pytest.raises(SettingsError, match=r"mqtt\.broker") as refusal:
        load_settings(mqtt={"broker": broker})
    assert "hunter2" not in str(refusal.value)


def test_every_key_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text("utf-8")
    for name, value in Settings().model_dump().items():
        for key in value if isinstance(value, dict) else [name]:
            owner = type(getattr(Settings(), name)) if isinstance(value, dict) else Settings
            assert owner.model_fields[key].description or f"`{key}`" in page


def test_the_example_for_deployment_loads():
    settings = load_settings(Path(__file__).parents[2] / "deploy" / "emberhawk.toml")
    assert (settings.thermal.source, settings.thermal.kelvin_scale) == ("/dev/video2", 0.01)


def test_the_vehicles_name_may_come_from_a_file(tmp_path):
    (tmp_path / "rig.toml").write_text('vehicle_file = "name"')
    (tmp_path / "name").write_text("épervier-7\r\n", "utf-8-sig")
    assert load_settings(tmp_path / "rig.toml").vehicle == "épervier-7"
    (tmp_path / "name").write_text("hawk-1\nhawk-2")
    with pytest.raises(SettingsError, match="name: expected one line"):
        load_settings(tmp_path / "rig.toml")


@pytest.mark.parametrize(
    "source",
    [
        " rtsp://admin:hunter2@cam/main ",
        "uridecodebin uri=rtsp://admin:hunter2@cam/main ! videoconvert",
        "nvurisrcbin uri=rtsp://admin:hunter2@cam/main",
    ],
)
def test_a_pasted_address_or_any_pipeline_is_not_taken_for_a_path(source):
    assert "hunter2" not in public_name(load_settings(rgb={"source": source}).rgb.source)


@pytest.mark.parametrize("start", ["rtsp:/", "rtsp//", "", "'rtsp://"])
def test_a_mistyped_url_is_refused_without_its_password(start):
    with pytest.raises(SettingsError, match="looks like a URL") as refusal:
        load_settings(rgb={"source": f"{start}admin:hunter2@cam/main"})
    assert "hunter2" not in str(refusal.value)


def test_keys_outside_any_section_can_be_overridden():
    assert load_settings(profile="mopup", vehicle=None).profile == "mopup"


@pytest.mark.parametrize("endpoint", ["tcp://hawk:555555", "tcp://hawk:555S", "tcp://hawk", "hawk"])
def test_a_mistyped_zeromq_endpoint_is_not_one(endpoint):
    assert not is_zeromq_endpoint(endpoint) and is_zeromq_endpoint("tcp://hawk:5555")
