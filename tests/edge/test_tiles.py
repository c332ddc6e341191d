import cv2
import numpy as np
import pytest

from emberhawk import Sighting, load_settings
from emberhawk.perception.models import load_models
from emberhawk.perception.tiles import Tiled
from emberhawk.runtime.bundle import open_bundle
from emberhawk.runtime.self_test import stored_case
from scenes import meadow


class Keen:
    """Boxes what is bright, if it spans a fiftieth of the picture's width."""

    spec = open_bundle().manifest.detector

    def __call__(self, bgr):
        x, y, width, height = cv2.boundingRect(np.ascontiguousarray(bgr[..., 0]))
        found = Sighting(label="fire", score=0.9, box=(x, y, x + width, y + height))
        return [found] if width * 50 >= bgr.shape[1] else []


@pytest.mark.parametrize("corner", [(0, 0), (948, 528), (220, 100), (278, 152), (470, 260)])
def test_a_small_flame_is_found_once_and_whole_wherever_the_seams_fall(corner):
    (x, y), frame = corner, np.zeros((540, 960, 3), np.uint8)
    frame[y : y + 12, x : x + 12] = 255
    assert Keen()(frame) == []
    assert [each.box for each in Tiled(Keen(), 4)(frame)] == [(x, y, x + 12, y + 12)]


def test_a_fire_that_spans_tiles_is_one_box():
    frame = np.zeros((540, 960, 3), np.uint8)
    frame[100:400, 100:800] = 255
    assert [each.box for each in Tiled(Keen(), 4)(frame)] == [(100, 100, 800, 400)]


@pytest.mark.slow
def test_tiles_find_a_12_px_flame_in_a_4k_frame():
    probe = stored_case(open_bundle(), "gate-224.onnx")[0]["image"][0, ::-1, 56:168, 77:147]
    flame = cv2.resize(probe.transpose(1, 2, 0) * 255, (12, 18), interpolation=cv2.INTER_AREA)
    frame = cv2.resize(meadow(), (3840, 2160)) // 2
    frame[1000:1018, 2000:2012] = flame
    plain, tiled = (load_models(load_settings(rgb={"tiles": n}), ["rgb"]) for n in (1, 16))
    tight = pytest.approx((2000, 1000, 2012, 1018), abs=6)
    assert tight not in [each.box for each in plain.finders["rgb"](frame)]
    sure = open_bundle().manifest.detector.confirm_score["fire"]
    assert tight in [each.box for each in tiled.finders["rgb"](frame) if each.score > sure]
