import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from emberhawk import InputError
from emberhawk.capture.pictures import read_picture, to_bgr
from running import assert_refused, emberhawk, messages
from scenes import celsius, meadow, save

PLAIN = meadow(48, 64)


def read(path):
    return to_bgr(read_picture(path))


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_applied(tmp_path, suffix, orientation, turns):
    exif, path = Image.Exif(), tmp_path / f"turned.{suffix}"
    exif[0x0112] = orientation
    options = {"jpg": {"quality": 100}, "webp": {"lossless": True}}.get(suffix, {})
    Image.fromarray(np.rot90(PLAIN[..., ::-1], turns)).save(path, exif=exif, **options)
    assert np.abs(read(path).astype(int) - PLAIN).mean() < 1.5


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("alpha.png", cv2.cvtColor(PLAIN, cv2.COLOR_BGR2BGRA)),
        ("alpha.tiff", cv2.cvtColor(PLAIN, cv2.COLOR_BGR2BGRA)),
        ("see-through.png", np.dstack([PLAIN, np.full((48, 64), 128, np.uint8)])),
        ("deep.png", PLAIN.astype(np.uint16) * 257),
        ("deep.tiff", PLAIN.astype(np.uint16) * 257),
        ("12 bits in 16.tiff", np.uint16(np.round(PLAIN * (4095 / 255)))),
        ("levels as floats.tiff", PLAIN.astype(np.float32)),
        ("forêt brûlée/UPPER CASE.PNG", PLAIN),
    ],
)
def test_other_forms_read_as_the_plain_picture(tmp_path, name, pixels):
    assert np.array_equal(read(save(tmp_path / name, pixels)), PLAIN)


def test_a_see_through_tiff_keeps_its_colours(tmp_path):
    picture = Image.fromarray(PLAIN[..., ::-1])
    picture.putalpha(128)
    picture.save(tmp_path / "a.tiff")
    assert np.array_equal(read(tmp_path / "a.tiff"), PLAIN)


def test_grey_reads_as_three_equal_channels(tmp_path):
    grey = PLAIN[..., 1]
    assert np.array_equal(read(save(tmp_path / "grey.png", grey)), np.dstack([grey] * 3))


@pytest.mark.parametrize("size", [(16_385, 10), (12_000, 12_000), (100_000, 100_000)])
def test_a_picture_past_the_limit_is_refused_from_its_header_alone(tmp_path, size):
    png = bytearray(cv2.imencode(".png", PLAIN)[1])
    png[16:24] = struct.pack(">II", *size)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "huge.png").write_bytes(png)
    with pytest.raises(InputError, match="limit of 16384 pixels a side and 128 megapixels"):
        read(tmp_path / "huge.png")


def test_bad_pictures_get_a_line_each_and_lose_no_other_result(tmp_path):
    good = [save(tmp_path / name, PLAIN) for name in ("b [1].png", "à.jpg")]
    bad = {"empty.jpg": b"", "text.jpg": b"hello"}
    for suffix in ("png", "tiff", "webp"):
        bad[f"cut.{suffix}"] = cv2.imencode(f".{suffix}", PLAIN)[1].tobytes()[:300]
    for name, content in bad.items():
        (tmp_path / name).write_bytes(content)
    names = [*bad, "missing.png"]
    result = emberhawk("detect", "--json", good[0], *(tmp_path / name for name in names), good[1])
    assert result.returncode == 2
    assert [(m["file"], m["objects"]) for m in messages(result)] == [(str(p), []) for p in good]
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == [
        str(tmp_path / n) for n in names
    ]


def test_detect_names_the_peak_for_people(tmp_path):
    result = emberhawk("detect", "--thermal", save(tmp_path / "a.tiff", celsius()))
    assert "fire 1.00" in result.stdout and "peak 300 °C" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        (["detect"], "IMAGE"),
        (["detect", "--min-score", "2", "a.png"], "--min-score"),
        (["detect", "--thermal", "--encoding", "sepia", "a.png"], "encoding"),
        (["scan"], "--rgb"),
        (["scan", "--config", "absent.toml"], "absent.toml"),
        (["watch", "5555"], "5555"),
    ],
)
def test_wrong_commands_get_one_line(arguments, word):
    assert_refused(emberhawk(*arguments), word)
