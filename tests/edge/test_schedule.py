import numpy as np
import pytest

from emberhawk import load_settings
from scripted import Rig, seen


@pytest.mark.parametrize("fps", [4, 8.6, 24, 29.97, 60])
def test_both_cameras_patrol_every_second_whatever_the_gate_says(fps):
    rig = Rig().fly(10, fps, cameras=("rgb", "thermal"))
    for camera in ("rgb", "thermal"):
        assert np.diff(rig.looks(camera)).max() <= 1.002
        assert 10 <= len(rig.looks(camera)) <= 11


def test_a_flag_starts_a_burst_in_both_cameras():
    rig = Rig(flag=lambda t: t >= 2.3).fly(3, cameras=("rgb", "thermal"))
    assert rig.looks("rgb").tolist() == rig.looks("thermal").tolist() == [0, 1, 2, 2.3, 2.7]


def test_a_flag_brings_the_alert_forward():
    def alert(flag):
        return Rig(lambda t: [seen(100)] * (t >= 2.3), flag=flag).fly(5).fires()[0].t

    assert (alert(lambda t: t >= 2.3), alert(lambda t: False)) == (2.7, 3.4)


@pytest.mark.parametrize("flag", [lambda t: True, lambda t: t % 0.5 < 0.2])
def test_a_gate_fooled_by_fog_keeps_the_detector_under_a_tenth_of_the_frames(flag):
    assert 60 <= len(Rig(flag=flag).fly(30, fps=24).looks()) < 72


def test_a_sighting_in_one_camera_starts_a_capped_burst_in_both_which_then_ends():
    rig = Rig(thermal=lambda t: [seen(100)] * (2 <= t < 4)).fly(9, cameras=("rgb", "thermal"))
    for looks in (rig.looks("rgb"), rig.looks("thermal")):
        assert np.diff(looks[(looks >= 2) & (looks < 4)]) == pytest.approx(0.2)
        assert np.diff(looks[looks > 6]) == pytest.approx(1)


def test_rates_come_from_the_settings():
    settings = load_settings(schedule={"patrol_hz": 2, "burst_hz": 10})
    assert len(Rig(settings=settings).fly(3).looks()) == 6
    assert len(Rig(lambda t: [seen(9)], settings=settings).fly(3).looks()) == 30


@pytest.mark.parametrize(
    ("score", "flagged", "announced"),
    [(0.35, True, True), (0.35, False, False), (0.25, True, False), (0.45, False, True)],
)
def test_a_flagging_gate_lowers_the_score_that_confirms(score, flagged, announced):
    rig = Rig(lambda t: [seen(100, score=score)], flag=lambda t: flagged).fly(3)
    assert bool(rig.fires()) == announced
