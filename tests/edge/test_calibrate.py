"""Simulated passes over one spot, by a rig whose delay, angles and lens are not as it is told."""

import numpy as np
import pytest
import tomli

from emberhawk import Fire, InputError
from emberhawk.calibrate.flight import calibrate, watch_passes
from emberhawk.offline import Replay
from emberhawk.recordings import open_flight
from passes import ANGLES, DELAY_S, GOOD, HFOV, WORLD, record
from running import assert_refused, emberhawk


def solved(path):
    flight = open_flight(path)
    (passes,) = watch_passes(flight.settings, flight.sources, flight.telemetry)
    return calibrate(passes, flight.settings)


def assert_true(settings):
    assert settings["delay_s"] == pytest.approx(DELAY_S, abs=0.05)
    angles = [settings[f"{axis}_offset_deg"] for axis in ("yaw", "pitch", "roll")]
    assert angles == pytest.approx(ANGLES, abs=0.6)
    assert settings["hfov_deg"] == pytest.approx(HFOV, abs=1.5)


def first_misses_m(path, config):
    """Of the true spot, by the real pipeline, when each fire is first announced."""
    flight = open_flight(path, config)
    replay = Replay(flight.settings, flight.telemetry, sources=flight.sources)
    fires = [m for _, messages in replay for m in messages if isinstance(m, Fire) and m.position]
    return [np.hypot(*WORLD.east_north(each.position.lat, each.position.lon)) for each in fires]


def test_the_printed_settings_bring_the_miss_on_another_flight_under_2_m(tmp_path):
    result = emberhawk("calibrate", record(tmp_path / "a.mcap", GOOD))
    assert (result.returncode, result.stderr) == (0, "")
    assert_true(tomli.loads(result.stdout)["thermal"])
    more = 'encoding = "centikelvin"\n[mount]\npitch_deg = -90\n'
    (tmp_path / "rig.toml").write_text(result.stdout + more)
    other = record(tmp_path / "b.mcap", [(40, 12, 15)])
    assert np.median(first_misses_m(other, None)) > 6
    assert np.median(first_misses_m(other, tmp_path / "rig.toml")) < 2


@pytest.mark.parametrize(
    "flight",
    [
        {"camera": "rgb", "pitch": -55},
        {"camera": "rgb", "spots": ((0, 0), (45, 40)), "hfov_deg": None},
    ],
    ids=["a panel seen ahead", "a second panel, and no field of view to start from"],
)
def test_other_rigs_are_solved(tmp_path, flight):
    result = solved(record(tmp_path / "a.mcap", GOOD, **flight))
    assert_true(result.settings)
    assert result.solution.miss_after_m < 2 < result.solution.miss_before_m


@pytest.mark.parametrize(
    ("passes", "spots", "cause"),
    [
        ([(0, 10, 15), (180, 10, 15)], [(0, 0)], "the delay.*some passes slowly and some fast"),
        ([(0, 5, 15), (0, 15, -15)], [(0, 0)], "opposite directions"),
        ([(0, 0, 10)], [(0, 0)], "cannot tell"),
        ([(0, 15, 0)], [], "only 0 frames show an orange or pink panel"),
    ],
    ids=["one speed", "one direction", "a hover", "no spot"],
)
def test_a_flight_that_cannot_tell_is_refused_with_what_to_fly(tmp_path, passes, spots, cause):
    with pytest.raises(InputError, match=cause):
        solved(record(tmp_path / "a.mcap", passes, "rgb", spots=spots, sway_deg=0))


def test_a_video_without_telemetry_is_refused():
    assert_refused(emberhawk("calibrate", "--rgb", "a.mp4"), "--telemetry")
