"""A lens calibration, as OpenCV, ROS, Kalibr and people's own scripts save it."""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from emberhawk.errors import InputError
from emberhawk.frames import MAX_SIDE, Array

MAX_FILE_BYTES = 16 << 20
MAX_NUMBERS = 100  # in one entry; YAML's aliases can make a small file endless
MAX_DEPTH = 6

# Each entry's usual names, in lower case and without punctuation.
MATRIX = ("cameramatrix", "intrinsicmatrix", "k", "mtx", "matrix", "intrinsics")
DISTORTION = (
    "distortioncoefficients",
    "distortioncoeffs",
    "distcoeffs",
    "distcoeff",
    "distcoefs",
    "distortion",
    "dist",
    "d",
)
SIZE = ("imagesize", "resolution", "cameraresolution", "imgsize", "dim")
WIDTH = ("imagewidth", "width")
HEIGHT = ("imageheight", "height")

PINHOLE_MODELS = ("plumbbob", "rationalpolynomial", "radtan", "radialtangential", "pinhole", "none")
FISHEYE_MODELS = ("equidistant", "equi", "fisheye", "kannalabrandt")
PINHOLE_COUNTS = (4, 5, 8, 12, 14)
FISHEYE_COUNTS = (4,)
MODEL_KEYS = ("distortionmodel", "cameramodel", "modeltype")
FISHEYE_KEYS = ("fisheyemodel", "fisheye")
LARGEST_TANGENTIAL = 0.005  # a pinhole's third and fourth coefficients are smaller than this
UNREAD_FORMATS = {
    ".pkl": "a pickle can run code",
    ".pickle": "a pickle can run code",
    ".p": "a pickle can run code",
    ".mat": "MATLAB's files are not read",
    ".npy": "it holds only one array",
}

Entries = dict[str, Any]


@dataclass(frozen=True)
class Calibration:
    """OpenCV's model of a lens, in pixels of a picture of `size`, if the file gives that."""

    matrix: Array
    distortion: Array
    size: tuple[float, float] | None
    fisheye: bool = False


def read_calibration(path: Path) -> Calibration:
    """Raises `InputError`, naming the file and the cause, if it is unusable."""
    try:
        entries = _one_camera(_entries(_parse(path)))
        fisheye = _is_fisheye(entries)
        matrix = _matrix(entries)
        return Calibration(matrix, _distortion(entries, fisheye), _size(entries), fisheye)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse(path: Path) -> Any:
    import yaml  # most rigs have no calibration file

    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError("past the limit of 16 MiB for a calibration file")
    cause = UNREAD_FORMATS.get(path.suffix.lower())
    if cause:
        raise InputError(f"{cause}; save the calibration as YAML, JSON, XML or .npz")
    try:
        if path.suffix.lower() == ".npz":
            return dict(np.load(io.BytesIO(path.read_bytes())))
        text = path.read_text("utf-8-sig").strip()
        if text.startswith("<"):
            return _from_xml(ElementTree.fromstring(text))
        if text.startswith("{"):
            return json.loads(text)
        if re.search(r"^\[image\]", text, re.MULTILINE):
            return _from_ost(text)
        # OpenCV's own first line is not YAML. The base loader ignores tags and runs nothing.
        return next(yaml.load_all(re.sub(r"^%YAML.*", "", text), yaml.CBaseLoader), None)
    except UnicodeDecodeError:
        raise InputError("not UTF-8 text; save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise InputError(f"damaged: {where}{error.problem}") from None
    except json.JSONDecodeError as error:
        raise InputError(f"damaged: line {error.lineno}: {error.msg}") from None
    except (ValueError, SyntaxError, EOFError, RecursionError, yaml.YAMLError, zipfile.BadZipFile):
        raise InputError("damaged, or not YAML, JSON, XML or .npz") from None


def _from_xml(element: ElementTree.Element) -> Any:
    return {child.tag: _from_xml(child) for child in element} or (element.text or "")


def _from_ost(text: str) -> Entries:
    """ROS's older format: a name on one line, and its numbers on the next."""
    return dict(re.findall(r"^([a-z ]+)\n([-+\d\s.e]+)$", text, re.MULTILINE))


def _plain(name: object) -> str:
    return re.sub(r"[^a-z0-9]", "", str(name).lower())


def _entries(tree: Any) -> Entries:
    if not isinstance(tree, dict):
        raise InputError("not a calibration file: it has no camera_matrix")
    return {_plain(name): value for name, value in tree.items()}


def _has_matrix(entries: Entries) -> bool:
    return any(name in entries for name in (*MATRIX, "fx"))


def _one_camera(entries: Entries) -> Entries:
    """Kalibr and others put each camera under a name of its own."""
    if _has_matrix(entries):
        return entries
    nested = [_entries(value) for value in entries.values() if isinstance(value, dict)]
    cameras = [each for each in nested if _has_matrix(each)]
    if len(cameras) > 1:
        raise InputError(f"holds {len(cameras)} cameras; keep only this one's")
    if not cameras:
        raise InputError("not a calibration file: it has no camera_matrix")
    return entries | cameras[0]


def _flattened(value: Any, depth: int = 0) -> Iterator[float]:
    if depth > MAX_DEPTH:
        raise ValueError
    if isinstance(value, dict):
        parts = [value["data"]] if "data" in value else [value["width"], value["height"]]
    elif isinstance(value, list):
        parts = value[:MAX_NUMBERS]
    else:
        yield from map(float, value.split() if isinstance(value, str) else np.ravel(value))
        return
    for part in parts:
        yield from _flattened(part, depth + 1)


def _numbers(entries: Entries, *names: str) -> Array:
    """Those of the first of the names that is there. Empty unless all are finite numbers."""
    value: Any = next((entries[name] for name in names if name in entries), [])
    try:
        numbers = np.array(list(islice(_flattened(value), MAX_NUMBERS)))
    except (ValueError, TypeError, KeyError, OverflowError):
        return np.empty(0)
    return numbers if np.isfinite(numbers).all() else np.empty(0)


def _each(entries: Entries, *names: str) -> Array:
    return np.concatenate([_numbers(entries, name) for name in names])


def _matrix(entries: Entries) -> Array:
    numbers = _numbers(entries, *MATRIX)
    if not len(numbers):
        numbers = _each(entries, "fx", "fy", "cx", "cy")
    if len(numbers) == 4:
        fx, fy, cx, cy = numbers
        numbers = np.array([fx, 0, cx, 0, fy, cy, 0, 0, 1])
    if len(numbers) != 9 or numbers[::4].min() <= 0:
        raise InputError("needs a 3 by 3 camera_matrix")
    matrix = numbers.reshape(3, 3)
    if matrix[2, :2].any():
        raise InputError("its camera_matrix must end in 0, 0, 1; transpose one from MATLAB")
    return matrix


def _is_fisheye(entries: Entries) -> bool:
    fisheye = _plain(entries.get("fisheyemodel", entries.get("fisheye"))) in ("1", "true")
    for key in MODEL_KEYS:
        model = _plain(entries.get(key) or "none")
        if model not in (*PINHOLE_MODELS, *FISHEYE_MODELS):
            raise InputError(
                f"the lens model {model[:40]} is not read; use plumb_bob or equidistant"
            )
        fisheye |= model in FISHEYE_MODELS
    return fisheye


def _distortion(entries: Entries, fisheye: bool) -> Array:
    names = ("k1", "k2", "k3", "k4") if fisheye else ("k1", "k2", "p1", "p2", "k3")
    numbers = _numbers(entries, *DISTORTION)
    if not len(numbers) and all(name in entries for name in names[:4]):
        numbers = _each(entries, *names)
    counts = FISHEYE_COUNTS if fisheye else PINHOLE_COUNTS
    if len(numbers) not in counts:
        raise InputError(f"needs {' or '.join(map(str, counts))} distortion_coefficients")
    names_model = any(_plain(entries.get(key, "")) for key in (*MODEL_KEYS, *FISHEYE_KEYS, "p1"))
    if len(numbers) == 4 and not names_model and np.abs(numbers[2:]).max() > LARGEST_TANGENTIAL:
        raise InputError(
            "its 4 coefficients may be a fisheye's; add distortion_model: equidistant, or plumb_bob"
        )
    return numbers


def _size(entries: Entries) -> tuple[float, float] | None:
    if not any(name in entries for name in (*SIZE, *WIDTH, *HEIGHT)):
        return None
    sides = np.concatenate([_numbers(entries, *WIDTH), _numbers(entries, *HEIGHT)])
    if not len(sides):
        sides = _numbers(entries, *SIZE)
    if len(sides) != 2 or not all(1 <= side <= MAX_SIDE for side in sides):
        raise InputError("needs image_width and image_height, as plain numbers")
    return float(sides[0]), float(sides[1])
