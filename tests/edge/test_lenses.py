"""Calibration files as people save them, and the zoom that a file reports."""

import cv2
import numpy as np
import pytest
import yaml

from calibrations import FLAT, KALIBR, OPENCV, PLAIN, ROS, SAVED, SIZE, D, K, opencv
from emberhawk import InputError
from emberhawk.geo.lens import Lens, Zoom
from emberhawk.settings.cameras import CameraSettings

POINT = np.array([[[0.5, -0.25, 1]]])


def lens_of(path, text=None):
    if text is not None:
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return Lens(CameraSettings(calibration=str(path)))


def assert_undoes(lens, project):
    pixel = project(POINT, np.zeros(3), np.zeros(3), K, D)[0][0] + 0.5
    (ray,), _ = lens.rays(pixel, SIZE, None)
    assert lens.fits(SIZE)
    assert ray / ray[0] == pytest.approx([1, 0.5, -0.25], abs=1e-3)


@pytest.mark.parametrize("name", SAVED)
def test_each_way_to_save_a_calibration_gives_the_same_lens(tmp_path, name):
    assert_undoes(lens_of(tmp_path / name, SAVED[name]), cv2.projectPoints)


def test_a_file_with_no_size_holds_only_for_frames_that_it_is_centred_on(tmp_path):
    np.savez(tmp_path / "B.npz", mtx=K, dist=D[None])
    assert_undoes(lens_of(tmp_path / "B.npz"), cv2.projectPoints)
    assert not lens_of(tmp_path / "B.npz").fits((320, 256))


@pytest.mark.parametrize(
    "text",
    [
        yaml.dump(ROS | {"distortion_model": "equidistant"}),
        yaml.dump({"cam0": KALIBR | {"distortion_model": "equidistant"}}),
        opencv(".yml", fisheye_model=1, **OPENCV),
    ],
)
def test_a_fisheye_is_undone_as_one(tmp_path, text):
    assert_undoes(lens_of(tmp_path / "fish.yaml", text), cv2.fisheye.projectPoints)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.yaml", "", "no camera_matrix"),
        ("a.yaml", "a: [", "damaged"),
        ("a.npz", "PK", "damaged"),
        ("a.xml", "<a>", "damaged"),
        ("a.pkl", b"\x80\x04", "a pickle can run code"),
        ("a.mat", b"MATLAB", "save the calibration as YAML"),
        ("a.yaml", yaml.dump(ROS).encode("utf-16"), "save it as UTF-8"),
        ("a.yaml", yaml.dump({"cam0": KALIBR | {"camera_model": "omni"}}), "lens model omni"),
        ("a.yaml", yaml.dump({"cam0": KALIBR, "cam1": dict(KALIBR)}), "holds 2 cameras"),
        ("a.yaml", yaml.dump(ROS | {"camera_matrix": K.T.tolist()}), "transpose"),
        ("a.yaml", yaml.dump(ROS | {"image_width": "wide"}), "image_width"),
        ("a.yaml", yaml.dump(PLAIN | {"K": FLAT}), "distortion_coefficients"),
        ("a.yaml", yaml.dump({"K": FLAT, "D": [-0.04, 0.02, -0.03, 0.01]}), "may be a fisheye's"),
        ("a.json", '{"K": [1],\n"D": [2],\n"DIM"}', "line 3"),
        ("a.yaml", "K: &a [*a, *a]", "camera_matrix|damaged"),
    ],
)
def test_a_refusal_names_the_file_and_its_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: .*({cause})"):
        lens_of(tmp_path / name, content)


@pytest.mark.parametrize(
    ("settings", "zoom", "half_width"),
    [
        ({"hfov_deg": 90}, None, 1),
        ({"hfov_deg": 90}, Zoom(1, (85, 80)), 1),
        ({"hfov_deg": 90}, Zoom(4, (30, 26)), 0.25),
        ({"hfov_deg": 90}, Zoom(1, (20, 20)), 0.1763),
        ({"hfov_deg": 90, "min_hfov_deg": 5}, Zoom(1, (80, 80)), 0.8391),
        ({}, Zoom(2, (20, 20)), 0.1763),
    ],
)
def test_a_files_zoom_narrows_the_lens(settings, zoom, half_width):
    lens = Lens(CameraSettings(**settings)).zoomed(zoom)
    (ray,), _ = lens.rays(np.array([[640, 256]]), SIZE, None)
    assert lens.known
    assert ray[1] / ray[0] == pytest.approx(half_width, abs=1e-3)
