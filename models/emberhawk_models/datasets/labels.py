"""YOLO label files, and which picture each belongs to."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk_models.datasets.text import read_lines

LARGEST_FRACTION = 1.1  # some of D-Fire's boxes are a few percent wider than their picture

Classes = Mapping[int, int | None]  # from a file's class to ours; None drops the box


class NoAreaError(InputError):
    """A label whose boxes are all stray clicks may have been meant for a fire, or for nothing."""


def read_labels(path: Path | None, classes: Classes, *, outlines: bool = False) -> Array:
    """Rows of class and corners. Boxes without area are stray clicks, and are dropped."""
    rows = []
    for where, line in read_lines(path) if path else []:
        kind, numbers = _numbers(where, line, outlines)
        if kind not in classes:
            raise InputError(f"{where}: class {kind} is not among {', '.join(map(str, classes))}")
        if (ours := classes[kind]) is not None:
            rows.append([ours, *_corners(where, numbers)])
    boxes = np.array(rows).reshape(-1, 5).clip(0, 1)
    kept: Array = boxes[(boxes[:, 3:] > boxes[:, 1:3]).all(1)]
    if rows and not len(kept):
        raise NoAreaError(f"{path}: no box has any area; mend one, or empty the file")
    return kept


def _numbers(where: str, line: str, outlines: bool) -> tuple[int, list[float]]:
    try:
        kind, *numbers = map(float, line.split())
        outline = outlines and len(numbers) > 4 and len(numbers) % 2 == 0
        if kind.is_integer() and (len(numbers) == 4 or outline):
            return int(kind), numbers
    except ValueError:
        pass
    raise InputError(f"{where}: expected class x y width height, such as 0 0.5 0.5 0.2 0.1")


def _corners(where: str, numbers: list[float]) -> list[float]:
    least = 0 if len(numbers) == 4 else 1 - LARGEST_FRACTION
    if not all(least <= value <= LARGEST_FRACTION for value in numbers):
        raise InputError(f"{where}: expected fractions of the picture, from 0 to 1")
    if len(numbers) > 4:
        return [min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2])]
    x, y, width, height = numbers
    return [x - width / 2, y - height / 2, x + width / 2, y + height / 2]


def label_text(boxes: Array) -> str:
    return "".join(
        f"{kind:.0f} {(x1 + x2) / 2:.6f} {(y1 + y2) / 2:.6f} {x2 - x1:.6f} {y2 - y1:.6f}\n"
        for kind, x1, y1, x2, y2 in boxes
    )


class LabelFinder:
    """A missed label would turn a fire into a negative, so other spellings of its name count."""

    def __init__(self) -> None:
        self._files = cache(_files_by_name)
        self._owners: dict[Path, Path] = {}

    def __call__(self, picture: Path, folder: Path) -> Path | None:
        files = self._files(folder)
        names = [f"{picture.name}.txt", f"{picture.stem}.txt", f"{picture.stem}.txt.txt"]
        spellings = (files.get(name) or files.get(name.casefold()) for name in names)
        label = next(filter(None, spellings), None)
        if label and (owner := self._owners.setdefault(label, picture)) != picture:
            raise InputError(f"{label}: both {owner.name} and {picture.name} match it; rename one")
        return label


def _files_by_name(folder: Path) -> dict[str, Path]:
    paths = sorted(folder.glob("*.[tT][xX][tT]"))
    return {path.name.casefold(): path for path in paths} | {path.name: path for path in paths}
