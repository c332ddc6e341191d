"""The detector's data, written out as an Ultralytics data set, which needs a writable folder."""

import json
from pathlib import Path

import cv2

from emberhawk.errors import InputError
from emberhawk_models.datasets.composites import composites
from emberhawk_models.datasets.labels import label_text
from emberhawk_models.datasets.stills import Still, boxed, unboxed, video_frames
from emberhawk_models.detector.model import LABELS

FRAMES_PER_CLEAR_CLIP = 12


def write_dataset(data: Path, folder: Path, pasted: int, seed: int) -> Path:
    """Gives the description file, which is written last and so marks a whole copy."""
    description = folder / "data.yaml"
    if not description.exists():
        ground, clear = boxed(data, "train"), unboxed(data, "aerial/clear", "train")
        checks = boxed(data, "val")
        for split, stills in (("train", ground), ("val", checks)):
            if not stills:
                raise InputError(f"{data / 'boxes' / 'images' / split}: no pictures")
        frames = [f for f in video_frames(data, "train", FRAMES_PER_CLEAR_CLIP) if not f.burning]
        _write(folder, "train", ground + clear + frames + composites(ground, clear, pasted, seed))
        _write(folder, "val", checks)
        layout = {"train": "images/train", "val": "images/val", "names": LABELS}
        description.write_text(json.dumps(layout))
    return description


def _write(folder: Path, split: str, stills: list[Still]) -> None:
    images, labels = folder / "images" / split, folder / "labels" / split
    images.mkdir(parents=True, exist_ok=True)
    labels.mkdir(parents=True, exist_ok=True)
    for still in stills:
        cv2.imencode(".jpg", still.pixels)[1].tofile(images / f"{still.name}.jpg")
        (labels / f"{still.name}.txt").write_text(label_text(still.boxes))
