"""The clips that the `index.csv` files under `video/` list."""

import csv
import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2

from emberhawk.capture.pictures import check_file
from emberhawk.errors import InputError
from emberhawk.frames import Array
from emberhawk_models.datasets.splits import split_named
from emberhawk_models.datasets.text import read_text

COLUMNS = ("file", "split", "fire_from_frame")
DELIMITERS = ",;\t"


@dataclass(frozen=True)
class Clip:
    path: Path
    frames: int
    fps: float
    fire_from: int | None

    def burns_at(self, index: int) -> bool:
        return self.fire_from is not None and index >= self.fire_from

    def read(self, every: int = 1) -> Iterator[tuple[int, Array]]:
        capture = cv2.VideoCapture(str(self.path))
        index = 0
        while capture.grab():
            if index % every == 0:
                yield index, capture.retrieve()[1]
            index += 1
        if not index:
            raise InputError(f"{self.path}: not a readable video")


def measure(path: Path) -> tuple[int, float]:
    """Frames and their rate. The frames are counted, since headers often have the wrong number."""
    check_file(path)
    capture = cv2.VideoCapture(str(path))
    frames, fps = sum(iter(capture.grab, False)), capture.get(cv2.CAP_PROP_FPS)
    if not frames or not fps > 0:
        raise InputError(f"{path}: not a readable video")
    return frames, fps


def clips(data: Path, split: str) -> list[Clip]:
    found, listed = [], set()
    for index in [*data.glob("video/index.csv"), *sorted(data.glob("video/*/index.csv"))]:
        for line, row in _rows(index):
            try:
                path = index.parent / row["file"].replace("\\", "/")
                if path in listed:
                    raise InputError(f"{row['file']} is listed twice")
                listed.add(path)
                if _split(row["split"]) == split:
                    found.append(_clip(path, row))
            except InputError as error:
                raise InputError(f"{index}, line {line}: {error}") from None
    return found


def _rows(index: Path) -> Iterator[tuple[int, dict[str, str]]]:
    text = read_text(index)
    delimiter = max(DELIMITERS, key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = ([cell.strip() for cell in row] for row in reader if "".join(row).strip())
    try:
        header = _header(index, next(rows, []))
        for cells in rows:
            if any(cells[len(header) :]):
                raise csv.Error("more cells than the first line has names")
            yield reader.line_num, dict(zip(header, cells + [""] * len(header), strict=False))
    except csv.Error as error:
        raise InputError(f"{index}, line {reader.line_num}: {error}") from None


def _header(index: Path, cells: list[str]) -> list[str]:
    names = ["_".join(cell.lower().replace("-", " ").split()) for cell in cells]
    if missing := [name for name in COLUMNS if name not in names]:
        raise InputError(f"{index}: the first line lacks {', '.join(missing)}")
    if twice := [name for name in (*COLUMNS, "frames", "fps") if names.count(name) > 1]:
        raise InputError(f"{index}: the first line has {twice[0]} twice")
    return names


def _split(word: str) -> str:
    if split := split_named(word):
        return split
    raise InputError(f"split is {word!r}; expected train, val or test")


def _clip(path: Path, row: dict[str, str]) -> Clip:
    check_file(path)
    frames, fps, onset = _count(row, "frames"), _number(row, "fps"), _count(row, "fire_from_frame")
    if not frames or not fps:
        counted, rate = measure(path)
        frames, fps = frames or counted, fps or rate
    if onset is not None and onset >= frames:
        raise InputError(f"fire_from_frame is {onset}, but the clip has {frames} frames")
    return Clip(path, frames, fps, onset)


def _number(row: dict[str, str], column: str) -> float | None:
    if not (cell := row.get(column)):
        return None
    try:
        if 0 <= (value := float(cell)) < math.inf:
            return value
    except ValueError:
        pass
    raise InputError(f"{column} is {cell!r}; expected a number such as 30 or 29.97, or nothing")


def _count(row: dict[str, str], column: str) -> int | None:
    value = _number(row, column)
    if value is not None and not value.is_integer():
        raise InputError(f"{column} is {row[column]!r}; expected a whole number")
    return None if value is None else int(value)
