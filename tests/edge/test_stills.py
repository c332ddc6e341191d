"""Still pictures as cameras write them: their temperatures, their units and their tags."""

import sys
from datetime import datetime, timedelta, timezone
from importlib.util import find_spec

import av
import cv2
import numpy as np
import pytest
import typer
from PIL import Image

from emberhawk import InputError, StillDetector, load_settings
from emberhawk.capture.pictures import read_picture
from emberhawk.capture.sources import open_source
from emberhawk.capture.stills import peek_tags, read_still
from emberhawk.capture.thermal import decode_heat
from emberhawk.cli.detect import detect
from emberhawk.settings.cameras import ThermalSettings
from photographs import exif_of, flir_segments, pieces, segments, write_photograph, xmp_of
from scenes import celsius, meadow, save

SCENE = celsius(peak=175)
PEAKS = {
    "DJI_20220602143532_0191_T.JPG": 26.9,
    "H20N_DJI_0005_R.JPG": 32.9,
    "M3T_DJI_0002_R.JPG": 46.3,
    "M30T_DJI_0001_R.JPG": 23.1,
    "M2EA_DJI_0001_R.JPG": 43.6,
    "FLIR.jpg": 62.3,
}


@pytest.mark.parametrize("name", PEAKS)
def test_real_radiometric_jpegs_give_their_peaks(data, name):
    if "DJI" in name:
        pytest.importorskip("dji_thermal_cli")
    still = read_still(data / "survey" / "clear" / name)
    assert (still.camera, still.encoding) == ("thermal", "celsius")
    assert still.pixels.max() == pytest.approx(PEAKS[name], abs=0.1)


def test_detect_gives_the_hottest_reading_of_a_picture_in_which_it_finds_nothing(tmp_path, capsys):
    warm = write_photograph(tmp_path / "warm.jpg", celsius(peak=60))
    with pytest.raises(typer.Exit):
        detect([str(warm), str(write_photograph(tmp_path / "rgb.jpg", meadow()))])
    first, reading, second = capsys.readouterr().out.splitlines()
    assert first.endswith("nothing found") and second.endswith("nothing found")
    assert float(reading.split()[-2]) == pytest.approx(60, abs=0.5)


def test_the_real_xt2_reads_in_its_middle_what_the_camera_itself_noted(data):
    still = read_still(data / "survey" / "clear" / "DJI_XT2.jpg")
    assert still.pixels[256, 320] == pytest.approx(34, abs=1)


def test_a_flir_jpeg_gives_its_degrees_in_place_of_its_picture(tmp_path):
    still = read_still(write_photograph(tmp_path / "a.jpg", SCENE))
    assert np.abs(still.pixels - SCENE).max() < 0.1


def test_without_a_calibration_the_counts_are_used_and_no_degrees_guessed(tmp_path, monkeypatch):
    counts = np.random.default_rng(0).integers(9000, 9100, (512, 640)).astype("<u2")
    dji = segments(b"\xe3", pieces(counts.tobytes()))
    write_photograph(tmp_path / "dji.jpg", meadow(), inside=dji)
    write_photograph(tmp_path / "flir.jpg", SCENE, inside=flir_segments(SCENE, calibrated=False))
    for name in ["flir.jpg", *["dji.jpg"] * bool(find_spec("dji_thermal_cli"))]:
        still = read_still(tmp_path / name)
        assert (still.encoding, still.pixels.dtype) == ("raw", np.uint16)
        assert "no degrees are given" in still.note
    monkeypatch.setitem(sys.modules, "dji_thermal_cli", None)
    still = read_still(tmp_path / "dji.jpg")
    assert np.array_equal(still.pixels, counts)
    with pytest.raises(InputError, match=r"dji\.jpg: .*pip install .*dji-thermal-cli"):
        StillDetector(load_settings())(tmp_path / "dji.jpg")
    on_request = StillDetector(load_settings(thermal={"encoding": "raw"}))(tmp_path / "dji.jpg")
    assert (on_request.camera, on_request.width) == ("thermal", 640)


def test_damaged_temperatures_are_refused_by_name(tmp_path):
    inside = flir_segments(SCENE)[:65_012]
    with pytest.raises(InputError, match=r"a\.jpg: its FLIR temperatures are damaged"):
        read_still(write_photograph(tmp_path / "a.jpg", SCENE, inside=inside))


@pytest.mark.parametrize(
    ("name", "pixels", "xmp", "camera"),
    [
        ("a.tiff", SCENE, None, "thermal"),
        ("a.tiff", np.uint16(SCENE * 100), None, "thermal"),
        ("DJI_0001_T.JPG", meadow()[..., 1], None, "thermal"),
        ("a.jpg", meadow()[..., 1], xmp_of(ImageSource="InfraredCamera"), "thermal"),
        ("DJI_0001_W.JPG", meadow(), None, "rgb"),
        ("geothermal.jpg", meadow(), None, "rgb"),
    ],
)
def test_thermal_pictures_are_told_from_rgb_ones(tmp_path, name, pixels, xmp, camera):
    assert read_still(write_photograph(tmp_path / name, pixels, xmp=xmp)).camera == camera


def test_a_multispectral_band_is_not_taken_for_heat(tmp_path):
    path = write_photograph(tmp_path / "a.tif", np.uint16(SCENE), xmp=xmp_of(BandName="NIR"))
    with pytest.raises(InputError, match="NIR band"):
        read_still(path)


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("fahrenheit", SCENE * 1.8 + 32),
        ("kelvin", SCENE + 273.15),
        ("decicelsius", np.round(SCENE * 10).astype(np.uint16)),
        ("decicelsius", np.round(SCENE * 10).astype(np.int16)),
        ("centicelsius", np.round(SCENE * 100).astype(np.uint16)),
    ],
)
def test_other_units_give_the_same_degrees_and_are_not_guessed(tmp_path, encoding, pixels):
    stored = read_picture(save(tmp_path / "a.tiff", pixels))
    heat = decode_heat(stored, ThermalSettings(encoding=encoding))
    assert heat.unit == "celsius" and np.abs(heat.values - SCENE).max() < 0.3
    if encoding != "centicelsius":  # those look like any sensor's counts
        with pytest.raises(InputError, match=f"a.tiff: .*set the encoding to .*{encoding}"):
            StillDetector(load_settings())(tmp_path / "a.tiff")
        with pytest.raises(InputError, match=f"set the encoding to .*{encoding}"):
            open_source("thermal", ThermalSettings(source=str(tmp_path)))


def test_a_frame_that_is_hot_all_over_is_looked_at_among_ordinary_ones(tmp_path):
    for index, warmer in enumerate([70, 70, 0]):
        save(tmp_path / f"{index}.tiff", SCENE + warmer)
    frame = next(open_source("thermal", ThermalSettings(source=str(tmp_path))).frames)
    assert decode_heat(frame.pixels, ThermalSettings()).values.min() > 80


def test_detect_finds_fire_in_degrees_without_being_told_that_they_are_thermal(tmp_path):
    files = [save(tmp_path / "a.tiff", SCENE), write_photograph(tmp_path / "b.jpg", SCENE)]
    told_a_palette = StillDetector(load_settings(thermal={"encoding": "ironbow"}), thermal=True)
    for found in [*map(StillDetector(load_settings()), files), told_a_palette(files[1])]:
        (sighting,) = found.objects
        assert (found.camera, sighting.label) == ("thermal", "fire")
        assert sighting.peak_celsius == pytest.approx(175, abs=0.2)


@pytest.mark.parametrize("name", ["a.jpg", "a.tiff"])
def test_tags_give_the_place_the_direction_and_the_time(tmp_path, name):
    clock = datetime(2026, 8, 2, 7, 3, 11, tzinfo=timezone(timedelta(hours=-7)))
    exif = exif_of((-33.5, -70.25), 812.5, clock, film_mm=40)
    tags = peek_tags(write_photograph(tmp_path / name, SCENE, exif, xmp_of(90, (12, -60, 0))))
    assert tags.place == pytest.approx((-33.5, -70.25))
    assert (tags.alt_m, tags.over_home_m, tags.gimbal) == (812.5, 90, (12, -60, 0))
    assert tags.utc == datetime(2026, 8, 2, 14, 3, 11, tzinfo=timezone.utc)
    assert tags.focal_share == pytest.approx(0.9245, abs=1e-3)


def test_a_camera_without_a_fix_or_a_gimbal_claims_neither(tmp_path):
    path = write_photograph(tmp_path / "a.jpg", meadow(), exif_of((0, 0)), xmp_of(0, (0, 0, 0)))
    assert (peek_tags(path).place, peek_tags(path).gimbal) == (None, None)


def test_photographs_are_not_played_as_video(tmp_path):
    write_photograph(tmp_path / "DCIM" / "a.tiff", SCENE, exif_of((45, 7)))
    for folder in (tmp_path, tmp_path / "DCIM"):
        with pytest.raises(InputError, match="use emberhawk survey"):
            open_source("thermal", ThermalSettings(source=str(folder)))


def test_a_damaged_jpeg_is_named_and_what_is_left_of_it_read(tmp_path, caplog, capfd):
    content = cv2.imencode(".jpg", meadow())[1].tobytes()
    (tmp_path / "holed.jpg").write_bytes(content[:5000] + content[7000:])
    (tmp_path / "cut.jpg").write_bytes(content[:5000])
    for name in ("holed.jpg", "cut.jpg"):
        pixels = read_picture(tmp_path / name)
        assert np.abs(pixels[:16].astype(int) - meadow()[:16]).mean() < 3
        assert f"{name}: damaged" in caplog.text
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_of_a_jpeg_reads_as_opencv_turns_it(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = write_photograph(tmp_path / "a.jpg", meadow(48, 64), exif)
    assert np.abs(read_picture(path).astype(int) - cv2.imread(str(path))).max() <= 2


def box(kind, *parts):
    body = b"".join(parts)
    return (len(body) + 8).to_bytes(4, "big") + kind + body


def write_heic(path, pixels):
    """One HEVC frame, taken out of an MP4 and put into HEIF's boxes."""
    movie = path.with_suffix(".mp4")
    with av.open(str(movie), "w") as container:
        stream = container.add_stream("libx265", options={"x265-params": "log-level=none:qp=4"})
        stream.height, stream.width = pixels.shape[:2]
        container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        container.mux(stream.encode())
    with av.open(str(movie)) as container:
        setup = container.streams.video[0].codec_context.extradata
        frame = bytes(next(container.demux()))
    size = b"".join(side.to_bytes(4, "big") for side in pixels.shape[1::-1])
    limited_601 = b"nclx\0\6\0\6\0\6\0"
    properties = box(
        b"ipco", box(b"hvcC", setup), box(b"ispe", bytes(4), size), box(b"colr", limited_601)
    )

    def head(offset):
        extent = offset.to_bytes(4, "big") + len(frame).to_bytes(4, "big")
        return box(b"ftyp", b"heic", bytes(4), b"mif1heic") + box(
            b"meta",
            bytes(4),
            box(b"hdlr", bytes(8), b"pict", bytes(13)),
            box(b"pitm", bytes(4), b"\0\1"),
            box(b"iloc", bytes(4), b"\x44\0\0\1\0\1\0\0\0\1", extent),
            box(b"iinf", bytes(4), b"\0\1", box(b"infe", b"\2\0\0\0\0\1\0\0hvc1\0")),
            box(b"iprp", properties, box(b"ipma", bytes(7), b"\1\0\1\3\x81\2\3")),
        )

    path.write_bytes(head(len(head(0)) + 8) + box(b"mdat", frame))
    return path


def test_heic_is_read(tmp_path):
    path = write_heic(tmp_path / "IMG_0001.HEIC", meadow(128, 192))
    assert np.abs(read_picture(path).astype(int) - meadow(128, 192)).mean() < 3
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(InputError, match=r"IMG_0001\.HEIC: "):
        read_picture(path)
