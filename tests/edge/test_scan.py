import json
import shutil
from pathlib import Path

import cv2
import jsonschema
import numpy as np
import pytest

from emberhawk import InputError, StillDetector, load_settings, message_schema, scan
from emberhawk.perception.models import best_models
from emberhawk.runtime.bundle import DEFAULT_BUNDLE
from running import assert_refused, emberhawk, messages
from scenes import meadow, save, thermal_folder, write_video


@pytest.fixture(scope="module")
def flight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vol d'été")
    ground = meadow(240, 400)
    video = write_video(folder / "rgb.mkv", [ground[:, n : n + 320].copy() for n in range(20)])
    return video, thermal_folder(folder / "thermal")


def test_json_follows_the_schema_and_ends_with_the_summary(flight):
    result = emberhawk("scan", "--json", "--rgb", flight[0], "--thermal", flight[1])
    found = messages(result)
    for message in found:
        jsonschema.validate(message, message_schema())
    assert (result.returncode, result.stderr) == (0, "")
    assert [m["seq"] for m in found] == list(range(len(found)))
    assert [m["t"] for m in found] == sorted(m["t"] for m in found)
    assert (found[-1]["frames"], found[-1]["fires"]) == ({"rgb": 20, "thermal": 18}, 1)
    (fire,) = messages(result, "fire")
    assert (fire["sensors"], fire["peak_celsius"], fire["time"]) == (["thermal"], 300, None)


def test_the_published_schema_is_the_one_the_classes_generate():
    published = Path(__file__).parents[2] / "docs" / "messages.schema.json"
    assert json.loads(emberhawk("schema").stdout) == json.loads(published.read_text())


def test_a_scan_always_gives_the_same_result(flight):
    settings = load_settings(rgb={"source": str(flight[0])}, thermal={"source": str(flight[1])})
    first, second = (
        [m.model_dump(exclude={"boot", "incident"}) for m in scan(settings)] for _ in "12"
    )
    assert first == second


def test_the_gate_can_be_switched_off(flight):
    def summary(**gate):
        return list(scan(load_settings(rgb={"source": str(flight[0])}, gate=gate)))[-1]

    assert summary(threshold=0).flagged_frames == 20
    off = summary(threshold=0, enabled=False)
    assert (off.flagged_frames, off.detector_runs) == (0, 2)


def test_video_out_draws_the_fire_beside_the_rgb_picture(flight, tmp_path):
    out = tmp_path / "out.mp4"
    result = emberhawk("scan", "--rgb", flight[0], "--thermal", flight[1], "--video-out", out)
    assert result.stdout.startswith("00:00.4  FIRE 1: fire in thermal, score 1.00, peak 300 °C")
    video = cv2.VideoCapture(str(out))
    frames = [video.read()[1] for _ in range(int(video.get(cv2.CAP_PROP_FRAME_COUNT)))]
    assert (len(frames), frames[0].shape) == (20, (360, 930, 3))
    yellow = [(np.abs(frame.astype(int) - [0, 220, 255]).sum(2) < 90).sum() for frame in frames]
    assert yellow[0] == 0 and yellow[-1] > 300


def test_video_out_never_overwrites_the_recording(flight):
    before = flight[0].read_bytes()
    assert_refused(emberhawk("scan", "--rgb", flight[0], "--video-out", flight[0]), "itself")
    assert flight[0].read_bytes() == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.mp4", None, "No such file"),
        ("empty.mp4", b"", "empty"),
        ("junk.mp4", b"junk" * 500, "not a readable video"),
        ("notes.txt", b"some notes\n" * 500, "not a readable video"),
        ("still.jpg", b"x", "use detect"),
        ("", None, "no readable frame"),
    ],
)
def test_an_unusable_recording_gets_one_line(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert_refused(emberhawk("scan", "--json", "--rgb", tmp_path / name), tmp_path / name, cause)


def test_a_wrong_thermal_encoding_gets_one_line(flight):
    assert_refused(emberhawk("scan", "--thermal", flight[0]), "rgb.mkv", "false colour")


def test_the_frame_size_may_change(tmp_path):
    for index in range(30):
        save(tmp_path / f"{index}.png", meadow(*[(120, 160), (200, 90)][index // 5 % 2], index))
    found = list(scan(load_settings(rgb={"source": str(tmp_path), "fps": 5})))
    assert {m.width for m in found if m.type == "detection"} == {160, 90}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("thermal.safetensors", "damaged", "thermal.safetensors: fails its checksum"),
        ("manifest.json", '{"format": 99}', "format 99 is newer"),
        ("manifest.json", "{", "manifest.json: not a manifest"),
    ],
)
def test_a_damaged_or_newer_bundle_is_not_used(flight, tmp_path, name, content, cause):
    bundle = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")
    (bundle / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        scan(load_settings(thermal={"source": str(flight[1])}, models={"bundle": str(bundle)}))


def test_a_stray_picture_among_thermal_frames_is_skipped_even_if_it_comes_first(tmp_path, caplog):
    (thermal_folder(tmp_path) / "0.tiff").unlink()
    save(tmp_path / "00.jpg", meadow())
    assert list(scan(load_settings(thermal={"source": str(tmp_path)})))[-1].fires == 1
    assert "frame 0: it is in false colour" in caplog.text


def test_a_black_first_frame_does_not_hide_a_wrong_encoding(tmp_path):
    for index in range(12):
        save(tmp_path / f"{index}.png", meadow(seed=index) * (index > 0))
    with pytest.raises(InputError, match="frame 9: it is in false colour"):
        list(scan(load_settings(thermal={"source": str(tmp_path)})))


def test_too_few_frames_to_confirm_a_fire_are_not_passed_off_as_clear(tmp_path):
    result = emberhawk("scan", "--thermal", thermal_folder(tmp_path, count=3))
    assert "2 looks saw something" in result.stdout


def test_the_daemon_does_without_a_damaged_gate(tmp_path):
    bundle = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")
    (bundle / "gate-84.onnx").write_text("damaged")
    models = best_models(load_settings(models={"bundle": str(bundle)}), ["rgb", "thermal"])
    assert (set(models.finders), models.gates) == ({"rgb", "thermal"}, {})
    assert models.faults == [f"{bundle / 'gate-84.onnx'}: fails its checksum"]


def test_detect_warns_of_a_picture_that_shows_nothing(tmp_path, caplog):
    capped = save(tmp_path / "capped.png", np.full((240, 320, 3), 4, np.uint8))
    assert not StillDetector(load_settings())(capped).objects
    assert "capped.png: nothing can be made out" in caplog.text
