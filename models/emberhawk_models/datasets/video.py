"""The clips of `video/index.csv`."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2

from emberhawk.errors import InputError
from emberhawk.frames import Array

COLUMNS = {"file", "split", "fire_from_frame", "frames", "fps"}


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


def clips(data: Path, split: str) -> list[Clip]:
    index = data / "video" / "index.csv"
    if not index.exists():
        return []
    with index.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, restval="")
        if missing := COLUMNS - set(rows.fieldnames or ()):
            raise InputError(f"{index}: the first line lacks {', '.join(sorted(missing))}")
        try:
            return [_clip(index.parent, row) for row in rows if row["split"].strip() == split]
        except ValueError as error:
            raise InputError(f"{index}, line {rows.line_num}: {error}") from None


def _clip(folder: Path, row: dict[str, str]) -> Clip:
    onset = row["fire_from_frame"].strip()
    path = folder / row["file"].strip()
    return Clip(path, int(row["frames"]), float(row["fps"]), int(onset) if onset else None)
