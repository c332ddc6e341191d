"""The shipped bundle, with default settings, on real recordings."""

import cv2
import numpy as np
import pytest

from emberhawk import Picture, StillDetector, load_settings
from emberhawk import scan as scan_video
from emberhawk.frames import MAX_SIDE, Frame
from emberhawk.perception.models import load_models
from emberhawk.runtime.bundle import open_bundle
from emberhawk_models.datasets.stills import unboxed
from emberhawk_models.datasets.video import clips
from emberhawk_models.evaluation.detector import evaluate_detector
from emberhawk_models.evaluation.flights import fire_figures, flight_settings, fly_over_fires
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
    assert [scan["fires"] for scan in clear] == [0] * 4
    assert max(scan["examined"] for scan in clear) < 1 / 3  # the sweep's five steps a second


def test_the_gates_score_rises_with_a_fire_and_falls_after_it(data):
    gate, t = load_models(load_settings(), ["rgb"]).gates["rgb"], 0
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


def test_the_detectors_accuracy_on_val(data):
    assert evaluate_detector(data, "val", open_bundle(), None)["mAP50"] >= 0.40


def test_aerial_fires_on_val_would_confirm_and_clear_ground_would_not(data):
    finder = load_models(load_settings(), ["rgb"]).finders["rgb"]
    needed = finder.thresholds.confirm_score

    def confirming(kind):
        looks = (finder(still.for_input(MAX_SIDE).pixels) for still in unboxed(data, kind, "val"))
        return np.mean([any(each.score > needed[each.label] for each in look) for look in looks])

    assert confirming("aerial/fire") >= 0.9 and confirming("aerial/clear") <= 0.02


def test_a_plain_grass_fire_is_found_in_its_still(data):
    detection = StillDetector(load_settings())(data / "thermal/flame3/willamette_3.rgb.jpg")
    assert {each.label for each in detection.objects if each.score > 0.9} == {"fire", "smoke"}


def test_the_picture_that_an_alert_exports_shows_detect_the_same_thing(data, tmp_path):
    (clip,) = [clip for clip in clips(data, "val") if clip.path.stem == "ridge-water-drop"]
    said = scan_video(load_settings(rgb={"source": str(clip.path)}))
    picture = next(each for each in said if isinstance(each, Picture))
    (tmp_path / "exported.jpg").write_bytes(picture.jpeg)
    found = StillDetector(load_settings())(tmp_path / "exported.jpg").objects
    assert picture.objects[0].label in {each.label for each in found if each.score > 0.9}


def test_small_fires_are_announced_on_a_made_flight(data):
    outcomes, _ = fly_over_fires(data, "val", flight_settings(open_bundle()), rounds=1)
    by_width = fire_figures(outcomes)["by_width"]
    assert by_width["320 px"]["announced"] == by_width["160 px"]["announced"] == 1
    assert by_width["80 px"]["announced"] >= 0.5
    assert all(each["median_alert_s"] <= 2 for each in by_width.values())


def test_thermal_accuracy_on_val(data):
    figures = evaluate_thermal(data, "val", open_bundle(), None)
    assert figures["firesentry"]["cell_f1"] >= 0.91
    assert figures["made_without_fire"]["called_fire"] <= 0.03
    assert figures["flame_t"]["flagged"] >= 0.85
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
