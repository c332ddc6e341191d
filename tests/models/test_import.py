"""Importing published data sets, and reading the data folder, on small trees made here."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from PIL import ExifTags, Image

from emberhawk import InputError
from emberhawk.capture.palettes import palette_colours
from emberhawk.cli.shell import new_app, run_app
from emberhawk.storage.recording import Item as Recorded
from emberhawk.storage.recording import RecordingWriter, encode_frame
from emberhawk_models.datasets.command import import_data
from emberhawk_models.datasets.importing.carving import carve
from emberhawk_models.datasets.importing.items import Item
from emberhawk_models.datasets.pairs import pairs
from emberhawk_models.datasets.splits import SPLITS
from emberhawk_models.datasets.stills import FIRE, SMOKE, boxed, unboxed, video_frames
from emberhawk_models.datasets.thermal import CLEAR, FLAME
from emberhawk_models.datasets.video import Clip, clips
from emberhawk_models.thermal.samples import training_patches
from running import assert_refused
from scenes import celsius, meadow, save, write_video

BOX = "0.5 0.5 0.2 0.4\n"
PICTURE = meadow(24, 32)


@pytest.fixture
def source(tmp_path):
    return tmp_path / "down loads" / "set"


@pytest.fixture
def ours(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def run(source, ours, monkeypatch, capsys):
    def run(layout, *options, source=source):
        app = new_app("")
        app.command()(import_data)
        arguments = ["import", layout, source, "--data", ours, *options]
        monkeypatch.setattr(sys, "argv", list(map(str, arguments)))
        with pytest.raises(SystemExit) as stop:
            run_app(app, "emberhawk-train")
        return subprocess.CompletedProcess(arguments, stop.value.code or 0, *capsys.readouterr())

    return run


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def film(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, [PICTURE] * 3)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def sizes(read):
    return [len(read(split)) for split in SPLITS]


def kinds(folder, split):
    return [still.boxes[:, 0].tolist() for still in boxed(folder, split)]


def d_fire(root):
    for split, labels in {"train": ["", "", "0", "1", "1"], "test": ["0"]}.items():
        for number, kind in enumerate(labels):
            save(root / split / "images" / f"WEB{number}.jpg", PICTURE)
            write(root / split / "labels" / f"WEB{number}.txt", kind and f"{kind} {BOX}")


def flame2(root, lines="1\t3\tNN\n4\t5\tYY\n5\t7\tYN\n"):
    write(root / "#10) Frame Pair Labels.txt", f"Frames 1 to 7\nFirst\tLast\tLabel\n{lines}")
    for number in range(1, 8):
        rgb, level = meadow(64, 64), np.full((64, 64), 40, np.uint8)
        level[48:56, 8:16] = 190  # a warm rock
        if number > 3:
            rgb[28:36, 28:36], level[28:36, 28:36] = (20, 130, 240), 250
        thermal = palette_colours("inferno")[level]
        if number == 7:
            thermal[:] = (255, 0, 255)
        frames = root / "#9) 254p Frame Pairs"
        save(frames / "254p RGB Images" / f"254p RGB Frame ({number}).jpg", rgb)
        save(frames / "254p Thermal Images" / f"254p Thermal Frame ({number}).jpg", thermal)


def described(root, description, label=f"0 {BOX}"):
    write(root / "data.yaml", description)
    for split in ("train", "valid"):
        save(root / split / "images" / "a.jpg", PICTURE)
        write(root / split / "labels" / "a.txt", label)


def test_a_picture_whose_only_box_has_no_area_is_never_taken_as_fire_free(run, source, ours):
    d_fire(source)
    save(source / "test/images/WEB1.jpg", PICTURE)
    write(source / "test/labels/WEB1.txt", "1 0.5 0.5 0.2 0\n")
    assert "left out: 1 pictures whose only boxes have no area" in run("d-fire").stdout
    assert kinds(ours, "test") == [[SMOKE]]

    (label,) = (ours / "boxes/labels/test").iterdir()
    write(label, "0 0.5 0.5 0 0\n")
    with pytest.raises(InputError, match=f"{label.name}: no box has any area"):
        boxed(ours, "test")


def test_d_fire_swaps_its_classes_and_keeps_its_test_split(run, source, ours):
    d_fire(source / "D-Fire")
    write(source / "D-Fire/test/labels/WEB0.txt", "0 0.505 0.36 1.03 0.7\n1 0.5 0.5 0 0\n")
    assert "boxes/images: 3 train, 2 val, 1 test" in run("d-fire").stdout
    assert kinds(ours, "train") == [[], [SMOKE], [FIRE]]
    assert kinds(ours, "val") == [[], [FIRE]]
    assert np.allclose(boxed(ours, "test")[0].boxes, [[SMOKE, 0, 0.01, 1, 0.71]])


def test_fasdd_follows_its_lists(run, source, ours):
    for subset in ("CV", "UAV"):
        root = source / f"FASDD_{subset}"
        yolo = root / "annotations" / f"YOLO_{subset}"
        for split, stem, label in zip(SPLITS, "abc", [f"0 {BOX}", f"1 {BOX}", ""], strict=True):
            save(root / "images" / f"{stem}_{subset}.jpg", PICTURE)
            write(yolo / "labels" / f"{stem}_{subset}.txt", label)
            write(yolo / f"{split}.txt", f"./images/{stem}_{subset}.jpg\r\n")
    assert run("fasdd").returncode == 0
    assert [kinds(ours, split) for split in SPLITS] == [[[FIRE]] * 2, [[SMOKE]] * 2, [[]] * 2]
    write(yolo / "val.txt", "\n./images/gone.jpg")
    assert_refused(run("fasdd"), "val.txt, line 2", "gone.jpg")


def test_flame_gives_the_end_of_each_run_to_val(run, source, ours):
    for folder in ("Training/Fire", "Training/No_Fire", "Test/Fire"):
        for number in range(11):
            save(source / folder / f"resized_frame{number}.jpg", PICTURE)
    assert run("flame").returncode == 0
    assert sizes(lambda split: unboxed(ours, "aerial/fire", split)) == [10, 1, 11]
    assert unboxed(ours, "aerial/clear", "val")[0].name.endswith("frame10.jpg")
    assert boxed(ours, "train") == []


def test_flame2_is_labelled_by_flameseg_and_can_train_alone(run, source, ours):
    flame2(source)
    assert "left out: 1 thermal frames in an unknown palette" in run("flame2").stdout
    assert sizes(lambda split: unboxed(ours, "aerial/fire", split)) == [2, 1, 1]
    burning, clear = pairs(ours, "val")
    assert burning.labelled().labels[[32, 0], [32, 0]].tolist() == [FLAME, CLEAR]
    assert (clear.labelled().labels == CLEAR).all()
    assert set(training_patches(ours, seed=0)[1]) == {CLEAR, FLAME}


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("1\t3\tNN\n4\t7\tYX\n", "Labels.txt, line 4"),
        ("1,3,NN\n", "Labels.txt, line 3"),
        ("1\t4\tNN\n4\t7\tYY\n", "Labels.txt, line 4"),
        ("1\t3\tNN\n", "no line covers frame 4"),
    ],
)
def test_flame2_names_a_bad_range(run, source, lines, cause):
    flame2(source, lines)
    assert_refused(run("flame2"), cause)


def test_flame3_is_labelled_by_temperature_and_split_by_time(run, source, ours):
    for kind, fires in {"Fire": [(20, 30)], "No Fire": []}.items():
        for number in range(3):
            heat = celsius(fires, size=(64, 64))
            save(source / kind / "Thermal" / "Celsius TIFF" / f"{number}.TIFF", heat)
            path = save(source / kind / "RGB" / "Corrected FOV" / f"{number}.JPG", PICTURE)
            exif = Image.Exif()
            exif[ExifTags.Base.DateTime] = f"2022:10:25 12:00:0{9 - number}"
            Image.fromarray(PICTURE).save(path, exif=exif)
    assert run("flame3").returncode == 0
    burning, clear = pairs(ours, "test")
    assert burning.thermal.stem.endswith("_0") and not clear.burning
    assert burning.labelled().labels[30, 20] == FLAME
    assert unboxed(ours, "aerial/fire", "test")[0].name.endswith("_0.jpg")


@pytest.mark.parametrize(
    "description",
    [
        "train: ../train/images\nval: ../valid/images\nnames: ['Smoke', 'flame']",
        "path: /content/set\ntrain: [train]\nval: valid\ntest:\nnames: {0: smoke, 1: fire}",
        "train: train\\images\nvalidation: val.txt\nnames: [smoke, fire]",
    ],
)
def test_ultralytics_maps_classes_by_name(run, source, ours, description):
    described(source, description, f"1 {BOX}0 0.1 0.2 0.5 0.1 0.3 0.6\n")
    write(source / "val.txt", "./valid/images/a.jpg\n")
    assert run("ultralytics", source=source / "data.yaml").returncode == 0
    expected = [[FIRE, 0.4, 0.3, 0.6, 0.7], [SMOKE, 0.1, 0.1, 0.5, 0.6]]
    for split in ("train", "val"):
        assert np.allclose(boxed(ours, split)[0].boxes, expected)


def test_ultralytics_asks_about_other_classes(run, source, ours):
    described(source, "train: train\nval: valid\nnames: [car, fumée]", f"0 {BOX}1 {BOX}")
    assert_refused(run("ultralytics"), "car, fumée", "--smoke")
    assert_refused(run("ultralytics", "--smoke", "fume"), "no class fume")
    assert run("ultralytics", "--smoke", "fumée", "--others-clear").returncode == 0
    assert kinds(ours, "train") == [[SMOKE]]


def test_ultralytics_pictures_by_class(run, source, ours):
    for folder in ("train/fire", "train/forest", "val/fire"):
        save(source / folder / "a.jpg", PICTURE)
    assert run("ultralytics", "--others-clear").returncode == 0
    assert sizes(lambda split: unboxed(ours, "scenes", split)) == [1, 1, 0]
    assert kinds(ours, "train") == [[]]


def test_a_picture_is_never_in_two_splits(run, source, ours):
    described(source, "train: [train, valid]\nval: [train, valid]\nnames: [fire]")
    assert "2 listed twice" in run("ultralytics").stdout
    assert sizes(lambda split: boxed(ours, split)) == [1, 1, 0]


def test_a_bad_description_names_its_line(run, source):
    described(source, "train: train\n\tval: valid\n")
    assert_refused(run("ultralytics"), "data.yaml, line 2")


def test_hmdb51_follows_its_lists_and_keeps_a_videos_clips_together(run, source, ours):
    cut = [f"{video}_smoke_h_nm_np1_fr_goo_{n}.avi" for video in "ab" for n in (0, 1)]
    marks = dict.fromkeys(cut, 1) | {"c.avi": 2, "d.avi": 0}
    for name in marks:
        film(source / "hmdb51_org" / "smoke" / name)
    lines = "".join(f"{name} {mark} \n" for name, mark in marks.items())
    write(source / "testTrainMulti_7030_splits" / "smoke_test_split1.txt", lines)
    assert_refused(run("videos"), "--fire")
    assert run("videos", "--others-clear").returncode == 0
    assert sizes(lambda split: clips(ours, split)) == [2, 2, 1]
    assert all("_b_" in clip.path.name and not clip.burns_at(0) for clip in clips(ours, "val"))


def test_videos_by_class_join_the_users_own(run, source, ours):
    for name in ("fire/a.avi", "fire/a.mkv", "fire/night/a.mkv", "fog/a.mkv"):
        film(source / "Fire" / name)
    film(ours / "video" / "a.mkv")
    write(ours / "video" / "index.csv", "file,split,fire_from_frame\na.mkv,train,1\n")
    assert run("videos", "--fire", "fire").returncode == 0
    found = [clip for split in SPLITS for clip in clips(ours, split)]
    assert [clip.fire_from for clip in found] == [1, 0, 0, None, 0]
    assert {clip.frames for clip in found} == {3} and found[-1].fps == 10
    assert len({still.name for still in video_frames(ours, "train", 3)}) == 12


@pytest.mark.parametrize(
    "names", [("fire/2024/a.mkv", "fire/2025/june/b.mkv"), ("fire/a.mkv", "fire/night/b.mkv")]
)
def test_a_class_of_videos_takes_in_all_its_subfolders(run, source, ours, names):
    for name in names:
        film(source / name)
    assert run("videos", "--fire", "fire").returncode == 0
    assert [clip.fire_from for split in SPLITS for clip in clips(ours, split)] == [0, 0]


def test_recorded_flights_give_a_frame_a_second_in_degrees(run, source, ours):
    for name, fires in (("train/burn/a.mcap", [(200, 90)]), ("train/false-alarm/a.mcap", [])):
        (source / name).parent.mkdir(parents=True)
        kept = {"thermal": {"encoding": "centikelvin"}, "cameras": {"zoom": {"kind": "rgb"}}}
        writer = RecordingWriter(source / name, kept)
        counts = np.uint16(celsius(fires) * 100 + 27_315)
        for index in range(5):
            writer.add("zoom", Recorded(index / 2, index, encode_frame("rgb", meadow())))
            writer.add("thermal", Recorded(index / 2, index, encode_frame("thermal", counts)))
        writer.close()
    assert run("flights", "--fire", "burn").returncode == 0
    found = [(pair.burning, round(pair.heat().values.max())) for pair in pairs(ours, "train")]
    assert found == [(True, 300)] * 3 + [(False, 24)] * 3
    assert [len(list(ours.glob(f"aerial/{kind}/train/*"))) for kind in ("fire", "clear")] == [3, 3]


def test_a_repeat_changes_nothing_and_a_new_version_replaces_the_old(run, source, ours):
    d_fire(source)
    published = contents(source)
    run("d-fire")
    first = contents(ours)
    assert run("d-fire").returncode == 0
    assert contents(ours) == first and contents(source) == published
    (source / "train/images/WEB4.jpg").unlink()
    run("d-fire")
    assert sizes(lambda split: boxed(ours, split)) == [2, 2, 1]


def test_two_sets_of_one_name_are_told_apart(run, source, ours, tmp_path):
    for root in (source, other := tmp_path / "set"):
        d_fire(root)
    run("d-fire")
    assert_refused(run("d-fire", source=other), "--name")
    assert run("d-fire", "--name", "other", source=other).returncode == 0
    assert sizes(lambda split: boxed(ours, split)) == [6, 4, 2]


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("labels/WEB0.txt", f"\n2 {BOX}", "WEB0.txt, line 2"),
        ("labels/WEB0.txt", "0 nan 0.5 0.2 0.2", "WEB0.txt, line 1"),
        ("labels/WEB0.txt", "0 120 80 30 30", "WEB0.txt, line 1"),
        ("images/WEB0.jpg", "<html>", "WEB0.jpg: not a readable picture"),
        ("images/WEB0.png", "", "both WEB0.jpg and WEB0.png"),
    ],
)
def test_nothing_is_written_if_anything_is_bad(run, source, ours, file, text, cause):
    d_fire(source)
    write(source / "test" / file, text)
    assert_refused(run("d-fire"), cause)
    assert not ours.exists()


@pytest.mark.parametrize(
    "layout", ["flame", "flame2", "flame3", "d-fire", "fasdd", "ultralytics", "videos"]
)
def test_another_layout_is_refused(run, source, layout):
    save(source / "a.jpg", PICTURE)
    assert_refused(run(layout), source)


def test_the_data_folder_may_not_be_in_the_source(run, tmp_path):
    assert_refused(run("d-fire", source=tmp_path), "inside")


def test_no_frame_has_a_near_neighbour_in_another_split(tmp_path):
    items = [Item(tmp_path / str(number), "", True) for number in range(4000)]
    placed = [(int(item.path.name), item.split) for item in carve(items, frames=True)]
    steps = pairwise(placed)
    assert [b - a for (a, this), (b, that) in steps if this != that] == [21] * 5


def test_a_still_is_read_when_its_pixels_are_wanted(ours):
    path = ours / "scenes" / "train" / "a.png"
    write(path, "not yet a picture")
    (still,) = unboxed(ours, "scenes", "train")
    save(path, PICTURE)
    assert np.array_equal(still.pixels, PICTURE)


@pytest.mark.parametrize("name", ["a.TXT", "A.txt", "a.jpg.txt", "a.txt.txt"])
def test_a_label_is_found_under_other_spellings(ours, name):
    save(ours / "boxes/images/train/a.jpg", PICTURE)
    write(ours / "boxes/labels/train" / name, f"\ufeff 1\t{BOX}\r\n")
    assert kinds(ours, "train") == [[SMOKE]]


def test_two_pictures_cannot_share_a_label(ours):
    for name in ("a.jpg", "a.png"):
        save(ours / "boxes/images/train" / name, PICTURE)
    write(ours / "boxes/labels/train/a.txt", f"1 {BOX}")
    with pytest.raises(InputError, match=r"both a\.jpg and a\.png"):
        boxed(ours, "train")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffFile;Split;Fire from frame\r\n;;\r\na.mkv;Validation;1.0\r\n",
        '\nfps, file, fire_from_frame, split\n10, "a.mkv", 1, val,,\n',
    ],
)
def test_a_typed_index_reads_like_a_clean_one(ours, text):
    film(ours / "video" / "a.mkv")
    write(ours / "video" / "index.csv", text)
    assert clips(ours, "val") == [Clip(ours / "video" / "a.mkv", 3, 10, 1)]


@pytest.mark.parametrize(
    "row",
    ["b.mkv,vall,", "b.mkv,val,no", "b.mkv,val,3", "b.mkv,val,1,5", "c.mkv,val,", "a.mkv,test,"],
)
def test_a_bad_row_of_the_index_names_its_line(ours, row):
    for name in ("a.mkv", "b.mkv"):
        film(ours / "video" / name)
    write(ours / "video" / "index.csv", f"file,split,fire_from_frame\na.mkv,val,\n{row}\n")
    with pytest.raises(InputError, match=r"index\.csv, line 3"):
        clips(ours, "val")


def test_labels_that_match_no_picture_are_named(run, source, ours):
    write(source / "data.yaml", "names: [fire]\ntrain: images\n")
    for picture in ("1.jpg", "2 (1).jpg", "3.jpg"):
        save(source / "images" / picture, PICTURE)
    (source / "images" / "3.jpg").rename(source / "images" / "3.jfif")
    for label in ("1", "2", "3"):
        write(source / "Labels" / f"{label}.txt", f"0 {BOX}")
    write(source / "Labels" / "classes.txt", "fire\n")
    said = run("ultralytics").stdout
    assert "2 with fire or smoke, 1 without" in said
    assert "1 label files that match no picture" in said and said.strip().endswith("2.txt")
    assert sum(still.burning for split in SPLITS for still in boxed(ours, split)) == 2


def test_a_whole_folder_of_misnamed_labels_is_named(run, source):
    write(source / "data.yaml", "names: [fire]\ntrain: images\n")
    for folder, label in (("day", "1.txt"), ("night", "1_label.txt")):
        save(source / "images" / folder / "1.jpg", PICTURE)
        write(source / "labels" / folder / label, f"0 {BOX}")
    assert run("ultralytics").stdout.strip().endswith("1_label.txt")


def test_a_listed_picture_that_training_would_skip_is_refused(run, source):
    write(source / "data.yaml", "names: [fire]\ntrain: train.txt\n")
    write(source / "train.txt", "a.gif\n")
    write(source / "a.gif", "a picture")
    assert_refused(run("ultralytics"), "train.txt, line 1: a.gif is not among")


def test_a_label_may_lie_beside_its_picture(ours):
    save(ours / "boxes/images/train/a.png", PICTURE)
    write(ours / "boxes/images/train/a.txt", f"1 {BOX}")
    assert kinds(ours, "train") == [[SMOKE]]
