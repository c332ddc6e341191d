import pytest

from emberhawk import load_settings
from scripted import Rig, seen


def test_a_steady_fire_is_announced_once():
    (fire,) = Rig(lambda t: [seen(100)]).fly(20).fires()
    assert (fire.id, fire.revision, fire.state, fire.t) == (1, 1, "active", 0.4)


@pytest.mark.parametrize("fps", [1, 9, 30])
def test_one_stray_frame_announces_nothing(fps):
    rig = Rig(lambda t: [seen(100, score=0.99)] * (t == 1)).fly(8, fps)
    assert any(m.objects for m in rig.messages) and not rig.fires()


def test_sightings_that_jump_about_or_stay_weak_announce_nothing():
    assert not Rig(lambda t: [seen(20 + round(t * 5) % 4 * 90)]).fly(10).fires()
    assert not Rig(lambda t: [seen(100, score=0.3)]).fly(10).fires()


def test_a_slow_source_still_confirms():
    assert Rig(lambda t: [seen(100)]).fly(10, fps=0.5).ids() == [1]


def test_a_small_fire_is_followed_through_a_fast_pan():
    rig = Rig(lambda t: [seen(310 - 200 * t, size=6)]).fly(1.5, pan=lambda t: 200 * t)
    assert rig.ids() == [1]


def test_a_fire_keeps_its_number_when_the_camera_looks_away_and_back():
    def pan(t):
        return max(0, 400 - 100 * abs(t - 5))

    rig = Rig(lambda t: [seen(100 - pan(t))] * (pan(t) < 90)).fly(12, pan=pan)
    assert rig.ids() == [1]


def test_a_second_fire_along_the_way_gets_its_own_number():
    def fires(t):
        return [seen(x - 100 * t) for x in (160, 1000) if 10 < x - 100 * t < 310]

    assert Rig(fires).fly(10, pan=lambda t: 100 * t).ids() == [1, 2]


def test_flame_and_its_smoke_are_one_fire_but_a_far_flame_is_another():
    def scene(t):
        return [seen(60), seen(280)] + [seen(70, 80, "smoke", size=60)] * (t > 1)

    fires = Rig(scene).fly(3).fires()
    assert [(f.id, f.revision, f.labels) for f in fires] == [
        (1, 1, ["fire"]),
        (2, 1, ["fire"]),
        (1, 2, ["fire", "smoke"]),
    ]


def test_a_long_broken_front_is_one_fire():
    assert Rig(lambda t: [seen(x) for x in (20, 260, 140, 60, 220, 100, 180)]).fly(2).ids() == [1]


def test_both_cameras_on_one_fire_give_one_number_and_the_peak():
    settings = load_settings(rgb={"hfov_deg": 90}, thermal={"hfov_deg": 53.13})
    hot = seen(300, peak_celsius=140.0, peak_is_lower_bound=True)
    rig = Rig(lambda t: [seen(230, size=6)], lambda t: [hot], settings=settings)
    last = rig.fly(2, cameras=("rgb", "thermal")).fires()[-1]
    assert rig.ids() == [1]
    assert (last.sensors, last.peak_celsius, last.peak_is_lower_bound) == (
        ["rgb", "thermal"],
        140,
        True,
    )


def test_a_repeated_frame_confirms_nothing_and_is_reported_after_a_shutters_time():
    assert not Rig(lambda t: [seen(100)]).fly(3, frozen=True).pipeline.problems()
    rig = Rig(lambda t: [seen(100)]).fly(6, frozen=True)
    assert not rig.fires()
    assert [(p.code, p.text) for p in rig.pipeline.problems()] == [
        ("camera_frozen", "rgb: same frame for 6 s")
    ]
