"""RGB pictures with what is known about them."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from emberhawk.capture.pictures import list_pictures, read_picture, to_bgr
from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk_models.datasets.video import clips

FIRE, SMOKE = 0, 1
LONGEST_SIDE = 448


@dataclass(frozen=True)
class Still:
    """`boxes` has rows of class, x1, y1, x2, y2, in fractions of the picture.

    A burning picture without boxes has fire or smoke somewhere.
    """

    name: str
    pixels: Array
    burning: bool
    boxes: Array = field(default_factory=lambda: np.zeros((0, 5)))


def read_boxes(path: Path) -> Array:
    """A YOLO label file as rows of class and corners. No file means no boxes."""
    rows = []
    lines = path.read_text("utf-8-sig", "replace").splitlines() if path.exists() else []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            kind, x, y, width, height = map(float, line.split())
        except ValueError:
            raise InputError(f"{path}, line {number}: expected class x y width height") from None
        if kind not in (0, 1) or not all(0 <= value <= 1.01 for value in (x, y, width, height)):
            raise InputError(f"{path}, line {number}: expected class 0 or 1, then fractions of 1")
        rows.append([kind, x - width / 2, y - height / 2, x + width / 2, y + height / 2])
    return np.array(rows).reshape(-1, 5).clip(0, 1)


def pictures_in(folder: Path) -> list[Path]:
    return list_pictures(folder) if folder.is_dir() else []


def boxed(data: Path, split: str) -> list[Still]:
    folder = data / "boxes" / "images" / split
    stills = []
    for path in pictures_in(folder):
        boxes = read_boxes(data / "boxes" / "labels" / split / f"{path.stem}.txt")
        stills.append(Still(path.name, _load(path), len(boxes) > 0, boxes))
    if not stills:
        raise InputError(f"{folder}: no pictures")
    return stills


def unboxed(data: Path, kind: str, split: str) -> list[Still]:
    """`kind` is scenes, aerial/fire or aerial/clear."""
    return [
        Still(f"{kind.replace('/', '-')}-{path.name}", _load(path), kind != "aerial/clear")
        for path in pictures_in(data / kind / split)
    ]


def video_frames(data: Path, split: str, per_clip: int) -> list[Still]:
    return [
        Still(f"{clip.path.name}-{index}", fit(pixels), clip.burns_at(index))
        for clip in clips(data, split)
        for index, pixels in clip.read(every=max(clip.frames // per_clip, 1))
    ]


def fit(pixels: Array) -> Array:
    scale = LONGEST_SIDE / max(pixels.shape)
    if scale >= 1:
        return pixels
    return cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def _load(path: Path) -> Array:
    return fit(to_bgr(read_picture(path)))
