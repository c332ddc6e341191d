"""The shipped bundle, with default settings, on real recordings."""

import cv2
import numpy as np
import pytest

from emberhawk import StillDetector, load_settings
from emberhawk.frames import Frame
from emberhawk.perception.models import load_models
from emberhawk.runtime.bundle import open_bundle
from emberhawk_models.datasets.video import clips
from emberhawk_models.evaluation.thermal import evaluate_thermal
from emberhawk_models.evaluation.videos import evaluate_videos
from running import emberhawk, messages

# Both burn from their first frame, before the index says, so an early alert is true.
LABELLED_LATE = {"brush-fire-day.mp4", "firesense-lakeside.mp4"}


@pytest.fixture(scope="module")
def scans(data):
    return evaluate_videos(data, "val", open_bundle(), None)["clips"]


def test_every_fire_clip_is_announced_and_mostly_flagged(scans):
    burning = {name: scan for name, scan in scans.items() if scan["burning"]}
    assert len(burning) == 4 and "brush-fire-day.mp4" in burning
    for name, scan in burning.items():
        assert 1 <= scan["fires"] <= 3 and scan["flagged"] > 0.5, name
        assert name in LABELLED_LATE or scan["false_fires"] == 0, name


def test_fire_free_clips_stay_quiet_and_cheap(scans):
    clear = [scan for scan in scans.values() if not scan["burning"]]
    assert len(clear) == 4
    assert sum(scan["fires"] == 0 for scan in clear) >= 3
    assert max(scan["examined"] for scan in clear) < 0.1


def test_the_gates_score_rises_with_a_fire_and_falls_after_it(data):
    gate, t = load_models(load_settings(), ["rgb"]).gate, 0
    by_name = {clip.path.stem: clip for clip in clips(data, "val")}
    flags = []
    for name in ["portugal-2", "ridge-water-drop"] * 2 + ["portugal-2"]:
        for index, pixels in list(by_name[name].read())[:90]:
            t += 1 / 30
            gate.watch(Frame("rgb", index, t, pixels))
        flags.append(gate.flagged)
    assert flags == [False, True, False, True, False]


def test_flame3_fires_come_with_their_peak_temperatures(data):
    files = sorted((data / "thermal" / "flame3").glob("*.celsius.tiff"))
    found = messages(emberhawk("detect", "--thermal", "--json", *files))
    assert len(found) == 4
    for path, detection in zip(files, found, strict=True):
        celsius = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        boxed = np.zeros(celsius.shape, bool)
        for fire in detection["objects"]:
            x1, y1, x2, y2 = map(int, fire["box"])
            boxed[y1:y2, x1:x2] = True
        hottest = detection["objects"][0]
        assert hottest["peak_celsius"] == pytest.approx(celsius.max(), abs=0.06)
        assert hottest["peak_is_lower_bound"]
        assert boxed[celsius > 150].mean() > 0.99


def test_thermal_accuracy_on_val(data):
    figures = evaluate_thermal(data, "val", open_bundle(), None)
    assert figures["firesentry"]["cell_f1"] >= 0.6
    assert figures["hit_uav"]["flagged"] <= 0.1


def test_fire_free_camera_files_raise_nothing(data):
    detect = StillDetector(load_settings(), thermal=True)
    files = sorted((data / "thermal" / "camera-files").glob("*.tiff"))
    assert [detect(path).objects for path in files] == [[], [], []]


def test_false_colour_video_needs_its_palette_and_then_shows_the_fire(data):
    video = data / "thermal" / "camera-files" / "false-colour-fire.mp4"
    assert emberhawk("scan", "--thermal", video).returncode == 2
    assert messages(
        emberhawk("scan", "--json", "--thermal", video, "--encoding", "hot-iron"), "fire"
    )
