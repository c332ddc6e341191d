"""The rolling sweep, in the real pipeline, with networks that see whatever is blue."""

import numpy as np
import pytest
import shapely

from blue_eyed import INPUT, BlueEyed, scripted_bundle
from emberhawk import Fire, load_settings
from emberhawk.frames import Frame
from emberhawk.geo.windows import Tiling
from emberhawk.messages import Stamper
from emberhawk.perception.models import Models
from emberhawk.perception.rgb import RgbFinder
from emberhawk.pipeline import Pipeline
from emberhawk.runtime.choice import CPU
from scenes import meadow

SIZE = (1280, 720)
GROUND = meadow(2400, 1280)
FIRE, ROOF = (255, 0, 0), (255, 0, 255)
BUNDLE = scripted_bundle()


def ground_with(*things):
    ground = GROUND.copy()
    for x, y, side, colour in things:
        ground[y : y + side, x : x + side] = colour
    return ground


def fly(ground, seconds, px_per_s=100, backend=None, **schedule):
    """Gives the messages, and the windows of each look, by how far the camera had come."""
    finder = RgbFinder(BUNDLE, backend or BlueEyed(), None)
    models = Models(CPU, {"rgb": finder}, {}, {"rgb": finder.thresholds.confirm_score})
    pipeline = Pipeline(load_settings(schedule=schedule), models, Stamper("hawk-1"))
    examine, windows, messages = finder.examine, [], []

    def noting(pixels, asked, *rest):
        windows.extend((top, window) for window in asked)
        return examine(pixels, asked, *rest)

    finder.examine = noting
    for index in range(round(seconds * 10)):
        top = round(px_per_s * index / 10)
        pixels = ground[top : top + SIZE[1]].copy()
        pixels[0, 0, 1] = index % 256
        messages += pipeline.feed(Frame("rgb", index, index / 10, pixels))
    return messages, windows


def fires(messages):
    return [message for message in messages if isinstance(message, Fire)]


@pytest.mark.parametrize(
    ("size", "shrinks"),
    [((320, 240), []), ((640, 360), [1]), ((1920, 1080), [1, 2]), ((3840, 2160), [1, 2, 4])],
)
def test_tiles_hold_all_of_a_still_at_each_resolution(size, shrinks):
    tiling = Tiling(size, (320, 224))
    assert tiling.shrinks == shrinks
    for shrink in shrinks:
        inner = [shapely.box(*tile.inner(size)) for tile in tiling.grid(shrink)]
        assert shapely.union_all(inner).area == size[0] * size[1]


@pytest.mark.parametrize("corner", [(0, 0), (1270, 710), (300, 200), (315, 219), (635, 355)])
def test_a_still_gives_a_small_fire_once_and_whole_wherever_the_seams_fall(corner):
    x, y = corner
    found = RgbFinder(BUNDLE, BlueEyed(), None)(ground_with((x, y, 10, FIRE))[:720])
    assert [each.box for each in found] == [(x, y, x + 10, y + 10)]


def test_a_fire_that_spans_tiles_is_one_box_and_one_number():
    ground = ground_with((100, 100, 560, FIRE))
    (found,) = RgbFinder(BUNDLE, BlueEyed(), None)(ground[:720])
    assert found.box == pytest.approx((100, 100, 660, 660), abs=4)
    assert {fire.id for fire in fires(fly(ground, 4, px_per_s=0)[0])} == {1}


def test_a_doubtful_sighting_in_the_whole_frame_hides_no_sure_one_in_a_tile():
    finder = RgbFinder(BUNDLE, BlueEyed(), None)
    verdicts = iter([0.2])
    finder.verifier.log_odds = lambda *_: next(verdicts, 9)
    found = finder(ground_with((100, 60, 80, FIRE))[:720])
    assert [round(each.score, 1) for each in found] == [1.0, 0.6]


def test_batches_find_what_single_tiles_do():
    ground = ground_with((50, 60, 10, FIRE), (900, 500, 20, FIRE))[:720]
    backend = BlueEyed()
    batched = RgbFinder(BUNDLE, backend, None, on_gpu=True)(ground)
    assert len(batched) == 2 and batched == RgbFinder(BUNDLE, BlueEyed(), None)(ground)
    assert BUNDLE.manifest.detector.graph not in backend.calls


def test_all_ground_is_examined_at_both_resolutions_within_the_budget():
    _, windows = fly(GROUND, 16)
    tiles = [(top, window) for top, window in windows if not window.whole]
    assert len(tiles) <= 6 * 16 + 1
    passed = shapely.box(0, 720, 1280, 1500)
    for shrink in (1, 2):
        boxes = (np.add(w.box, [0, top] * 2) for top, w in tiles if w.shrink == shrink)
        examined = shapely.union_all([shapely.box(*box) for box in boxes])
        assert (passed - examined).area == 0


def test_ground_that_was_just_examined_is_left_alone_however_large_the_budget():
    _, windows = fly(GROUND, 3, px_per_s=0, tiles_per_s=500)
    everything = len(Tiling(SIZE, INPUT).everything())
    assert everything <= len(windows) < 3 * everything


@pytest.mark.parametrize(("side", "within_s"), [(20, 3), (10, 5)])
def test_a_fire_too_small_for_the_whole_frame_is_announced_once(side, within_s):
    ground = ground_with((700, 1020, side, FIRE))
    (fire,) = fires(fly(ground, 10)[0])
    assert 3 < fire.t < 3 + within_s
    assert not fires(fly(ground, 10, tiles_per_s=0)[0])


def test_what_the_verifier_refuses_is_no_sighting():
    messages, _ = fly(ground_with((700, 300, 20, ROOF), (200, 300, 200, ROOF)), 4)
    assert not any(message.objects for message in messages)


def test_known_fires_do_not_starve_the_sweep():
    known = [(x, y, 20, FIRE) for x in (60, 1160) for y in (500, 680)]
    ground = ground_with(*known, (620, 960, 20, FIRE))
    assert len({fire.id for fire in fires(fly(ground, 9, px_per_s=50)[0])}) >= 3
    assert any(s.box[0] == 620 for m in fly(ground, 9, 50)[0] for s in getattr(m, "objects", ()))


def test_a_scan_always_examines_the_same_tiles():
    assert fly(GROUND, 3)[1] == fly(GROUND, 3)[1]


def test_a_bundle_without_a_verifier_looks_only_at_whole_frames():
    bundle = scripted_bundle(verified=False)
    backend = BlueEyed()
    found = RgbFinder(bundle, backend, None)(ground_with((100, 100, 80, ROOF))[:720])
    assert [each.score for each in found] == [0.6] and len(backend.calls) == 1


@pytest.mark.parametrize(("first", "then"), [(CPU, "tensorrt"), ("tensorrt", CPU)])
def test_the_budget_follows_a_change_of_back_end_in_flight(first, then):
    backend = BlueEyed()
    finders = {"rgb": RgbFinder(BUNDLE, backend, None)}
    pipeline = Pipeline(load_settings(), Models(first, finders), Stamper("hawk-1"))
    for step in range(4):
        if step == 1:
            pipeline.models = Models(then, finders)
            backend.calls.clear()
        pipeline.feed(Frame("rgb", step, step / 5, GROUND[20 * step :][: SIZE[1]]))
    assert len(backend.calls) <= 5 if then == CPU else len(backend.calls) >= 20
